"""Answers outside an audit: as records, and as a file. docs/reviews.md gives the format."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from labelsift.base.errors import InputError
from labelsift.data.dataset import Dataset

FORMAT, VERSION = "labelsift-reviews", 1


@dataclass(frozen=True)
class Review:
    """One answer. With neither a label nor `drop`, it takes back the row's earlier answer."""

    row: int  # the position, from 0
    label: Any = None
    drop: bool = False
    bulk: bool = False

    def as_json(self) -> dict[str, Any]:
        label = self.label if isinstance(self.label, str | int | float | None) else str(self.label)
        return {"row": self.row, "label": label, "drop": self.drop, "bulk": self.bulk}

    @classmethod
    def from_json(cls, entry: Any, n_rows: int) -> "Review":
        row, label = entry["row"], entry.get("label")
        if type(row) is not int or not 0 <= row < n_rows or isinstance(label, list | dict):
            raise ValueError(f"{entry} is not an answer for this data")
        return cls(row, label, bool(entry.get("drop")), bool(entry.get("bulk")))


def written(data: Dataset, reviews: Iterable[Review]) -> bytes:
    answers = [review.as_json() for review in reviews]
    content = {"format": FORMAT, "version": VERSION, "digest": data.digest, "answers": answers}
    return json.dumps(content, ensure_ascii=False, indent=1).encode()


def parsed(data: Dataset, raw: bytes) -> list[Review]:
    try:
        content = json.loads(raw)
        if content["format"] != FORMAT:
            raise ValueError("it has another format")
        newer, foreign = content["version"] > VERSION, content["digest"] != data.digest
        if not (newer or foreign):
            return [Review.from_json(entry, len(data)) for entry in content["answers"]]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"This is not a file of labelsift reviews ({str(error)[:100]}). "
            "Choose one that labelsift saved."
        ) from error
    if newer:
        raise InputError("These reviews come from a newer labelsift. Upgrade to open them.")
    raise InputError(
        f"These reviews belong to other data than '{data.name}', so they would land on the wrong "
        "rows. Open the very file that they were given on, with the same label column."
    )

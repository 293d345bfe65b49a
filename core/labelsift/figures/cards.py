"""Rows as people see them: a picture, a text or a few cells, with the label and the suggestion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import Codes, Floats, Mask, Rows
from labelsift.data.dataset import Dataset
from labelsift.data.labels import Classes
from labelsift.figures.theme import TRUTH, class_colour

SHOWN_KINDS = ("number", "category", "date", "date, day first", "short text")
MOST_FIELDS = 16


@dataclass(frozen=True)
class Cards:
    """Makes plain dictionaries, which serve templates and the browser alike."""

    data: Dataset
    classes: Classes
    rivals: Codes
    p_wrong: Floats
    flagged: Mask
    no_class: Mask

    def label(self, code: int) -> dict[str, Any]:
        if not 0 <= code < len(self.classes):
            return {"code": -1, "name": "(blank)", "colour": TRUTH}
        return {
            "code": int(code),
            "name": str(self.classes.names[code]),
            "colour": class_colour(code),
        }

    def of(self, rows: Sequence[int] | Rows, side: int = 160) -> list[dict[str, Any]]:
        data, plan = self.data, self.data.plan
        texts = [column.name for column in plan if column.kind == "text"]
        fields = [column.name for column in plan if column.kind in SHOWN_KINDS][:MOST_FIELDS]
        cells = data.source.table.cells.iloc[list(rows)][texts + fields].astype(object).to_numpy()
        truth = data.truth
        return [
            {
                "row": int(row),
                "key": str(data.index[row]),
                "given": self.label(data.codes[row]),
                "rival": self.label(self.rivals[row]),
                "true": None if truth is None or truth[row] < 0 else self.label(truth[row]),
                "p_wrong": None if np.isnan(self.p_wrong[row]) else float(self.p_wrong[row]),
                "flagged": bool(self.flagged[row]),
                "no_class": bool(self.no_class[row]),
                "image": data.pictures and data.pictures.data_url(row, side),
                "text": "\n".join(_text(cell, 1500) for cell in own[: len(texts)]),
                "fields": [
                    (str(n), _text(c, 40)) for n, c in zip(fields, own[len(texts) :], strict=True)
                ],
            }
            for row, own in zip(rows, cells, strict=True)
        ]


def _text(cell: Any, most: int) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    text = f"{cell:.6g}" if isinstance(cell, float) else str(cell)
    return text if len(text) <= most else text[: most - 1] + "…"

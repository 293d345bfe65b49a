"""JSON Lines: one object a line. Writing back touches the changed values and no other byte."""

import json
import re
from typing import Any

import pandas as pd

from labelsift.base.errors import InputError, reading
from labelsift.data.formats.delimited import Text
from labelsift.data.formats.table import Edits, Hints, Table
from labelsift.data.limits import check_limit, check_shape


def read_jsonlines(name: str, raw: bytes, hints: Hints) -> Table:
    check_limit(f"'{name}'", raw.count(b"\n"), "rows")
    with reading(name, "JSON Lines"):
        text = Text.of(raw, hints)
        numbered = [(at, _parsed(name, at, s)) for at, s in enumerate(text.lines()) if s.strip()]
    if not numbered:
        raise InputError(f"'{name}' is empty. Save or export it again.")
    places, objects = zip(*numbered, strict=True)
    check_shape(name, len(objects), len({key for entry in objects for key in entry}))
    cells = pd.DataFrame(list(objects), dtype=object).convert_dtypes()

    def rewrite(edits: Edits) -> bytes:
        lines = list(text.lines())
        for row, value in edits.values.items():
            lines[places[row]] = _replaced(lines[places[row]], edits.column, value)
        for row in edits.dropped:
            lines[places[row]] = ""
        return text.encode("".join(lines))

    suffix = "." + name.rpartition(".")[2].lower()
    return Table(name, cells, suffix, rewrite, layout={"encoding": text.encoding})


def _parsed(name: str, at: int, line: str) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except json.JSONDecodeError:
        entry = None
    if not isinstance(entry, dict):
        raise InputError(
            f"Line {at + 1} of '{name}' is not a JSON object. "
            'JSON Lines holds one whole object a line, such as {"text": "hi", "label": "a"}.'
        )
    return entry


def _replaced(line: str, key: str, value: Any) -> str:
    """The object with one value changed, or added if the key is absent."""
    decoder, new, end = json.JSONDecoder(), json.dumps(value, ensure_ascii=line.isascii()), 0

    def next_item(at: int) -> int:
        colon_or_comma = re.compile(r"\s*[:,]?\s*" if at else r"\s*\{\s*").match(line, at)
        return colon_or_comma.end() if colon_or_comma else at

    while line[start := next_item(end)] != "}":
        found, end = decoder.raw_decode(line, start)
        _, end = decoder.raw_decode(line, start := next_item(end))
        if found == key:
            return line[:start] + new + line[end:]
    return f"{line[:start]}{', ' if end else ''}{json.dumps(key)}: {new}{line[start:]}"

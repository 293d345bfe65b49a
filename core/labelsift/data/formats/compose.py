"""Files that labelsift composes itself. Text in them never runs as a formula."""

import io
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from labelsift.base.errors import InputError, listed

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER = re.compile(r"\s*[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)


def defused(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run. Numbers stay as they are.

    >>> [defused(cell) for cell in ("=1+1", "-1.5", -2, "cat")]
    ["'=1+1", '-1.5', -2, 'cat']
    """
    risky = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def _delimited(frame: pd.DataFrame, separator: str) -> bytes:
    safe = frame.apply(lambda c: c if c.dtype.kind in "biufM" else c.astype(object).map(defused))
    text = safe.rename(columns=defused).to_csv(index=False, sep=separator, lineterminator="\r\n")
    return text.encode()


def _workbook(frame: pd.DataFrame) -> bytes:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(frame) >= 2**20 or frame.shape[1] > 2**14:
        raise InputError("This table is larger than an Excel sheet. Save it as .csv or .parquet.")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        plain = pd.api.types.is_scalar(value) and getattr(value, "tzinfo", None) is None
        if plain and not isinstance(value, str | bytes):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", str(value)))
        text.data_type = "s"
        return text

    for row in [frame.columns, *frame.astype(object).itertuples(index=False)]:
        sheet.append([cell(value) for value in row])
    book.save(out := io.BytesIO())
    return out.getvalue()


def _parquet(frame: pd.DataFrame) -> bytes:
    mixed = [name for name in frame if pd.api.types.infer_dtype(frame[name]) == "mixed-integer"]
    return frame.astype(dict.fromkeys(mixed, "str")).rename(columns=str).to_parquet(index=False)


WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    ".csv": lambda frame: _delimited(frame, ","),
    ".tsv": lambda frame: _delimited(frame, "\t"),
    ".xlsx": _workbook,
    ".parquet": _parquet,
    ".jsonl": lambda frame: frame.to_json(
        orient="records", lines=True, force_ascii=False, date_format="iso", double_precision=15
    ).encode(),
}


def composed(frame: pd.DataFrame, suffix: str) -> bytes:
    """The frame, without its index, as a file of that ending."""
    if suffix.lower() not in WRITERS:
        raise InputError(f"Cannot write a '{suffix}' file. End its name in {listed(WRITERS)}.")
    return WRITERS[suffix.lower()](frame)

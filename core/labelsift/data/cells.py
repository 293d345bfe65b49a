"""What a column of text holds: numbers or dates, however people write them."""

import re
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelsift.base.arrays import Codes, Floats

GAP = r"|-+|\?|\.|na|n/a|nan|null|none|missing|unknown|#.+[!?]|#n/a"
DECORATION = r"[\s'’$€£¥%]"
WRITTEN = {
    ".": r"[-+]?((\d+|\d{1,3}(,\d{3})+)(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?",
    ",": r"[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[-+]?\d+)?|[-+]?inf(inity)?",
}
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DAY = rf"\d+[-/.]\d\d?[-/.]\d+|\d\d?\W{MONTH}\W+\d+|{MONTH} \d\d?, \d+"
DATE_LIKE = rf"([a-z]+, )?({DAY})([ t,]+\d\d?:.*)?"


def tidy(column: pd.Series) -> pd.Series:
    """The cells as text in one Unicode form with single spaces; "" for a gap."""
    text = column.astype("str").fillna("")
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC")
    return text.str.replace(r"\s{2,}|[\x00-\x1f]", " ", regex=True).str.strip()


def numbered(column: pd.Series, sort: bool = False) -> Codes:
    """A number for each different value, and -1 for a gap."""
    text = tidy(column)
    return pd.factorize(text.where(text != ""), sort=sort)[0]


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers, by each decimal mark that reads the most of it."""

    readings: dict[str, Floats]
    share: float  # of the filled cells that are numbers

    @property
    def ambiguous(self) -> bool:
        first, *other = self.readings.values()
        return bool(other) and not np.array_equal(first, other[0], equal_nan=True)


def read_numbers(column: pd.Series) -> Numbers:
    if column.dtype.kind in "biuf":
        return Numbers(dict.fromkeys(WRITTEN, column.to_numpy(float, na_value=np.nan)), 1.0)
    text = column.astype("str").fillna("")
    if not text.iloc[:200].str.fullmatch(r"-?(\d+|[1-9]\d{0,2}\.\d{3})?").all():
        try:  # plain numbers with a point that is surely a decimal point: no patterns needed
            return Numbers({".": _floats(text.where(text != ""))}, 1.0)
        except pa.ArrowInvalid:
            pass
    codes, distinct = pd.factorize(text)
    bare = tidy(pd.Series(distinct)).str.lower().str.replace("−", "-")
    filled = ~bare.str.fullmatch(GAP).to_numpy()
    bare = bare.str.replace(DECORATION, "", regex=True)
    fits = {mark: bare.str.fullmatch(pattern) for mark, pattern in WRITTEN.items()}
    counts = {mark: int(fit.to_numpy()[codes].sum()) for mark, fit in fits.items()}
    readings = {}
    for mark, thousands in (".,", ",."):
        if counts[mark] == max(counts.values()):
            plain = bare.where(fits[mark]).str.replace(thousands, "").str.replace(mark, ".")
            readings[mark] = _floats(plain.str.removeprefix("+"))[codes]
    return Numbers(readings, max(counts.values()) / max(1, filled[codes].sum()))


def _floats(text: pd.Series) -> Floats:
    return pc.cast(pa.array(text), pa.float64()).to_numpy(zero_copy_only=False)


def looks_like_dates(column: pd.Series) -> bool:
    if column.dtype.kind == "M":
        return True
    text = tidy(column).str.lower()
    text = text[~text.str.fullmatch(GAP)]
    return len(text) > 0 and text.str.fullmatch(DATE_LIKE).mean() > 0.9


def read_dates(column: pd.Series, day_first: bool) -> pd.Series:
    """Times in UTC; NaT for the cells that fit none of the column's formats."""
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True)
    text = tidy(column)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        rest = np.unique(text[dates.isna()].to_numpy(object))
        guesses = Counter(
            pd.tseries.api.guess_datetime_format(_full_year(cell), dayfirst=day_first)
            for cell in rest[:: len(rest) // 50 + 1]
        )
    for layout, _ in guesses.most_common(4):
        if layout and (not re.match(r"%[dm]\W%[dm]", layout) or (layout[1] == "d") == day_first):
            for year in ("%Y", "%y"):
                found = pd.to_datetime(
                    text, format=layout.replace("%Y", year), errors="coerce", utc=True
                )
                dates = dates.where(dates.notna(), found)
    return dates


def _full_year(cell: str) -> str:
    return re.sub(r"^(\d{1,2}[-/.]\w{1,3}[-/.])(\d\d)\b", r"\g<1>20\2", cell)

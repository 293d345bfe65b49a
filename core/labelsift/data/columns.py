"""Decide how each column of a table is treated, and say why."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import Codes, Floats
from labelsift.base.errors import InputError, check_choice
from labelsift.data import cells
from labelsift.data.labels import Classes, name_key
from labelsift.data.pictures import IMAGE_SUFFIXES
from labelsift.data.probabilities import class_columns

KINDS = (
    "number",
    "category",
    "date",
    "date, day first",
    "text",
    "short text",
    "image",
    "embedding",
    "probability",
    "ignore",
)
ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|index|idx|row|key|no|nr)$|[a-z]I[dD]$|^Unnamed: ")
VECTOR = r"\s*\[\s*[-+\d.e]*\.[-+\d.e]*([\s,]+[-+\d.e]+)+\s*\]\s*"
GENERIC = {"yes", "no", "y", "n", "true", "false", "t", "f", "low", "medium", "high", "good", "bad"}


@dataclass(frozen=True)
class Column:
    name: Any
    kind: str  # one of KINDS, or a role such as "label"
    reason: str = ""
    numbers: Floats | None = field(default=None, repr=False, compare=False)


def plan_columns(
    frame: pd.DataFrame,
    labels: tuple[Any, Codes, Classes],
    chosen: Mapping[Any, str],
    decimal: str | None,
    separator: str | None,
) -> list[Column]:
    """A treatment for every column: the `chosen` one, or else a guess."""
    for kind in chosen.values():
        check_choice("kind of column", kind, KINDS)
    read = {
        name: cells.read_numbers(frame[name])
        for name in frame
        if chosen.get(name, "number") in ("number", "embedding", "probability")
        and _may_be_numbers(frame[name], name in chosen)
    }
    read = {name: found for name, found in read.items() if found.share >= 0.9 or name in chosen}
    numbers = _settle_decimal_mark(frame, read, decimal, separator)
    plan = [
        Column(name, chosen[name], "as you chose", numbers.get(name))
        if name in chosen
        else _guess(name, frame[name], numbers.get(name), labels)
        for name in frame
    ]
    return (
        plan if "probability" in chosen.values() else _with_probabilities(plan, chosen, labels[2])
    )


def _holds_vectors(column: pd.Series) -> bool:
    filled = column.dropna() if column.dtype.kind == "O" else column.iloc[:0]
    if len(filled) and isinstance(filled.iloc[0], str) and "[" not in filled.iloc[0]:
        return False
    if len(filled) and isinstance(filled.iloc[0], str):  # as a CSV file holds them
        cells = filled.iloc[:: len(filled) // 50 + 1].astype("str")
        lengths = cells.str.count(r"[-+\d.e]+")
        return bool(cells.str.fullmatch(VECTOR).all() and lengths.nunique() == 1)
    first = np.asarray(filled.iloc[0], object) if len(filled) else np.empty(())
    return first.ndim == 1 and len(first) > 1 and all(isinstance(v, int | float) for v in first)


def _may_be_numbers(column: pd.Series, chosen: bool) -> bool:
    if column.dtype.kind in "biufM" or _holds_vectors(column):
        return column.dtype.kind in "biuf"
    sample = cells.tidy(column.iloc[:: len(column) // 300 + 1]).str.lower()
    sample = sample[~sample.str.fullmatch(cells.GAP)]
    return chosen or not sample.str.contains(r"[a-df-z]{2}").mean() > 0.5


def _settle_decimal_mark(
    frame: pd.DataFrame, read: dict[Any, cells.Numbers], decimal: str | None, separator: str | None
) -> dict[Any, Floats]:
    """A column such as 1,234 can be read two ways; the file's other columns tell which."""
    if decimal is not None:
        check_choice("decimal mark", decimal, cells.WRITTEN)
    clear = {next(iter(found.readings)) for found in read.values() if len(found.readings) == 1}
    mark = decimal or (clear.pop() if len(clear) == 1 else None)
    numbers = {}
    for name, found in read.items():
        if found.ambiguous and mark is None and separator == ";":
            _refuse_if_it_matters(name, frame[name], found)
        numbers[name] = found.readings.get(mark or ".", next(iter(found.readings.values())))
    return numbers


def _refuse_if_it_matters(name: Any, column: pd.Series, found: cells.Numbers) -> None:
    """Readings that differ by one factor throughout give the same features."""
    with np.errstate(all="ignore"):
        ratio = found.readings["."] / found.readings[","]
    if np.nanmax(ratio) > 1.001 * np.nanmin(ratio):
        row = np.nanargmax(np.abs(np.log(ratio)))
        raise InputError(
            f"In column '{name}', '{column.iloc[row]}' may have a decimal mark or a thousands "
            "mark, and nothing else in the file tells which. Set the decimal mark (decimal=)."
        )


def _guess(
    name: Any, column: pd.Series, numbers: Floats | None, labels: tuple[Any, Codes, Classes]
) -> Column:
    if _holds_vectors(column):
        return Column(name, "embedding", "each cell is a list of numbers")
    if numbers is None:
        codes, distinct = pd.factorize(column.astype("str"), use_na_sentinel=False)
        merged, distinct = pd.factorize(cells.tidy(pd.Series(distinct)))
        codes = merged[codes]
    else:
        codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
    if len(distinct) < 2:
        return Column(name, "ignore", "every row has the same value")
    if reason := _restates_label(name, codes, distinct, labels):
        return Column(name, "ignore", reason)
    if numbers is not None:
        return _guess_numbers(name, column, numbers, len(distinct))
    return _guess_text(
        name, pd.Series(np.sort(distinct.to_numpy(object)), dtype="str"), len(column)
    )


def _guess_numbers(name: Any, column: pd.Series, numbers: Floats, n_distinct: int) -> Column:
    known = numbers[np.isfinite(numbers)]
    whole = len(known) > 0 and (known == known.round()).all()
    if whole and n_distinct >= max(4, 0.9 * len(numbers)):
        dense = np.ptp(known) < (1.5 * n_distinct if n_distinct >= 30 else n_distinct)
        if dense or ID_NAME.search(str(name)):
            return Column(name, "ignore", "it looks like a row id")
    if whole and column.dtype.kind not in "biuf" and column.astype("str").str.match(r"0\d").any():
        if n_distinct > 0.5 * len(numbers):
            return Column(name, "ignore", "it looks like a row id")
        return Column(name, "category", "codes with leading zeros")
    gaps = len(numbers) - len(known)
    reason = f"{gaps:,} cells are empty, infinite or not numbers" if gaps else ""
    return Column(name, "number", reason, numbers)


def _guess_text(name: Any, distinct: pd.Series, n_rows: int) -> Column:
    sample = distinct.iloc[:: len(distinct) // 2000 + 1]
    sample = sample[sample != ""]
    if sample.str.lower().str.endswith(IMAGE_SUFFIXES).mean() > 0.9:
        if sample.str.contains("://").any():
            return Column(name, "ignore", "web addresses are never fetched")
        return Column(name, "image", "paths of image files")
    if cells.looks_like_dates(sample):
        return _guess_dates(name, distinct)
    # Chinese, Japanese and Thai have no spaces, so every two of their signs count as a word.
    unspaced = sample.str.count("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]").mean() / 2
    words, unique = sample.str.count(" ").mean() + 1 + unspaced, len(distinct) / n_rows
    if words < 1.2 and unique > 0.9 and (ID_NAME.search(str(name)) or _has_digits(sample)):
        return Column(name, "ignore", "it looks like a row id")
    if words >= 4 and (len(distinct) > 100 or unique > 0.3):
        return Column(name, "text", "free text")
    if unique > 0.3 and len(distinct) > 30:
        return Column(name, "short text", "many different short values")
    return Column(name, "category", f"{len(distinct):,} values")


def _has_digits(sample: pd.Series) -> bool:
    return sample.str.contains(r"\d").mean() > 0.9


def _guess_dates(name: Any, distinct: pd.Series) -> Column:
    month, day = (cells.read_dates(distinct, day_first) for day_first in (False, True))
    if month.count() != day.count() or month.equals(day):
        return Column(name, "date, day first" if day.count() > month.count() else "date")
    if distinct.str.match(r"\d+\.").any():
        return Column(name, "date, day first")
    return Column(name, "date", "no day is above 12, so 01/02 was read as 2 January")


def _restates_label(
    name: Any, codes: Codes, distinct: Any, labels: tuple[Any, Codes, Classes]
) -> str:
    """Why the column is another form of the label, if it is. It would hide every error."""
    label_name, given, classes = labels
    codes, given = codes[given >= 0], given[given >= 0]
    if len(distinct) > min(max(len(given) / 5, len(classes) + 1), 10**7 / len(classes)):
        return ""
    counts = np.bincount(codes * len(classes) + given, minlength=len(distinct) * len(classes))
    pairs = counts.reshape(len(distinct), len(classes))
    left = 1 - pairs.sum(0).max() / len(given)  # what always naming the largest class gets wrong
    missed = (1 - pairs.max(1).sum() / len(given)) / left
    about_one_each = len(distinct) <= len(classes) + 1
    if missed <= 0.02 * about_one_each and (about_one_each or _is_text(distinct)):
        return "it restates the label, and would hide every error"
    if len(distinct) > 2 * len(classes) + 1 or missed > 0.95:
        return ""
    keys = {name_key(value) for value in distinct} - {"", "nan"}
    shared = keys & {name_key(value) for value in classes.names}
    telling = any(len(key) > 1 and not key.isdigit() for key in shared - GENERIC)
    akin = "label" in str(name).lower() or str(label_name).lower() in str(name).lower()
    if len(shared) >= 0.8 * len(keys) and (telling or akin):
        return "it holds the names of the classes, so it is another set of labels"
    return ""


def _is_text(distinct: Any) -> bool:
    return distinct.dtype.kind != "f"


def _with_probabilities(
    plan: list[Column], chosen: Mapping[Any, str], classes: Classes
) -> list[Column]:
    """Columns that are named after the classes and sum to one are a model's probabilities."""
    shares = {
        column.name: column.numbers
        for column in plan
        if column.name not in chosen and isinstance(column.name, str) and column.numbers is not None
        if column.numbers.min() >= 0 and column.numbers.max() <= 1
    }
    first = str(classes.names[0])
    for start, _, end in {name.rpartition(first) for name in shares if first in name}:
        names = [name for name in shares if name.startswith(start) and name.endswith(end)]
        summed = np.allclose(np.sum([shares[name] for name in names], 0), 1, atol=0.03)
        if summed and len(names) >= len(classes) and class_columns(names, classes):
            reason = "named after a class; these columns sum to 1"
            return [
                replace(column, kind="probability", reason=reason)
                if column.name in names
                else column
                for column in plan
            ]
    return plan

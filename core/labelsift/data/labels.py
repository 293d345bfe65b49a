"""Labels are names. This turns them into class numbers and back."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import BLANK, Array, Codes
from labelsift.base.errors import InputError, listed
from labelsift.data.limits import check_limit

WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})(\.0+)?")
LIST = re.compile(r"""\s*\[\s*(['"].*['"]\s*,\s*['"].*['"]|\d+(\s*,\s*\d+){2,})\s*\]\s*""")


def name_key(name: Any, keep_case: bool = False) -> str:
    """What two spellings of one name have in common.

    >>> {name_key(name) for name in ("Cat", "cat ", "ｃａｔ.")}, name_key(3.0), name_key("007")
    ({'cat'}, '3', '007')
    """
    if type(name) is int:
        return str(name)
    text = " ".join(unicodedata.normalize("NFKC", str(name)).split())
    if whole := WHOLE.fullmatch(text):
        return whole[1]
    text = re.sub(r"(?<=[^\W\d]{2})\.$", "", text)
    return text if keep_case else text.casefold()


@dataclass(frozen=True)
class Classes:
    """The classes of a data set, in sorted order."""

    names: tuple[Any, ...]
    spellings: tuple[Any, ...]  # how the input writes each

    def __len__(self) -> int:
        return len(self.names)

    def index(self, axis: str | None = None) -> pd.Index:
        return pd.Index(self.names, name=axis, tupleize_cols=False)

    def named(self, codes: Codes) -> Array:
        """The name of each code; None for a blank."""
        if (codes >= 0).all():
            return self.index().to_numpy()[codes]
        return np.array([*self.names, None], object)[codes]

    def coded(self, values: Any, what: str = "labels") -> Codes:
        """The number of each value's class: BLANK for a blank, `len(self)` for a stranger."""
        codes, distinct = _factorized(values, what)
        loose = {name_key(name): code for code, name in enumerate(self.names)}
        exact = {str(name): code for code, name in enumerate(self.names)}
        found = [exact.get(str(value), loose.get(name_key(value), len(self))) for value in distinct]
        return np.array([*found, BLANK])[codes]

    def extended(self, names: Iterable[Any]) -> "Classes":
        """These classes, followed by those of `names` that are new."""
        names = [name.item() if isinstance(name, np.generic) else name for name in names]
        new = {
            name_key(name): name
            for name, code in zip(names, self.coded(pd.Series(names, dtype=object)), strict=True)
            if code == len(self)
        }
        if all(type(name) is int for name in self.names):  # "7", typed beside 1 to 6, is 7
            new = {key: int(key) if WHOLE.fullmatch(key) else name for key, name in new.items()}
        return Classes((*self.names, *new.values()), (*self.spellings, *new.values()))

    def sorted(self) -> "Classes":
        order = sorted(range(len(self)), key=lambda at: _sort_key(self.names[at]))
        return Classes(*(tuple(side[at] for at in order) for side in (self.names, self.spellings)))


def _sort_key(name: Any) -> tuple[bool, Any]:
    return (False, name) if isinstance(name, int | float) else (True, str(name))


def as_column(values: Any, what: str) -> pd.Series:
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if hasattr(values, "detach"):
        values = values.detach().cpu().numpy()
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise InputError(f"The {what} must be a list, an array or a column, with one entry a row.")
    if getattr(values, "ndim", 1) > 1:
        if np.prod(values.shape[1:]) != 1:
            raise InputError(
                f"The {what} have shape {values.shape}, but each row takes one label. "
                "For one-hot labels, pass labels.argmax(axis=1)."
            )
        values = values.ravel()
    if getattr(values, "dtype", None) is not None and values.dtype.kind in "S":
        values = values.astype(str)
    return pd.Series(values, copy=False)


def _factorized(values: Any, what: str) -> tuple[Codes, list[Any]]:
    """Codes into the distinct values, with BLANK for what is missing or only spaces."""
    column = as_column(values, what)
    try:
        codes, found = pd.factorize(column)
        distinct = [v.item() if isinstance(v, np.generic) else v for v in found.tolist()]
    except (TypeError, NotImplementedError):
        distinct = [()]
    if any(isinstance(v, tuple | frozenset) or LIST.fullmatch(str(v)) for v in distinct[:1000]):
        raise InputError(
            f"The {what} hold lists, but each row takes one label. "
            "Choose one label for each row, or audit one yes/no column at a time."
        )
    blank = [at for at, value in enumerate(distinct) if not str(value).strip()]
    if blank:
        kept = np.setdiff1d(np.arange(len(distinct)), blank)
        renumbered = np.full(len(distinct) + 1, BLANK)
        renumbered[kept] = np.arange(len(kept))
        return renumbered[codes], [distinct[at] for at in kept]
    return codes, distinct


def read_labels(
    values: Any, what: str = "labels", *, merge: bool = True, untyped: bool = False
) -> tuple[Codes, Classes, list[str]]:
    """Class numbers, the classes, and notes on what was merged.

    Whole numbers from an `untyped` format such as CSV become integers, as in any other format.
    """
    codes, distinct = _factorized(values, what)
    if len(distinct) > max(1000, 0.9 * len(codes)):
        raise _not_classes(len(distinct), len(codes), what)
    check_limit(f"The column of {what}", len(distinct), "classes")
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    alphabet = len(distinct) > 10 and all(len(str(value)) == 1 for value in distinct)
    alike: dict[str, list[int]] = {}
    for at in sorted(range(len(distinct)), key=lambda at: (-counts[at], str(distinct[at]))):
        key = name_key(distinct[at], keep_case=alphabet) if merge else repr(distinct[at])
        alike.setdefault(key, []).append(at)

    spellings = [distinct[members[0]] for members in alike.values()]
    names = [value.strip() if merge and isinstance(value, str) else value for value in spellings]
    whole = all(WHOLE.fullmatch(str(name)) for name in names)
    if whole and len(set(map(name_key, names))) == len(names):
        names = [int(name_key(n)) if untyped or isinstance(n, float) else n for n in names]
    order = sorted(range(len(names)), key=lambda at: _sort_key(names[at]))
    renumbered, groups = np.full(len(distinct) + 1, BLANK), list(alike.values())
    for code, at in enumerate(order):
        renumbered[groups[at]] = code
    notes = [
        f"Merged the spellings {listed([distinct[at] for at in members])} into '{name}'."
        for name, members in zip(names, groups, strict=True)
        if len(members) > 1
    ]
    if notes:
        notes = [*notes[:10], "To keep spellings apart, turn merging off (merge_labels=False)."]
    classes = Classes(tuple(names[at] for at in order), tuple(spellings[at] for at in order))
    return renumbered[codes], classes, notes


def _not_classes(n_values: int, n_rows: int, what: str) -> InputError:
    return InputError(
        f"The {what} have {n_values:,} different values in {n_rows:,} rows, so they are ids or "
        "measurements and not classes. Choose another label column, or bin the values."
    )


def check_classes(codes: Codes, classes: Classes, what: str) -> None:
    """Refuse labels that are not a classification."""
    counts = np.bincount(codes[codes >= 0], minlength=len(classes))
    used = [name for name, count in zip(classes.names, counts, strict=True) if count]
    if len(used) < 2:
        found = f"only one class, '{used[0]}'" if used else "no values"
        raise InputError(f"The {what} have {found}. An audit needs at least two classes.")
    fractions = sum(bool(re.fullmatch(r"-?\d*[.,]\d+", str(name))) for name in used)
    mostly_unique = counts.max() == 1 or len(used) > max(20, 0.6 * counts.sum())
    if mostly_unique or (fractions > 20 and np.median(counts) < 10):
        raise _not_classes(len(used), len(codes), what)

"""What every format reads into, and the edits that it writes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from labelsift.base.errors import InputError, listed


@dataclass(frozen=True)
class Edits:
    """New values for one column, and rows to leave out. Rows are positions in `Table.cells`."""

    column: Any
    values: Mapping[int, Any]
    dropped: frozenset[int]


@dataclass(frozen=True)
class Hints:
    """What the user said about a file's layout; None leaves it to be found."""

    label: Any = None
    separator: str | None = None
    header: int | None = None  # line number from 1; 0 for a file with no header
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """The user's cells as they came."""

    name: str
    cells: pd.DataFrame
    suffix: str = ""  # of the files that `rewrite` makes
    rewrite: Callable[[Edits], bytes] | None = None  # the original file, edited
    untyped: bool = False  # the format stores numbers as text
    layout: Mapping[str, Any] = field(default_factory=dict)  # what was found, named as in `Hints`
    sheets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def column(self, name: Any, role: str) -> Any:
        """The column of that name, overlooking case and spaces around it."""
        if name in list(self.cells.columns):
            return name
        alike = [column for column in self.cells if same_name(column, name)]
        if len(alike) != 1:
            raise InputError(
                f"'{self.name}' has no column '{name}' to use as {role}. "
                f"Its columns are {listed(self.cells.columns, 20)}."
            )
        return alike[0]


def same_name(first: object, second: object) -> bool:
    return str(first).strip().casefold() == str(second).strip().casefold()


def edited_cells(cells: pd.DataFrame, edits: Edits) -> pd.DataFrame:
    """A copy with the edits made. The column keeps its type if the new values fit it."""
    column, values = cells[edits.column].copy(), list(edits.values.values())
    if isinstance(column.dtype, pd.CategoricalDtype):
        known = column.cat.categories
        column = column.cat.add_categories([v for v in dict.fromkeys(values) if v not in known])
    try:
        column.iloc[list(edits.values)] = values
    except (TypeError, ValueError):
        column = column.astype(object)
        column.iloc[list(edits.values)] = values
    edited = cells.copy()
    edited[edits.column] = column.array
    return edited[~pd.RangeIndex(len(cells)).isin(edits.dropped)]

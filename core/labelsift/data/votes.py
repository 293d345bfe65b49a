"""Several labels for each row, and who gave them."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import BLANK, Array, Codes, Rows
from labelsift.base.errors import InputError, listed
from labelsift.data.formats.table import Table
from labelsift.data.labels import Classes, name_key, read_labels

WHO = re.compile(r"(annotator|worker|rater|label+er|coder|judge|reviewer|user)s?(\W|_)?(id|name)?")
WHAT = re.compile(r"(.*_)?(label|answer|class|response|vote|annotation|rating|category)")
ITEM = re.compile("row|item|task|example|id$|index")
FORMS = "Give a column for each annotator, or three columns named row, annotator and label."


@dataclass(frozen=True, eq=False)
class Votes:
    """One entry for each label that someone gave."""

    rows: Rows
    annotators: Codes
    codes: Codes
    names: tuple[Any, ...]  # of the annotators
    simulated: bool = False
    alone: bool = False  # they are all that is known about the rows

    @classmethod
    def of(cls, entries: pd.DataFrame, classes: Classes) -> "Votes":
        """From `entries_of`."""
        codes = classes.coded(entries["label"], "annotations")
        if (strange := codes == len(classes)).any():
            raise InputError(
                f"The annotations hold {listed(entries['label'][strange].unique())}, which is "
                f"not among the classes, {listed(classes.names)}."
            )
        who, names = pd.factorize(entries["annotator"][codes >= 0])
        return cls(
            entries["row"].to_numpy()[codes >= 0], who, codes[codes >= 0], tuple(names.tolist())
        )

    def of_rows(self, rows: Rows) -> "Votes":
        """The votes on these rows, which are numbered anew."""
        places = pd.Index(rows).get_indexer(self.rows)
        kept = places >= 0
        return replace(
            self, rows=places[kept], annotators=self.annotators[kept], codes=self.codes[kept]
        )

    def tally(self, n_rows: int, n_classes: int, weights: Array | None = None) -> Array:
        cells = np.bincount(self.rows * n_classes + self.codes, weights, n_rows * n_classes)
        return cells.reshape(n_rows, n_classes)

    def shares(self, n_rows: int, n_classes: int) -> Array:
        """Of each row's votes. A tie leans to the class with more votes in all."""
        tally = self.tally(n_rows, n_classes)
        leaning = tally + 0.01 * (tally.sum(0) + 1) / len(self.rows)
        return leaning / leaning.sum(1, keepdims=True)

    def majority(self, n_rows: int, n_classes: int) -> Codes:
        voted = np.bincount(self.rows, minlength=n_rows) > 0
        return np.where(voted, self.shares(n_rows, n_classes).argmax(1), BLANK)


def long_columns(frame: pd.DataFrame) -> list[Any] | None:
    """The columns of row, annotator and label, if the table has a line for each vote."""
    keys = {name: str(name).strip().lower() for name in frame}
    who, what = ([name for name in keys if kind.fullmatch(keys[name])] for kind in (WHO, WHAT))
    rest = [name for name in frame if name not in who + what]
    if len(who) != 1 or len(what) != 1 or not rest:
        return None
    named = [name for name in rest if ITEM.search(keys[name])]
    return [(named or rest)[0], *who, *what]


def entries_of(given: Any, cells: pd.DataFrame | None) -> tuple[pd.DataFrame, pd.Index]:
    """Columns row (a position), annotator and label; and the rows' index.

    `cells` is the table that is annotated, if there is one.
    """
    try:
        frame = pd.DataFrame(given)
    except (TypeError, ValueError) as error:
        raise InputError(f"The annotations are not a table. {FORMS}") from error
    columns = long_columns(frame)
    if not columns and frame.shape[1] == 3 and cells is not None and len(frame) != len(cells):
        columns = list(frame)
    entries, index = _long(frame[columns], cells) if columns else _wide(frame, cells)
    said = entries["label"].astype("str").fillna("").str.strip()
    keys = {text: name_key(text) for text in said.unique()}
    # Beside 0, -1 is the usual mark for no label. Beside 1 alone, it is a class.
    blanks = [
        text for text, key in keys.items() if not key or (key == "-1" and "0" in keys.values())
    ]
    entries = entries[~said.isin(blanks)].drop_duplicates(["row", "annotator"], keep="last")
    if entries["annotator"].nunique() < 2:
        raise InputError(f"The annotations come from fewer than two annotators. {FORMS}")
    return entries.reset_index(drop=True), index


def _wide(frame: pd.DataFrame, cells: pd.DataFrame | None) -> tuple[pd.DataFrame, pd.Index]:
    index = frame.index if cells is None else cells.index
    if len(frame) != len(index):
        raise InputError(
            f"There are {len(index):,} rows, but annotations for {len(frame):,}. {FORMS}"
        )
    own = frame.index
    if (
        not isinstance(own, pd.RangeIndex)
        and own.is_unique
        and index.is_unique
        and own.isin(index).all()
    ):
        frame = frame.loc[index]
    values = frame.to_numpy(object).T
    who, rows = np.nonzero(pd.notna(values))
    columns = {"row": rows, "annotator": frame.columns[who], "label": values[who, rows]}
    return pd.DataFrame(columns), index


def _long(frame: pd.DataFrame, cells: pd.DataFrame | None) -> tuple[pd.DataFrame, pd.Index]:
    name, entries = frame.columns[0], frame.set_axis(["row", "annotator", "label"], axis=1)
    entries = entries.dropna(subset=["row", "annotator"])
    which, keys = pd.factorize(entries["row"])
    if cells is None:
        return entries.assign(row=which), pd.Index(keys, name=name)
    by_column = isinstance(name, str) and name in cells
    known = pd.Index(
        [
            name_key(key, keep_case=True)
            for key in (cells[name] if by_column else cells.index).tolist()
        ]
    )
    where = f"column '{name}'" if by_column else "index, which for a file counts rows from 0"
    if not known.is_unique:
        raise InputError(f"The annotations name rows by the data's {where}, which has repeats.")
    places = known.get_indexer([name_key(key, keep_case=True) for key in keys.tolist()])
    if (places < 0).any():
        raise InputError(
            f"The annotations name row {listed(keys[places < 0])}, which is not in the data's "
            f"{where}."
        )
    return entries.assign(row=places[which]), cells.index


def holds_votes(table: Table) -> bool:
    """Whether it is nothing but votes, and not, say, texts with their authors and labels."""
    columns = long_columns(table.cells) if table.cells.shape[1] == 3 else None
    if not columns or not ITEM.search(str(columns[0]).lower()):
        return False
    return table.cells[columns[0]].nunique() < len(table.cells) / 1.3


def majority(entries: Any, index: pd.Index, merge: bool) -> pd.Series:
    """Each row's commonest label, as the annotators wrote it."""
    classes = read_labels(entries["label"], "annotations", merge=merge)[1]
    codes = Votes.of(entries, classes).majority(len(index), len(classes))
    return pd.Series(np.array([*classes.spellings, None], object)[codes], index).infer_objects()

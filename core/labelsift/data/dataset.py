"""A data set: its features, its labels, and where they came from."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import (
    BLANK,
    Array,
    Codes,
    Floats,
    Mask,
    Rows,
    row_keys,
    scrambled,
    summed_keys,
)
from labelsift.base.errors import InputError, counted, listed
from labelsift.base.panel import panel
from labelsift.data import encode
from labelsift.data.columns import Column
from labelsift.data.features import Features
from labelsift.data.formats.table import Table
from labelsift.data.labels import Classes, as_column, check_classes, read_labels
from labelsift.data.pictures import Pictures
from labelsift.data.source import Source
from labelsift.data.stored import Stored
from labelsift.data.votes import Votes


@dataclass(frozen=True, eq=False)
class Problem:
    """What models and detectors may see. It holds no true labels and no names.

    Rows stand in the order of `features`, and classes in an order that depends on their rows.
    """

    features: Features
    labels: Codes
    n_classes: int
    pred_probs: Floats | None
    has_features: bool
    rows: Rows  # the input position of each row
    classes: Codes  # the data set's number of each class

    @property
    def taught(self) -> Codes:
        """The labels that a model may learn from."""
        return np.where(self.features.is_test, BLANK, self.labels)

    def by_row(self, values: Array) -> Array:
        """Values for these rows, in the input's order."""
        result = np.empty_like(values)
        result[self.rows] = values
        return result

    def by_class(self, matrix: Array) -> Array:
        """An (n, K) matrix with the input's order of rows and the data set's of classes."""
        return self.by_row(matrix[:, np.argsort(self.classes)])

    def arranged(self, codes: Codes) -> Codes:
        """Class numbers of the input's rows, in this order. Other numbers become BLANK."""
        known = (codes >= 0) & (codes < self.n_classes)
        return np.where(known, np.argsort(self.classes)[codes * known], BLANK)[self.rows]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Labelled rows, as `load` read them. Arrays follow the input's order."""

    source: Source
    label_column: Any
    features: Features
    classes: Classes
    codes: Codes
    has_features: bool = True
    pred_probs: Floats | None = None
    true_codes: Codes | None = None  # for scoring alone
    trusted_codes: Codes | None = None  # the true class of the rows that someone has verified
    codes_before_noise: Codes | None = None  # set once noise was injected
    votes: Votes | None = None
    by_consensus: bool = False  # the labels are the votes, pooled
    sensitive: Codes | None = None  # each row's group, for fairness
    pictures: Pictures | None = None
    plan: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        sizes = f"{counted(len(self), 'row')}, {counted(len(self.classes), 'class', 'classes')}"
        return "\n".join([f"Dataset '{self.name}': {sizes}", *self.notes])

    def _repr_html_(self) -> str:
        return self.shown(repr(self).partition("\n")[0], self.notes, np.arange(min(10, len(self))))

    def shown(self, lead: str, lines: Iterable[str], rows: Rows) -> str:
        """These rows for a notebook, as pictures or as cells."""
        labels = self.classes.named(self.codes[rows])
        if pictures := self.pictures:
            pairs = zip(rows, labels, strict=True)
            return panel(
                lead, lines, None, [(pictures.data_url(r), str(name)) for r, name in pairs]
            )
        cells = self.source.table.cells.iloc[rows].copy()
        cells[self.label_column] = labels
        return panel(lead, lines, cells)

    @property
    def name(self) -> str:
        return self.source.table.name

    @property
    def index(self) -> pd.Index:
        return self.source.table.cells.index

    @property
    def X(self) -> Floats:
        """The encoded features, shape (n, d)."""
        return self.features.restored(self.features.X)

    @property
    def labels(self) -> pd.Series:
        return pd.Series(self.classes.named(self.codes), self.index, name=self.label_column)

    @property
    def true_labels(self) -> pd.Series | None:
        if self.true_codes is None:
            return None
        codes = np.where(self.true_codes < len(self.classes), self.true_codes, BLANK)
        return pd.Series(self.classes.named(codes), self.index, name="true")

    @property
    def truth(self) -> Codes | None:
        """What flags are scored against: the true labels, or else the labels before injection."""
        return self.codes_before_noise if self.true_codes is None else self.true_codes

    @property
    def is_vast(self) -> bool:
        """Whether the probabilities are too many to hold, and are read in parts."""
        return isinstance(self.pred_probs, Stored)

    @property
    def class_sizes(self) -> pd.Series:
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.classes))
        return pd.Series(counts, self.classes.index("class"), name="rows")

    @property
    def columns(self) -> pd.DataFrame:
        """How each column was treated, and why."""
        rows = [(column.name, column.kind, column.reason) for column in self.plan]
        return pd.DataFrame(rows, columns=["column", "treated_as", "why"])

    @property
    def duplicates(self) -> pd.DataFrame:
        """Rows that have an identical copy: their set, their label, and any conflict."""
        sets = pd.Series(self.features.restored(self.features.copies))
        rows = np.flatnonzero(sets.duplicated(keep=False) & self.has_features)
        sets, codes = pd.factorize(sets[rows])[0], pd.Series(self.codes[rows])
        conflict = codes.where(codes >= 0).groupby(sets).transform("nunique").to_numpy() > 1
        columns = {"row": rows, "set": sets + 1, "given": self.classes.named(self.codes[rows])}
        return pd.DataFrame(columns | {"conflict": conflict}, self.index[rows]).sort_values(
            ["set", "row"]
        )

    @cached_property
    def digest(self) -> str:
        """Names the content and its labels; stored reviews are filed under it."""
        typed = self.source.table.cells[self.label_column]
        labels = typed if self.codes_before_noise is None else self.labels
        texts = ["" if pd.isna(label) else str(label) for label in labels.tolist()]
        return hashlib.sha256(json.dumps([self.source.fingerprint(), texts]).encode()).hexdigest()

    @cached_property
    def problem(self) -> Problem:
        features, n_classes = self.features, len(self.classes)
        codes, keys = self.codes[features.order], features.keys
        if self.pred_probs is not None and self.has_features:
            keys = keys + row_keys(np.sort(self.pred_probs, axis=1))[features.order]
        taught = np.where(features.is_test, 0, codes + 1)
        classes = np.argsort(summed_keys(keys, taught, n_classes + 1)[1:], kind="stable")
        if self.is_vast:  # rearranging would read it all
            return Problem(
                features, codes, n_classes, None, False, features.order, np.arange(n_classes)
            )
        labels = np.append(np.argsort(classes), BLANK)[codes]
        among_twins = np.lexsort((labels, keys, features.keys))
        # Then in a fixed shuffle, or the nearest few of many twins would share a label.
        draws = scrambled(np.arange(len(labels), dtype=np.uint64))
        among_twins = among_twins[np.lexsort((draws, features.keys))]
        rows = features.order[among_twins]
        probs = None if self.pred_probs is None else self.pred_probs[rows][:, classes]
        return Problem(
            features, labels[among_twins], n_classes, probs, self.has_features, rows, classes
        )

    def with_labels(self, labels: Any) -> "Dataset":
        """The same features, and all the work done on them, under other labels."""
        column = matched(as_column(labels, "labels"), self.index, "labels", by_index=True)
        classes = self.classes
        if self.pred_probs is None:
            codes, classes, _ = read_labels(column)
        elif ((codes := classes.coded(column)) == len(classes)).any():
            strangers = column[codes == len(classes)].unique()
            raise InputError(f"pred_probs has no column for {listed(strangers)}.")
        check_classes(codes, classes, "labels")
        renumbered = np.append(classes.coded(self.classes.names), [len(classes), BLANK])
        truth, trusted = (
            None if old is None else renumbered[old]
            for old in (self.true_codes, self.trusted_codes)
        )
        return replace(
            self,
            classes=classes,
            codes=codes,
            true_codes=truth,
            trusted_codes=trusted,
            codes_before_noise=None,
            votes=self.votes if classes.names == self.classes.names else None,
            by_consensus=False,
        )

    @classmethod
    def of_numbers(cls, X: Floats, codes: Codes, n_classes: int) -> "Dataset":
        """Rows that are checked already, with classes named 0, 1, 2 and so on."""
        source = Source(Table("the array", pd.DataFrame({"label": codes})), str)
        encoded = encode.numbers(X.reshape(len(X), -1))
        encoded = encode.joined([encoded]) if encoded.size else np.zeros((len(X), 1), np.float32)
        names = tuple(range(n_classes))
        return cls(source, "label", Features.of(encoded), Classes(names, names), codes)

    def portable(self, pixels: bool = False) -> "Dataset":
        """Only what computing needs, so that it can be sent to another process."""
        features = self.features
        held = features.pixels() if pixels else None
        source = Source(Table(self.name, pd.DataFrame(index=self.index)), str)
        return replace(
            self, source=source, pictures=None, features=replace(features, pixels=lambda: held)
        )

    def with_noisy_codes(self, codes: Codes) -> "Dataset":
        before = self.codes if self.codes_before_noise is None else self.codes_before_noise
        return replace(self, codes=codes, codes_before_noise=before)

    def hiding(self, rows: Mask) -> "Dataset":
        """The same data with the labels of these rows blank, to hold them out."""
        return replace(self, codes=np.where(rows, BLANK, self.codes))

    def positions(self, keys: Any) -> Rows:
        """Where entries of the index stand. A key that fits several rows, or none, is refused."""
        keys = list(keys)
        if not keys:
            return np.empty(0, np.int64)
        repeated = self.index.duplicated(keep=False)
        if ambiguous := [key for key in keys if key in self.index[repeated]]:
            raise InputError(
                f"Several rows have the index {listed(ambiguous)}. "
                "Give each row its own, for instance with reset_index(drop=True)."
            )
        found = self.index[~repeated].get_indexer(keys)
        if unknown := [key for key, at in zip(keys, found, strict=True) if at < 0]:
            raise InputError(f"No row has the index {listed(unknown)}. Use entries of table.index.")
        return np.flatnonzero(~repeated)[found]


def matched(values: Any, index: pd.Index, what: str, by_index: bool) -> Any:
    """One value for each row. A pandas object with the rows' own index is lined up by it."""
    if len(values) != len(index):
        raise InputError(
            f"There are {len(index):,} rows, but {len(values):,} {what}. Give one for each row."
        )
    own = getattr(values, "index", None)
    if by_index and isinstance(own, pd.Index) and not own.equals(index):
        numbered = isinstance(own, pd.RangeIndex) and own.equals(pd.RangeIndex(len(own)))
        if not numbered and own.is_unique and index.is_unique and own.isin(index).all():
            return values.loc[index]
    return values

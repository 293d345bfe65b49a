"""What `fit` is told about the labels, in whichever form, as codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from labelsift.base.arrays import BLANK, Array, Codes, Rows
from labelsift.base.errors import InputError
from labelsift.data.cells import numbered
from labelsift.data.dataset import Dataset, matched
from labelsift.data.labels import Classes, as_column, read_labels
from labelsift.data.trusted import verified
from labelsift.data.votes import Votes, entries_of


@dataclass(frozen=True, eq=False)
class Taught:
    names: Array
    classes: Classes
    given: Codes  # BLANK for a row that must not be learnt from
    blank: Rows  # the training rows that have no label
    known: Codes  # the true class of trusted rows
    votes: Votes | None
    sensitive: Codes | None

    @classmethod
    def of(
        cls, X: Any, y: Any, n_rows: int, trusted: Any, annotations: Any, sensitive: Any
    ) -> "Taught":
        index = (
            X.index if isinstance(X, Dataset | pd.DataFrame | pd.Series) else pd.RangeIndex(n_rows)
        )
        entries = (
            None if annotations is None else entries_of(annotations, pd.DataFrame(index=index))[0]
        )
        known, votes, groups, tested = None, None, None, np.zeros(n_rows, bool)
        if isinstance(X, Dataset):
            classes, tested = X.classes, X.features.restored(X.features.is_test)
            names, given = classes.index().to_numpy(), np.where(tested, BLANK, X.codes)
            known, votes, groups = X.trusted_codes, X.votes, X.sensitive
        elif y is None and entries is not None:
            classes = read_labels(entries["label"], "annotations")[1]
            names, given = (
                classes.index().to_numpy(),
                Votes.of(entries, classes).majority(n_rows, len(classes)),
            )
        else:
            names, given = _classes_of(y)
            classes = Classes(*[tuple(names.tolist())] * 2)
        if n_rows != len(given):
            raise InputError(f"There are {n_rows:,} rows, but {len(given):,} labels.")
        known = known if trusted is None else verified(trusted, given, classes)
        if sensitive is not None:
            groups = numbered(
                matched(as_column(sensitive, "groups"), index, "groups", False), sort=True
            )
        return cls(
            names,
            classes,
            given,
            np.flatnonzero((given < 0) & ~tested),
            np.full(n_rows, BLANK)
            if known is None
            else np.where(known < len(classes), known, BLANK),
            votes if entries is None else Votes.of(entries, classes),
            groups,
        )


def _classes_of(y: Any) -> tuple[Array, Array]:
    if y is None:
        raise InputError("RobustClassifier requires y to be passed, but the target y is None.")
    try:
        y = column_or_1d(y, warn=True)
        if pd.isna(y).any():
            raise ValueError("Input y contains NaN. Remove the rows without a label.")
        check_classification_targets(y)
    except ValueError as error:
        raise InputError(str(error)) from error
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) == 1:
        raise InputError("The labels have only one class. Training needs at least two.")
    return classes, codes

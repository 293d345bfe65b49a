"""Rows whose true label someone has verified, however they are named."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import BLANK, Codes
from labelsift.base.errors import InputError, listed
from labelsift.data.cells import tidy
from labelsift.data.labels import Classes, as_column

YES, NO = ("true", "yes", "y", "x", "1", "1.0"), ("false", "no", "n", "", "0", "0.0")


def verified(trusted: Any, given: Codes, classes: Classes) -> Codes:
    """The true class of each trusted row, and BLANK for the others.

    `trusted` is one of: yes or no for each row, where yes vouches for its label; a true label or
    a blank for each row; the positions of rows whose label is right; or {position: true label}.
    """
    codes = np.full(len(given), BLANK)
    if isinstance(trusted, Mapping):
        codes[_positions(list(trusted), len(given))] = _known(list(trusted.values()), classes)
        return codes
    column = as_column(trusted, "trusted labels")
    if len(column) != len(given):
        rows = _positions(column, len(given))
        codes[rows] = given[rows]
        return codes
    text = tidy(column).str.lower()
    if text.isin(YES + NO).all():
        # 0 and 1, or yes and no, may be classes too. As true labels they would have blanks.
        are_classes = (classes.coded(column) < len(classes)).all() and (text == "").any()
        if not are_classes:
            return np.where(text.isin(YES), given, BLANK)
    unknown = (text == "-1") & (classes.coded(column) == len(classes))
    return _known(column.astype(object).mask(unknown), classes)


def _positions(rows: Any, n_rows: int) -> Codes:
    found = np.asarray(rows) if len(rows) else np.empty(0, np.int64)
    if found.dtype.kind not in "iu" or not np.isin(found, np.arange(n_rows)).all():
        raise InputError(
            f"trusted has {len(found):,} entries for {n_rows:,} rows. Give one for each row, or "
            "the positions of the trusted rows, from 0."
        )
    return found


def _known(labels: Any, classes: Classes) -> Codes:
    column = pd.Series(labels, dtype=object)
    codes = classes.coded(column, "trusted labels")
    if (strange := codes == len(classes)).any():
        raise InputError(
            f"The trusted labels hold {listed(column[strange].unique())}, which no row is "
            "labelled. "
            f"Use {listed(classes.names)}, or a blank."
        )
    return codes

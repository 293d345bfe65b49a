"""A joint of given and true labels, and all that follows from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelsift.base.arrays import Array
from labelsift.base.panel import panel
from labelsift.data.labels import Classes


def class_matrix(values: Array, classes: Classes, rows: str = "given") -> pd.DataFrame:
    columns = "true" if rows == "given" else "given"
    return pd.DataFrame(values, classes.index(rows), classes.index(columns))


def whole_rows(counts: Array) -> Array:
    """Round to whole numbers that keep each row's total, by largest remainder.

    >>> whole_rows(np.array([[1.5, 1.3, 1.2]]))
    array([[2, 1, 1]])
    """
    whole = np.floor(counts).astype(np.int64)
    short = np.rint(counts.sum(1) - whole.sum(1))
    rows, columns = np.nonzero(counts > whole)
    order = np.lexsort((whole[rows, columns] - counts[rows, columns], rows))
    raised = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < short[rows]]
    whole[rows[raised], columns[raised]] += 1
    return whole


def shares_of(counts: Array) -> Array:
    """Rows scaled to sum to 1. An empty row is a class that nothing is known against."""
    totals = counts.sum(1, keepdims=True)
    return np.where(totals > 0, counts / np.maximum(totals, 1e-12), np.eye(len(counts)))


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """Northcutt, Jiang and Chuang 2021, section 3."""

    counts: Array  # (K, K), given by true
    classes: Classes

    def _repr_html_(self) -> str:
        return panel("How often each true class gets each label", table=self.transition)

    @property
    def joint(self) -> pd.DataFrame:
        """P(given, true)."""
        return class_matrix(self.counts / self.counts.sum(), self.classes)

    @property
    def transition(self) -> pd.DataFrame:
        """P(given | true). A row is a true class, and sums to 1."""
        return class_matrix(shares_of(self.counts.T), self.classes, rows="true")

    @property
    def inverse(self) -> pd.DataFrame:
        """P(true | given). A row is a given class, and sums to 1."""
        return class_matrix(shares_of(self.counts), self.classes)

    @property
    def true_prior(self) -> pd.Series:
        return self.joint.sum().rename("share")

    @property
    def class_noise(self) -> pd.Series:
        """The share of each given label that is wrong."""
        return pd.Series(1 - shares_of(self.counts).diagonal(), self.classes.index("given"))

    @property
    def class_weights(self) -> pd.Series:
        """For retraining after pruning: they restore the mass that each class lost."""
        return pd.Series(class_weights(self.counts), self.classes.index("given"))


def class_weights(counts: Array) -> Array:
    return 1 / np.maximum(shares_of(counts.T).diagonal(), 1e-3)

"""Trees are slow beside the smoothers, so they join the evidence only where they would help."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from labelsift.base.arrays import Floats
from labelsift.data.dataset import Problem
from labelsift.models.classifiers import WIDEST_FOR_TREES

BINS = 24
TESTED_ROWS = 20_000
WORTHWHILE = 0.012  # of the unexplained variance


def trees_would_help(problem: Problem, residuals: Callable[[], Tensor]) -> bool:
    """Whether steps in single columns explain, beyond chance, what the smoothers missed.

    `residuals` gives (K, n): the labels less their fitted probabilities.
    """
    X, rows = problem.features.X, np.flatnonzero(problem.taught[:TESTED_ROWS] >= 0)
    if X.shape[1] > WIDEST_FOR_TREES or len(rows) < 200:
        return False
    missed = residuals().cpu()[:, rows]
    missed = missed - missed.mean(1, keepdim=True)
    energy = missed.square().sum(0)
    if energy.mean() < 0.02:
        return False
    gain = 0.0
    for bins in problem.features.memo.get("bins", lambda: _bins(X[:TESTED_ROWS]))[:, rows]:
        sizes = bins.bincount().clamp(min=1)
        sums = torch.zeros(len(missed), len(sizes)).index_add_(1, bins, missed)
        chance = bins.bincount(energy) / sizes
        excess = (sums.square().sum(0) / sizes - chance).sum() - 4 * chance.square().sum().sqrt()
        gain += max(0.0, float(excess / energy.sum()))
    return gain > WORTHWHILE


def _bins(X: Floats) -> Tensor:
    """Each column's rows by quantile of its distinct values, (d, n)."""
    ranks = (pd.factorize(column, sort=True) for column in np.ascontiguousarray(X.T))
    return torch.from_numpy(np.stack([rank * min(BINS, len(v)) // len(v) for rank, v in ranks]))

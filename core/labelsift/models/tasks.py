"""The unit of work that every model takes: learn from some rows, then predict others."""

from dataclasses import dataclass

import numpy as np

from labelsift.base.arrays import BLANK, Codes, Floats, Rows
from labelsift.base.errors import InputError
from labelsift.data.dataset import Problem

ONE_GROUP = (
    "The labelled training rows are all in one group or all identical, so none can be predicted "
    "from the others. Use finer groups, or add rows."
)


@dataclass(frozen=True)
class Task:
    labels: Codes  # for every row of the problem; BLANK keeps a row out of training
    asked: Rows
    class_weights: Floats | None = None

    @property
    def training(self) -> Rows:
        return np.flatnonzero(self.labels >= 0)

    @property
    def weights(self) -> Floats:
        """Of every row; they average 1 over the training rows."""
        weights = (self.labels >= 0).astype(np.float32)
        if self.class_weights is not None:
            weights *= self.class_weights[self.labels]
            weights /= weights[self.training].mean()
        return weights


def deal_folds(problem: Problem, n_folds: int, seed: int) -> Codes:
    """A fold for each row, stratified by label, with every group in one fold."""
    groups, labels = problem.features.groups, problem.taught
    sizes = np.bincount(groups, labels >= 0)
    if (sizes > 0).sum() < 2:
        raise InputError(ONE_GROUP)
    label = np.full(len(sizes), BLANK)
    np.maximum.at(label, groups, labels)
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes, label))
    fold = np.empty(len(sizes), np.int64)
    fold[order] = np.arange(len(sizes)) % n_folds
    return fold[groups]


def fold_tasks(problem: Problem, n_folds: int, seed: int) -> list[Task]:
    """Rows without a training label are dealt too, so every row is predicted once."""
    fold, labels = deal_folds(problem, n_folds, seed), problem.taught
    return [
        Task(np.where(fold == at, BLANK, labels), np.flatnonzero(fold == at))
        for at in np.unique(fold)
    ]

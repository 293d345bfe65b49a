"""Simulated ways in which labels go wrong: what the judge takes noise to be like."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from worlds import log_uniform

Flips = tuple[NDArray, NDArray]  # each row's relative chance of a flip, and the pull of each class


def by_class(rng: Generator, X: NDArray, truth: NDArray, looks: NDArray) -> Flips:
    """Flips that depend on the true class alone: even, in pairs, or sparse."""
    n_classes: int = looks.shape[1]
    others = (np.arange(n_classes) + rng.integers(1, n_classes, n_classes)) % n_classes
    pulls = [
        np.ones((n_classes, n_classes)),
        np.roll(np.eye(n_classes), 1, axis=1),
        np.eye(n_classes)[others],
        rng.gamma(log_uniform(rng, 0.1, 1), size=(n_classes, n_classes)),
    ][rng.choice(4, p=[0.35, 0.2, 0.2, 0.25])]
    chances: list[NDArray] = [
        np.ones(n_classes),
        rng.random(n_classes),
        1.0 * (rng.random(n_classes) < 0.3),
    ]
    chance = chances[rng.choice(3, p=[0.55, 0.3, 0.15])]
    chance[rng.integers(n_classes)] = 1
    return chance[truth], pulls[truth]


def by_row(rng: Generator, X: NDArray, truth: NDArray, looks: NDArray) -> Flips:
    """The chance of a flip and its destination follow directions in the features."""
    along = X @ rng.normal(size=(X.shape[1], looks.shape[1] + 1))
    along = (along - along.mean(0)) / (along.std(0) + 1e-9)
    chance = 1 / (1 + np.exp(-rng.uniform(0, 3) * along[:, 0]))
    return chance, np.exp(log_uniform(rng, 1.5, 20) * along[:, 1:].clip(-5, 5))


def by_people(rng: Generator, X: NDArray, truth: NDArray, looks: NDArray) -> Flips:
    """People err more on rows that look like another class, and choose that class.

    They also slip, and they may find a row hard that a model gets right.
    """
    n_classes: int = looks.shape[1]
    hardness = 1 - looks[np.arange(len(X)), truth]
    hardness = hardness ** rng.uniform(0.3, 1.2)
    if rng.random() < 0.5:
        hardness = np.exp(rng.uniform(1.5, 5) * hardness.argsort().argsort() / len(X))
    slips = log_uniform(rng, 0.02, 0.7)
    chance = slips + (1 - slips) * hardness / hardness.mean()
    habits = rng.gamma(log_uniform(rng, 1, 8), size=(n_classes, n_classes))
    kin = np.eye(n_classes)[truth].T @ looks / np.bincount(truth)[:, None]
    pulls = (looks + log_uniform(rng, 0.05, 1) * kin[truth]) ** rng.uniform(0.5, 1.5)
    return chance * rng.uniform(0.5, 1.5, n_classes)[truth], pulls * habits[truth]


def by_rule(rng: Generator, X: NDArray, truth: NDArray, looks: NDArray) -> Flips:
    """Keywords or a weak model: whole regions take one wrong class, and their edges are ragged."""
    _, pulls = by_row(rng, X, truth, looks)
    pulls = (pulls / pulls.max(1, keepdims=True) + 1e-3) * rng.gamma(0.7, size=looks.shape[1])
    along = X @ rng.normal(size=X.shape[1])
    along = (along - along.mean()) / (along.std() + 1e-9) + rng.normal(size=int(looks.shape[1]))[
        truth
    ]
    hardness = (1 - looks[np.arange(len(X)), truth]).argsort().argsort() / len(X)
    return np.exp(rng.uniform(0.5, 1.5) * along.clip(-3, 2) + rng.uniform(0, 3) * hardness), pulls


def by_chaos(rng: Generator, X: NDArray, truth: NDArray, looks: NDArray) -> Flips:
    """So many flips that some classes are mostly wrong."""
    n_classes: int = looks.shape[1]
    pulls = rng.gamma(log_uniform(rng, 0.2, 3), size=(n_classes, n_classes))
    return (1 - rng.uniform(0, 0.35) * rng.exponential(size=n_classes)).clip(0.1)[truth], pulls[
        truth
    ]


# How labels go wrong -> how often that is simulated, and the range of its rate
MISHAPS = {
    by_class: (0.33, 0.04, 0.55),
    by_row: (0.16, 0.08, 0.35),
    by_people: (0.37, 0.06, 0.5),
    by_rule: (0.08, 0.15, 0.5),
    by_chaos: (0.06, 0.4, 0.8),
}
CLEAN = 0.13  # the share of data sets with no wrong label
FEW = 0.18  # the share of the others with only a few


def noisy(rng: Generator, X: NDArray, truth: NDArray, looks: NDArray) -> tuple[NDArray, str]:
    """Labels, and what befell them. `looks` is a model of the true labels' view of each row."""
    if rng.random() < CLEAN:
        return truth, "clean"
    mishaps, n_classes = list(MISHAPS), looks.shape[1]
    mishap = mishaps[rng.choice(len(mishaps), p=[share for share, _, _ in MISHAPS.values()])]
    few = rng.random() < FEW
    rate = log_uniform(rng, 0.004, 0.05) if few else rng.uniform(*MISHAPS[mishap][1:])
    rate = min(rate, 0.85 * (1 - 1 / n_classes))
    chance, pulls = mishap(rng, X, truth, looks)
    own = np.eye(n_classes, dtype=bool)[truth]
    pulls = np.where(own, 0, pulls + 1e-60)
    pulls /= pulls.sum(1, keepdims=True)
    for _ in range(4):
        chance = np.minimum(chance * rate / chance.mean(), 0.95)
    if mishap not in (by_rule, by_chaos):  # each class keeps its majority
        flows = own.T @ (chance[:, None] * pulls) / own.sum(0)[:, None]
        chance *= np.minimum(1, 0.88 / (flows.sum(1) + flows.max(1) + 1e-9))[truth]
    targets = (pulls.cumsum(1) > rng.random((len(X), 1))).argmax(1)
    labels = np.where(rng.random(len(X)) < chance, targets, truth)
    return labels, "few" if few else mishap.__name__

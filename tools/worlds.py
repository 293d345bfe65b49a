"""Simulated classification data, with true labels: what the judge takes data to be like."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn import datasets

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from common import fashion_mnist

World = tuple[NDArray, NDArray]  # features, and true class numbers


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _shares(rng: Generator, n_classes: int) -> NDArray:
    sizes = np.exp(rng.normal(0, rng.choice([0, 0, 0.3, 0.7, 1.3]), n_classes))
    return sizes / sizes.sum()


def clouds(rng: Generator, n_rows: int, n_classes: int) -> World:
    """Classes of one or more clouds. Some classes are akin, and some rows are faint or mixed."""
    width = round(log_uniform(rng, 2, 40) * (1 + n_classes / 15))
    truth = rng.choice(n_classes, n_rows, p=_shares(rng, n_classes))
    family = rng.integers(max(2, round(n_classes / rng.uniform(1, 3))), size=n_classes)
    own = np.where(rng.random(n_classes) < 0.5, 1, rng.uniform(0.3, 1))[:, None]
    centres = own * rng.normal(size=(n_classes, width))
    centres += rng.uniform(0, 1) * rng.normal(size=(n_classes, width))[family]
    n_parts = rng.choice([1, 1, 2, 4, 12])
    parts = centres[:, None] + rng.uniform(0, 1.2) * rng.normal(size=(n_classes, n_parts, width))
    signal = parts[truth, rng.integers(n_parts, size=n_rows)]
    if rng.random() < 0.5:
        other = parts[rng.permutation(truth), rng.integers(n_parts, size=n_rows)]
        mixed = rng.beta(rng.uniform(0.3, 1), log_uniform(rng, 2.5, 15), (n_rows, 1))
        signal = (1 - mixed) * signal + mixed * other
    if rng.random() < 0.5:
        signal *= rng.beta(log_uniform(rng, 1.5, 8), 1.5, (n_rows, 1))
    scatter = rng.normal(size=(n_rows, width)) * np.exp(
        rng.normal(0, rng.choice([0, 0.2, 0.4]), (n_rows, 1))
        + rng.normal(0, rng.choice([0, 0.3]), (n_classes, width))[truth]
    )
    apart = log_uniform(rng, 1.5, 14) * (1 + np.log10(n_classes) / 2)
    X = apart * signal / (2 * signal.var(0).sum()) ** 0.5 + scatter
    if rng.random() < 0.3:
        X = np.hstack([X, rng.normal(size=(n_rows, rng.integers(1, 60)))])
    if rng.random() < 0.35:  # as an encoder would give them
        X = np.tanh(X @ rng.normal(size=(X.shape[1], 210)) / np.linalg.norm(X.std(0)))
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X, truth


def table(rng: Generator, n_rows: int, n_classes: int) -> World:
    """Mixed columns, and a class that follows from them and from what they do not record."""
    n_classes, width = min(n_classes, 8), round(log_uniform(rng, 3, 40))
    X = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, width)) * rng.uniform(0, 1)
    X += rng.normal(size=X.shape)
    X = np.where(rng.random(width) < rng.uniform(0, 0.7), rng.normal(0, 0.7, width) < X, X)
    used = rng.random((width, 12)) < min(1, rng.uniform(1, 6) / width)
    inner = (X - X.mean(0)) @ (rng.normal(size=used.shape) * used) + rng.normal(size=12)
    inner = [inner, np.tanh(inner), inner > 0][rng.integers(3)]
    scores = inner @ rng.normal(size=(12, n_classes))
    scores = (scores - scores.mean(0)) / (scores.std(0) + 1e-6)
    scores += np.log(_shares(rng, n_classes)) / 2
    return X, (scores + log_uniform(rng, 0.03, 1.2) * rng.gumbel(size=scores.shape)).argmax(1)


@cache
def _fashion() -> World:
    X, labels = fashion_mnist(30_000)
    X = X - X.mean(0)
    return X @ np.linalg.eigh(X.T @ X)[1][:, ::-1][:, :210], labels


def public(rng: Generator, n_rows: int, n_classes: int) -> World:
    """Part of Fashion-MNIST, or one of scikit-learn's small tables."""
    if n_rows < 400 and rng.random() < 0.4:
        loaders = [datasets.load_wine, datasets.load_iris, datasets.load_breast_cancer]
        X, truth = loaders[rng.integers(3)](return_X_y=True)
        X = X[:, rng.permutation(X.shape[1])[: rng.integers(2, X.shape[1] + 3)]]
    else:
        X, truth = _fashion()
        kept = np.isin(truth, rng.permutation(10)[:n_classes])
        X, truth = X[kept, : rng.choice([8, 40, 210, 210])], truth[kept]
    rows = rng.permutation(len(X))[:n_rows]
    return X[rows], truth[rows]


def overlapping(rng: Generator) -> World:
    """Plain Gaussian classes that overlap a great deal, one of which may be rare."""
    n_rows, n_classes = round(log_uniform(rng, 150, 7000)), rng.choice([2, 2, 2, 3, 3, 4, 5, 7, 10])
    shares = _shares(rng, int(n_classes))
    if rare := rng.random() < 0.25:
        shares[0] = log_uniform(rng, 0.005, 0.05)
    truth = rng.choice(n_classes, n_rows, p=shares / shares.sum())
    width = round(log_uniform(rng, 2, 30))
    centres = rng.normal(size=(n_classes, width))
    if width >= n_classes and rng.random() < 0.5:
        centres = np.eye(n_classes, width)
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
    centres *= log_uniform(rng, 0.4, 4 + 3 * rare) / gaps[gaps > 0].mean()
    X = centres[truth] + rng.normal(size=(n_rows, width))
    return X.astype(np.float32), np.unique(truth, return_inverse=True)[1]


def world(rng: Generator) -> World:
    n_rows = round(log_uniform(rng, 30, 600) if rng.random() < 0.3 else log_uniform(rng, 600, 9000))
    n_classes = int(rng.choice([2, 2, 2, 3, 3, 4, 5, 6, 7, 8, 10, 10, 10, 15, 25, 60]))
    make = [clouds, table, public][rng.choice(3, p=[0.65, 0.17, 0.18])]
    X, truth = make(rng, n_rows, min(n_classes, max(2, n_rows // 20)))
    return X.astype(np.float32), np.unique(truth, return_inverse=True)[1]

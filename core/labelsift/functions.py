"""The single steps, as functions of labels and arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import Codes, Floats, Mask
from labelsift.base.device import find_device
from labelsift.base.errors import InputError, check_choice, listed
from labelsift.base.progress import Progress, shown
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset, matched
from labelsift.data.labels import Classes, as_column, read_labels
from labelsift.data.load import load
from labelsift.data.probabilities import aligned
from labelsift.detect.confident import DEFAULT_RULE, ConfidentLearning
from labelsift.detect.rank import SCORES
from labelsift.models.predict import out_of_sample
from labelsift.noise.inject import Noise, NoiseKind, noisy_codes, noisy_data, transition
from labelsift.noise.matrices import class_matrix


def as_dataset(X: Any, labels: Any, options: dict[str, Any], run: Run) -> Dataset:
    if not isinstance(X, Dataset):
        return load(X, labels, device=str(run.device), progress=run.progress, **options)
    if options:
        raise InputError(f"This data is loaded already. Pass {listed(options)} to `load` instead.")
    return X if labels is None else X.with_labels(labels)


def out_of_sample_probs(
    X: Any,
    labels: Any = None,
    *,
    model: Any = "linear",
    folds: int = 5,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | bool = True,
    **options: Any,
) -> Floats:
    """Each row as predicted by a model that never saw it: (n, K), classes in sorted order.

    `model` is "linear", "mlp", "knn", "trees", "cnn" or a scikit-learn classifier. Other options
    are those of `load`.
    """
    with shown(progress) as report:
        run = Run.of(seed, device, report)
        problem = as_dataset(X, labels, options, run).problem
        return problem.by_class(out_of_sample(problem, model, folds, run))


def _checked(labels: Any, pred_probs: Any, classes: Any) -> tuple[Codes, Classes, Floats]:
    column = as_column(labels.labels if isinstance(labels, Dataset) else labels, "labels")
    if isinstance(labels, pd.Series) and isinstance(pred_probs, pd.DataFrame):
        pred_probs = matched(pred_probs, column.index, "rows of pred_probs", by_index=True)
    codes, known, _ = read_labels(column)
    if not len(known):
        raise InputError("There are no labels. Give one for each row of pred_probs.")
    return aligned(codes, known, pred_probs, classes)


def confident_joint(
    labels: Any,
    pred_probs: Any,
    *,
    calibrate: bool = True,
    classes: Sequence[Any] | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """Counts of given by true class. Calibrated, each row sums to the size of its class."""
    codes, known, probs = _checked(labels, pred_probs, classes)
    learning = ConfidentLearning(codes, probs, find_device(device))
    return class_matrix(learning.calibrated if calibrate else learning.counts, known)


def class_thresholds(
    labels: Any, pred_probs: Any, *, classes: Sequence[Any] | None = None
) -> pd.Series:
    """The probability from which a row counts as confidently of each class; 2 if none can."""
    codes, known, probs = _checked(labels, pred_probs, classes)
    return pd.Series(
        ConfidentLearning(codes, probs, find_device()).thresholds, known.index("class")
    )


def find_issues(
    labels: Any,
    pred_probs: Any,
    *,
    rule: str = DEFAULT_RULE,
    frac_noise: float = 1.0,
    classes: Sequence[Any] | None = None,
    device: str = "auto",
) -> Mask:
    """The rows that a rule of confident learning flags.

    `rule` is "confusion", "confident_joint", "prune_by_class", "prune_by_noise_rate" or "both".
    For the last three, `frac_noise` below 1 flags fewer rows, and those more surely.

    >>> find_issues(["a", "a", "b", "b"], [[0.9, 0.1], [0.1, 0.9], [0.2, 0.8], [0.2, 0.8]])
    array([False,  True, False, False])
    """
    codes, _, probs = _checked(labels, pred_probs, classes)
    return ConfidentLearning(codes, probs, find_device(device)).flags(rule, frac_noise)


def label_quality(
    labels: Any,
    pred_probs: Any,
    *,
    score: str = "self_confidence",
    classes: Sequence[Any] | None = None,
) -> Floats:
    """Rank rows by "self_confidence" or "margin". Lower is more suspect; a blank label is NaN."""
    check_choice("score", score, SCORES)
    codes, _, probs = _checked(labels, pred_probs, classes)
    return np.where(codes >= 0, SCORES[score](codes, probs), np.nan)


def inject_noise(
    labels: Any,
    rate: float,
    *,
    kind: Any = "symmetric",
    seed: int = 0,
    X: Any = None,
    class_map: Mapping[Any, Any] | None = None,
    matrix: Any = None,
    sparsity: float = 0.0,
) -> Noise:
    """Flip exactly `rate` of the labels. With one seed, a higher rate keeps the earlier flips.

    `kind` is "symmetric", "pair", "class_map" (with `class_map`), "sparse" (with `sparsity`),
    "instance" (with `X`), "matrix" (with `matrix`, a row for each true class) or "open_set",
    which holds classes out: their rows get another label, or none.

    >>> int(inject_noise(["cat", "dog"] * 50, 0.2).flipped.sum())
    20
    """
    noise = NoiseKind.of(kind, class_map, matrix, sparsity)
    if isinstance(labels, Dataset):
        data = noisy_data(labels, rate, noise, seed)
        moves = transition(labels.codes, data.codes, data.classes)
        return Noise(data.labels, (data.codes != labels.codes) & (data.codes >= 0), moves, data)
    column = as_column(labels, "labels")
    codes, classes, _ = read_labels(column)
    features = None if X is None else load(X, column, progress=False).X
    noisy = noisy_codes(codes, classes, rate, noise, seed, features)
    changed, flipped = noisy != codes, (noisy != codes) & (noisy >= 0)
    result = column.astype(object) if (changed != flipped).any() else column.copy()
    if changed.any():
        new = np.array([*classes.spellings, None], object)[noisy[changed]]
        result[changed] = pd.array(new, result.dtype)
    moves = transition(codes, noisy, classes)
    return Noise(result if isinstance(labels, pd.Series) else np.array(result), flipped, moves)

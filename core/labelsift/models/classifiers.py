"""scikit-learn classifiers: gradient-boosted trees, and any that the user passes."""

from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import Codes, Floats, Rows
from labelsift.base.errors import InputError
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.data.features import Features
from labelsift.data.neighbours import principal
from labelsift.models.tasks import Task

WIDEST_FOR_TREES = 200


def predict_trees(problem: Problem, tasks: list[Task], run: Run) -> list[Floats]:
    from sklearn.ensemble import HistGradientBoostingClassifier

    features = problem.features
    if features.X.shape[1] > WIDEST_FOR_TREES:
        X, categories = principal(features, run.device)[:, :48], list[int]()
    else:
        X, categories = features.memo.get("bundled", lambda: bundled(features.X))
    n_trees = 50 if len(X) <= 15_000 else 25  # with many rows, longer steps are as safe
    trees = HistGradientBoostingClassifier(
        learning_rate=7.5 / n_trees,
        max_iter=n_trees,
        max_leaf_nodes=int(np.clip(len(X) // 400, 4, 31 if len(X) > 100_000 else 24)),
        min_samples_leaf=int(np.clip(len(X) // 20, 1, 20)),
        l2_regularization=3.0,
        max_features=0.5,
        early_stopping=False,
        categorical_features=categories or None,
    )
    return _predict(trees, X, problem, tasks, run)


def bundled(X: Floats) -> tuple[Floats, list[int]]:
    """Columns of 0 and 1 that exclude each other, as one column of categories; and where those are.

    Trees then look at a category once, and not once for each of its values.

    >>> bundled(np.array([[1, 0, 0.5], [0, 1, 0.2], [1, 0, 0.1]]))
    (array([[1. , 0.5],
           [2. , 0.2],
           [1. , 0.1]]), [0])
    """
    maybe = np.flatnonzero(np.isin(X[:200], (0, 1)).all(0))
    columns = np.ascontiguousarray(X[:, maybe].T)
    marks = {
        at: np.flatnonzero(own)
        for at, own in zip(maybe, columns, strict=True)
        if (own == (own == 1)).all()
    }
    bundles: list[Floats] = []
    for rows in sorted(marks.values(), key=len, reverse=True):
        home = next((own for own in bundles if not own[rows].any()), None)
        if home is None:
            bundles.append(home := np.zeros(len(X), X.dtype))
        home[rows] = home.max() + 1
    if len(bundles) == len(marks):
        return X, []
    return np.column_stack([*bundles, np.delete(X, list(marks), 1)]), list(range(len(bundles)))


def is_classifier(model: Any) -> bool:
    return hasattr(model, "fit") and hasattr(model, "get_params") and not isinstance(model, type)


def taken(X: Any, rows: Rows) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def input_for(classifier: Any, features: Features) -> Any:
    """An array reaches the classifier as it came. So do a table and texts, if it is a pipeline."""
    if isinstance(raw := features.raw, pd.DataFrame | pd.Series):
        return raw.iloc[features.order] if hasattr(classifier, "steps") else features.X
    return features.X if raw is None else raw[features.order].reshape(len(features), -1)


def predict_with(classifier: Any, problem: Problem, tasks: list[Task], run: Run) -> list[Floats]:
    return _predict(classifier, input_for(classifier, problem.features), problem, tasks, run)


def _predict(
    classifier: Any, X: Any, problem: Problem, tasks: list[Task], run: Run
) -> list[Floats]:
    found = []
    for at, task in enumerate(tasks):
        run.progress("Fitting a classifier", at / len(tasks))
        rows, probs = task.training, np.zeros((len(task.asked), problem.n_classes), np.float32)
        labels, weights = task.labels[rows], task.weights[rows]
        model, seen = fitted(classifier, taken(X, rows), labels, weights, run.seed)
        probs[:, seen] = (
            1 if model is None else probabilities(model, taken(X, task.asked), len(seen))
        )
        found.append(probs)
    return found


def fitted(classifier: Any, X: Any, labels: Codes, weights: Floats, seed: int) -> tuple[Any, Codes]:
    """A fitted copy, or None for one class, and the classes that it has seen.

    A classifier that takes no weights gets each row about as often as its weight says.
    """
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    last, prefix = classifier, ""
    while hasattr(last, "steps"):
        last, prefix = last.steps[-1][1], f"{prefix}{last.steps[-1][0]}__"
    options = {f"{prefix}sample_weight": weights} if np.ptp(weights) else {}
    if options and not has_fit_parameter(last, "sample_weight"):
        marks = np.arange(0.5, weights.sum(dtype=float))
        rows, options = np.searchsorted(weights.cumsum(dtype=float), marks), {}
        X, labels = taken(X, rows), labels[rows]
    seen, labels = np.unique(labels, return_inverse=True)
    if len(seen) < 2:
        return None, seen
    settings = classifier.get_params().items()
    seeds = {key: seed for key, v in settings if key.endswith("random_state") and v is None}
    try:
        return clone(classifier).set_params(**seeds).fit(X, labels, **options), seen
    except (ValueError, TypeError) as error:
        raise InputError(f"{type(classifier).__name__} could not be fitted: {error}") from error


def probabilities(model: Any, X: Any, n_classes: int) -> Floats:
    """A classifier without probabilities gives a softmax of its scores, or its one guess."""
    from scipy.special import softmax

    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores, axis=1)
    return np.eye(n_classes)[model.predict(X)]

"""scikit-learn classifiers: gradient-boosted trees, and any that the user passes."""

from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import Floats, Rows
from labelsift.base.errors import InputError
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.data.neighbours import principal
from labelsift.models.tasks import Task

WIDEST_FOR_TREES = 200


def predict_trees(problem: Problem, tasks: list[Task], run: Run) -> list[Floats]:
    from sklearn.ensemble import HistGradientBoostingClassifier

    X = problem.features.X
    if X.shape[1] > WIDEST_FOR_TREES:
        X = principal(problem.features, run.device)[:, :48]
    trees = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=50,
        max_leaf_nodes=int(np.clip(len(X) // 400, 4, 31)),
        min_samples_leaf=int(np.clip(len(X) // 20, 1, 20)),
        l2_regularization=3.0,
        max_features=0.5,
        early_stopping=False,
    )
    return _predict(trees, X, problem, tasks, run)


def predict_with(classifier: Any, problem: Problem, tasks: list[Task], run: Run) -> list[Floats]:
    """An array reaches the classifier as it came. So do a table and texts, if it is a pipeline."""
    features = problem.features
    X, raw = features.X, features.raw
    if isinstance(raw, pd.DataFrame | pd.Series):
        X = raw.iloc[features.order] if hasattr(classifier, "steps") else X
    elif raw is not None:
        X = raw[features.order].reshape(len(X), -1)
    try:
        return _predict(classifier, X, problem, tasks, run)
    except (ValueError, TypeError) as error:
        raise InputError(f"{type(classifier).__name__} could not be fitted: {error}") from error


def _predict(
    classifier: Any, X: Any, problem: Problem, tasks: list[Task], run: Run
) -> list[Floats]:
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    def taken(rows: Rows) -> Any:
        return X.iloc[rows] if hasattr(X, "iloc") else X[rows]

    unseeded = [
        k for k, v in classifier.get_params().items() if k.endswith("random_state") and v is None
    ]
    found = []
    for at, task in enumerate(tasks):
        run.progress("Fitting a classifier", at / len(tasks))
        rows, probs = task.training, np.zeros((len(task.asked), problem.n_classes), np.float32)
        seen, labels = np.unique(task.labels[rows], return_inverse=True)
        probs[:, seen] = 1
        if len(seen) > 1:
            model = clone(classifier).set_params(**dict.fromkeys(unseeded, run.seed))
            weighted = task.class_weights is not None and has_fit_parameter(model, "sample_weight")
            model.fit(
                taken(rows), labels, **({"sample_weight": task.weights[rows]} if weighted else {})
            )
            probs[:, seen] = _probabilities(model, taken(task.asked), len(seen))
        found.append(probs)
    return found


def _probabilities(model: Any, X: Any, n_classes: int) -> Floats:
    """A classifier without probabilities gives a softmax of its scores, or its one guess."""
    from scipy.special import softmax

    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores, axis=1)
    return np.eye(n_classes)[model.predict(X)]

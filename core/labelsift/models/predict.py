"""The models by name, and out-of-sample probabilities from any of them."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from labelsift.base.arrays import Floats
from labelsift.base.errors import InputError, check_choice
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.data.limits import check_limit
from labelsift.models.classifiers import is_classifier, predict_trees, predict_with
from labelsift.models.linear import predict_linear
from labelsift.models.networks import predict_cnn, predict_mlp
from labelsift.models.tasks import Task, fold_tasks
from labelsift.models.votes import predict_knn

MODELS: dict[str, Callable[[Problem, list[Task], Run], list[Floats]]] = {
    "linear": predict_linear,
    "mlp": predict_mlp,
    "knn": predict_knn,
    "trees": predict_trees,
    "cnn": predict_cnn,
}


def check_features(present: bool) -> None:
    if not present:
        raise InputError("Training a model needs features, and this data has only probabilities.")


def predict(problem: Problem, model: Any, tasks: list[Task], run: Run) -> list[Floats]:
    """For each task, the probabilities of its asked rows."""
    check_features(problem.has_features)
    check_limit("The data", len(problem.labels) * problem.n_classes, "rows times classes")
    if is_classifier(model):
        return predict_with(model, problem, tasks, run)
    check_choice("model", model, MODELS)
    return MODELS[model](problem, tasks, run)


def out_of_sample(problem: Problem, model: Any, folds: int, run: Run) -> Floats:
    """Each row as predicted by a model that saw neither it nor its group, shape (n, K)."""
    return each_out_of_sample([problem], model, folds, run)[0]


def each_out_of_sample(problems: list[Problem], model: Any, folds: int, run: Run) -> list[Floats]:
    """For several sets of labels on the same features, with all their folds as one batch."""
    if not isinstance(folds, Integral) or folds < 2:
        raise InputError(f"There must be at least 2 folds, not {folds!r}.")
    tasks = [(at, t) for at, own in enumerate(problems) for t in fold_tasks(own, folds, run.seed)]
    predicted = predict(problems[0], model, [task for _, task in tasks], run)
    probs = [np.empty((len(own.labels), own.n_classes), np.float32) for own in problems]
    for (at, task), found in zip(tasks, predicted, strict=True):
        probs[at][task.asked] = found
    return probs


def quick_model(problem: Problem) -> str:
    """A fast model that suits the data: few columns seldom separate along straight lines."""
    return "linear" if problem.features.X.shape[1] >= 32 else "knn"

"""Run one method, once: the step that the estimator and comparisons share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import nn

from labelsift.base.errors import InputError, check_choice, listed
from labelsift.methods.catalogue import METHODS
from labelsift.methods.info import NEEDS
from labelsift.methods.method import Method
from labelsift.methods.predictors import Predictor
from labelsift.methods.trainer import NETWORKS, Recipe, Trainer
from labelsift.models.classifiers import is_classifier
from labelsift.models.loop import logits


def check_recipe(recipe: Recipe) -> None:
    if not is_classifier(recipe.model) and not isinstance(recipe.model, nn.Module):
        check_choice("model", recipe.model, NETWORKS)
    counts = [recipe.epochs, recipe.batch_size, *np.atleast_1d(recipe.hidden)]
    if not all(
        count is None or (isinstance(count, int | np.integer) and count > 0) for count in counts
    ):
        raise InputError(
            "epochs, batch_size and the sizes in hidden must be whole numbers above 0."
        )
    rates = (recipe.learning_rate, recipe.weight_decay, recipe.noise_rate or 0)
    if not all(isinstance(rate, Real) and rate >= 0 for rate in rates) or rates[2] >= 1:
        raise InputError(
            "learning_rate and weight_decay must be numbers from 0 up, and noise_rate a share "
            "below 1, such as 0.2."
        )


def build_method(name: str, settings: Mapping[str, Any], trainer: Trainer) -> Method:
    check_choice("method", name, METHODS)
    info, model = METHODS[name], trainer.recipe.model
    if is_classifier(model) and not info.wraps:
        wrappers = [other for other in METHODS if METHODS[other].wraps]
        raise InputError(
            f"'{name}' changes how a network trains, so it cannot wrap {type(model).__name__}. "
            f"Use model='mlp', or one of {listed(wrappers, 30)}."
        )
    given = {
        "trusted": trainer.trusted.any(),
        "annotations": trainer.votes is not None and len(trainer.votes.rows),
        "sensitive": trainer.sensitive is not None,
    }
    for need in info.needs:
        if not given[need]:
            raise InputError(f"'{name}' needs {NEEDS[need][1]}.")
    return info.piece(trainer, **info.checked(settings))


def fit_method(method: Method) -> Predictor:
    trainer = method.trainer
    with _own_module(trainer), torch.enable_grad():
        predictor = method.fit()
        if not predictor.probs(trainer.inputs[np.arange(1)]).isfinite().all():
            raise InputError("Training diverged. Lower the learning rate, or change the settings.")
    return predictor


@contextmanager
def _own_module(trainer: Trainer) -> Iterator[None]:
    """Check the user's module, and lend it a seeded global generator, as its dropout needs one."""
    if not isinstance(trainer.recipe.model, nn.Module):
        yield
        return
    X = trainer.inputs.X[:2]
    with torch.random.fork_rng():
        torch.manual_seed(trainer.run.seed)
        try:
            shape = tuple(logits(trainer.copy_of_module(), X).shape)
        except (RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                f"The module fails on rows of shape {tuple(X.shape)}: {error}"
            ) from error
        if shape != (len(X), trainer.n_classes):
            raise InputError(
                f"The module gives shape {shape} for {len(X)} rows. It must give a logit for each "
                f"of the {trainer.n_classes} classes."
            )
        yield

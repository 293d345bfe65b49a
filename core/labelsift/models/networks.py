"""The networks. They draw random numbers from their own generator alone."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from labelsift.base.arrays import Array, Floats
from labelsift.base.device import generator, tensor
from labelsift.base.errors import InputError
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.models.loop import EarlyStopping, Examples, Objective, Schedule, logits, train
from labelsift.models.tasks import Task


def linear(shape: torch.Size, n_classes: int) -> nn.Module:
    return mlp(shape, n_classes, ())


def mlp(shape: torch.Size, n_classes: int, hidden: Sequence[int] = (256, 128)) -> nn.Module:
    widths = (shape[0], *hidden)
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers, nn.Linear(widths[-1], n_classes))


def cnn(shape: torch.Size, n_classes: int) -> nn.Module:
    channels, height, width = shape
    stride = 1 if min(height, width) < 16 else 2
    for step in (stride, 2):
        height, width = -(-height // step), -(-width // step)
    return nn.Sequential(
        nn.Conv2d(channels, 16, 2 * stride + 1, stride, padding=stride),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, 2, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * height * width, 64),
        nn.ReLU(),
        nn.Linear(64, n_classes),
    )


Builder = Callable[[torch.Size, int], nn.Module]


def new_network(build: Builder, shape: torch.Size, n_classes: int, run: Run) -> nn.Module:
    with torch.device("meta"):  # so that the layers do not draw from the global generator
        network = build(shape, n_classes)
    return initialised(network.to_empty(device="cpu"), run.seed).to(run.device)


def initialised(network: nn.Module, seed: int) -> nn.Module:
    random = generator(seed)
    for values in network.parameters():
        if values.ndim > 1:
            nn.init.kaiming_uniform_(values, a=5**0.5, generator=random)
        else:
            nn.init.zeros_(values)
    return network


def scaled(features: Floats, device: torch.device) -> Tensor:
    X = tensor(features, device)
    return (X - X.mean(0)) / (float(X.var(0).sum().div(min(X.shape[1], 64)).sqrt()) or 1.0)


def predict_mlp(problem: Problem, tasks: list[Task], run: Run) -> list[Floats]:
    return _predict(mlp, scaled(problem.features.X, run.device), problem, tasks, run)


def as_pictures(pixels: Array | None, device: torch.device) -> Tensor:
    """From (n, height, width, channels) to the CNN's order, and no larger than it can use."""
    if pixels is None:
        raise InputError("The CNN needs images, or an array of pixels. Choose another model.")
    X = tensor(pixels.transpose(0, 3, 1, 2).astype(np.float32), device).nan_to_num()
    return nn.functional.adaptive_avg_pool2d(X, (32, 32)) if X.shape[2] > 48 else X


def predict_cnn(problem: Problem, tasks: list[Task], run: Run) -> list[Floats]:
    pixels = problem.features.pixels()
    X = as_pictures(pixels, run.device)[tensor(problem.features.order, run.device)]
    return _predict(cnn, (X - X.mean()) / X.std().clamp(min=1e-6), problem, tasks, run)


def _predict(
    build: Builder, X: Tensor, problem: Problem, tasks: list[Task], run: Run
) -> list[Floats]:
    draws = problem.features.group_draws(run.seed)
    found = []
    for at, task in enumerate(tasks):
        own = (
            tensor(values, run.device) for values in (task.labels, task.weights, np.arange(len(X)))
        )
        examples, rows = Examples(X, *own), task.training
        held = draws[rows] < min(0.1, 2000 / len(rows))
        held &= 30 <= held.sum() < len(rows) / 2  # fewer would stop training at random
        steps = -(-len(rows) // 128)
        schedule = Schedule(epochs=int(np.clip(600 // steps, 8, 80)))
        network = new_network(build, X.shape[1:], problem.n_classes, run)
        stopping = EarlyStopping(examples[tensor(rows[held], run.device)], schedule.epochs // 4)
        objective = stopping if held.any() else Objective()
        train(
            network,
            examples[tensor(rows[~held], run.device)],
            objective,
            schedule,
            run.step(at, len(tasks)),
        )
        if stopping.best_state:
            network.load_state_dict(stopping.best_state)
        found.append(logits(network, X[tensor(task.asked, run.device)]).softmax(1).cpu().numpy())
    return found

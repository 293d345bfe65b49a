"""Logistic regression for many tasks at once: they share every pass over the features."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import Floats, chunks
from labelsift.base.device import dots, gram, room, tensor
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.data.features import Features
from labelsift.models.lbfgs import Evaluation, dot, minimise
from labelsift.models.tasks import Task

MOST_STEPS = 60
TOLERANCE = 2e-4  # stop when a step gains less than this share of the loss


def predict_linear(problem: Problem, tasks: list[Task], run: Run) -> list[Floats]:
    X = tensor(problem.features.X, run.device)
    batches = chunks(len(tasks), len(X) * problem.n_classes, room(run.device, 1 << 22))
    found = []
    for at, batch in enumerate(batches):
        logits = _fit(problem, X, tasks[batch], run.step(at, len(batches)))
        for task, own in zip(tasks[batch], logits, strict=True):
            found.append(own[:, tensor(task.asked, run.device)].T.softmax(1).cpu().numpy())
    return found


def _moments(features: Features, device: torch.device) -> tuple[Tensor, Tensor]:
    """The mean and the covariance, from a sample: they only steer the optimiser."""

    def compute() -> tuple[Tensor, Tensor]:
        sample = tensor(features.X[: max(2000, 3 * features.X.shape[1])], device)
        centred = sample - sample.mean(0)
        return sample.mean(0), gram(centred) / len(sample)

    return features.memo.get(("moments", device), compute)


def _fit(problem: Problem, X: Tensor, tasks: list[Task], run: Run) -> Tensor:
    """Logits of every row, (tasks, K, n)."""
    labels = tensor(np.stack([task.labels for task in tasks]), run.device).clamp(min=0)[:, None]
    weights = tensor(np.stack([task.weights for task in tasks]), run.device)[:, None]
    mean, covariance = _moments(problem.features, run.device)
    # The penalty follows the features' total variance, so their unit does not matter.
    ridge = max(float(covariance.trace()) / 8, 1e-3)
    penalty = torch.cat([torch.full_like(mean, ridge), mean.new_full((1,), 0.01)])
    # The Hessian is near a multiple of the covariance; undoing that saves most of the steps.
    size = float(weights.sum()) / len(tasks) * 0.4 / problem.n_classes
    curvature = torch.block_diag(covariance, mean.new_ones(1, 1)) * size + penalty.diag()
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(curvature.cpu()))
    inverse = inverse.contiguous().to(run.device)

    wide = X.shape[1] >= 128 and X.device.type == "cpu"  # where `dots` repays its transposes
    columns = X.T.contiguous() if wide and X.numel() < 10**8 else None

    def logits_of(W: Tensor) -> Tensor:
        slopes = W[..., :-1].flatten(0, 1)
        offsets = W[..., -1].flatten() - slopes @ mean
        if wide:
            return dots(X, slopes, offsets).T.contiguous().view(*W.shape[:2], -1)
        return torch.addmm(offsets[:, None], slopes, X.T).view(*W.shape[:2], -1)

    def gathered(errors: Tensor) -> Tensor:
        if columns is None:
            return errors @ X
        return dots(columns, errors.flatten(0, 1)).T.reshape(*errors.shape[:2], -1)

    start = X.new_zeros(len(tasks), problem.n_classes, X.shape[1] + 1)
    logits = X.new_zeros(len(tasks), problem.n_classes, len(X))  # at the latest accepted point

    def line(origin: Tensor, direction: Tensor) -> Callable[[Tensor], Evaluation]:
        change = logits_of(direction)  # logits are linear along the line, so one product serves

        def evaluate(length: Tensor) -> Evaluation:
            W, moved = origin + length * direction, torch.addcmul(logits, change, length)
            log_probs = moved.log_softmax(1)

            def accept() -> Tensor:
                nonlocal logits
                logits = moved
                errors = log_probs.clamp_(min=-30).exp_().mul_(weights)
                total = errors.scatter_add_(1, labels, -weights).sum(2, keepdim=True)
                return torch.cat([gathered(errors) - total * mean, total], 2) + W * penalty

            return dot(W, W * penalty) / 2 - dot(log_probs.gather(1, labels), weights), accept

        return evaluate

    report = partial(run.progress, "Fitting a linear model")

    def precondition(gradient: Tensor) -> Tensor:
        return dots(inverse, gradient.flatten(0, 1)).T.reshape(gradient.shape)

    minimise(line, start, precondition, MOST_STEPS, TOLERANCE, report)
    return logits

"""Logistic regression for many tasks at once: they share every pass over the features."""

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import Floats, chunks
from labelsift.base.device import tensor
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.data.features import Features
from labelsift.models.tasks import Task

MOST_STEPS = 60
MEMORY = 8
TOLERANCE = 2e-4  # stop when a step gains less than this share of the loss


def predict_linear(problem: Problem, tasks: list[Task], run: Run) -> list[Floats]:
    X = tensor(problem.features.X, run.device)
    batches = chunks(len(tasks), len(X) * problem.n_classes, 1 << 24)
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
        return sample.mean(0), centred.T @ centred / len(sample)

    return features.memo.get(("moments", device), compute)


def _fit(problem: Problem, X: Tensor, tasks: list[Task], run: Run) -> Tensor:
    """Logits of every row, (tasks, K, n), by L-BFGS with a line search for each task."""
    labels = tensor(np.stack([task.labels for task in tasks]), run.device).clamp(min=0)[:, None]
    weights = tensor(np.stack([task.weights for task in tasks]), run.device)[:, None]
    mean, covariance = _moments(problem.features, run.device)
    # The penalty follows the features' total variance, so their unit does not matter.
    ridge = max(float(covariance.trace()) / 8, 1e-3)
    penalty = torch.cat([torch.full_like(mean, ridge), mean.new_full((1,), 0.01)])
    # The Hessian is near a multiple of the covariance; undoing that saves most of the steps.
    size = float(weights.sum()) / len(tasks) * 0.4 / problem.n_classes
    curvature = torch.block_diag(covariance, mean.new_ones(1, 1)) * size + penalty.diag()
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(curvature.cpu())).to(run.device)

    def logits_of(W: Tensor) -> Tensor:
        slopes = W[..., :-1].flatten(0, 1)
        offsets = W[..., -1].flatten() - slopes @ mean
        return torch.addmm(offsets[:, None], slopes, X.T).view(*W.shape[:2], -1)

    def loss_of(logits: Tensor, W: Tensor) -> tuple[Tensor, Tensor]:
        log_probs = logits.log_softmax(1)
        return _dot(W, W * penalty) / 2 - _dot(log_probs.gather(1, labels), weights), log_probs

    def gradient_of(log_probs: Tensor, W: Tensor) -> Tensor:
        errors = log_probs.clamp_(min=-30).exp_().mul_(weights).scatter_add_(1, labels, -weights)
        total = errors.sum(2, keepdim=True)
        return torch.cat([errors @ X - total * mean, total], 2) + W * penalty

    W = X.new_zeros(len(tasks), problem.n_classes, X.shape[1] + 1)
    logits = X.new_zeros(len(tasks), problem.n_classes, len(X))
    loss, log_probs = loss_of(logits, W)
    gradient = gradient_of(log_probs, W)
    history: list[tuple[Tensor, Tensor]] = []
    for at in range(MOST_STEPS):
        run.progress("Fitting a linear model", at / MOST_STEPS)
        direction = _direction(gradient, history, inverse)
        change, slope = logits_of(direction), _dot(gradient, direction)
        length = torch.ones_like(loss)
        for _ in range(12):
            moved = torch.addcmul(logits, change, length)
            new_loss, log_probs = loss_of(moved, W + length * direction)
            if (enough := new_loss <= loss * (1 + 1e-6) + 1e-4 * length * slope).all():
                break
            length = length.where(enough, length * 0.3)
        W, logits = W + length * direction, moved
        if (loss - new_loss <= TOLERANCE * loss).all():
            break
        new_gradient = gradient_of(log_probs, W)
        history = [*history[1 - MEMORY :], (length * direction, new_gradient - gradient)]
        loss, gradient = new_loss, new_gradient
    return logits


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum((1, 2), keepdim=True)


def _direction(gradient: Tensor, history: list[tuple[Tensor, Tensor]], inverse: Tensor) -> Tensor:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4), for each task apart."""
    curvatures = [_dot(step, change).clamp(min=1e-12) for step, change in history]
    direction, alphas = -gradient, []
    for (step, change), curvature in zip(history[::-1], curvatures[::-1], strict=True):
        alphas.append(_dot(step, direction) / curvature)
        direction.addcmul_(alphas[-1], change, value=-1)
    direction = direction @ inverse
    if history:
        change = history[-1][1]
        direction *= curvatures[-1] / _dot(change, change @ inverse).clamp(min=1e-12)
    for (step, change), curvature in zip(history, curvatures, strict=True):
        direction.addcmul_(alphas.pop() - _dot(change, direction) / curvature, step)
    return direction

"""Nearest neighbours: each row takes the labels of the training rows around it."""

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import Floats
from labelsift.base.device import tensor
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.data.neighbours import neighbours
from labelsift.models.tasks import Task


def predict_knn(problem: Problem, tasks: list[Task], run: Run) -> list[Floats]:
    near = neighbours(problem.features, run.device, run.progress)
    found = []
    for task in tasks:
        rows, present = near.rows[task.asked], np.isfinite(near.distances[task.asked])
        weights = tensor(task.weights[rows] * present, run.device)
        weights = weights / ((weights > 0).cumsum(1) + 5)  # nearer rows count for more
        votes = tally(tensor(task.labels[rows], run.device), weights, problem.n_classes)
        votes += 0.02 / problem.n_classes
        found.append((votes / votes.sum(1, keepdim=True)).cpu().numpy())
    return found


def tally(labels: Tensor, weights: Tensor, n_classes: int) -> Tensor:
    """Sum (n, k) weights by their labels into (n, K). A blank label needs a weight of 0."""
    votes = torch.zeros(len(labels), n_classes, device=labels.device)
    for own, weight in zip(labels.clamp(min=0).T, weights.T, strict=True):  # in one order on a GPU
        votes.scatter_add_(1, own[:, None], weight[:, None])
    return votes

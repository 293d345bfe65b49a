"""What training itself says about each row: how its margin and its loss develop."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from labelsift.base.arrays import Floats
from labelsift.base.device import tensor
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.models.loop import Examples, Objective, Schedule, cross_entropy, logits, train
from labelsift.models.networks import mlp, new_network, scaled


def margins(scores: Tensor, labels: Tensor) -> Tensor:
    """The label's score less its strongest rival's."""
    own = labels[:, None]
    return scores.gather(1, own)[:, 0] - scores.scatter(1, own, -torch.inf).amax(1)


@dataclass
class Margins(Objective):
    """Pleiss et al. 2020: each watched row's margin, summed over epochs at a steady rate."""

    watched: Examples

    def __post_init__(self) -> None:
        self.scores = torch.zeros_like(self.watched.weights)

    def rate(self) -> float:
        return 1.0

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        self.scores += margins(logits(network, self.watched.X), self.watched.labels)
        return True


@dataclass
class Swings(Margins):
    """Huang et al. 2019: each row's loss above the mean, as the rate swings up and down."""

    cycles: int = 4
    peak: float = 4.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.losses = torch.full_like(self.scores, torch.nan)

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        losses = cross_entropy(logits, batch.labels)
        self.losses[batch.rows] = losses.detach()
        return losses

    def rate(self) -> float:
        """A steady first stage, and then a sawtooth."""
        stage = self.done * (self.cycles + 1)
        return 1.0 if stage < 1 else self.peak * (1 - 0.9 * (stage % 1))

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        if self.done * (self.cycles + 1) >= 1:
            losses, rest = self.losses.clone(), self.watched[self.losses.isnan().nonzero()[:, 0]]
            if len(rest):  # those that it does not train on
                losses[rest.rows] = cross_entropy(logits(network, rest.X), rest.labels)
            self.scores += losses - losses.mean()
        return True


def _examples(problem: Problem, run: Run) -> Examples:
    labels = tensor(problem.labels.clip(0), run.device)
    rows = torch.arange(len(labels), device=run.device)
    return Examples(
        scaled(problem.features.X, run.device), labels, torch.ones_like(rows).float(), rows
    )


def _watch(problem: Problem, objective: Margins, n_classes: int, steps: int, run: Run) -> Floats:
    """Test rows and blank ones are watched, and never trained on."""
    taught = objective.watched[tensor(np.flatnonzero(problem.taught >= 0), run.device)]
    size = int(np.clip(len(taught) // 8, 8, 256))
    epochs = int(np.clip(steps * size // len(taught), 10, steps // 10))
    network = new_network(mlp, taught.X.shape[1:], n_classes, run)
    train(network, taught, objective, Schedule(epochs, size), run)
    return objective.scores.cpu().numpy() / epochs


def area_under_margin(problem: Problem, run: Run) -> Floats:
    """How far each row's mean margin lies below that of nearly all decoys.

    Decoys are rows moved to a class that does not exist. Two runs let each judge the other's.
    """
    examples, known = _examples(problem, run), problem.taught >= 0
    turn = np.random.default_rng(run.seed).permutation(len(known)) % (problem.n_classes + 1)
    below = np.full((2, len(known)), np.nan)
    for at in range(2):
        decoys = known & (turn == at)
        labels = examples.labels.where(~tensor(decoys, run.device), problem.n_classes)
        watcher = Margins(replace(examples, labels=labels))
        area = _watch(problem, watcher, problem.n_classes + 1, 250, run.step(at, 2))
        cut = np.quantile(area[decoys], 0.99) if decoys.any() else 0.0
        below[at] = np.where(decoys, np.nan, cut - area)
    return np.nanmean(below, 0)


def swinging_loss(problem: Problem, run: Run) -> Floats:
    return _watch(problem, Swings(_examples(problem, run)), problem.n_classes, 400, run)

"""What a method is: an objective for the one loop, with settings, that keeps what it learnt."""

import math
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from labelsift.methods.predictors import Predictor
from labelsift.methods.trainer import Trainer, last_layer
from labelsift.models.loop import Examples, Objective, cross_entropy


@dataclass(frozen=True)
class Setting:
    default: Any
    about: str
    low: float = 0
    high: float = math.inf
    options: tuple[str, ...] = ()


def setting(default: Any, about: str, low: float = 0, high: float = math.inf) -> Any:
    return field(default=default, metadata={"setting": Setting(default, about, low, high)})


def share(default: float, about: str) -> Any:
    return setting(default, about, 0, 1)


def choice(about: str, *options: str) -> Any:
    """The first is the default."""
    about_it = Setting(options[0], about, options=options)
    return field(default=options[0], metadata={"setting": about_it})


@dataclass(eq=False)
class Method(Objective):
    """Plain training, until a subclass changes something."""

    trainer: Trainer

    def __post_init__(self) -> None:
        self.transition: Tensor | None = None  # (K, K): P(given | true), a row a true class
        self.weights: Tensor | None = None  # of each row, like the next two
        self.chosen: Tensor | None = None
        self.corrected: Tensor | None = None

    def fit(self) -> Predictor:
        self.start()
        return self.trainer.train(self.network(), self)

    def start(self) -> None:
        """Set up whatever the loss needs."""

    def network(self) -> nn.Module:
        return self.trainer.new_network()

    def ramp(self, start: float, end: float) -> float:
        """Rises from 0 to 1 between these shares of the run."""
        return min(1.0, max(0.0, (self.done - start) / max(end - start, 1e-9)))

    def choose(self, rows: Tensor, kept: Tensor) -> None:
        """Note which of a batch's rows were trained on."""
        if self.chosen is None:
            self.chosen = torch.ones_like(self.trainer.trusted)
        self.chosen[rows] = kept

    def correct(self, rows: Tensor, labels: Tensor) -> None:
        """Note the labels that a batch's rows were trained towards."""
        if self.corrected is None:
            self.corrected = self.trainer.examples.labels.clone()
        self.corrected[rows] = labels


class SoftTargets(Method):
    """Trains towards a distribution for each row."""

    targets: Tensor

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        return cross_entropy(logits, self.targets[batch.rows])


def entropy(logits: Tensor) -> Tensor:
    return -(logits.softmax(-1) * logits.log_softmax(-1)).sum(-1)


def at_labels(values: Tensor, labels: Tensor) -> Tensor:
    """Each row's entry for its label, from (..., rows, K)."""
    return values.gather(-1, labels[:, None].expand(*values.shape[:-1], 1))[..., 0]


def smallest(losses: Tensor, count: float) -> Tensor:
    """A mask of the `count` smallest along the last axis, and of one at least."""
    return losses.detach().argsort(stable=True).argsort() < max(1, int(count))


def mean_of(losses: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean along the last axis, summed over any others."""
    return ((losses * weights).sum(-1) / weights.sum(-1).clamp(min=1e-6)).sum()


def with_hidden(network: nn.Module, X: Tensor) -> tuple[Tensor, Tensor]:
    """The logits, and the input of the last linear layer; for want of one, the logits again."""
    seen: list[Tensor] = []
    if (head := last_layer(network)) is None:
        return (logits := network(X)), logits
    with head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        return network(X), seen[-1]


def hidden_width(network: nn.Module, X: Tensor) -> int:
    return with_hidden(network.eval(), X[:2])[1][0].numel()

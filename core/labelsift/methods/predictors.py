"""What training leaves behind: something that gives probabilities for new rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from labelsift.base.arrays import Codes, Rows
from labelsift.base.device import tensor
from labelsift.models.classifiers import probabilities, taken
from labelsift.models.loop import logits


@dataclass(frozen=True)
class Inputs:
    """The same rows twice: as they came, for a scikit-learn classifier, and for a network."""

    raw: Any
    X: Tensor

    def __getitem__(self, rows: Rows) -> "Inputs":
        return Inputs(taken(self.raw, rows), self.X[tensor(rows, self.X.device)])


class Predictor(Protocol):
    def probs(self, inputs: Inputs) -> Tensor: ...
    def to(self, device: torch.device) -> None: ...


@dataclass(frozen=True)
class Network:
    module: nn.Module

    def probs(self, inputs: Inputs) -> Tensor:
        return logits(self.module, inputs.X).softmax(1)

    def to(self, device: torch.device) -> None:
        self.module.to(device).zero_grad()


@dataclass(frozen=True)
class Classifier:
    model: Any  # None if it would have seen one class only
    seen: Codes
    n_classes: int

    def probs(self, inputs: Inputs) -> Tensor:
        probs = inputs.X.new_zeros(len(inputs.X), self.n_classes)
        probs[:, self.seen] = 1
        if self.model is not None:
            found = probabilities(self.model, inputs.raw, len(self.seen))
            probs[:, self.seen] = tensor(found, probs.device)
        return probs

    def to(self, device: torch.device) -> None:
        """It always runs on the CPU."""


@dataclass(frozen=True)
class Committee:
    members: Sequence[Predictor]
    says: Sequence[float]

    def probs(self, inputs: Inputs) -> Tensor:
        votes = torch.stack([member.probs(inputs) for member in self.members], 2)
        return votes @ torch.tensor(self.says).to(votes) / sum(self.says)

    def to(self, device: torch.device) -> None:
        for member in self.members:
            member.to(device)


@dataclass
class Rejecting:
    """A classifier, and a network that says whether to use its answer."""

    classifier: Predictor
    rejector: nn.Module
    turn: Tensor  # the inputs' leading directions

    def probs(self, inputs: Inputs) -> Tensor:
        return self.classifier.probs(inputs)

    def view(self, X: Tensor, probs: Tensor) -> Tensor:
        return torch.cat([X.flatten(1) @ self.turn, 8 * (probs.topk(2).values - 0.4)], 1)

    def to(self, device: torch.device) -> None:
        self.classifier.to(device)
        self.rejector.to(device).zero_grad()
        self.turn = self.turn.to(device)


def confidence(predictor: Predictor, inputs: Inputs) -> Tensor:
    """From 0 to 1. Where there is a rejector, it abstains below a half."""
    probs = predictor.probs(inputs)
    if isinstance(predictor, Rejecting):
        return logits(predictor.rejector, predictor.view(inputs.X, probs))[:, 0].sigmoid()
    return probs.amax(1)


class Peers(nn.ModuleList):
    """Networks that train side by side, and predict the mean of their probabilities."""

    def forward(self, X: Tensor) -> Tensor:
        return self.each(X).log_softmax(2).logsumexp(0)

    def each(self, X: Tensor) -> Tensor:
        """Logits of shape (networks, rows, K)."""
        return torch.stack([network(X) for network in self])

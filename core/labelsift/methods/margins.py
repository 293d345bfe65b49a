"""Regularisers that keep the boundary away from the rows, by the gradient on the inputs."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from labelsift.methods.method import Method, setting, share
from labelsift.models.dynamics import margins
from labelsift.models.loop import Examples, cross_entropy


def uphill(network: nn.Module, X: Tensor, labels: Tensor) -> Tensor:
    """The gradient of each row's loss on that row. It leaves none on the weights."""
    X = X.detach().requires_grad_()
    return torch.autograd.grad(cross_entropy(network(X), labels).sum(), X)[0]


@dataclass(eq=False)
class Adversarial(Method):
    epsilon: float = setting(0.05, "how far each input moves, in its standard deviations")

    def start(self) -> None:
        self.spread = self.trainer.examples.X.std(0, correction=0)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        moved = batch.X + self.epsilon * self.spread * uphill(network, batch.X, batch.labels).sign()
        return cross_entropy(network(torch.cat([batch.X, moved])), batch.labels.repeat(2)).mean()


@dataclass(eq=False)
class Wrm(Method):
    reach: float = setting(0.1, "1 / 2γ: how cheaply an input may move")
    steps: int = setting(3, "of the search for the worst move", 1, 50)

    def worst(self, network: nn.Module, batch: Examples) -> Tensor:
        move = torch.zeros_like(batch.X)
        for at in range(self.steps):
            pull = self.reach * uphill(network, batch.X + move, batch.labels)
            move += (pull - move) / (at + 1) ** 0.5
        return batch.X + move

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        return cross_entropy(network(self.worst(network, batch)), batch.labels).mean()


@dataclass(eq=False)
class LargeMargin(Method):
    gamma: float = setting(1.0, "the margin that is asked for, in the unit of the inputs", 0.001)
    warm_up: float = share(0.12, "share of the run with cross-entropy")

    def distances(self, network: nn.Module, batch: Examples) -> Tensor:
        """From each row to the boundary with its strongest rival, to first order."""
        X = batch.X.detach().requires_grad_()
        lead = margins(network(X), batch.labels)
        slope = torch.autograd.grad(lead.sum(), X, retain_graph=True)[0]
        return lead / (slope.flatten(1).norm(dim=1) + 1e-6)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor | None:
        if self.done < self.warm_up:
            return super().loss(network, batch)
        # Capped, or a wrong label deep in another class would pull without end.
        return (1 - self.distances(network, batch) / self.gamma).clamp(0, 1.5).mean()

"""Importance weighting: batches, rows or blends of rows count for as much as they deserve."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from labelsift.methods.method import Method, mean_of, setting, share, with_hidden
from labelsift.models.loop import Examples, cross_entropy

REFERENCES = 300  # rows of a class against which a row's density is measured


def flat(parts: Sequence[Tensor]) -> Tensor:
    return torch.cat([part.flatten() for part in parts])


@dataclass(eq=False)
class Bilevel(Method):
    parts: int = setting(4, "of each batch; the first judges the others", 2, 32)

    @staticmethod
    def says(slopes: Tensor) -> Tensor:
        """A weight for each gradient but the first, by how far it points the same way."""
        weights = slopes[1:] @ slopes[0] / (slopes[1:].square().sum(1) + 0.01)
        return weights / (weights.abs().sum() + 1e-12)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor | None:
        if len(batch) < 2 * self.parts:
            return super().loss(network, batch)
        by_class = batch.labels.argsort(stable=True)  # so that the parts are alike in make-up
        parts = [batch[by_class[at :: self.parts]] for at in range(self.parts)]
        losses = [cross_entropy(network(part.X), part.labels).mean() for part in parts]
        learnt = [p for p in network.parameters() if p.requires_grad]
        slopes = torch.stack(
            [flat(torch.autograd.grad(loss, learnt, materialize_grads=True)) for loss in losses]
        )
        step = flat(learnt) @ (self.says(slopes) @ slopes[1:])
        return step - step.detach() + losses[0].detach()


def outlier_factors(points: Tensor) -> Tensor:
    """The local outlier factor of each row of one class, with half of the class as neighbours."""
    stride = len(points) // REFERENCES + 1
    far, near = torch.cdist(points, points[::stride]).topk(
        len(points[::stride]) // 2 + 1, largest=False
    )
    sparsity = far.maximum(far[::stride, -1][near]).mean(1) + 1e-6
    return sparsity * (1 / sparsity[::stride])[near].mean(1)


@dataclass(eq=False)
class OpenSet(Method):
    warm_up: float = share(0.04, "share of the run before outliers are first sought")
    contrast: float = setting(1.0, "weight of the contrastive loss")

    def start(self) -> None:
        self.factors = torch.zeros_like(self.trainer.examples.weights)
        self.weights = self.trust = 1 - self.factors
        self.due = self.warm_up

    @torch.no_grad()
    def before_epoch(self, network: nn.Module, epoch: int) -> None:
        if self.done < self.due:
            return
        self.due, examples = self.done + 0.05, self.trainer.examples
        hidden = torch.cat([with_hidden(network.eval(), X)[1] for X in examples.X.split(2048)])
        points = nn.functional.normalize(hidden.flatten(1))
        for label in examples.labels.unique():
            own = examples.labels == label
            self.factors[own] += outlier_factors(points[own])
            excess = self.factors[own] - self.factors[own].mean()
            chance = (excess / ((2 * excess.square().mean()).sqrt() + 1e-6)).erf().clamp(min=0)
            self.trust[own] = (1 - chance).where(chance > 0.5, 1)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        logits, hidden = with_hidden(network, batch.X)
        trust, points = self.trust[batch.rows], nn.functional.normalize(hidden.flatten(1))
        loss = (trust * cross_entropy(logits, batch.labels)).mean()
        squares = (2 - 2 * points @ points.T).clamp(min=1e-6)
        clean, same = trust == 1, batch.labels == batch.labels[:, None]
        both = clean & clean[:, None]
        apart = (both & ~same) | (same & (clean != clean[:, None]))
        pull = mean_of(squares.flatten(), (both & same).flatten())
        push = mean_of((1 - squares.sqrt()).relu().square().flatten(), apart.flatten())
        return loss + self.contrast * self.ramp(self.warm_up, 2 * self.warm_up) * (pull + push)


class Bags(Method):
    """A batch is made of bags: runs of `size` rows that share a label."""

    size: int

    def batches(self, order: Tensor, size: int) -> Sequence[Tensor]:
        labels = self.trainer.examples.labels
        by_class, counts = order[labels[order].argsort(stable=True)], labels.bincount()
        starts, own = counts.cumsum(0) - counts, labels[order, None]
        draws = self.trainer.uniform(len(order), self.size - 1)
        bags = torch.cat([order[:, None], by_class[starts[own] + (draws * counts[own]).long()]], 1)
        return [part.flatten() for part in super().batches(bags, size)]


@dataclass(eq=False)
class BagMixup(Bags):
    size: int = setting(3, "rows in a blend", 1, 16)
    alpha: float = setting(1.5, "of the Dirichlet distribution; larger blends more evenly", 0.01)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        bags = batch.X.unflatten(0, (-1, self.size))
        shares = self.trainer.tensor(
            self.trainer.rng.dirichlet([self.alpha] * self.size, len(bags))
        )
        blends = torch.einsum("bs,bs...->b...", shares, bags)
        return cross_entropy(network(blends), batch.labels[:: self.size]).mean()

"""Robust losses: a wrong label can cost only so much."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from labelsift.methods.dividemix import clean_chance
from labelsift.methods.method import Method, at_labels, choice, setting, share
from labelsift.models.loop import Examples, cross_entropy, logits

# Each has l(m) + l(−m) constant.
MARGIN_LOSSES: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": lambda margin: (-margin).sigmoid(),
    "ramp": lambda margin: ((1 - margin) / 2).clamp(0, 1),
    "unhinged": lambda margin: 1 - margin,
}


@dataclass(eq=False)
class SymmetricLoss(Method):
    form: str = choice("mean absolute error, or a loss on each margin", "mae", *MARGIN_LOSSES)
    warm_up: float = share(0.1, "share of the run with cross-entropy")

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        if self.done < self.warm_up:
            return cross_entropy(logits, batch.labels)
        if self.form == "mae":
            return 2 * (1 - at_labels(logits.softmax(1), batch.labels))
        return MARGIN_LOSSES[self.form](at_labels(logits, batch.labels)[:, None] - logits).mean(1)


@dataclass(eq=False)
class Gce(Method):
    q: float = setting(0.7, "near 0 it is cross-entropy, at 1 mean absolute error", 0.001, 1)

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        return -(-self.q * cross_entropy(logits, batch.labels)).expm1() / self.q


@dataclass(eq=False)
class Sce(Method):
    alpha: float = setting(0.01, "weight of cross-entropy at ten classes; it grows with more")
    beta: float = setting(1.0, "weight of the reverse cross-entropy")
    log_zero: float = setting(-4.0, "what stands for log 0", -100, 0)

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        forward = cross_entropy(logits, batch.labels)
        reverse = -self.log_zero * (1 - (-forward).exp())
        return self.alpha * max(1, logits.shape[1] / 10) ** 2.5 * forward + self.beta * reverse


@dataclass(eq=False)
class Dmi(Method):
    warm_up: float = share(0.2, "share of the run with cross-entropy")

    def batches(self, order: Tensor, size: int) -> Sequence[Tensor]:
        """The joint needs every class in every batch."""
        if self.done < self.warm_up:
            return super().batches(order, size)
        count = max(1, len(order) // max(4 * size, 20 * self.trainer.n_classes))
        by_class = order[self.trainer.examples.labels[order].argsort(stable=True)]
        return [by_class[at::count] for at in range(count)]

    def rate(self) -> float:
        return super().rate() * (1 if self.done < self.warm_up else 0.02)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor | None:
        if self.done < self.warm_up:
            return super().loss(network, batch)
        present = batch.labels.unique()
        joint = self.trainer.one_hot(batch.labels).T @ network(batch.X).softmax(1) / len(batch)
        return self.information_loss(joint[present][:, present]).to(joint)

    @staticmethod
    def information_loss(joint: Tensor) -> Tensor:
        joint = joint.cpu().double()
        return -torch.linalg.slogdet(joint + 1e-9 * torch.eye(len(joint)))[1].float()


@dataclass(eq=False)
class NceRce(Method):
    alpha: float = setting(1.0, "weight of the normalised cross-entropy")
    beta: float = setting(1.0, "weight of the reverse cross-entropy, at ten classes or fewer")
    warm_up: float = share(0.05, "share of the run with cross-entropy")

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        log_probs = logits.log_softmax(1)
        own = at_labels(log_probs, batch.labels)
        if self.done < self.warm_up:
            return -own
        beta = self.beta / max(1, logits.shape[1] / 10) ** 2
        return self.alpha * own / log_probs.sum(1) + beta * 4 * (1 - own.exp())


@dataclass(eq=False)
class Turn(Gce):
    first_stage: float = share(0.2, "share of the run with generalised cross-entropy")
    threshold: float = share(0.6, "the least chance of being clean with which a row is kept")

    def before_epoch(self, network: nn.Module, epoch: int) -> None:
        if self.done >= self.first_stage:
            examples = self.trainer.examples
            losses = cross_entropy(logits(network, examples.X), examples.labels)
            self.chosen = self.trainer.trusted.clone()
            for label in examples.labels.unique():
                own = examples.labels == label
                chance = clean_chance(losses[own])
                self.chosen[own] |= (chance > self.threshold) | (chance == chance.max())

    def batches(self, order: Tensor, size: int) -> Sequence[Tensor]:
        return super().batches(order if self.chosen is None else order[self.chosen[order]], size)

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        return (Gce if self.chosen is None else Method).row_losses(self, logits, batch)

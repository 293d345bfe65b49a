"""DivideMix: each network tells the other which rows to treat as unlabelled."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from labelsift.methods.method import mean_of, setting, share
from labelsift.methods.peers import TwoNetworks
from labelsift.models.loop import Examples, cross_entropy, logits


def clean_chance(losses: Tensor) -> Tensor:
    """Fit two Gaussians to the losses: each row's posterior for the one with the lower mean."""
    x = ((losses - losses.min()) / (losses.max() - losses.min() + 1e-9))[:, None]
    members = torch.cat([x <= x.mean(), x > x.mean()], 1).float()
    for _ in range(10):
        sizes = members.sum(0) + 1e-6
        means = (members * x).sum(0) / sizes
        variances = (members * (x - means) ** 2).sum(0) / sizes + 5e-4
        members = (sizes.log() - variances.log() / 2 - (x - means) ** 2 / variances / 2).softmax(1)
    return members[:, 0].where(x[:, 0] > means[0], members[:, 0].max())


@dataclass(eq=False)
class DivideMix(TwoNetworks):
    warm_up: float = share(0.12, "share of the run with cross-entropy")
    unlabelled: float = setting(25.0, "weight of the loss on rows without a label")
    alpha: float = setting(0.5, "of the Beta distribution that mixes rows", 0.01)
    temperature: float = setting(0.5, "below 1 it sharpens the targets", 0.05, 1)
    jitter: float = setting(0.1, "noise on the inputs, in standard deviations")

    def start(self) -> None:
        examples = self.trainer.examples
        self.clean: Tensor | None = None
        self.prior = self.trainer.one_hot(examples.labels).mean(0)
        self.spread = examples.X.std(0, correction=0) * self.jitter * 12**0.5

    def before_epoch(self, network: Any, epoch: int) -> None:
        if self.done >= self.warm_up:
            examples = self.trainer.examples
            losses = (cross_entropy(logits(own, examples.X), examples.labels) for own in network)
            self.clean = torch.stack([clean_chance(own) for own in losses]).flip(0)
            self.weights = self.clean.mean(0)
            self.chosen = self.weights > 0.5

    def loss(self, network: Any, batch: Examples) -> Tensor | None:
        if self.clean is None:
            return super().loss(network, batch)
        views = torch.cat([batch.X, batch.X])
        views = views + self.spread * (self.trainer.uniform(*views.shape) - 0.5)
        with torch.no_grad():
            guesses = network.each(views).softmax(2).unflatten(1, (2, -1)).mean(1)
        losses = [
            self._mix_match(own, views, self.targets(w, guess, guesses.mean(0), batch), w > 0.5)
            for own, w, guess in zip(network, self.clean[:, batch.rows], guesses, strict=True)
        ]
        return torch.stack(losses).sum()

    def targets(self, clean: Tensor, own: Tensor, both: Tensor, batch: Examples) -> Tensor:
        w = clean[:, None]
        refined = w * self.trainer.one_hot(batch.labels) + (1 - w) * own
        return (refined.where(w > 0.5, both).log() / self.temperature).softmax(1)

    def _mix_match(self, network: nn.Module, X: Tensor, targets: Tensor, known: Tensor) -> Tensor:
        targets, known = targets.repeat(2, 1), known.repeat(2)
        drawn = self.trainer.rng.beta(self.alpha, self.alpha)
        away, other = min(drawn, 1 - drawn), self.trainer.uniform(len(X)).argsort()
        scores, targets = network(X.lerp(X[other], away)), targets.lerp(targets[other], away)
        probs = scores.softmax(1)
        weight = self.unlabelled * self.ramp(self.warm_up, 0.5)
        return (
            mean_of(cross_entropy(scores, targets), known)
            + weight * mean_of((probs - targets).square().mean(1), ~known)
            - self.prior @ (probs.mean(0) + 1e-8).log()
        )

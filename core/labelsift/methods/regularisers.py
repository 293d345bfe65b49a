"""Regularisers: they make single labels hard to memorise."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from labelsift.methods.method import Method, choice, entropy, setting, share
from labelsift.models.loop import Examples, cross_entropy


@dataclass(eq=False)
class Dropout(Method):
    inputs: float = setting(0.2, "chance that an input is dropped", 0, 0.95)
    hidden: float = setting(0.5, "chance that an input of a later linear layer is dropped", 0, 0.95)

    def dropped(self, chance: float, values: Tensor) -> Tensor:
        return values * (self.trainer.uniform(*values.shape) >= chance) / (1 - chance)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
        drop = partial(self.dropped, self.hidden)
        with ExitStack() as hooks:
            for layer in (layer for layer in layers[1:] if isinstance(layer, nn.Linear)):
                hooks.enter_context(layer.register_forward_pre_hook(lambda _, x: drop(x[0])))
            logits = network(self.dropped(self.inputs, batch.X))
        return cross_entropy(logits, batch.labels).mean()


@dataclass(eq=False)
class LabelSmoothing(Method):
    epsilon: float = share(0.1, "share of the target that is spread over all classes")

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        even = -logits.log_softmax(1).mean(1)
        return (1 - self.epsilon) * cross_entropy(logits, batch.labels) + self.epsilon * even


@dataclass(eq=False)
class Mixup(Method):
    alpha: float = setting(8.0, "of the Beta distribution; larger mixes more evenly", 0.01)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        away = float(self.trainer.rng.beta(self.alpha, self.alpha))
        logits = network(batch.X.lerp(batch.X.roll(1, 0), away))  # a batch is in random order
        first, second = (cross_entropy(logits, y) for y in (batch.labels, batch.labels.roll(1)))
        return first.lerp(second, away).mean()


@dataclass(eq=False)
class ConfidencePenalty(Method):
    beta: float = setting(0.5, "weight of the entropy that is rewarded")

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        return cross_entropy(logits, batch.labels) - self.beta * entropy(logits)


class BetweenClass(Method):
    def blends(self, batch: Examples) -> tuple[Tensor, Tensor]:
        """Each row with one of another class, as loud as the two were, and the blend's target."""
        trainer, X = self.trainer, batch.X.flatten(1)
        differ = batch.labels != batch.labels[:, None]
        other = (trainer.uniform(len(X), len(X)) + differ).argmax(1)
        share, loudness = trainer.uniform(len(X), 1), X.norm(dim=1, keepdim=True) + 1e-9
        own = share * loudness[other] / (share * loudness[other] + (1 - share) * loudness)
        mixed = X[other].lerp(X, own) / (own**2 + (1 - own) ** 2).sqrt()
        targets = trainer.one_hot(batch.labels)
        return mixed.view_as(batch.X), targets[other].lerp(targets, share)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        X, targets = self.blends(batch)
        return nn.functional.kl_div(network(X).log_softmax(1), targets, reduction="batchmean")


@dataclass(eq=False)
class Elr(Method):
    momentum: float = share(0.7, "how slowly each row's remembered prediction moves")
    weight: float = setting(3.0, "of the pull towards it")

    def start(self) -> None:
        self.targets = 0 * self.trainer.one_hot(self.trainer.examples.labels)

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        probs = logits.softmax(1).clamp(1e-4, 1 - 1e-4)
        latest = probs.detach() / probs.detach().sum(1, keepdim=True)
        self.targets[batch.rows] = targets = latest.lerp(self.targets[batch.rows], self.momentum)
        pull = (1 - (targets * probs).sum(1)).log()
        return cross_entropy(logits, batch.labels) + self.weight * pull

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        self.corrected = self.targets.argmax(1)
        return True


class Guided(nn.ModuleList):
    """A classifier, and the network that stands in for the labels."""

    def forward(self, X: Tensor) -> Tensor:
        return self[0](X)


@dataclass(eq=False)
class Limit(Method):
    beta: float = setting(1.0, "penalty on the size of the predicted gradient")
    form: str = choice("the distance to the label: absolute or squared", "laplace", "gaussian")
    noise: float = setting(0.0, "spread of the noise on the gradient")
    warm_up: float = share(0.1, "share of the run in which the guide learns by cross-entropy")

    def network(self) -> nn.Module:
        return Guided([self.trainer.new_network(), self.trainer.new_network()])

    def loss(self, network: Any, batch: Examples) -> Tensor:
        logits, guide = (own(batch.X) for own in network)
        q = guide.softmax(1)
        gradient = logits.softmax(1).detach() - q  # it takes the place of p − e_y
        surrogate = (logits * (gradient.detach() + self._noise(q))).sum(1)
        if self.done < self.warm_up:
            return (surrogate + cross_entropy(guide, batch.labels)).mean()
        miss = q - self.trainer.one_hot(batch.labels)
        distance = miss.abs() if self.form == "laplace" else miss.square()
        return (surrogate + (distance + self.beta * gradient.square()).sum(1)).mean()

    def _noise(self, like: Tensor) -> Tensor | float:
        if not self.noise:
            return 0.0
        signed = 1.9998 * (self.trainer.uniform(*like.shape) - 0.5)
        laplace = -signed.sign() * (-signed.abs()).log1p() / 2**0.5
        return self.noise * (laplace if self.form == "laplace" else 2**0.5 * torch.erfinv(signed))

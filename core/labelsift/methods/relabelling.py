"""Label cleansing by a second model, which gives the rows their new labels."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from labelsift.methods.channel import by_rows
from labelsift.methods.method import (
    Method,
    SoftTargets,
    hidden_width,
    setting,
    share,
    smallest,
    with_hidden,
)
from labelsift.methods.predictors import Predictor
from labelsift.models.loop import Examples, Objective, cross_entropy


@dataclass(eq=False)
class IterativeCross(Method):
    rounds: int = setting(2, "of relabelling", 1, 20)
    budget: float = share(0.2, "share of the epochs that each half trains for")

    def fit(self) -> Predictor:
        trainer, labels = self.trainer, self.trainer.examples.labels
        for _ in range(self.rounds):
            half = trainer.halved(labels)
            first, second = (
                trainer.learn(own, labels, self.budget).probs(trainer.inputs).argmax(1)
                for own in (half, ~half)
            )
            # A random label is noise without a pattern, which harms less than noise with one.
            drawn = (trainer.uniform(len(labels)) * trainer.n_classes).long()
            self.chosen = (first == second) | trainer.trusted
            labels = labels.where(trainer.trusted, first.where(first == second, drawn))
        self.corrected = labels
        return trainer.learn(trainer.examples.weights, labels)


@dataclass(eq=False)
class Crf(Method):
    first_alpha: float = setting(8.0, "the auxiliary model's say at the start")
    last_alpha: float = setting(0.02, "and from a third of the run on")

    def start(self) -> None:
        joint = self.trainer.joint
        self.auxiliary = (by_rows(joint.T) + 1e-5).log()  # P(true | given), a row a label
        self.first = (by_rows(joint) + 1e-5).log()
        self.moves = torch.zeros_like(joint, requires_grad=True)

    @property
    def pairs(self) -> Tensor:
        """Slow, or it would drift to the identity as the network memorises."""
        return self.first + 0.1 * self.moves

    def parameters(self) -> list[Tensor]:
        return [self.moves]

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        alpha = self.first_alpha + (self.last_alpha - self.first_alpha) * self.ramp(0, 0.33)
        joint = logits.log_softmax(1) + self.pairs.log_softmax(1).T[batch.labels]
        q = ((joint.detach() + alpha * self.auxiliary[batch.labels]) / (1 + alpha)).softmax(1)
        q = self.trainer.one_hot(batch.labels).where(self.trainer.trusted[batch.rows, None], q)
        self.correct(batch.rows, q.argmax(1))
        return -(q * joint).sum(1)

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        self.transition = self.pairs.detach().softmax(1)
        return True


@dataclass(eq=False)
class CleaningNetwork(Method):
    warm_up: float = share(0.08, "share of the run in which labels pass through unchanged")

    def network(self) -> nn.Module:
        trainer, network = self.trainer, super().network()
        width = hidden_width(network, trainer.inputs.X)
        self.cleaner = trainer.helper(trainer.n_classes + width, 128, trainer.n_classes)
        nn.init.zeros_(list(self.cleaner.parameters())[-2])
        self.given, self.verified = trainer.tensor(trainer.given), trainer.trusted.nonzero()[:, 0]
        return network

    def parameters(self) -> list[Tensor]:
        return list(self.cleaner.parameters())

    def cleaned(self, hidden: Tensor, rows: Tensor) -> Tensor:
        label = self.trainer.one_hot(self.given[rows])
        seen = 3 * nn.functional.normalize(hidden.detach().flatten(1))
        raw = label + self.cleaner(torch.cat([label, seen], 1))
        return raw + (raw.clamp(0, 1) - raw).detach()  # the gradient passes through the clipping

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        trainer = self.trainer
        known = trainer.examples[trainer.drawn(self.verified, 1 + len(batch) // 4)]
        rows = torch.cat([batch.rows, known.rows])
        logits, hidden = with_hidden(network, torch.cat([batch.X, known.X]))
        own, checked = self.cleaned(hidden, rows).split([len(batch), len(known)])
        cleaning = (checked - trainer.one_hot(known.labels)).abs().sum(1).mean()

        label = trainer.one_hot(batch.labels)
        targets = nn.functional.normalize(own.detach() + 1e-3 * label, p=1)
        targets = label.where(
            trainer.trusted[batch.rows, None] | (self.done < self.warm_up), targets
        )
        self.correct(batch.rows, targets.argmax(1))
        return cross_entropy(logits[: len(batch)], targets).mean() + 0.1 * cleaning


@dataclass(eq=False)
class LabelAdjustment(SoftTargets):
    rounds: int = setting(3, "of adjustment", 1, 20)
    moved: float = share(0.35, "share of the rows whose target moves in a round")
    kept: float = share(0.5, "share of such a target that stays")

    def fit(self) -> Predictor:
        trainer = self.trainer
        self.targets = trainer.one_hot(trainer.examples.labels)
        reliable = trainer.examples[trainer.trusted.nonzero()[:, 0]]
        for _ in range(self.rounds):
            trainer.prepare(network := self.network(), self, 0.1)
            opinion = trainer.prepare(network, Objective(), 0.1, reliable).probs(trainer.inputs)
            gap = nn.functional.kl_div((opinion + 1e-8).log(), self.targets, reduction="none").sum(
                1
            )
            count = self.moved * int((~trainer.trusted).sum())
            furthest = smallest((-gap).where(~trainer.trusted, torch.inf), count) & ~trainer.trusted
            self.targets[furthest] = opinion.lerp(self.targets, self.kept)[furthest]
        self.corrected = self.targets.argmax(1)
        return super().fit()

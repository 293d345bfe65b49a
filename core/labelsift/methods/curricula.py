"""Sample choosing by a curriculum: easy rows first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from labelsift.base.errors import InputError
from labelsift.methods.method import Method, choice, setting, share
from labelsift.methods.predictors import Predictor
from labelsift.models.classifiers import is_classifier
from labelsift.models.dynamics import margins
from labelsift.models.loop import Examples, Objective, Schedule, cross_entropy, logits, train

REFERENCES = 1000  # rows of a class among which density is counted


@dataclass(eq=False)
class MentorNet(Method):
    mentor: str = choice(
        "auto is learned if there are trusted rows, and else predefined",
        "auto",
        "learned",
        "predefined",
        "self_paced",
        "linear",
    )
    burn_in: float = share(0.12, "share of the run in which every row has weight 1")

    def start(self) -> None:
        trainer = self.trainer
        if self.mentor == "learned" and not trainer.trusted.any():
            raise InputError("The learned mentor needs trusted rows. Pass them, or choose another.")
        self.learns = self.mentor in ("auto", "learned") and bool(trainer.trusted.any())
        self.kept, self.pace = 1 - trainer.noise_rate, torch.tensor(0.0)
        self.weights = self._weights = trainer.examples.weights.clone()
        self.guide: nn.Module | None = None
        self.lessons: list[tuple[Tensor, Tensor]] = []
        self.refits = [self.burn_in, 0.25, 0.5] if self.learns else []
        self.shown = self._labels_to_study() if self.learns else trainer.examples.labels

    def _labels_to_study(self) -> Tensor:
        """Trusted rows keep their given labels for now. If all are right, some are made wrong."""
        trainer, true = self.trainer, self.trainer.examples.labels
        given = trainer.tensor(trainer.given)
        if (given != true).any():
            return given
        steps = 1 + (trainer.uniform(len(true)) * (trainer.n_classes - 1)).long()
        spoilt = trainer.trusted & (trainer.uniform(len(true)) < max(0.1, 1 - self.kept))
        return (true + steps * spoilt) % trainer.n_classes

    def _features(self, losses: Tensor) -> Tensor:
        return torch.stack([losses.log1p(), (losses - self.pace).tanh()], 1)

    def before_epoch(self, network: nn.Module, epoch: int) -> None:
        if not self.refits:
            self.shown = self.trainer.examples.labels
            return
        rows = self.trainer.trusted.nonzero()[:, 0]
        known, shown = self.trainer.examples[rows], self.shown[rows]
        losses = cross_entropy(logits(network, known.X), shown)
        self.lessons = [
            *self.lessons[-2:],
            (self._features(losses), (shown == known.labels).long()),
        ]
        if self.done >= self.refits[0]:
            self.refits.pop(0)
            self._fit_mentor()

    def _fit_mentor(self) -> None:
        X, right = (torch.cat(part) for part in zip(*self.lessons, strict=True))
        weights = torch.ones_like(X[:, 0])
        run = self.trainer.run.part(0, 0)
        self.guide = self.trainer.helper(X.shape[1], 20, 2)
        schedule = Schedule(epochs=60, batch_size=len(X), learning_rate=0.05, weight_decay=0)
        train(self.guide, Examples(X, right, weights, right), Objective(), schedule, run)

    def curriculum(self, losses: Tensor) -> Tensor:
        if self.done < self.burn_in:
            return torch.ones_like(losses)
        if self.guide:
            right = logits(self.guide, self._features(losses)).softmax(1)[:, 1]
            return right * (right > 0.5)
        if self.mentor == "linear" or (self.mentor != "self_paced" and self.done >= 0.9):
            return (1 - (losses - self.pace)).clamp(0, 1)
        return (losses <= self.pace).float()

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        losses = cross_entropy(network(batch.X), self.shown[batch.rows])
        self.pace = (self.pace + losses.detach().quantile(self.kept)) / 2
        weights = self.curriculum(losses.detach())
        self._weights[batch.rows] = weights
        self.choose(batch.rows, weights > 0.5)
        return (weights * losses).mean()


def density(X: Tensor) -> Tensor:
    """For each row of one class, how many lie nearer than is usual in it."""
    distances = torch.cdist(X, X[:: len(X) // REFERENCES + 1])
    sample = distances[:: len(X) // REFERENCES + 1]
    return (distances < sample.flatten().quantile(0.6)).sum(1).float()


def subsets_by_density(X: Tensor) -> Tensor:
    """0, 1 or 2 for each row of one class: the densest rows are subset 0."""
    crowded = density(X)
    if len(crowded.unique()) < 3:
        return torch.zeros_like(crowded).long()
    centres = torch.stack([crowded.max(), (crowded.max() + crowded.min()) / 2, crowded.min()])
    for _ in range(20):  # k-means in one dimension
        subset = (crowded[:, None] - centres).abs().argmin(1)
        members = nn.functional.one_hot(subset, 3).float()
        centres = (crowded @ members + 1e-6 * centres) / (members.sum(0) + 1e-6)
    return subset


@dataclass(eq=False)
class CurriculumNet(Method):
    later_weight: float = share(0.5, "loss weight of the second and third subsets")

    def fit(self) -> Predictor:
        examples = self.trainer.examples
        self.subsets = torch.zeros_like(examples.labels)
        for label in examples.labels.unique():
            own = examples.labels == label
            self.subsets[own] = subsets_by_density(examples.X[own].flatten(1))
        self.weights = torch.where(self.subsets == 0, 1.0, self.later_weight)
        if is_classifier(self.trainer.recipe.model):  # it has no stages: weigh as they add up
            return self.trainer.learn(self.weights * (3 - self.subsets) / 3)
        return self.trainer.train(self.network(), self, replace(examples, weights=self.weights))

    def batches(self, order: Tensor, size: int) -> Sequence[Tensor]:
        """Each stage admits one more subset; the last is the shortest."""
        self.chosen = self.subsets <= (self.done >= 0.6) + (self.done >= 0.85)
        return super().batches(order[self.chosen[order]], size)


@dataclass(eq=False)
class Postal(Method):
    warm_up: float = share(0.1, "share of the run with cross-entropy")
    floor: float = setting(-1.0, "the lowest margin that is ever admitted", -100, 100)

    def start(self) -> None:
        self.median: float | None = None

    def before_epoch(self, network: nn.Module, epoch: int) -> None:
        if self.median is None and self.done >= self.warm_up:
            examples = self.trainer.examples
            self.median = float(margins(logits(network, examples.X), examples.labels).median())

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        if self.median is None:
            return cross_entropy(logits, batch.labels)
        lead, opened = margins(logits, batch.labels), self.ramp(self.warm_up, 0.5)
        admitted = lead >= self.median + opened * min(0, self.floor - self.median)
        self.choose(batch.rows, admitted)
        return admitted * nn.functional.softplus(1 - lead)

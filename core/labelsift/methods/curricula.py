"""Sample choosing by a curriculum: easy rows first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from labelsift.base.errors import InputError
from labelsift.methods.method import Method, choice, share
from labelsift.methods.predictors import Predictor
from labelsift.models.classifiers import is_classifier
from labelsift.models.loop import Examples, Objective, Schedule, cross_entropy, logits, train
from labelsift.models.networks import mlp, new_network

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
        self.refits = [self.burn_in, 0.4, 0.75]

    def network(self) -> nn.Module:
        # The mentor's rows stay unseen, or the student's losses on them would be unlike the rest.
        self.held = (
            self.trainer.trusted & self.learns & (self.trainer.uniform(len(self._weights)) < 0.5)
        )
        return super().network()

    def _features(self, losses: Tensor) -> Tensor:
        done = torch.full_like(losses, self.done)
        return torch.stack([losses.log1p(), (losses - self.pace).tanh(), done], 1)

    def before_epoch(self, network: nn.Module, epoch: int) -> None:
        if self.learns and self.held.any() and self.done >= self.burn_in / 2:
            self._note(network)
            if self.refits and self.done >= self.refits[0]:
                self.refits.pop(0)
                self._fit_mentor()

    def _note(self, network: nn.Module) -> None:
        """The losses of trusted rows under their true label, and under one that is wrong."""
        trainer, rows = self.trainer, self.held.nonzero()[:, 0]
        seen, given = trainer.examples[rows], trainer.tensor(trainer.given)[rows]
        steps = 1 + (trainer.uniform(len(rows)) * (trainer.n_classes - 1)).long()
        wrong = given.where(given != seen.labels, (seen.labels + steps) % trainer.n_classes)
        scores = logits(network, seen.X)
        for labels, right in [(seen.labels, 1), (wrong, 0)]:
            features = self._features(cross_entropy(scores, labels))
            self.lessons.append((features, torch.full_like(labels, right)))

    def _fit_mentor(self) -> None:
        X, right = (torch.cat(part)[-4000:] for part in zip(*self.lessons, strict=True))
        weights = torch.where(right == 1, self.kept, 1.02 - self.kept)
        run = self.trainer.run.part(0, 0)
        self.guide = new_network(lambda shape, k: mlp(shape, k, (20,)), X.shape[1:], 2, run)
        schedule = Schedule(epochs=60, batch_size=len(X), learning_rate=0.05, weight_decay=0)
        train(self.guide, Examples(X, right, weights, right), Objective(), schedule, run)

    def curriculum(self, losses: Tensor) -> Tensor:
        if self.done < self.burn_in:
            return torch.ones_like(losses)
        if self.guide:
            return logits(self.guide, self._features(losses)).softmax(1)[:, 1]
        if self.mentor == "linear" or (self.mentor != "self_paced" and self.done >= 0.9):
            return (1 - (losses - self.pace)).clamp(0, 1)
        return (losses <= self.pace).float()

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        losses = cross_entropy(network(batch.X), batch.labels)
        self.pace = (self.pace + losses.detach().quantile(self.kept)) / 2
        weights = self.curriculum(losses.detach()) * ~(self.held[batch.rows] & (self.done < 0.8))
        self._weights[batch.rows] = weights
        self.choose(batch.rows, weights > 0.5)
        return (weights * losses).mean()


def subsets_by_density(X: Tensor) -> Tensor:
    """0, 1 or 2 for each row of one class: the densest rows are subset 0."""
    distances = torch.cdist(X, X[:: len(X) // REFERENCES + 1])
    sample = distances[:: len(X) // REFERENCES + 1]
    density = (distances < sample.flatten().quantile(0.6)).sum(1).float()
    if len(density.unique()) < 3:
        return torch.zeros_like(density).long()
    centres = torch.stack([density.max(), (density.max() + density.min()) / 2, density.min()])
    for _ in range(20):  # k-means in one dimension
        subset = (density[:, None] - centres).abs().argmin(1)
        members = nn.functional.one_hot(subset, 3).float()
        centres = (density @ members + 1e-6 * centres) / (members.sum(0) + 1e-6)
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
        self.chosen = self.subsets <= (self.done >= 0.4) + (self.done >= 0.8)
        return super().batches(order[self.chosen[order]], size)

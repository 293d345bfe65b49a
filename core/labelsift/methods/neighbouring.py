"""Neighbouring problems: when to abstain, and how to treat groups alike."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from labelsift.base.errors import InputError
from labelsift.methods.method import Method, at_labels, setting, share
from labelsift.methods.predictors import Committee, Predictor, Rejecting
from labelsift.models.loop import Examples, Objective, cross_entropy

MOST_GROUPS = 20


@dataclass
class Surrogate(Objective):
    """A smooth bound on the cost. It is least where r > 0 just if a mistake is rarer than that."""

    cost: float

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        r, right, soft = logits[:, 0], batch.labels, nn.functional.softplus
        return self.cost * right * soft(-r) + (1 - self.cost) * (1 - right) * soft(r)


@dataclass(eq=False)
class Rejection(Method):
    cost: float = setting(0.3, "of abstaining, where a wrong answer costs 1", 0.01, 0.49)
    folds: int = setting(5, "for the mistakes that the rejector learns from", 2, 20)

    def fit(self) -> Predictor:
        trainer, examples = self.trainer, self.trainer.examples
        probs, members = trainer.cross_fit(self.folds)
        X = examples.X.flatten(1)
        sample = (X[:2000] - X[:2000].mean(0)).cpu()
        _, lengths, directions = torch.linalg.svd(sample, full_matrices=False)
        turn = (directions[:8].T * len(sample) ** 0.5 / (lengths[0] + 1e-9)).to(X)
        rejector = trainer.helper(turn.shape[1] + 2, 16, 1)
        predictor = Rejecting(Committee(members, [1.0] * len(members)), rejector, turn)
        # It learns where the classifier is wrong, which under noise the labels alone do not say.
        right = at_labels(trainer.beliefs, probs.argmax(1))
        lessons = replace(examples, X=predictor.view(examples.X, probs), labels=right)
        trainer.prepare(rejector, Surrogate(self.cost), 0.5, lessons)
        trainer.watch(1.0, np.nan, predictor)
        return predictor


def gap_between(outcomes: Tensor, groups: Tensor) -> float:
    """The share of one group's predictions that must change to match another's, at the most."""
    means = torch.stack([outcomes[groups == own].mean(0) for own in groups[groups >= 0].unique()])
    return float(torch.cdist(means, means, p=1).max() / 2)


@dataclass(eq=False)
class Fair(Method):
    tolerance: float = share(0.05, "the largest gap between two groups' shares of the classes")
    first_flipped: float = setting(
        0.0, "share of the first of two groups recorded as the second", 0, 0.49
    )
    second_flipped: float = setting(0.0, "and of the second recorded as the first", 0, 0.49)

    def start(self) -> None:
        groups = self.trainer.tensor(self.trainer.sensitive)
        present = groups[groups >= 0].unique()
        if not 2 <= len(present) <= MOST_GROUPS:
            raise InputError(
                f"The sensitive attribute has {len(present)} values among the training rows. It "
                f"needs 2 to {MOST_GROUPS}."
            )
        self.members = (groups[:, None] == present).float()
        self.sizes = self.members.sum(0) / self.members.sum()
        self.allowed = self.tolerance * self._shrinkage(float(self.sizes[1]))
        self.counts = self.members.new_zeros(len(present), self.trainer.n_classes)
        self.prices = self.counts.new_zeros(len(present), *self.counts.shape)

    def _shrinkage(self, second: float) -> float:
        """Wrongly recorded groups make a gap look smaller, by the factor 1 − α − β."""
        up, down = self.first_flipped, self.second_flipped
        true = min(1.0, max(0.0, (second - up) / (1 - up - down)))
        return max(0.05, 1 - (1 - true) * up / second - true * down / (1 - second))

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        """A class has a price for each group, which rises while that group gets too much of it."""
        members = self.members[batch.rows]
        self.counts = 0.85 * self.counts + members.T @ self.trainer.one_hot(logits.argmax(1))
        shares = self.counts / self.counts.sum(1, keepdim=True).clamp(min=1e-6)
        excess = shares[:, None] - shares - 2 * self.allowed / shares.shape[1]
        self.prices = (self.prices + 0.03 * excess).relu()
        prices = (self.prices + 1.5 * excess).relu()  # the second term keeps them from swinging
        costs = (members / self.sizes) @ (prices.sum(1) - prices.sum(0)) / (len(shares) - 1)
        return cross_entropy(logits, batch.labels) + (logits.softmax(1) * costs).sum(1)

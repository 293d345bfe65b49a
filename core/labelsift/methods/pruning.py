"""Pruning: find the wrong labels, remove their rows, and train again."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from labelsift.detect.confident import DEFAULT_RULE, RULES, ConfidentLearning
from labelsift.methods.channel import by_rows
from labelsift.methods.method import Method, choice, setting, smallest
from labelsift.methods.peers import CoTeaching
from labelsift.methods.predictors import Predictor
from labelsift.models.loop import Examples, cross_entropy
from labelsift.noise.matrices import class_weights


@dataclass(eq=False)
class PruneAndReweight(Method):
    rule: str = choice("which rows go", DEFAULT_RULE, *(r for r in RULES if r != DEFAULT_RULE))
    frac_noise: float = setting(1.0, "below 1, fewer rows go", 0.01, 1)
    folds: int = setting(5, "for the out-of-sample probabilities", 2, 100)

    def prune(self) -> Tensor:
        """Each row's weight: 0 if it goes, else what restores the mass that its class lost."""
        trainer, labels = self.trainer, self.trainer.examples.labels
        probs = trainer.out_of_sample(self.folds).cpu().numpy()
        learning = ConfidentLearning(labels.cpu().numpy(), probs, trainer.run.device)
        self.transition = by_rows(trainer.tensor(learning.calibrated.T).float())
        self.kept = ~trainer.tensor(learning.flags(self.rule, self.frac_noise)) | trainer.trusted
        self.chosen = self.kept.clone()
        self.weights = self.kept * trainer.tensor(class_weights(learning.calibrated))[labels]
        return self.weights

    def fit(self) -> Predictor:
        return self.trainer.learn(self.prune())


@dataclass(eq=False)
class PruneAndCoTeach(PruneAndReweight, CoTeaching):
    def fit(self) -> Predictor:
        trainer, weights = self.trainer, self.prune()
        examples = replace(trainer.examples, weights=weights)[self.kept.nonzero()[:, 0]]
        doubts = 1 - trainer.beliefs.gather(1, trainer.examples.labels[:, None])
        self.forget = float(doubts[self.kept].mean())  # the noise that pruning left
        return trainer.train(self.network(), self, examples)


@dataclass(eq=False)
class O2U(Method):
    cycles: int = setting(4, "of the learning rate, from overfitting to underfitting", 1, 50)
    peak: float = setting(4.0, "the highest learning rate, as a multiple of the usual one")

    def fit(self) -> Predictor:
        self.score_rows()
        kept = smallest(self.scores, round((1 - self.trainer.noise_rate) * len(self.scores)))
        self.chosen = kept | self.trainer.trusted
        return self.trainer.learn(self.chosen)

    def score_rows(self) -> None:
        self.scores, self.losses = (torch.zeros_like(self.trainer.examples.weights) for _ in "ab")
        self.trainer.prepare(self.network(), self, 1)

    def rate(self) -> float:
        """A steady first stage, and then a sawtooth."""
        stage = self.done * (self.cycles + 1)
        return 1.0 if stage < 1 else self.peak * (1 - 0.9 * (stage % 1))

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        losses = cross_entropy(logits, batch.labels)
        self.losses[batch.rows] = losses.detach()
        return losses

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        if self.done * (self.cycles + 1) >= 1:
            self.scores += self.losses - self.losses.mean()
        return True

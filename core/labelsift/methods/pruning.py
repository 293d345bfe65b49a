"""Pruning: find the wrong labels, remove their rows, and train again."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from labelsift.detect.confident import DEFAULT_RULE, RULES, ConfidentLearning
from labelsift.methods.channel import by_rows
from labelsift.methods.method import Method, at_labels, choice, setting, smallest
from labelsift.methods.peers import CoTeaching
from labelsift.methods.predictors import Predictor
from labelsift.models.dynamics import Swings
from labelsift.noise.matrices import class_weights


@dataclass(eq=False)
class PruneAndReweight(Method):
    rule: str = choice("which rows go", DEFAULT_RULE, *(r for r in RULES if r != DEFAULT_RULE))
    frac_noise: float = setting(1.0, "below 1, fewer rows go", 0.01, 1)
    folds: int = setting(5, "for the out-of-sample probabilities", 2, 100)

    def prune(self) -> Tensor:
        """Each row's weight: 0 if it goes, else what restores the mass that its class lost."""
        trainer, labels = self.trainer, self.trainer.examples.labels
        probs = trainer.cross_fit(self.folds)[0].cpu().numpy()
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
        trainer, swings = self.trainer, Swings(self.trainer.examples, self.cycles, self.peak)
        trainer.prepare(self.network(), swings, 1)
        kept = smallest(swings.scores, round((1 - trainer.noise_rate) * len(swings.scores)))
        self.chosen = kept | trainer.trusted
        return trainer.learn(self.chosen)


@dataclass(eq=False)
class Incv(CoTeaching):
    rounds: int = setting(3, "of cross-validation on the rows that are left", 1, 20)

    def select(self) -> tuple[Tensor, Tensor, float]:
        """The selected rows, the discarded ones, and the noise rate."""
        trainer, labels = self.trainer, self.trainer.examples.labels
        selected, discarded, noise = (
            trainer.trusted.clone(),
            torch.zeros_like(trainer.trusted),
            -1.0,
        )
        for _ in range(self.rounds):
            left, half = ~(selected | discarded), trainer.halved(labels)
            for judged in (own for own in (left & half, left & ~half) if own.any()):
                model = trainer.learn((selected | left) & ~judged & ~discarded, share=0.2)
                probs = model.probs(trainer.inputs)
                agreed = judged & (probs.argmax(1) == labels)
                if noise < 0:  # trained so briefly, a network does not repeat the noise
                    noise = 1 - float(agreed.sum() / judged.sum())
                count = min(2, noise / max(1 - noise, 1e-6)) * int(agreed.sum()) / 2
                doubted = judged & ~agreed
                worst = smallest(at_labels(probs, labels).where(doubted, 2), count)
                selected, discarded = (
                    selected | agreed,
                    discarded | (worst & doubted & (count >= 1)),
                )
        return selected, discarded, max(0, noise)

    def fit(self) -> Predictor:
        selected, _, noise = self.select()
        self.chosen = selected | ~selected.any()
        self.forget = noise**2 / (noise**2 + (self.trainer.n_classes - 1) * (1 - noise) ** 2)
        self.forget = min(self.forget, 0.2)
        examples = self.trainer.examples[self.chosen.nonzero()[:, 0]]
        return self.trainer.train(self.network(), self, examples)

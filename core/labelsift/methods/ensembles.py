"""Ensembles. Bagging averages wrong labels away; boosting chases them."""

import math
from dataclasses import dataclass

import numpy as np

from labelsift.methods.method import Method, setting, share
from labelsift.methods.predictors import Committee, Predictor


@dataclass(eq=False)
class Bagging(Method):
    members: int = setting(10, "models", 1, 500)
    budget: float = share(0.3, "share of the epochs that each trains for")

    def fit(self) -> Predictor:
        trainer, n_rows, models = self.trainer, len(self.trainer.given), []
        self.weights = 0 * trainer.examples.weights
        for at in range(1, self.members + 1):
            draws = trainer.tensor(trainer.rng.multinomial(n_rows, np.full(n_rows, 1 / n_rows)))
            self.weights += draws / self.members
            models.append(trainer.learn(draws, share=self.budget))
            trainer.watch(at / self.members, math.nan, Committee(models, [1.0] * at))
        return Committee(models, [1.0] * self.members)


@dataclass(eq=False)
class Boosting(Method):
    """SAMME."""

    members: int = setting(10, "models", 1, 500)
    budget: float = share(0.15, "share of the epochs that each trains for")

    def fit(self) -> Predictor:
        trainer, n_classes = self.trainer, self.trainer.n_classes
        self.weights = trainer.examples.weights.clone()
        models: list[Predictor] = []
        says: list[float] = []
        for at in range(1, self.members + 1):
            model = trainer.learn(self.weights, share=self.budget)
            missed = model.probs(trainer.inputs).argmax(1) != trainer.examples.labels
            error = float((self.weights * missed).mean())
            say = math.log((1 - error + 1e-6) / (error + 1e-6) * (n_classes - 1))
            if say > 0 or not models:
                models, says = [*models, model], [*says, max(say, 1e-6)]
            last = say <= 0 or not error
            trainer.watch(1 if last else at / self.members, math.nan, Committee(models, says))
            if last:
                break
            self.weights = self.weights * (say * missed).exp()
            self.weights /= self.weights.mean()
        return Committee(models, says)

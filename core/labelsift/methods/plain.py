"""The baseline, and labelsift's own method."""

from dataclasses import dataclass

from torch import Tensor, nn

from labelsift.methods.channel import by_rows
from labelsift.methods.method import Method, setting, share
from labelsift.methods.predictors import Predictor
from labelsift.models.classifiers import is_classifier
from labelsift.models.loop import Examples


class CrossEntropy(Method):
    def fit(self) -> Predictor:
        return self.trainer.learn(self.trainer.examples.weights)


@dataclass(eq=False)
class Auto(Method):
    """The targets are the detector's beliefs about each row's true class."""

    jitter: float = setting(0.13, "noise on the inputs, as a share of the gap between two rows")
    smoothing: float = share(0.1, "share of each target that is spread over all classes")

    def fit(self) -> Predictor:
        self.targets = self.trainer.beliefs
        self.weights, self.corrected = self.targets.max(1)
        self.transition = by_rows(self.trainer.joint)
        if is_classifier(self.trainer.recipe.model):
            self.chosen = self.weights > 0.6
            return self.trainer.learn(self.chosen, self.corrected)
        return super().fit()

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        X = batch.X + self.jitter * (batch.X.roll(1, 0) - batch.X.roll(2, 0))
        targets = self.targets[batch.rows]
        return nn.functional.cross_entropy(network(X), targets, label_smoothing=self.smoothing)

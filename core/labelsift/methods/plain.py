"""The baseline, and labelsift's own method."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from labelsift.methods.method import Method, setting
from labelsift.methods.predictors import Predictor
from labelsift.models.classifiers import is_classifier
from labelsift.models.loop import Examples, cross_entropy


class CrossEntropy(Method):
    def fit(self) -> Predictor:
        return self.trainer.learn(self.trainer.examples.weights)


@dataclass(eq=False)
class Auto(Method):
    """The targets are the detector's beliefs about each row's true class."""

    jitter: float = setting(0.3, "noise on the inputs, as a share of the way to another row")

    def fit(self) -> Predictor:
        self.targets = self.trainer.beliefs
        self.weights, self.corrected = self.targets.max(1)
        joint = self.trainer.joint + 1e-6 * torch.eye(self.trainer.n_classes).to(self.targets)
        self.transition = joint / joint.sum(1, keepdim=True)
        if is_classifier(self.trainer.recipe.model):
            self.chosen = self.weights > 0.6
            return self.trainer.learn(self.chosen, self.corrected)
        return super().fit()

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        return cross_entropy(network(batch.X), self.targets[batch.rows]).mean()

"""All that a method may know and do: the rows, new networks, the loop, and what an audit finds."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from labelsift.base.arrays import Codes, Rows
from labelsift.base.device import generator, one_hot, tensor
from labelsift.base.errors import InputError
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.data.votes import Votes
from labelsift.detect.default import detect
from labelsift.detect.finding import Finding
from labelsift.detect.learner import learn
from labelsift.methods.predictors import Classifier, Inputs, Network, Predictor
from labelsift.models import networks
from labelsift.models.classifiers import fitted, is_classifier
from labelsift.models.loop import Examples, Objective, Schedule, train
from labelsift.models.tasks import deal_folds

NETWORKS = ("mlp", "linear", "cnn")
PREPARING = 0.3  # the share of the progress bar for work before the run itself


@dataclass(frozen=True)
class Recipe:
    """The model and its budget. They are the same for every method that is compared."""

    model: Any = "mlp"
    hidden: tuple[int, ...] = (256, 128)
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float = 5e-3
    weight_decay: float = 0.1
    noise_rate: float | None = None

    def schedule(self, n_rows: int) -> Schedule:
        size = self.batch_size or int(np.clip(n_rows // 8, 16, 128))
        epochs = self.epochs or int(np.clip(2400 * size // n_rows, 15, 60))
        return Schedule(epochs, size, self.learning_rate, self.weight_decay)


@dataclass
class Trainer:
    inputs: Inputs
    given: Codes
    verified: Codes  # the true class of each trusted row; BLANK for the others
    n_classes: int
    recipe: Recipe
    run: Run
    dataset: Callable[[], tuple[Dataset, Rows]]  # for an audit, and where these rows stand in it
    watch: Callable[[float, float, Predictor], None] = lambda done, loss, predictor: None
    votes: Votes | None = None  # on these rows
    sensitive: Codes | None = None  # each row's group, for fairness
    unlabelled: Tensor | None = None  # further inputs
    _networks: int = field(default=0, init=False)

    @cached_property
    def examples(self) -> Examples:
        """A trusted row has its true label."""
        labels = self.tensor(np.where(self.verified >= 0, self.verified, self.given))
        ones = torch.ones_like(labels, dtype=torch.float32)
        return Examples(self.inputs.X, labels, ones, self.tensor(np.arange(len(labels))))

    @cached_property
    def trusted(self) -> Tensor:
        return self.tensor(self.verified >= 0)

    @cached_property
    def schedule(self) -> Schedule:
        return self.recipe.schedule(len(self.given))

    @cached_property
    def random(self) -> torch.Generator:
        return generator(self.run.seed + 1)

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.run.seed, 5])

    def tensor(self, array: Any) -> Tensor:
        return tensor(np.asarray(array), self.run.device)

    def one_hot(self, labels: Tensor) -> Tensor:
        return one_hot(labels, self.n_classes)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.random).to(self.run.device)

    def drawn(self, rows: Tensor, count: int) -> Tensor:
        return rows[(self.uniform(count) * len(rows)).long()]

    def halved(self, labels: Tensor) -> Tensor:
        """A mask of a random half of each class."""
        return (labels + self.uniform(len(labels))).argsort().argsort() % 2 == 0

    def helper(self, inputs: int, *widths: int) -> nn.Module:
        """A small network beside the model: the widths of its inputs, layers and outputs."""
        run = replace(self.run, seed=int(self.rng.integers(2**31)))
        build = partial(networks.mlp, hidden=widths[:-1])
        return networks.new_network(build, torch.Size([inputs]), widths[-1], run)

    @cached_property
    def _finding(self) -> Finding:
        return detect(self.dataset()[0], self.run.part(0, PREPARING))

    @cached_property
    def beliefs(self) -> Tensor:
        """The default detector's P(true class | row, label), taught by any trusted rows."""
        (data, rows), known = self.dataset(), self.verified >= 0
        beliefs = self._finding.beliefs
        if known.any():
            answers = self.verified[known]
            beliefs = learn(data, self._finding, rows[known], answers, self.run.device).beliefs
        sure = self.one_hot(self.examples.labels)
        return sure.where(self.trusted[:, None], self.tensor(beliefs[rows]))

    @cached_property
    def joint(self) -> Tensor:
        """Expected counts of rows, true by given."""
        return self.beliefs.T @ self.one_hot(self.examples.labels)

    @cached_property
    def noise_rate(self) -> float:
        if self.recipe.noise_rate is not None:
            return self.recipe.noise_rate
        return min(0.9, max(0.0, 1 - float(self.joint.trace()) / len(self.given)))

    def copy_of_module(self) -> nn.Module:
        module = copy.deepcopy(self.recipe.model).float().to(self.run.device)
        module.zero_grad()
        return module

    def new_network(self) -> nn.Module:
        """Each has other weights. Of the user's module, later copies get a new last layer."""
        model, first = self.recipe.model, not self._networks
        self._networks += 1
        run = replace(self.run, seed=self.run.seed * 1009 + self._networks)
        if isinstance(model, nn.Module):
            network = self.copy_of_module().cpu()
            if not first and (head := last_layer(network)):
                networks.initialised(head, run.seed)
            return network.to(run.device)
        build: networks.Builder = partial(networks.mlp, hidden=self.recipe.hidden)
        if isinstance(model, str):
            build = {"linear": networks.linear, "cnn": networks.cnn}.get(model, build)
        return networks.new_network(build, self.inputs.X.shape[1:], self.n_classes, run)

    def train(
        self, network: nn.Module, objective: Objective, examples: Examples | None = None
    ) -> Predictor:
        """The run itself, which the curves show."""
        predictor = Network(network)
        watch = lambda done, loss: self.watch(done, loss, predictor)  # noqa: E731
        run = self.run.part(PREPARING, 1)
        train(network, examples or self.examples, objective, self.schedule, run, watch)
        return predictor

    def prepare(
        self,
        network: nn.Module,
        objective: Objective,
        share: float,
        examples: Examples | None = None,
    ) -> Predictor:
        """Training on the side, for that share of the epochs."""
        schedule = replace(self.schedule, epochs=max(2, round(share * self.schedule.epochs)))
        run = replace(self.run.part(PREPARING, PREPARING), seed=int(self.rng.integers(2**31)))
        train(network, examples or self.examples, objective, schedule, run)
        return Network(network)

    def learn(
        self, weights: Tensor, labels: Tensor | None = None, share: float | None = None
    ) -> Predictor:
        """Plain training of any model on weighted rows. With a `share`, it is on the side."""
        labels = self.examples.labels if labels is None else labels
        weights = weights.float() if weights.any() else self.examples.weights
        rows = weights.nonzero()[:, 0]
        examples = replace(self.examples, labels=labels, weights=weights / weights[rows].mean())
        examples = examples[rows]
        if is_classifier(self.recipe.model):
            return self._classifier(examples, shown=share is None)
        if share is None:
            return self.train(self.new_network(), Objective(), examples)
        return self.prepare(self.new_network(), Objective(), share, examples)

    def _classifier(self, examples: Examples, shown: bool) -> Predictor:
        self.run.progress("Fitting a classifier", PREPARING)
        rows, labels, weights = (
            values.cpu().numpy() for values in (examples.rows, examples.labels, examples.weights)
        )
        seed = self.run.seed + self._networks
        self._networks += 1
        model, seen = fitted(self.recipe.model, self.inputs[rows].raw, labels, weights, seed)
        predictor = Classifier(model, seen, self.n_classes)
        if shown:
            self.watch(1.0, np.nan, predictor)
        return predictor

    def cross_fit(self, folds: int) -> tuple[Tensor, list[Predictor]]:
        """Out-of-sample probabilities from this very model, and the models that gave them.

        A network trains briefly, before it has learnt the wrong labels.
        """
        data, rows = self.dataset()
        try:
            fold = data.problem.by_row(deal_folds(data.problem, folds, self.run.seed))[rows]
        except InputError:  # too few different rows: nothing can be said against any label
            return self.one_hot(self.examples.labels), [
                self.learn(self.examples.weights, share=0.2)
            ]
        probs, models = self.inputs.X.new_empty(len(fold), self.n_classes), []
        for at in np.unique(fold):
            models.append(self.learn(self.tensor(fold != at), share=0.2))
            asked = np.flatnonzero(fold == at)
            probs[self.tensor(asked)] = models[-1].probs(self.inputs[asked])
        return probs, models


def last_layer(network: nn.Module) -> nn.Linear | None:
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
    return layers[-1] if layers else None

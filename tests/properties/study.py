"""The data and the probes that the checks share."""

import numpy as np
import torch
from torch import nn

import labelsift as ls
from labelsift.base.run import Run
from labelsift.methods.plain import CrossEntropy
from labelsift.methods.predictors import Inputs
from labelsift.methods.trainer import Recipe, Trainer
from support import clouds

LABELS = torch.arange(12) % 3
ONE_HOT = torch.eye(3)[LABELS]
LOGITS = torch.randn(12, 3, generator=torch.Generator().manual_seed(0))
PROBS = LOGITS.softmax(1)
PLAIN = (PROBS - ONE_HOT) / 12
MOVES = torch.tensor([[0.7, 0.3, 0.0], [0.1, 0.8, 0.1], [0.0, 0.4, 0.6]])

X, TRUTH = clouds(450, 3, apart=8)
X = np.hstack([X, np.random.default_rng(1).normal(size=(450, 20))])  # room to memorise in
NOISE = ls.inject_noise(TRUTH, 0.25)
TRUSTED = {row: TRUTH[row] for row in range(90)}


class Subject:
    """A method under study, or plain training that pretends to be it."""

    def __init__(self, name, swapped):
        self.name, self.swapped = name, swapped

    def probe(self, done=0.9, labels=LABELS, given=None, **settings):
        """On twelve rows, with networks whose weights are those rows' logits."""
        table = nn.Linear(12, 3, bias=False)
        table.weight.data = LOGITS.T.clone()
        inputs, recipe = Inputs(None, torch.eye(12)), Recipe(table, noise_rate=0.25)
        trainer = Trainer(
            inputs, labels.numpy(), np.full(12, -1), 3, recipe, Run.of(0, "cpu"), None
        )
        vars(trainer).update(given or {})
        trainer.joint, trainer.beliefs = MOVES, ONE_HOT.roll(1, 1)
        method = (
            CrossEntropy(trainer)
            if self.swapped
            else ls.METHODS[self.name].piece(trainer, **settings)
        )
        method.start()
        method.done, method.probed = done, method.network()
        return method

    def slopes(self, done=0.9, labels=LABELS, **settings):
        return slopes_of(self.probe(done, labels, **settings))

    def fit(self, labels=NOISE.labels, X=X, trusted=None, given=None, **settings):
        name, settings = ("cross_entropy", {}) if self.swapped else (self.name, settings)
        return ls.RobustClassifier(name, settings=settings, epochs=40).fit(
            X, labels, trusted=trusted, **(given or {})
        )


def slopes_of(method):
    """The gradient on the first network's logits, (12, 3)."""
    method.probed.zero_grad()
    method.loss(method.probed, method.trainer.examples).backward()
    return next(method.probed.parameters()).grad.T


def gradient_of(loss):
    logits = LOGITS.clone().requires_grad_()
    return torch.autograd.grad(loss(logits).mean(), logits)[0]


def learning_rows(slopes):
    return slopes.abs().sum(1) > 0


def second_network(method):
    networks = list(method.probed.parameters())
    assert len(networks) == 2
    return networks[1].detach().T


def assert_singles_out_flips(suspicion):
    assert suspicion is not None
    assert np.mean(suspicion[NOISE.flipped]) < 0.4 * np.mean(suspicion[~NOISE.flipped])

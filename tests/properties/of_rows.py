"""Methods that drop, choose or weigh rows."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import labelsift as ls
from labelsift.models.dynamics import Swings, margins
from properties.study import (
    LABELS,
    LOGITS,
    NOISE,
    ONE_HOT,
    PLAIN,
    PROBS,
    TRUSTED,
    TRUTH,
    X,
    assert_singles_out_flips,
    learning_rows,
    second_network,
    slopes_of,
)


def confident_learning(subject):
    fitted = subject.fit(ls.inject_noise(TRUTH, 0.1, kind={0: 1}).labels)
    assert fitted.weights_ is not None
    assert (fitted.weights_ == 0).sum() > 35
    assert fitted.weights_[TRUTH == 0].max() == pytest.approx(
        1 / fitted.transition_.loc[0, 0], 0.01
    )


def cl_co_teaching(subject):
    fitted = subject.fit()
    assert len(fitted.predictor_.module) == 2
    assert not fitted.chosen_[fitted.weights_ == 0].any()
    assert_singles_out_flips(fitted.chosen_)


def o2u(subject):
    swings, rates = Swings(subject.probe().trainer.examples), []
    for swings.done in np.linspace(0.21, 0.99, 40):
        rates.append(swings.rate())
    assert (np.diff(rates) > 1).sum() == 3
    assert_singles_out_flips(subject.fit().chosen_)


def incv(subject):
    few, more = (subject.fit(rounds=rounds) for rounds in (1, 3))
    assert_singles_out_flips(few.chosen_)
    assert more.chosen_.sum() > few.chosen_.sum()
    assert len(more.predictor_.module) == 2


def decoupling(subject):
    method = subject.probe()
    assert torch.equal(
        learning_rows(slopes_of(method)), LOGITS.argmax(1) != second_network(method).argmax(1)
    )
    method.probed[1].load_state_dict(method.probed[0].state_dict())
    assert method.loss(method.probed, method.trainer.examples) is None


def co_teaching(subject):
    method = subject.probe()
    peers_pick = nn.functional.cross_entropy(
        second_network(method), LABELS, reduction="none"
    ).argsort()[:9]
    assert learning_rows(slopes_of(method)).nonzero()[:, 0].tolist() == sorted(peers_pick.tolist())


def co_teaching_plus(subject):
    method = subject.probe()
    disagree, learning = (
        LOGITS.argmax(1) != second_network(method).argmax(1),
        learning_rows(slopes_of(method)),
    )
    assert not (learning & ~disagree).any()
    assert learning.sum() == int(0.75 * disagree.sum())


def mentornet(subject):
    assert_close(subject.slopes(done=0.05), PLAIN)
    assert_singles_out_flips(subject.fit(mentor="predefined").weights_)
    learned = subject.fit(trusted=TRUSTED, mentor="learned").weights_
    assert_singles_out_flips(np.where(np.arange(450) < 90, ~NOISE.flipped, learned))
    assert len(np.unique(learned)) > 100


def curriculumnet(subject):
    far = X[:, :4].copy()
    far[0] += 30
    weights = subject.fit(TRUTH, far).weights_
    assert weights is not None
    assert (weights[0], weights.max()) == (0.5, 1)


def dividemix(subject):
    def slopes(labels):
        method = subject.probe(labels=labels)
        method.clean, method.prior = (torch.arange(12) < 8).float().expand(2, -1), torch.ones(3) / 3
        return slopes_of(method)

    assert_close(slopes(torch.cat([LABELS[:8], 2 - LABELS[8:]])), slopes(LABELS))
    method = subject.probe()
    method.probed[1].weight.data = 5 * torch.cat([ONE_HOT[:9], 1 - ONE_HOT[9:]]).T
    method.before_epoch(method.probed, 0)
    assert (method.clean[0] > 0.5).tolist() == [True] * 9 + [False] * 3


def co_mining(subject):
    slopes = subject.slopes()
    weights = (slopes / (PROBS - ONE_HOT))[:, 0]
    assert (weights / weights.max()).round(decimals=3).unique().tolist() == [0, 0.5, 1]


def co_training(subject):
    views = np.hstack([X[:, :3], X[:, :3] + X[:, 4:7] / 2])
    fitted = subject.fit(
        NOISE.labels[:150], views[:150], given={"unlabelled": views[150:]}, views="halves"
    )
    network = fitted.predictor_.module
    assert hasattr(network, "each")
    before, after = (network.each(torch.tensor([[1.0, 0, 0, at, 0, 0]])) for at in (0, 5))
    assert torch.equal(before[0], after[0])
    assert not torch.equal(before[1], after[1])
    assert np.mean((fitted.corrected_labels_ == TRUTH[:150])[NOISE.flipped[:150]]) > 0.5


def postal(subject):
    admitted = []
    for done in (0.1, 0.9):
        method = subject.probe(done, floor=-2)
        method.before_epoch(method.probed, 0)
        admitted.append(learning_rows(slopes_of(method)))
    lead = margins(LOGITS, LABELS)
    assert torch.equal(admitted[0], lead >= lead.median())
    assert torch.equal(admitted[1], lead >= -2)
    assert admitted[1].sum() > admitted[0].sum()


def cleannet(subject):
    unverified_class = {row: true for row, true in TRUSTED.items() if true != 2}
    weights = subject.fit(X=X[:, :4], trusted=unverified_class).weights_
    assert weights is not None
    own = (NOISE.labels == 2) & (np.arange(450) >= 90)
    assert weights[own & NOISE.flipped].mean() < 0.5 * weights[own & ~NOISE.flipped].mean()


def bilevel(subject):
    assert not learning_rows(subject.slopes()).any()  # here all rows' gradients are orthogonal
    weights = subject.probe().says(torch.tensor([[1.0, 0], [1, 0], [0, 1], [-1, 0]]))
    assert weights.tolist() == [0.5, 0, -0.5]


def open_set(subject):
    strangers = X[:, :6].copy()
    strangers[:9] = 9 * np.random.default_rng(0).normal(size=(9, 6)) * [0, 0, 0, 1, 1, 1]
    fitted = subject.fit(TRUTH, strangers)
    assert fitted.weights_ is not None
    assert fitted.weights_[:9].mean() < 0.3 < 0.7 < fitted.weights_[9:].mean()
    assert fitted.corrected_labels_ is None


def bag_mixup(subject):
    method = subject.probe(alpha=1e12)
    rows = method.batches(torch.arange(12), 12)[0]
    assert len(rows) == 36
    bags = rows.view(12, 3)
    assert (LABELS[bags] == LABELS[:, None]).all()
    expected = nn.functional.cross_entropy(LOGITS[bags].mean(1), LABELS)
    assert_close(method.loss(method.probed, method.trainer.examples[rows]), expected)


def bagging(subject):
    draws = [
        subject.fit(labels, members=1, budget=0.05).weights_ for labels in (NOISE.labels, TRUTH)
    ]
    assert draws[0] is not None
    assert np.array_equal(*draws)
    assert np.mean(draws[0] == 0) == pytest.approx(0.368, abs=0.05)


def boosting(subject):
    weights = subject.fit(X=X[:, :4], members=2).weights_
    assert weights is not None
    assert weights[NOISE.flipped].mean() > 2 * weights[~NOISE.flipped].mean()

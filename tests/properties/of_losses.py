"""Methods that change what the network is asked to do."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from labelsift.methods.neighbouring import gap_between
from labelsift.models.dynamics import margins
from properties.study import (
    LABELS,
    LOGITS,
    MOVES,
    NOISE,
    ONE_HOT,
    PLAIN,
    PROBS,
    TRUSTED,
    TRUTH,
    X,
    assert_singles_out_flips,
    gradient_of,
    learning_rows,
    slopes_of,
)
from support import clouds


def symmetric_loss(subject):
    for form in ("mae", "sigmoid", "ramp", "unhinged"):
        over_labels = sum(
            subject.slopes(labels=0 * LABELS + label, form=form) for label in range(3)
        )
        assert_close(over_labels, 0 * LOGITS)


def dmi(subject):
    assert_close(subject.slopes(labels=(LABELS + 1) % 3), subject.slopes(), atol=1e-4, rtol=1e-3)
    loss, joint = subject.probe().information_loss, ONE_HOT.T @ PROBS / 12
    assert_close(loss(MOVES.T @ joint), loss(joint) - MOVES.logdet(), atol=1e-3, rtol=0)


def sce(subject):
    mae = gradient_of(lambda z: (z.softmax(1) - ONE_HOT).abs().sum(1))
    assert_close(subject.slopes(alpha=0.3, log_zero=-2), 0.3 * PLAIN + mae)


def gce(subject):
    assert_close(subject.slopes(), (PROBS * ONE_HOT).sum(1, keepdim=True) ** 0.7 * PLAIN)


def nce_rce(subject):
    assert_close(sum(subject.slopes(labels=0 * LABELS + label) for label in range(3)), 0 * LOGITS)
    normalised = gradient_of(
        lambda z: (z.log_softmax(1) * ONE_HOT).sum(1) / z.log_softmax(1).sum(1)
    )
    assert_close(subject.slopes(beta=0), normalised)


def turn(subject):
    assert_close(subject.slopes(0.1), (PROBS * ONE_HOT).sum(1, keepdim=True) ** 0.7 * PLAIN)
    assert_singles_out_flips(subject.fit().chosen_)


def mlnt(subject):
    assert_close(subject.slopes(weight=0), PLAIN)
    assert not torch.allclose(subject.slopes(inner_rate=5), PLAIN, atol=1e-3)
    method = subject.probe()
    slopes_of(method)
    assert method.teacher.weight.grad is None
    batch = replace(
        method.trainer.examples,
        X=torch.arange(12.0)[:, None] ** 4,
        labels=(torch.arange(12) == 11).long(),
    )
    assert not method.synthetic_labels(batch)[:, :9].any()  # row 11 is not among their nearest


def distillation(subject):
    taught = [
        subject.fit(labels, trusted=TRUSTED, balance=0.0) for labels in (NOISE.labels, 2 - TRUTH)
    ]
    assert np.array_equal(*(each.predict_proba(X) for each in taught))
    assert np.mean(subject.fit(trusted=TRUSTED).corrected_labels_ == TRUTH) > 0.95


def dropout(subject):
    assert 0 < learning_rows(subject.slopes(inputs=0.5)).sum() < 12
    assert subject.probe().dropped(0.5, torch.ones(10_000)).mean() == pytest.approx(1, abs=0.05)


def label_smoothing(subject):
    assert_close(subject.slopes(epsilon=0.3), (PROBS - 0.7 * ONE_HOT - 0.1) / 12)


def mixup(subject):
    halves = lambda values: (values + values.roll(1, 0)) / 2  # noqa: E731
    expected = gradient_of(lambda z: -(halves(ONE_HOT) * halves(z).log_softmax(1)).sum(1))
    assert_close(subject.slopes(alpha=1e12), expected)


def limit(subject):
    assert_close(subject.slopes(labels=2 - LABELS), subject.slopes())
    assert subject.slopes().any()


def elr(subject):
    assert_close(subject.slopes(weight=0), PLAIN)
    method = subject.probe()
    method.targets = ONE_HOT.roll(1, 1)
    towards_the_past = (slopes_of(method) - PLAIN)[ONE_HOT.roll(1, 1) == 1]
    assert (towards_the_past < 0).all()


def adversarial(subject):
    method = subject.probe(epsilon=0.5)
    moved = torch.eye(12) + 0.5 * torch.eye(12).std(0, correction=0) * (PLAIN @ LOGITS.T).sign()
    plain, worse = (
        nn.functional.cross_entropy(own @ LOGITS, LABELS) for own in (torch.eye(12), moved)
    )
    assert_close(method.loss(method.probed, method.trainer.examples), (plain + worse) / 2)
    assert worse > plain
    assert method.probed.weight.grad is None


def wrm(subject):
    assert not torch.allclose(subject.slopes(), PLAIN, atol=1e-3)
    method = subject.probe(reach=0.02, steps=20)
    worst = method.worst(method.probed, method.trainer.examples)
    slope = ((worst @ LOGITS).softmax(1) - ONE_HOT) @ LOGITS.T
    assert_close(worst - torch.eye(12), 0.02 * slope, atol=1e-4, rtol=0)


def large_margin(subject):
    method = subject.probe()
    before = method.loss(method.probed, method.trainer.examples)
    method.probed.weight.data *= 7
    assert_close(method.loss(method.probed, method.trainer.examples), before)
    rival = (LOGITS - 99 * ONE_HOT).argmax(1)
    exact = margins(LOGITS, LABELS) / (LOGITS.T[LABELS] - LOGITS.T[rival]).norm(dim=1)
    assert_close(method.distances(method.probed, method.trainer.examples), exact)


def between_class(subject):
    assert not torch.allclose(subject.slopes(), PLAIN, atol=1e-3)
    method = subject.probe()
    mixed, targets = method.blends(method.trainer.examples)
    assert ((targets > 0).sum(1) == 2).all()
    assert_close(mixed.norm(dim=1), torch.ones(12))
    assert_close(nn.functional.normalize(mixed, p=1) @ ONE_HOT, targets)


def confidence_penalty(subject):
    rewarded = gradient_of(lambda z: (z.softmax(1) * z.log_softmax(1)).sum(1))
    assert_close(subject.slopes(beta=0.3), PLAIN + 0.3 * rewarded)


def metacleaner(subject):
    assert_close(subject.slopes(size=1), PLAIN)
    weights = subject.fit(X=X[:, :4]).weights_
    assert weights is not None
    assert weights[NOISE.flipped].mean() < 0.85 * weights[~NOISE.flipped].mean()


def combinatorial(subject):
    method = subject.probe()
    assert hasattr(method.probed, "codes")
    codes, heads = method.probed.codes, []
    assert len(codes.T.unique(dim=0)) == 3
    for label in (0, 1):
        method.probed.zero_grad()
        method.loss(
            method.probed, replace(method.trainer.examples, labels=0 * LABELS + label)
        ).backward()
        heads.append(method.probed.heads[0].bias.grad.clone())
    assert torch.equal(torch.isclose(*heads), codes[:, 0] == codes[:, 1])


def rejection(subject):
    overlapping, truth = clouds(900, 3, apart=2)
    cheap, dear = (subject.fit(truth, overlapping, cost=cost) for cost in (0.1, 0.45))
    answered = cheap.confidence(overlapping) > 0.5
    assert 0.02 < answered.mean() < np.mean(dear.confidence(overlapping) > 0.5) - 0.1
    right = cheap.predict(overlapping) == truth
    assert right[answered].mean() > right.mean() + 0.1


def fair(subject):
    overlapping, truth = clouds(1500, 2, apart=2)
    groups = (overlapping[:, 3] / 2 + truth > 0.5).astype(int)

    def gap(**settings):
        fitted = subject.fit(truth, overlapping, given={"sensitive": groups}, **settings)
        return gap_between(torch.eye(2)[fitted.predict(overlapping)], torch.tensor(groups))

    assert gap(tolerance=1) > 0.3
    assert gap(tolerance=0.2) == pytest.approx(0.2, abs=0.04)
    assert gap(tolerance=0.2, first_flipped=0.25, second_flipped=0.25) == pytest.approx(
        0.1, abs=0.04
    )

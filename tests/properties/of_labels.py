"""Methods that model the flips, or mend the labels."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import labelsift as ls
from labelsift.data.votes import Votes
from properties.study import (
    LABELS,
    LOGITS,
    MOVES,
    NOISE,
    ONE_HOT,
    PROBS,
    TRUSTED,
    TRUTH,
    X,
    gradient_of,
    slopes_of,
)


def auto(subject):
    assert np.mean(subject.fit().predict(X) == TRUTH) > 0.98


def forward(subject):
    assert_close(
        subject.slopes(),
        gradient_of(lambda z: -((z.softmax(1) @ MOVES) * ONE_HOT).sum(1).log()),
        atol=1e-5,
        rtol=1e-3,
    )


def backward(subject):
    method = subject.probe()
    assert method.transition is not None
    batches = (replace(method.trainer.examples, labels=0 * LABELS + label) for label in range(3))
    by_label = torch.stack([method.terms(LOGITS, batch).sum(1) for batch in batches], 1)
    assert_close(by_label @ MOVES.T, -PROBS.log(), atol=1e-4, rtol=1e-4)  # unbiased


def glc(subject):
    mostly_wrong = ls.inject_noise(TRUTH, 0.7, kind="pair").labels
    fitted = subject.fit(mostly_wrong, X[:, :4], TRUSTED)
    assert np.mean(fitted.predict(X[:, :4]) == TRUTH) > 0.9
    assert fitted.transition_.loc[0, 1] == pytest.approx(0.7, abs=0.1)


def noise_adaptation(subject):
    for form in ("simple", "complex"):
        method = subject.probe(form=form)
        method.before_epoch(method.probed, 0)
        assert method.transition is not None
        assert_close(method.transition.sum(1), torch.ones(3))
        slopes_of(method)
        assert [bool(p.grad.any()) for p in method.parameters()] == [True] * (
            1 + (form == "complex")
        )


def webly_two_stage(subject):
    method = subject.probe(done=0.1)
    assert (
        sum(map(len, method.batches(torch.arange(12), 4)))
        == getattr(method, "easy", 0 * LABELS).sum()
    )
    method.done = 0.5
    method.before_epoch(method.probed, 0)
    relation = ONE_HOT.T @ PROBS / 4
    assert_close(slopes_of(method), (PROBS - relation[LABELS]) / 12)
    method.probed.weight.data += LOGITS.T
    method.before_epoch(method.probed, 1)
    assert_close(method.relation, relation)


def bootstrap_soft(subject):
    target = lambda z: 0.5 * ONE_HOT + 0.5 * z.softmax(1)  # noqa: E731
    assert_close(
        subject.slopes(beta=0.5), gradient_of(lambda z: -(target(z) * z.log_softmax(1)).sum(1))
    )


def bootstrap_hard(subject):
    target = 0.8 * ONE_HOT + 0.2 * torch.eye(3)[LOGITS.argmax(1)]
    assert_close(subject.slopes(), (PROBS - target) / 12)


def pencil(subject):
    assert np.mean(subject.fit().corrected_labels_ == TRUTH) > 0.88
    for done, moves in [(0.05, False), (0.3, True), (0.9, False)]:
        slopes_of(method := subject.probe(done))
        assert torch.equal(method.label_logits, 10 * ONE_HOT) != moves


def selfie(subject):
    fitted = subject.fit()
    assert fitted.chosen_ is not None
    rescued = fitted.chosen_ & (fitted.corrected_labels_ == TRUTH)
    assert rescued[NOISE.flipped].mean() > 0.5


def iterative_cross(subject):
    fitted = subject.fit(X=X[:, 2:], rounds=1)  # two of the classes look alike here
    assert fitted.chosen_ is not None
    drawn = fitted.corrected_labels_[~fitted.chosen_]
    assert np.bincount(drawn.astype(int)).min() > 0.2 * len(drawn) > 10
    assert np.mean(fitted.corrected_labels_[fitted.chosen_ & (TRUTH == 2)] == 2) > 0.9


def crf(subject):
    auxiliary = (MOVES / MOVES.sum(0)).T[LABELS]
    posterior = nn.functional.normalize(PROBS * MOVES.T[LABELS], p=1)
    for alpha, q in [(1e6, auxiliary), (0, posterior)]:
        assert_close(subject.slopes(last_alpha=alpha), (PROBS - q) / 12, atol=1e-4, rtol=0)


def cleaning_network(subject):
    mostly_wrong = ls.inject_noise(TRUTH, 0.6, kind="pair").labels
    assert subject.fit(mostly_wrong, X[:, :4], TRUSTED).score(X[:, :4], TRUTH) > 0.85
    method = subject.probe(given={"verified": np.where(np.arange(12) < 3, LABELS, -1)})
    assert_close(method.cleaned(torch.eye(12), torch.arange(12)), ONE_HOT)


def label_adjustment(subject):
    changed = subject.fit(trusted=TRUSTED, rounds=1, moved=0.1, kept=0.0).corrected_labels_
    assert changed is not None
    assert np.array_equal(changed[:90], TRUTH[:90])
    moved = (changed != NOISE.labels)[90:]
    assert 30 < moved.sum() <= 36
    assert NOISE.flipped[90:][moved].mean() > 0.9


def crowd_layer(subject):
    votes = Votes(np.arange(12), np.arange(12) % 2, LABELS.numpy(), ("a", "b", "absent"))
    slopes_of(method := subject.probe(given={"votes": votes}))
    assert [bool(own.any()) for p in method.parameters() for own in p.grad] == [True, True, False]
    swappers = np.column_stack([TRUTH, *[np.array([1, 0, 2])[TRUTH]] * 2])
    assert (
        subject.fit(TRUTH, X[:, :4], given={"annotations": swappers}, warm_up=0.2).score(
            X[:, :4], TRUTH
        )
        > 0.95
    )

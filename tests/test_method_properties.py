"""What sets each method apart. Every check must also fail when plain training takes its place."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import labelsift as ls
from labelsift.base.run import Run
from labelsift.data.votes import Votes
from labelsift.methods.neighbouring import gap_between
from labelsift.methods.plain import CrossEntropy
from labelsift.methods.predictors import Inputs
from labelsift.methods.trainer import Recipe, Trainer
from labelsift.models.dynamics import Swings, margins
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


def auto(subject):
    assert np.mean(subject.fit().predict(X) == TRUTH) > 0.98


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


def cleannet(subject):
    unverified_class = {row: true for row, true in TRUSTED.items() if true != 2}
    weights = subject.fit(X=X[:, :4], trusted=unverified_class).weights_
    assert weights is not None
    own = (NOISE.labels == 2) & (np.arange(450) >= 90)
    assert weights[own & NOISE.flipped].mean() < 0.5 * weights[own & ~NOISE.flipped].mean()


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


def incv(subject):
    few, more = (subject.fit(rounds=rounds) for rounds in (1, 3))
    assert_singles_out_flips(few.chosen_)
    assert more.chosen_.sum() > few.chosen_.sum()
    assert len(more.predictor_.module) == 2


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
    assert torch.equal(admitted[0], (lead := margins(LOGITS, LABELS)) >= lead.median())
    assert torch.equal(admitted[1], lead >= -2)
    assert admitted[1].sum() > admitted[0].sum()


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


def nce_rce(subject):
    assert_close(sum(subject.slopes(labels=0 * LABELS + label) for label in range(3)), 0 * LOGITS)
    normalised = gradient_of(
        lambda z: (z.log_softmax(1) * ONE_HOT).sum(1) / z.log_softmax(1).sum(1)
    )
    assert_close(subject.slopes(beta=0), normalised)


def turn(subject):
    assert_close(subject.slopes(0.1), (PROBS * ONE_HOT).sum(1, keepdim=True) ** 0.7 * PLAIN)
    assert_singles_out_flips(subject.fit().chosen_)


def distillation(subject):
    taught = [
        subject.fit(labels, trusted=TRUSTED, balance=0.0) for labels in (NOISE.labels, 2 - TRUTH)
    ]
    assert np.array_equal(*(each.predict_proba(X) for each in taught))
    assert np.mean(subject.fit(trusted=TRUSTED).corrected_labels_ == TRUTH) > 0.95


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


NAMES = [name for name in ls.METHODS if name != "cross_entropy"]


def test_plain_training_is_cross_entropy():
    assert_close(Subject("cross_entropy", False).slopes(), PLAIN)


@pytest.mark.parametrize("name", NAMES)
def test_the_method_has_its_property(name):
    globals()[name](Subject(name, swapped=False))


@pytest.mark.parametrize("name", NAMES)
def test_plain_training_lacks_it(name):
    with pytest.raises(AssertionError):
        globals()[name](Subject(name, swapped=True))

"""The detectors that only rank rows, and rows that belong to no class."""

import numpy as np
import pytest
from cleanlab.outlier import OutOfDistribution
from sklearn.metrics import average_precision_score

import labelsift as ls
from labelsift.detect.by_score import SCORERS
from labelsift.detect.simifeat import consensus_joint
from support import clouds, model_output


@pytest.fixture(scope="module")
def open_set(digits):
    outside = ls.inject_noise(digits, 0.12, kind="open_set", seed=3)
    codes = outside.data.codes.copy()
    kept = np.unique(codes[codes >= 0])
    swapped = (codes >= 0) & ~outside.flipped & (np.arange(len(codes)) % 10 == 0)
    codes[swapped] = np.roll(kept, 1)[np.searchsorted(kept, codes[swapped])]
    return ls.audit(outside.data.with_noisy_codes(codes)), outside.flipped, swapped


def test_every_detector_beats_chance_by_far_and_the_default_beats_them(noisy_digits, digits_audit):
    found = ls.compare_detectors(noisy_digits)
    assert len(found.table) == len(found.plot().data) == 2 + len(SCORERS)
    assert (found.table[["precision", "recall", "average_precision"]] > 0.65).all(axis=None)
    assert found.table["mistakes"].idxmin() == "labelsift"
    assert found.table["mistakes"]["labelsift"] == pytest.approx(digits_audit.score.mistakes, abs=1)


@pytest.mark.parametrize("name", SCORERS)
def test_it_serves_wherever_confident_learning_does(name, pets):
    pets.loc[1, "species"] = None
    audit = ls.audit(pets, "species", model=name, split=["train"] * 120 + ["test"] * 30)
    assert audit.table["p_wrong"][::15].min() > audit.table["p_wrong"].median()
    assert audit.table["suggested"][1] == "dog"
    assert not audit.with_reviews({0: audit.table["given"][0]}).table["flagged"][0]
    assert audit.prune_curves(steps=1).accuracy is not None
    assert ls.noise_curves(*clouds(150), model=name, rates=[0.2], seeds=1)["recall"][0] > 0.6
    labels, probs, _ = model_output()
    with pytest.raises(ls.InputError, match="needs features"):
        ls.audit(labels=labels, pred_probs=probs, model=name)


def test_triples_give_away_the_transition_matrix():
    rng, moves = (
        np.random.default_rng(0),
        np.array([[0.7, 0.3, 0], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6]]),
    )
    triples = np.vstack([rng.choice(3, (3000, 3), p=row) for row in moves])
    joint = consensus_joint(triples, 3)
    np.testing.assert_allclose(joint / joint.sum(1, keepdims=True), moves, atol=0.05)


def test_open_set_noise_holds_classes_out(digits):
    noise = ls.inject_noise(digits, 0.1, kind="open_set")
    assert noise.rate == pytest.approx(0.1, abs=0.001)
    assert len(held := set(digits.labels[noise.flipped])) == 3
    assert not held & set(noise.labels.dropna())
    with pytest.raises(ls.InputError, match="at least three"):
        ls.inject_noise([0, 1] * 20, 0.1, kind="open_set")


def test_no_class_is_told_from_the_wrong_class(open_set):
    audit, outside, swapped = open_set
    no_class = audit.table["no_class"]
    assert no_class[outside].mean() > 0.7
    assert no_class[swapped].mean() < 0.05 < 0.9 < audit.table["flagged"][swapped].mean()
    assert "no class" in audit.answer
    assert audit.clusters["description"].str.endswith("like no class").any()
    boxed = next(audit.plot_map().select_traces({"name": "fits no class"})).customdata
    assert sorted(boxed) == no_class.index[no_class].tolist()


def test_it_finds_them_better_than_cleanlabs_outlier_score(open_set):
    audit, outside, _ = open_set
    rows = audit.data.codes >= 0
    X, labels = audit.data.X[rows], np.unique(audit.data.codes[rows], return_inverse=True)[1]
    theirs = [
        OutOfDistribution().fit_score(verbose=False, **given)
        for given in (
            {"features": X},
            {"pred_probs": ls.out_of_sample_probs(X, labels), "labels": labels},
        )
    ]
    best = max(average_precision_score(outside[rows], -score) for score in theirs)
    assert average_precision_score(outside[rows], audit.p_no_class[rows]) > best + 0.1


@pytest.mark.parametrize(("n_classes", "apart"), [(2, 2), (3, 2.5), (5, 3), (10, 2.5), (10, 4)])
def test_overlap_is_not_taken_for_outsiders(n_classes, apart):
    X, truth = clouds(2000, n_classes, apart)
    assert ls.audit(X, ls.inject_noise(truth, 0.1).labels).no_class.sum() <= 4


def test_lone_strangers_are_dropped_and_flips_relabelled(digits_audit):
    X, truth = clouds(600, 3, apart=8)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(600, 12))])
    X[1:40:8, 4:] = 8 * np.sign(X[1:40:8, 4:])
    X[1:40:8, :3] = 0
    X[1:40:8, :3] += 5 * np.eye(3)[(truth[1:40:8] + 1) % 3]
    labels = np.where(np.arange(600) % 50 == 0, (truth + 1) % 3, truth)
    audit = ls.audit(X, labels)
    actions = audit.changes("suggested")["action"]
    assert actions.index[actions == "drop"].tolist() == list(range(1, 40, 8))
    assert actions.index[actions == "relabel"].tolist() == list(range(0, 600, 50))
    assert len(audit.corrected("relabel")) == 600
    assert not digits_audit.no_class.any()

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import labelsift as ls
from labelsift.detect import ridge, trees
from support import clouds, model_output


def test_it_makes_fewer_mistakes_than_confident_learning(noisy_digits, digits_audit):
    assert digits_audit.score.mistakes < 0.5 * ls.audit(noisy_digits, model="linear").score.mistakes
    rate, table = digits_audit.noise_rate, digits_audit.table
    assert rate.low < 0.2 < rate.high
    assert rate.name == "Errors that the model can see"
    assert np.mean((table["suggested"] == noisy_digits.true_labels)[table["flagged"]]) > 0.95
    assert_array_equal(digits_audit.joint.sum(axis=1), noisy_digits.class_sizes)


@pytest.mark.parametrize("apart", [0.4, 0.8, 1.4, 3])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_hard_rows_are_not_wrong_rows(apart, n_classes):
    X, labels = clouds(3000, n_classes, apart)
    audit = ls.audit(X, labels)
    assert len(audit.suspects) <= 0.4 * len(ls.audit(X, labels, model="linear").suspects)
    assert audit.verdict.trust != "strong"


def test_p_wrong_means_what_it_says():
    X, truth = clouds(6000, 4, apart=3.5)
    noise = ls.inject_noise(truth, 0.25, kind="pair")
    p_wrong = ls.audit(X, noise.labels).table["p_wrong"].to_numpy()
    rows = pd.DataFrame({"tenth": (10 * p_wrong).astype(int), "gap": p_wrong - noise.flipped})
    doubted = rows[rows["tenth"] > 0]
    assert doubted.groupby("tenth")["gap"].sum().abs().sum() / len(doubted) < 0.05
    assert noise.flipped[p_wrong < 0.1].mean() < 0.02


def test_noise_that_depends_on_the_row_is_found(digits):
    score = ls.audit(ls.inject_noise(digits, 0.25, kind="instance").data).score
    assert min(score.precision, score.recall) > 0.9


def test_trees_join_where_they_are_the_better_model(monkeypatch):
    X = np.random.default_rng(0).normal(size=(3000, 40))
    truth = (X[:, 0] > 0) + 2 * ((X[:, 1] > 0.5) & (X[:, 2] < 0.7))
    data = ls.load(X, ls.inject_noise(truth, 0.1).labels, true_labels=truth)
    mistakes = ls.audit(data).score.mistakes
    monkeypatch.setattr(trees, "WORTHWHILE", np.inf)
    assert mistakes < 0.4 * ls.audit(data).score.mistakes


def test_features_and_probabilities_work_together():
    X, truth = clouds(2000, 4, apart=2.5, seed=1)
    probs = torch.tensor(clouds(2000, 4, apart=2.5, seed=2)[0]).mul(1.8).softmax(1)
    labels = ls.inject_noise(truth, 0.2).labels
    both, *alone = (
        ls.audit(x, labels, pred_probs=p, true_labels=truth).score.mistakes
        for x, p in [(X, probs), (X, None), (None, probs)]
    )
    assert both < 0.85 * min(alone)


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_and_groups_never_vouch_for_each_other(jitter):
    X, truth = clouds(300)
    noise = ls.inject_noise(truth, 0.15)
    X = np.repeat(X, 6, axis=0) + jitter * np.random.default_rng(0).normal(size=(1800, 4))
    groups = np.arange(1800) // 6 if jitter else None
    flags = ls.audit(X, noise.labels.repeat(6), groups=groups).table["flagged"]
    assert flags[noise.flipped.repeat(6)].mean() > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_coincide_by_chance_still_count(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(800, 3))
    noise = ls.inject_noise(X[:, 0] ^ X[:, 1], 0.1)
    assert_array_equal(ls.audit(X, noise.labels).table["flagged"], noise.flipped)


@pytest.mark.parametrize("size", [1, 4, 40])
def test_ridge_equals_refitting_without_the_group(size):
    rng = np.random.default_rng(0)
    design, groups, teaches = (
        rng.normal(size=(200, 12)),
        np.arange(200) // size,
        rng.random(200) < 0.8,
    )
    targets = rng.normal(size=(200, 3)) * teaches[:, None]
    basis = ridge.Basis(torch.tensor(design / 2).float().__getitem__, 2 * torch.eye(12))
    found = ridge.Ridge(basis, groups, teaches, torch.device("cpu")).smoother(2.0)(
        torch.tensor(targets).float()
    )
    for row in range(0, 200, 7):
        rest = teaches & (groups != groups[row])
        weights = np.linalg.solve(
            design[rest].T @ design[rest] + 2 * np.eye(12), design[rest].T @ targets[rest]
        )
        assert_allclose(found[row], design[row] @ weights, atol=1e-3)


def test_a_large_set_is_fitted_on_a_sample(monkeypatch):
    monkeypatch.setattr(ridge, "MOST_ROWS", 500)
    X, truth = clouds(3000)
    assert ls.audit(X, ls.inject_noise(truth, 0.2).labels, true_labels=truth).score.mistakes < 40


@pytest.mark.parametrize("model", ["auto", "linear", "mlp", "trees"])
@settings(max_examples=3)
@given(st.permutations(["a", "b", "c"]), st.integers(0, 99))
def test_neither_row_order_nor_class_names_matter(model, names, seed):
    X, truth = clouds(240, apart=3)
    frame = pd.DataFrame(np.vstack([X, X[:30]])).assign(label=np.append(truth, np.arange(30) // 10))
    first = ls.audit(frame, "label", model=model).table
    moved = frame.assign(label=np.array(names)[frame["label"]]).sample(frac=1, random_state=seed)
    second = ls.audit(moved[moved.columns[::-1]], "label", model=model).table.sort_index()
    assert_allclose(second["p_wrong"], first["p_wrong"], atol=1e-6)
    assert_array_equal(second["flagged"], first["flagged"])
    assert_array_equal(second["suggested"], np.array(names)[first["suggested"]])


def test_true_labels_and_test_labels_reach_no_model():
    X, truth = clouds(apart=3)
    labels = ls.inject_noise(truth, 0.2).labels
    pd.testing.assert_frame_equal(
        ls.audit(X, labels).table, ls.audit(X, labels, true_labels=truth + 1).table
    )
    is_test = np.arange(600) >= 450
    data = ls.load(X, labels, split=is_test)
    probs = [ls.out_of_sample_probs(data, y) for y in (labels, np.where(is_test, 0, labels))]
    assert_allclose(probs[0][:450], probs[1][:450], atol=1e-4)


def test_new_labels_reuse_the_work_on_the_features(digits, digits_audit):
    fresh = digits_audit.with_labels(digits.labels)
    assert fresh.data.features is digits_audit.data.features
    pd.testing.assert_frame_equal(fresh.table, ls.audit(ls.load_sample("digits")).table)


def test_a_reason_that_can_be_checked(digits_audit):
    row = digits_audit.next_to_review(1, order="suspect")[0]
    reason = digits_audit.explain(row)
    assert reason.rival == digits_audit.table.loc[row, "suggested"] == reason.neighbours.mode()[0]
    assert row not in reason.neighbours.index


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("n_rows", [60, 2000])
def test_labels_that_cannot_be_learnt(n_rows, n_classes):
    rng = np.random.default_rng(0)
    audit = ls.audit(rng.normal(size=(n_rows, 20)), rng.integers(n_classes, size=n_rows))
    assert not audit.table["flagged"].any()
    assert audit.verdict.trust == "none"
    assert "do not predict" in str(audit.verdict)
    assert audit.noise_rate.high > 0.35


@pytest.mark.parametrize("model", ["auto", "linear", "trees"])
def test_tiny_classes_are_named_and_spared(model):
    X, labels = clouds()
    labels[[0, 1, 2, 3]] = [7, 8, 8, 8]
    audit = ls.audit(X, labels, model=model)
    assert "Too small to judge: '7', '8'" in str(audit.verdict)
    assert not audit.table["flagged"][:4].any()


@pytest.mark.parametrize("shift", [0, 1.5, 3, 6])
def test_rows_are_not_flagged_for_being_rare(shift):
    X, labels = clouds(2000, 2)
    X[:40:2, 3] += shift
    labels[:40:2] = 2
    assert ls.audit(X, labels).table["flagged"][labels == 2].mean() <= 0.25


def test_two_classes_that_cannot_be_told_apart():
    X, labels = clouds(1500)
    labels[(labels == 2) & (np.random.default_rng(0).random(1500) < 0.4)] = 3
    audit = ls.audit(X, labels)
    assert "'2' and '3' cannot be told apart" in str(audit.verdict)
    assert audit.table["flagged"].mean() < 0.01


def test_memorised_probabilities():
    X, truth = clouds()
    labels = model_output()[0]
    memorised = np.eye(3)[labels] * 0.85 + 0.05
    alone = ls.audit(labels=labels, pred_probs=memorised)
    assert alone.verdict.trust == "none"
    assert "memorised" in str(alone.verdict)
    with_features = ls.audit(X, labels, pred_probs=memorised, true_labels=truth)
    assert "memorised" in str(with_features.verdict)
    assert with_features.score.recall > 0.9


def test_it_never_calls_data_clean():
    audit = ls.audit(*clouds(apart=12))
    assert not len(audit.suspects)
    assert "does not prove" in str(audit.verdict)
    assert "spot-check" in str(audit.verdict)
    assert audit.noise_rate.high > 0

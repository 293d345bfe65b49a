import numpy as np
import pytest
from cleanlab.filter import find_label_issues
from numpy.testing import assert_allclose, assert_array_equal

import labelsift as ls
from labelsift.detect.confident import RULES
from support import model_output

LABELS = np.repeat([0, 1, 2], 4)
PROBS = (
    np.array(
        [
            [(90, 5, 5), (80, 10, 10), (42, 38, 20), (10, 80, 10)],
            [(5, 90, 5), (20, 70, 10), (5, 15, 80), (30, 36, 34)],
            [(10, 10, 80), (15, 15, 70), (70, 10, 20), (40, 25, 35)],
        ]
    ).reshape(12, 3)
    / 100
)

# Northcutt, Jiang and Chuang 2021: F1, precision and recall in percent, for each of PAPER_FILES.
PAPER_FILES = [(noise, sparsity) for noise in (20, 40, 70) for sparsity in (0, 60)]
PAPER = {
    "confusion": ("71 72 84 79 83 70", "56 58 74 70 82 76", "98 97 97 90 84 65"),
    "confident_joint": ("75 78 84 80 83 69", "67 70 78 77 82 76", "86 88 91 84 84 63"),
    "prune_by_class": ("76 76 84 79 81 67", "64 65 76 74 82 76", "96 93 94 85 80 61"),
    "prune_by_noise_rate": ("77 79 85 80 72 60", "65 68 82 79 84 77", "93 94 88 82 63 49"),
    "both": ("78 78 84 78 70 58", "67 69 82 79 84 77", "93 90 87 78 61 47"),
}
PAPER_RMSE = (0.0042, 0.0037, 0.0040, 0.0052, 0.0108, 0.0174)


def test_thresholds_and_counts_by_hand():
    assert_allclose(ls.class_thresholds(LABELS, PROBS), [0.555, 0.5275, 0.5125], rtol=1e-6)
    raw = ls.confident_joint(LABELS, PROBS, calibrate=False)
    assert_array_equal(raw, [[2, 1, 0], [0, 2, 1], [1, 0, 2]])
    joint = ls.confident_joint(LABELS, PROBS)
    assert_array_equal(joint, [[3, 1, 0], [0, 3, 1], [1, 0, 3]])
    assert (joint.index.name, joint.columns.name) == ("given", "true")


@pytest.mark.parametrize("rule", RULES)
def test_rules_by_hand(rule):
    expected = [3, 6, 10, 11] if rule == "confusion" else [3, 6, 10]
    assert np.flatnonzero(ls.find_issues(LABELS, PROBS, rule=rule)).tolist() == expected


def test_frac_noise_truncates_each_cell():
    assert not ls.find_issues(LABELS, PROBS, frac_noise=0.9).any()
    probs = np.eye(3)[[0] * 40 + [1] * 7 + [2] * 3 + [1] * 20 + [2] * 20] * 0.7 + 0.1
    labels = [0] * 50 + [1] * 20 + [2] * 20
    assert ls.find_issues(labels, probs, rule="prune_by_class", frac_noise=0.5).sum() == 5
    assert np.flatnonzero(ls.find_issues(labels, probs, frac_noise=0.5)).tolist() == [
        40,
        41,
        42,
        47,
    ]


def test_what_follows_from_the_joint():
    labels, probs, _ = model_output()
    labels[:150:3] = 1
    audit = ls.audit(labels=labels, pred_probs=probs, model="given")
    model, joint = audit.noise_model, audit.joint.to_numpy() / len(labels)
    assert_array_equal(audit.joint.sum(axis=1), np.bincount(labels))
    assert_allclose(model.true_prior, joint.sum(0))
    assert_allclose(model.transition, (joint / joint.sum(0)).T)
    assert_allclose(model.inverse, joint / joint.sum(1, keepdims=True))
    assert_allclose(model.class_weights, joint.sum(0) / joint.diagonal())
    assert audit.noise_rate.value == pytest.approx(1 - joint.trace())
    assert_array_equal(audit.table["flagged"], ls.find_issues(labels, probs))


def test_rankings():
    assert_allclose(ls.label_quality(LABELS, PROBS)[[0, 3]], [0.9, 0.1], rtol=1e-6)
    assert_allclose(
        ls.label_quality(LABELS, PROBS, score="margin")[[0, 3]], [0.925, 0.15], rtol=1e-6
    )


@pytest.mark.parametrize("rule", RULES)
def test_no_rule_empties_a_class(rule):
    labels, probs, _ = model_output()
    probs = np.column_stack([probs * 0.99, np.full(len(probs), 0.01)])
    labels[[1, 2, 3]] = 3
    assert not ls.find_issues(labels, probs, rule=rule)[labels == 3].all()


@pytest.mark.parametrize(
    "options", [{"rule": "prune"}, {"frac_noise": 0}, {"frac_noise": 1.5}, {"device": "tpu"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ls.InputError, match=next(iter(options))):
        ls.find_issues(LABELS, PROBS, **options)


@pytest.mark.parametrize("at", range(6))
def test_the_papers_table(reference_data, at):
    stored = np.load(
        reference_data / "probs" / "paper_noise{:02}_sparsity{:02}.npz".format(*PAPER_FILES[at])
    )
    labels, probs = stored["labels"], stored["pred_probs"]
    wrong = labels != stored["true_labels"]
    for rule, published in PAPER.items():
        flags = ls.find_issues(labels, probs, rule=rule)
        found = 100 * (flags & wrong).sum()
        ours = [2 * found / (flags.sum() + wrong.sum()), found / flags.sum(), found / wrong.sum()]
        assert_allclose(ours, [int(line.split()[at]) for line in published], atol=1.5, err_msg=rule)
    error = ls.confident_joint(labels, probs).to_numpy() / len(labels) - stored["noise_matrix"] / 10
    assert np.sqrt(np.mean(error**2)) == pytest.approx(PAPER_RMSE[at], abs=0.0005)


@pytest.mark.parametrize("rule", RULES)
def test_flags_match_cleanlab(reference_data, rule):
    theirs = {"confusion": "predicted_neq_given", "confident_joint": "confident_learning"}
    paths = sorted((reference_data / "probs").glob("*.npz"))
    assert paths
    for path in paths:
        stored = np.load(path)
        labels, probs = stored["labels"].astype(int), stored["pred_probs"].astype(np.float32)
        flags = ls.find_issues(labels, probs, rule=rule)
        if (
            rule == "confident_joint"
        ):  # unlike the paper, cleanlab spares a label that is the argmax
            flags &= probs[np.arange(len(labels)), labels] + 1e-6 < probs.max(1)
        expected = find_label_issues(labels, probs, filter_by=theirs.get(rule, rule), n_jobs=1)
        assert np.mean(flags != expected) <= 0.005, path.name

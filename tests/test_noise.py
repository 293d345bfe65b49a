import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.metrics import log_loss

import labelsift as ls
from support import clouds

X, LABELS = clouds(1200, 4)
KINDS = {
    "symmetric": {},
    "pair": {},
    "class_map": {"class_map": {0: 1, 1: 0, 2: 3}},
    "sparse": {"sparsity": 0.5},
    "instance": {"X": X},
    "matrix": {"matrix": 0.7 * np.eye(4) + 0.3 * np.roll(np.eye(4), 2, axis=1)},
}


@pytest.mark.parametrize("kind", KINDS)
@given(st.floats(0, 0.35), st.floats(0, 0.35), st.integers(0, 99))
def test_counts_are_exact_and_flips_are_kept(kind, rate, more, seed):
    low, high = (
        ls.inject_noise(LABELS, r, kind=kind, seed=seed, **KINDS[kind]) for r in (rate, rate + more)
    )
    assert (low.labels != LABELS).sum() == low.flipped.sum() == round(rate * len(LABELS))
    assert_array_equal(high.labels[low.flipped], low.labels[low.flipped])
    assert_allclose(high.transition.sum(axis=1), 1)


@pytest.mark.parametrize("kind", ["symmetric", "pair", "sparse"])
@pytest.mark.parametrize("n_classes", [2, 120])
def test_the_share_holds_at_any_number_of_classes(kind, n_classes):
    labels = np.arange(1000) % n_classes
    assert (ls.inject_noise(labels, 0.2, kind=kind).labels != labels).sum() == 200


def test_flips_go_where_the_kind_says():
    assert_allclose(ls.inject_noise(LABELS, 0.3).transition, 0.6 * np.eye(4) + 0.1, atol=0.01)
    pair = ls.inject_noise(LABELS, 0.3, kind="pair")
    assert_array_equal(pair.labels[pair.flipped], (LABELS[pair.flipped] + 1) % 4)
    sparse = ls.inject_noise(LABELS, 0.6, kind="sparse", sparsity=0.5).transition.to_numpy()
    assert (sparse == 0).sum() >= 6
    assert sparse.trace() == pytest.approx(4 * 0.4)
    assert np.ptp(sparse.diagonal()) > 0.1


def test_the_rate_scales_a_matrix():
    matrix = pd.DataFrame([[0.8, 0.2], [0.4, 0.6]], ["dog", "cat"], ["dog", "cat"])
    moves = ls.inject_noise(["cat", "dog"] * 500, 0.15, kind=matrix).transition
    assert_allclose([moves.loc["cat", "dog"], moves.loc["dog", "cat"]], [0.2, 0.1], atol=0.005)


def test_instance_noise_follows_the_features():
    noise = ls.inject_noise(LABELS, 0.9, kind="instance", X=X)
    rows = noise.flipped & (LABELS == 0)
    destinations = noise.labels[rows]
    probs = ls.out_of_sample_probs(X[rows], destinations).astype(float)
    blind = entropy(np.bincount(destinations))
    assert log_loss(destinations, probs / probs.sum(1, keepdims=True)) < 0.95 * blind


def test_names_blanks_and_the_index_survive():
    labels = pd.Series(["cat", "dog", None, "cat", "dog"] * 10, index=range(99, 49, -1))
    noise = ls.inject_noise(labels, 0.25, kind={"cat": "dog"})
    assert noise.labels.index.equals(labels.index)
    assert noise.labels.value_counts().to_dict() == {"dog": 30, "cat": 10}


@pytest.mark.parametrize(
    ("rate", "options", "message"),
    [
        (0.3, {"class_map": {0: 1}}, "at most 25.0%"),
        (20, {}, "from 0 to 1"),
        (0.1, {"kind": "gauss"}, "symmetric"),
        (0.1, {"kind": "instance"}, "needs features"),
        (0.1, {"class_map": {0: 9}}, "no class '9'"),
        (0.1, {"matrix": np.eye(3)}, "4 by 4"),
        (0.1, {"matrix": np.eye(4)}, "at most 0.0%"),
    ],
)
def test_refusals(rate, options, message):
    with pytest.raises(ls.InputError, match=message):
        ls.inject_noise(LABELS, rate, **options)


def test_a_test_split_gets_no_noise():
    split = np.where(np.arange(1200) < 200, "test", "train")
    noise = ls.inject_noise(ls.load(X, LABELS, split=split), 0.2)
    assert (noise.flipped[:200].sum(), noise.flipped[200:].sum()) == (0, 200)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "Int64", "str", "category", "bool"])
def test_labels_keep_their_type(dtype):
    labels = pd.Series([0, 1] * 20).astype(dtype)
    noisy = ls.inject_noise(labels, 0.25).labels
    assert (noisy.dtype, (noisy != labels).sum()) == (labels.dtype, 10)

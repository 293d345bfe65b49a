from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import labelsift as ls
from labelsift.base.errors import Cancelled
from labelsift.data import neighbours
from labelsift.models.predict import MODELS
from labelsift.models.tasks import deal_folds
from support import clouds


@pytest.mark.parametrize("model", [*MODELS, MultinomialNB(), LinearSVC()], ids=str)
def test_every_model_learns_digits(digits, model):
    probs = ls.out_of_sample_probs(digits, model=model, folds=3)
    assert_allclose(probs.sum(1), 1, atol=1e-4)
    assert np.mean(probs.argmax(1) == digits.labels) > 0.88


@pytest.mark.parametrize("model", ["linear", "mlp", "knn", "trees"])
def test_neither_a_row_nor_its_copy_is_seen(model):
    rng = np.random.default_rng(0)
    X, labels = np.tile(rng.normal(size=(150, 60)), (3, 1)), np.tile(rng.integers(2, size=150), 3)
    assert np.mean(ls.out_of_sample_probs(X, labels, model=model).argmax(1) == labels) < 0.62


def test_linear_matches_scikit_learn():
    X, labels = clouds(1500, 5, apart=2.5)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    theirs = cross_val_predict(LogisticRegression(), X, labels, cv=folds, method="predict_proba")
    ours = ls.out_of_sample_probs(X, labels).astype(float)
    assert log_loss(labels, ours / ours.sum(1, keepdims=True)) < 1.01 * log_loss(labels, theirs)


def test_columns_follow_the_sorted_classes():
    X, truth = clouds()
    labels = np.array(["zebra", "ant", "mole"])[truth]
    assert np.mean(np.unique(labels)[ls.out_of_sample_probs(X, labels).argmax(1)] == labels) > 0.95


def test_folds_are_stratified_and_keep_groups_whole():
    X, labels = clouds()
    plain = ls.load(X, labels).problem
    assert_array_equal(np.bincount(deal_folds(plain, 5, 0) * 3 + plain.labels), 40)
    grouped = ls.load(X, labels, groups=np.arange(600) // 20).problem
    folds = grouped.by_row(deal_folds(grouped, 5, 0)).reshape(30, 20)
    assert_array_equal(np.ptp(folds, axis=1), 0)


def test_a_pipeline_gets_the_texts_themselves():
    texts = [f"{word} number {at} was here" for at in range(30) for word in ("purr", "bark")]
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    probs = ls.out_of_sample_probs(
        texts, ["cat", "dog"] * 30, model=pipeline, text_encoder="ngrams"
    )
    assert probs.argmax(1).tolist() == [0, 1] * 30


@pytest.mark.parametrize("model", ["auto", "mlp"])
def test_threads_get_the_result_of_running_alone(model):
    X, labels = clouds(apart=3)
    state = torch.get_rng_state()

    def doubts(seed):
        return ls.audit(X, labels, model=model, seed=seed).table["p_wrong"]

    alone = [doubts(seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(doubts, range(3))), alone)
    assert torch.equal(state, torch.get_rng_state())


def test_a_callback_can_cancel(digits):
    def stop(stage, done):
        if done > 0.2:
            raise Cancelled

    with pytest.raises(Cancelled):
        ls.out_of_sample_probs(digits, model="mlp", progress=stop)


def test_the_cnn_needs_pixels(pets):
    with pytest.raises(ls.InputError, match="needs images"):
        ls.audit(pets, "species", model="cnn")


@pytest.mark.parametrize("group_size", [1, 3, 60])
def test_neighbours_are_exact_or_nearly_so_and_outside_the_group(group_size, monkeypatch):
    rng, groups = np.random.default_rng(0), np.random.default_rng(1).permutation(6001) // group_size
    X = (rng.normal(size=(6001, 6))[groups] + 0.1 * rng.normal(size=(6001, 6))).astype(np.float32)
    arguments = X, groups, torch.device("cpu"), lambda *_: None
    far = np.where(groups[:200, None] == groups, np.inf, ((X[:200, None] - X) ** 2).sum(2))
    exact = neighbours.search(*arguments)
    np.testing.assert_allclose(exact.distances[:200], np.sort(far)[:, :32], atol=1e-4)
    monkeypatch.setattr(neighbours, "EXACT_COST", 0)
    found = neighbours.search(*arguments)
    assert not (groups[found.rows] == groups[:, None]).any()
    assert (found.rows[:, :, None] == exact.rows[:, None]).any(2).mean() > 0.95


@pytest.mark.skipif(
    not torch.cuda.is_available() and not torch.backends.mps.is_available(), reason="no GPU"
)
@pytest.mark.parametrize("model", ["auto", "linear", "knn", "mlp", "cnn"])
def test_a_gpu_agrees_with_the_cpu(noisy_digits, model):
    flags = [
        ls.audit(noisy_digits, model=model, device=d).table["flagged"] for d in ("auto", "cpu")
    ]
    assert np.mean(flags[0] != flags[1]) < 0.02

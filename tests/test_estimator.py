import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from torch import nn

import labelsift as ls
from support import clouds

X, TRUTH = clouds(300)
LABELS = ls.inject_noise(TRUTH, 0.2).labels
WRAPPERS = [name for name, info in ls.METHODS.items() if info.wraps]


def fitted(name, X, labels, truth, **options):
    offers = {
        "trusted": lambda: dict(enumerate(truth[: len(truth) // 8])),
        "annotations": lambda: np.column_stack(
            [labels, ls.inject_noise(truth, 0.3, seed=5).labels]
        ),
        "sensitive": lambda: np.arange(len(truth)) // 7 % 2,
    }
    given = {need: offers[need]() for need in ls.METHODS[name].needs}
    return ls.RobustClassifier(name, **options).fit(X, labels, **given)


@parametrize_with_checks([ls.RobustClassifier(epochs=12)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ls.METHODS)
def test_every_method_learns_noisy_digits_at_its_defaults(name, digits, noisy_digits):
    X, truth = digits.features.raw, digits.labels.to_numpy()
    train, test = np.split(np.random.default_rng(0).permutation(len(X)), [900])
    model = fitted(name, X[train], noisy_digits.labels.to_numpy()[train], truth[train])
    probs = model.predict_proba(X[test])
    assert_allclose(probs.sum(1), 1, atol=1e-5)
    assert len(np.unique(probs)) > len(test)
    assert np.mean(probs.argmax(1) == truth[test]) > 0.75
    assert model.history_["progress"].iloc[-1] == 1


@pytest.mark.parametrize("name", ls.METHODS)
def test_every_method_handles_many_classes(name):
    X, truth = clouds(1000, 40, apart=14)
    model = fitted(name, X, ls.inject_noise(truth, 0.1).labels, truth, epochs=20, hidden=(128,))
    assert model.score(X, truth) > 0.8


@pytest.mark.parametrize("name", ls.METHODS)
def test_every_method_takes_every_network_and_repeats_itself(name):
    pictures = np.tile(X[:90], 4).reshape(-1, 4, 4)
    own = nn.Sequential(
        nn.Flatten(), nn.Linear(16, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2)
    )
    before, state = copy.deepcopy(own.state_dict()), torch.get_rng_state()
    for model in ("linear", "cnn", own):
        first, second = (
            fitted(name, pictures, LABELS[:90] % 2, TRUTH[:90] % 2, model=model, epochs=3)
            for _ in "ab"
        )
        assert_array_equal(
            pickle.loads(pickle.dumps(first)).predict_proba(pictures),
            second.predict_proba(pictures),
        )
    torch.testing.assert_close(own.state_dict(), before)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    "model",
    [LogisticRegression(), KNeighborsClassifier(9), make_pipeline(PCA(3), LogisticRegression())],
    ids=str,
)
@pytest.mark.parametrize("name", WRAPPERS)
def test_methods_that_clean_or_weight_wrap_any_classifier(name, model):
    assert fitted(name, X, LABELS, TRUTH, model=model).score(X, TRUTH) > (
        0.75 if name == "boosting" else 0.9
    )


def test_wrapping_keeps_a_tree_from_memorising():
    assert ls.RobustClassifier(model=DecisionTreeClassifier()).fit(X, LABELS).score(X, TRUTH) > 0.97


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(PCA(3), ls.RobustClassifier(epochs=10))
    grid = [
        {"robustclassifier__method": ["glc", "auto"]},
        {"robustclassifier__method": ["gce"], "robustclassifier__settings": [{"q": 0.4}]},
    ]
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
    assert (
        search.fit(
            X, LABELS, robustclassifier__trusted=(LABELS == TRUTH) & (np.arange(300) % 5 == 0)
        ).score(X, TRUTH)
        > 0.95
    )


def test_what_was_learnt_is_exposed_under_the_class_names():
    names = np.array(["cat", "dog", "fox"])
    model = ls.RobustClassifier(epochs=5).fit(X, names[LABELS])
    assert np.mean(model.corrected_labels_ == names[TRUTH]) > 0.97
    assert model.transition_.loc["cat", "cat"] == pytest.approx(0.8, abs=0.04)
    assert (model.transition_.index.name, model.transition_.columns.name) == ("true", "given")
    assert ls.RobustClassifier("co_teaching", epochs=2).fit(X, LABELS).noise_rate_ == pytest.approx(
        0.2, abs=0.03
    )


def test_trusted_rows_in_any_form():
    right = [row for row in range(60) if LABELS[row] == TRUTH[row]]
    mask = np.isin(np.arange(300), right)
    forms = [
        right,
        mask,
        mask.astype(int),
        np.where(mask, TRUTH, -1),
        np.where(mask, TRUTH, None),
        dict(zip(right, TRUTH[right], strict=True)),
    ]
    found = [
        ls.RobustClassifier("glc", epochs=3).fit(X, LABELS, trusted=form).transition_
        for form in forms
    ]
    assert all(found[0].equals(other) for other in found)


def test_tables_texts_sparse_matrices_and_data_sets(pets):
    truth, labels = ["cat", "dog", "fox"] * 50, pets["species"]
    frame = pets.drop(columns="species").assign(
        seen=pd.date_range("2024", periods=150, freq="7h")[::-1]
    )
    frame.loc[[1, 2], ["weight", "coat"]] = None
    assert ls.RobustClassifier().fit(frame, labels).score(frame.replace("red", "new"), truth) > 0.9
    texts = [f"we saw a {name} on day {day}" for day, name in enumerate(truth)]
    assert ls.RobustClassifier(epochs=10).fit(texts, labels).predict(["the fox is back"]) == "fox"
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((300, 50_000))]).tocsr()
    assert ls.RobustClassifier(epochs=10).fit(wide, LABELS).score(wide, TRUTH) > 0.95
    pets.loc[[1, 2], "species"] = None
    model = ls.RobustClassifier().fit(data := ls.load(pets, "species"))
    assert model.predict(data).tolist() == truth
    with pytest.raises(ls.InputError, match="that Dataset's rows"):
        model.predict(ls.load(pets[:100], "species"))
    assert ls.RobustClassifier(epochs=10).fit(ls.load(X, LABELS)).score(X, TRUTH) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "no method 'magic'"),
        ({"model": "knn"}, "no model 'knn'"),
        ({"method": "glc"}, "true label is known"),
        ({"method": "gce", "model": LogisticRegression()}, "cannot wrap"),
        ({"method": "gce", "settings": {"p": 1}}, "Its settings are 'q'"),
        ({"method": "gce", "settings": {"q": 7}}, "from 0.001 to 1"),
        ({"model": nn.Linear(4, 5)}, "each of the 3 classes"),
        ({"model": nn.Linear(9, 3)}, "fails on rows"),
        ({"model": "cnn"}, "needs images"),
        ({"epochs": 0}, "above 0"),
        ({"noise_rate": 20}, "below 1"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ls.InputError, match=message):
        ls.RobustClassifier(**options).fit(X, LABELS)


@pytest.mark.skipif(
    not torch.cuda.is_available() and not torch.backends.mps.is_available(), reason="no GPU"
)
@pytest.mark.parametrize("name", ls.METHODS)
def test_every_method_on_a_gpu(name):
    assert fitted(name, X, LABELS, TRUTH, epochs=20).score(X, TRUTH) > 0.85

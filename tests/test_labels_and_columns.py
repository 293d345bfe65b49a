import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import labelsift as ls
from support import PET_ERRORS, clouds, flagged


def kinds(data):
    return data.columns.set_index("column")["treated_as"].to_dict()


@pytest.mark.parametrize(
    "names",
    [["b", "a", "c"], [True, False], [1, 2, 3], [10, -4, 700], ["1", "2", "10"], [0.5, 1.5]],
)
def test_labels_are_names(names):
    X, truth = clouds(300, len(names))
    labels = [names[code] for code in truth]
    labels[0] = names[1]
    audit = ls.audit(X, labels)
    assert audit.table["given"].tolist() == labels
    assert audit.table["suggested"].tolist()[0] == names[0]
    assert audit.joint.index.tolist() == sorted(names)


def test_blank_labels(pets):
    pets.loc[[1, 2, 4], "species"] = [None, "", "  "]
    audit = ls.audit(pets, "species")
    blank = audit.table.loc[[1, 2, 4]]
    assert blank["suggested"].tolist() == ["dog", "fox", "dog"]
    assert blank["p_wrong"].isna().all()
    assert audit.joint.to_numpy().sum() == 147
    assert "3 labels are blank" in " ".join(audit.data.notes)
    pd.testing.assert_frame_equal(audit.corrected("drop"), pets.drop(PET_ERRORS))


def test_spellings_are_merged_until_told_not_to(pets):
    pets.loc[[3, 6], "species"] = ["Cat", "cat "]
    audit = ls.audit(pets, "species")
    assert audit.data.classes.names == ("cat", "dog", "fox")
    assert "'Cat'" in audit.data.notes[0]
    assert audit.corrected("relabel").loc[3, "species"] == "Cat"
    assert len(ls.load(pets, "species", merge_labels=False).classes) == 5


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["cat"] * 150, "column 'species' have only one class"),
        (np.linspace(0, 1, 150), "column 'species'.*measurements"),
        (np.linspace(0, 4, 150).round(1), "column 'species'.*measurements"),
        ([f"id{at}" for at in range(150)], "column 'species'.*ids"),
        ([["cat", "dog"], ["cat"]] * 75, "each row takes one label"),
        (["['cat', 'dog']", "['cat']"] * 75, "each row takes one label"),
        ([None] * 150, "no values"),
    ],
)
def test_labels_that_are_not_classes(pets, labels, message):
    with pytest.raises(ls.InputError, match=message):
        ls.audit(pets.assign(species=labels), "species")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((5, 2)), [0, 1]), "5 rows, but 2 labels"),
        ((np.ones((4, 2)), [0, 1, 0, 1]), "no usable features"),
        ((np.eye(4), np.eye(4)), "one label"),
        (([[1, 2], [3]], [0, 1]), "differ in length"),
        (([], []), "array of numbers"),
        ((None, [0, 1, 0, 1]), "no usable features"),
        (("missing.csv", "y"), "no file or folder"),
        ((pd.DataFrame({"a": [1], "b": [2]}), "y"), "no column 'y'.*'a', 'b'"),
        ((pd.DataFrame({"a": [1], "b": [2]}),), "name its label column"),
        ((), "nothing to audit"),
    ],
)
def test_other_bad_input(arguments, message):
    with pytest.raises(ls.InputError, match=message):
        ls.audit(*arguments)


def test_each_column_is_encoded_by_its_kind(pets):
    rng = np.random.default_rng(0)
    pets["seen"] = pd.date_range("2024-01-01", periods=150).strftime("%d/%m/%Y")[
        rng.permutation(150)
    ]
    pets["note"] = [f"seen near the barn at {rng.integers(999)} paces" for _ in range(150)]
    pets["tame"] = rng.random(150) < 0.5
    pets["owner"] = ["".join(rng.choice(list("abcdefg"), 6)) for _ in range(150)]
    pets.loc[[1, 2, 3], "weight"] = [np.nan, np.inf, -np.inf]
    pets.loc[4, ["coat", "seen", "note"]] = None
    audit = ls.audit(pets, "species", text_encoder="ngrams")
    assert list(kinds(audit.data).values()) == [
        "number",
        "number",
        "category",
        "label",
        "date, day first",
        "text",
        "number",
        "short text",
    ]
    assert np.isfinite(audit.data.X).all()
    assert len(set(flagged(audit)) ^ set(PET_ERRORS)) <= 2


def test_ids_and_restated_labels_are_left_out(pets):
    truth = np.array(["cat", "dog", "fox"] * 50)
    extra = pets.assign(
        number=np.arange(150) + 1000,
        tag=[f"T{at:04}" for at in range(150)],
        code=pets["species"].map({"cat": 5, "dog": 1, "fox": 9}),
        vet_says=truth,
        planet="earth",
    )
    audit = ls.audit(extra, "species")
    assert [name for name, kind in kinds(audit.data).items() if kind == "ignore"] == list(extra)[4:]
    assert "'code': it restates the label" in " ".join(audit.data.notes)
    pd.testing.assert_frame_equal(audit.table, ls.audit(pets, "species").table)
    assert kinds(ls.load(extra, "species", columns={"number": "number"}))["number"] == "number"


def test_a_yes_no_feature_is_no_second_label():
    rng = np.random.default_rng(0)
    smokes = rng.random(300) < 0.5
    frame = pd.DataFrame({"smokes": smokes, "ill": smokes ^ (rng.random(300) < 0.15)}).map(
        ["no", "yes"].__getitem__
    )
    assert kinds(ls.load(frame, "ill"))["smokes"] == "category"


def test_copies_with_different_labels_are_listed(pets):
    frame = pd.concat([pets, pets[1:3].assign(species="dog")], ignore_index=True)
    copies = ls.load(frame, "species").duplicates
    assert sorted(copies.index) == [1, 2, 150, 151]
    assert copies.index[copies["conflict"]].tolist() == [2, 151]


def test_one_changed_cell_gives_a_new_data_set():
    frame = pd.DataFrame(clouds(60_000)[0]).assign(label=np.arange(60_000) % 3)
    first = ls.load(frame, "label")
    frame.iloc[31_234, 1] += 1
    second = ls.load(frame, "label")
    assert first.digest != second.digest
    assert not np.array_equal(first.X, second.X)


def test_arrays_frames_and_sparse_matrices_agree():
    X, truth = clouds()
    labels = ls.inject_noise(truth, 0.1).labels
    expected = ls.audit(X, labels).table["p_wrong"]
    for other in (pd.DataFrame(X), sparse.coo_matrix(X), X.tolist()):
        assert_array_equal(ls.audit(other, labels).table["p_wrong"], expected)


def test_a_wide_sparse_matrix():
    rng, truth = np.random.default_rng(0), np.arange(400) % 2
    words = np.hstack(
        [
            rng.integers(40, size=(400, 8)) + 40 * truth[:, None],
            rng.integers(500_000, size=(400, 4)),
        ]
    )
    X = sparse.csr_array(
        (np.ones(words.size), (np.arange(400).repeat(12), words.ravel())), (400, 500_000)
    )
    assert ls.audit(X, ls.inject_noise(truth, 0.1).labels, true_labels=truth).score.mistakes < 6


def test_labels_follow_a_shared_index(pets):
    labels = pets.pop("species").sample(frac=1, random_state=0)
    assert flagged(ls.audit(pets, labels)) == PET_ERRORS


def test_columns_with_a_role(pets):
    frame = pets.assign(
        home=np.arange(150) // 5,
        part=["train"] * 120 + ["Test"] * 30,
        vet=["cat", "dog", "fox"] * 50,
    )
    audit = ls.audit(
        frame, "species", ignore=["coat"], groups="home", split="part", true_labels="vet"
    )
    assert list(kinds(audit.data).values())[2:] == [
        "ignore",
        "label",
        "group",
        "split",
        "true label",
    ]
    assert audit.score.mistakes == 0
    with pytest.raises(ls.InputError, match="'train', 'validation' or 'test'"):
        ls.load(frame, "species", split="coat")
    with pytest.raises(ls.InputError, match="one group"):
        ls.audit(pets, "species", groups=[1] * 150)

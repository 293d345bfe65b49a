from html import escape

import numpy as np
import pandas as pd
import pytest
from cleanlab.multiannotator import get_label_quality_multiannotator
from scipy.stats import spearmanr

import labelsift as ls
from app_driver import finished, opened, with_file, words
from labelsift.cli import main
from labelsift.detect.annotators import POOLS
from support import clouds

TRUTH = np.array(["cat", "dog", "fox"] * 50)


@pytest.fixture(scope="module")
def crowd(digits):
    return ls.simulate_annotators(digits)


@pytest.fixture
def wide(pets):
    """Three annotators, of whom the last skips every fourth row."""
    votes = {
        f"by {name}": ls.inject_noise(TRUTH, rate, seed=at).labels
        for at, (name, rate) in enumerate({"a": 0.05, "b": 0.3, "c": 0.5}.items())
    }
    frame = pets.drop(columns="species").assign(**votes)
    return frame.assign(**{"by c": frame["by c"].mask(frame.index % 4 == 0)})


def long_form(wide):
    return (
        wide.filter(like="by ")
        .stack()
        .dropna()
        .rename_axis(["row", "annotator"])
        .rename("label")
        .reset_index()
    )


def test_ours_has_the_fewest_errors(crowd):
    errors = {name: ls.consensus(crowd, method=name).errors["consensus"] for name in POOLS}
    assert errors["labelsift"] < 0.5 * min(errors["dawid_skene"], errors["crowdlab"])
    assert errors["dawid_skene"] < errors["majority"] == (crowd.codes != crowd.true_codes).sum()


def test_crowdlab_agrees_with_cleanlab(crowd):
    probs, votes = ls.out_of_sample_probs(crowd), crowd.votes
    table = np.full((len(crowd), len(votes.names)), np.nan)
    table[votes.rows, votes.annotators] = votes.codes
    theirs = get_label_quality_multiannotator(table, probs, verbose=False)["label_quality"]
    ours = ls.consensus(crowd.X, table, pred_probs=probs, method="crowdlab").table
    assert np.mean(ours["consensus"] == theirs["consensus_label"]) > 0.99


def test_annotators_are_ranked_with_intervals_that_hold(crowd):
    pooled = ls.consensus(crowd)
    board = pooled.annotators
    assert spearmanr(board["accuracy"], board["true_accuracy"])[0] > 0.95
    assert board["true_accuracy"].between(board["low"], board["high"]).all()
    assert all(name.startswith("expert") for name in board.index[:3])
    confused = pooled.confusion("confuser 4").to_numpy()
    assert (confused.argmax(0) != np.arange(10)).sum() == 5


def test_two_right_labels_prove_little(wide):
    wide["by d"] = pd.Series(TRUTH[:2])
    pooled = ls.consensus(wide, "by *")
    width = pooled.annotators["high"] - pooled.annotators["low"]
    assert width["by d"] > 3 * width["by a"]
    assert "'by a' is the surest" in pooled.answer


def test_rows_that_need_another_opinion_hold_the_errors():
    X, truth = clouds(900, apart=2)
    pooled = ls.consensus(ls.simulate_annotators(ls.load(X, truth), per_row=2))
    wrong = pooled.table["consensus"] != truth
    assert wrong[pooled.next_to_label(90)].mean() > 2.5 * wrong.mean()


def test_every_form_gives_the_same_consensus(wide, tmp_path):
    features, expected = wide.iloc[:, :3], ls.consensus(wide, "by *")
    long = long_form(wide)
    named = long.assign(row=long["row"].map("r{}".format)).set_axis(
        ["id", "Worker ID", "answer"], axis=1
    )
    named[::-1].to_csv(tmp_path / "votes.csv", index=False, sep=";")
    forms = [
        (wide, ["by a", "by b", "by c"]),
        (features, wide.iloc[:, 3:]),
        (features, long),
        (features, long.to_numpy().tolist()),
        (features.assign(id=features.index.map("r{}".format)), tmp_path / "votes.csv"),
    ]
    for X, annotations in forms:
        found = ls.consensus(X, annotations)
        pd.testing.assert_frame_equal(found.table, expected.table, atol=1e-3)
        pd.testing.assert_frame_equal(found.annotators, expected.annotators, atol=1e-3)
    assert (expected.table["consensus"] == TRUTH).mean() > 0.98
    assert expected.data.columns["treated_as"].tolist()[3:] == ["annotator"] * 3 + ["label"]


def test_votes_alone_and_minus_one_for_none(wide):
    alone = ls.consensus(long_form(wide))
    assert (alone.table["consensus"] == TRUTH).mean() > (alone.table["majority"] == TRUTH).mean()
    numbered = (
        wide.iloc[:, 3:]
        .apply(lambda c: c.map({"cat": 0, "dog": 1, "fox": 2}))
        .fillna(-1)
        .to_numpy()
    )
    assert ls.consensus(annotations=numbered).table["votes"].equals(alone.table["votes"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda long: long.assign(row=long["row"] + 1), "row '150'"),
        (lambda long: long.assign(annotator="one"), "fewer than two"),
        (lambda long: long[["row", "label"]], "150 rows, but annotations for"),
        (lambda long: None, "Pass labels"),
    ],
)
def test_bad_annotations_are_named(change, message, wide):
    with pytest.raises(ls.InputError, match=message):
        ls.consensus(wide.iloc[:, :3], change(long_form(wide)))


def test_the_consensus_reaches_the_export_and_a_simulated_one_never(wide, crowd, tmp_path):
    wide.assign(label=wide["by b"]).to_csv(path := tmp_path / "a.csv", index=False)
    audit = ls.audit(ls.consensus(path, "by *").data)
    assert (audit.corrected()["label"] == TRUTH).mean() > 0.98
    assert set(audit.changes()["decided_by"]) == {"consensus"}
    out = [
        "--corrected",
        tmp_path / "b.csv",
        "--fix",
        "relabel",
        "--annotators",
        tmp_path / "c.csv",
    ]
    assert main([*map(str, ["audit", path, "--annotations", "by *", *out])]) == 0
    assert (tmp_path / "b.csv").read_bytes() == audit.corrected_file("relabel")
    assert pd.read_csv(tmp_path / "c.csv")["annotator"].tolist() == ["by a", "by b", "by c"]
    with pytest.raises(ls.InputError, match="must not enter"):
        ls.audit(ls.consensus(crowd).data).corrected()


def test_training_on_annotations_alone(wide):
    model = ls.RobustClassifier("crowd_layer").fit(wide.iloc[:, :3], annotations=long_form(wide))
    assert model.score(wide.iloc[:, :3], TRUTH) > 0.95


def test_in_the_app(wide, local_app):
    app = with_file("a.csv", wide.to_csv(index=False).encode())
    next(box for box in app.multiselect if box.label == "Annotators").set_value(
        ["by a", "by b", "by c"]
    )
    pooled = ls.consensus(wide, "by *")
    assert escape(pooled.answer) in words(finished(finished(app).switch_page("annotators.py")))
    assert ls.audit(pooled.data).answer in words(finished(app.switch_page("overview.py")))
    alone = with_file(
        "b.csv", long_form(wide).to_csv(index=False).encode(), opened("data", data="iris")
    )
    assert "Of 3 annotators" in words(finished(alone.switch_page("annotators.py")))


def test_on_real_annotators(reference_data):
    files = (reference_data / f"tables/music_genre{end}.parquet" for end in ("", "_annotations"))
    data = ls.load(next(files), annotations=next(files), true_labels="true_label")
    errors = {name: ls.consensus(data, method=name).errors["consensus"] for name in POOLS}
    assert errors.pop("labelsift") < 0.9 * min(errors.values())


def test_a_table_with_a_column_of_users_is_not_taken_for_votes(pets):
    frame = pd.DataFrame(
        {"length": pets["length"].round(-1), "user": pets["coat"], "label": pets["species"]}
    )
    data = ls.load(frame)
    assert (len(data), data.votes) == (150, None)

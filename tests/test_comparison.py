import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import labelsift as ls
from labelsift.base.errors import Cancelled
from labelsift.cli import main
from labelsift.experiments.arena import Arena
from labelsift.experiments.ties import is_tie
from labelsift.methods.guide import GOALS, NOISES, recommend
from labelsift.methods.losses import Gce
from support import clouds

QUICK = {"epochs": 4, "seeds": 2, "hidden": (16,)}


@pytest.fixture(scope="module")
def comparison(noisy_digits):
    return ls.compare(noisy_digits, methods=["auto", "co_teaching", "glc"], seeds=2, epochs=40)


def test_the_leaderboard_lies_between_plain_training_and_clean_labels(comparison):
    board = comparison.leaderboard
    assert board.index[0] == "Clean labels"
    assert board.loc["Clean labels", "accuracy"] > board.loc["Plain training", "accuracy"] + 0.05
    assert board.loc["labelsift", ["rank", "against_plain"]].tolist() == [1, "better"]
    assert set(board.index[board["trusted"]]) == {
        "Plain training (trusted rows)",
        "Gold loss correction (trusted rows)",
    }
    assert "labelsift" in comparison.answer
    assert "simulated" in comparison._repr_html_()


def test_the_curves_show_memorisation_and_purity(comparison):
    last = comparison.curves.query("progress == 1").groupby("name").mean()
    assert last.loc["Plain training", "memorised"] > 4 * last.loc["Co-teaching", "memorised"]
    assert last.loc["Plain training", "purity"] == pytest.approx(0.8, abs=0.02)
    assert last.loc["Co-teaching", "purity"] > 0.95
    assert len(comparison.plot_curves().data) == 3 * len(comparison.leaderboard)


def test_predictions_are_those_that_were_scored(comparison, digits):
    table = comparison.predictions("auto")
    right = (table["predicted"] == digits.labels)[~table["trained_on"]]
    assert (
        right.mean()
        == comparison.curves.query("name == 'labelsift' and seed == 0")["accuracy"].iloc[-1]
    )


def test_a_tie_is_a_tie():
    hits = (
        np.random.default_rng(0).random((3, 2, 500)) < np.array([0.9, 0.905, 0.7])[:, None, None]
    ) * 1.0
    assert is_tie(hits[0], hits[1])
    assert not is_tie(hits[0], hits[2])
    same = ls.compare(*clouds(), methods=["bootstrap_soft:beta=1"], **QUICK)
    assert same.leaderboard["rank"].tolist() == [1, 1]
    assert "No method clearly beats" in same.answer


def test_a_reviewed_row_is_trusted_or_scored_and_never_both():
    X, truth = clouds()
    audit = ls.audit(X, ls.inject_noise(truth, 0.2).labels)
    audit = audit.with_reviews(dict(enumerate(truth[:80]))).with_reviews({99: 1}, bulk=True)
    comparison = ls.compare(audit, methods=["glc"], **QUICK)
    arena = comparison.arena
    trusted, scored = arena.rows[arena.trusted >= 0], np.intersect1d(arena.scored, np.arange(80))
    assert sorted([*trusted, *scored]) == list(range(80))
    assert min(len(trusted), len(scored)) > 20
    assert (arena.holdout.answers[scored] == truth[scored]).all()
    assert "no true labels" in comparison.notes[0]
    assert "on_verified" in comparison.leaderboard


def test_trusted_rows_from_a_column(pets):
    pets["vet"] = (["cat", "dog", "fox"] * 10) + [None] * 120
    comparison = ls.compare(pets, "species", trusted="vet", methods=["cleannet"], **QUICK)
    assert 10 < (comparison.arena.trusted >= 0).sum() < 30
    assert not comparison.failed


def test_true_labels_reach_no_method_that_has_not_declared_them():
    X, truth = clouds(apart=3)
    labels = ls.inject_noise(truth, 0.2).labels
    found = (
        ls.compare(X, labels, true_labels=known, methods=["auto"], **QUICK).predictions("auto")
        for known in (truth, None)
    )
    pd.testing.assert_frame_equal(*found)


def test_one_that_fails_does_not_stop_the_others(monkeypatch):
    monkeypatch.setattr(Gce, "row_losses", lambda *_: 1 / 0)
    comparison = ls.compare(*clouds(), methods=["gce", "glc", "sce"], **QUICK)
    assert len(comparison.leaderboard) == 2
    assert "ZeroDivisionError" in comparison.failed["Generalised cross-entropy"]
    assert "trusted" in comparison.failed["Gold loss correction (trusted rows)"]


def test_a_cancelled_comparison_resumes(tmp_path, monkeypatch):
    def stop(stage, done):
        if done > 0.6:
            raise Cancelled

    options = {"methods": ["gce"], "n_jobs": 1, **QUICK}  # so that two of four runs are done
    with pytest.raises(Cancelled):
        ls.compare(*clouds(apart=3), keep=tmp_path, progress=stop, **options)
    whole, runs, run = ls.compare(*clouds(apart=3), **options), [], Arena.run
    monkeypatch.setattr(Arena, "run", lambda *given: runs.append(1) or run(*given))
    resumed = ls.compare(*clouds(apart=3), keep=tmp_path, **options)
    assert len(runs) == 2
    pd.testing.assert_frame_equal(resumed.curves, whole.curves)
    ls.compare(*clouds(apart=4), keep=tmp_path, **options)
    assert len(runs) == 6


def test_the_guide_follows_what_the_user_has():
    for goal, noise, trusted in product(GOALS, NOISES, (False, True)):
        advised = [
            ls.METHODS[name]
            for each in recommend(goal, noise, trusted, False)
            for name in each.methods
        ]
        assert any(info.needs for info in advised) == trusted
        assert any(info.family == "Pruning" for info in advised) == (goal == "data")


def test_the_command(pets, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pets.to_csv("pets.csv", index=False)
    command = "compare pets.csv --label species --epochs 5 --seeds 1 --methods"
    assert main(f"{command} gce:q=0.5 --json --out board.csv --predictions p.csv".split()) == 0
    expected = ls.compare(
        "pets.csv", "species", methods=["gce:q=0.5"], epochs=5, seeds=1
    ).leaderboard
    printed = json.loads(capsys.readouterr().out)["leaderboard"]
    assert [line["accuracy"] for line in printed] == pytest.approx(expected["accuracy"].tolist())
    assert pd.read_csv("board.csv")["name"].tolist() == expected.index.tolist()
    assert len(pd.read_csv("p.csv")) == 150
    assert main(f"{command} magic".split()) == 2
    assert main(["compare", "--list"]) == 0
    assert "co_teaching" in capsys.readouterr().out

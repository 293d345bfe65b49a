import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import labelsift as ls
from labelsift.data.samples import SAMPLES
from labelsift.detect.confident import RULES
from support import clouds, model_output


def places(figure):
    drawn = [trace for trace in figure.data if trace.customdata is not None]
    return {row: (x, y) for t in drawn for row, x, y in zip(t.customdata, t.x, t.y, strict=True)}


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_open_and_audit_well(name):
    score = ls.audit(ls.inject_noise(ls.load_sample(name), 0.2).data).score
    assert score.true_rate == pytest.approx(0.2, abs=0.001)
    assert min(score.precision, score.recall) > 0.8


def test_the_heatmap_shows_the_estimate_the_truth_and_the_difference(digits_audit):
    estimate, truth, difference = (t.z for t in digits_audit.plot_joint(diagonal=True).data[::2])
    assert_array_equal(estimate, digits_audit.joint)
    assert_array_equal(truth, pd.crosstab(digits_audit.data.labels, digits_audit.data.true_labels))
    assert_array_equal(difference, estimate - truth)
    assert np.isnan(digits_audit.plot_joint().data[0].z.diagonal()).all()
    assert_allclose(digits_audit.plot_joint(values="rates", diagonal=True).data[0].z.sum(0), 1)
    assert digits_audit.plot_joint(values="joint", diagonal=True).data[0].z.sum() == pytest.approx(
        1
    )


def test_a_cells_list_matches_its_count(digits_audit):
    sizes = [
        [len(digits_audit.cell_rows(given, true)) for true in range(10)] for given in range(10)
    ]
    assert_array_equal(sizes, digits_audit.joint)


def test_many_classes_show_the_most_confused():
    X, labels = clouds(3000, 100, apart=12)
    labels[97:1000:100] = 63
    ticks = ls.audit(X, labels).plot_joint().layout.xaxis.ticktext
    assert len(ticks) == 20
    assert {"63", "97"} <= set(ticks)


def test_clusters_describe_the_errors():
    X, cloud = clouds(1200, 4, apart=12)
    labels = np.array(["a", "b", "c", "c"])[cloud]
    labels[2:120:4] = labels[3:80:4] = "a"
    clusters = ls.audit(X, labels).clusters
    assert clusters["description"].tolist() == [
        f"{n} rows labelled a that look like c" for n in (30, 20)
    ]
    assert sorted(clusters["positions"][2]) == list(range(3, 80, 4))


@pytest.mark.parametrize("method", ["pca", "umap"])
@pytest.mark.parametrize(
    "X", [np.arange(4.0)[:, None] / 3, np.repeat(np.eye(3), 40, 0), np.repeat(clouds(30)[0], 8, 0)]
)
def test_the_map_places_every_row(X, method):
    found = places(ls.audit(X, np.arange(len(X)) % 2).plot_map(method=method))
    assert sorted(found) == list(range(len(X)))
    assert np.isfinite(list(found.values())).all()


def test_umap_keeps_classes_together(digits, digits_audit):
    found = places(digits_audit.plot_map(method="umap"))
    xy = np.array([found[row] for row in range(len(digits))])
    assert (
        np.mean(ls.out_of_sample_probs(xy, digits.labels, model="knn").argmax(1) == digits.labels)
        > 0.93
    )


def test_noise_curves(digits):
    curves = ls.noise_curves(digits, rates=[0, 0.2, 0.4], seeds=2, model=["auto", "linear"])
    assert len(curves) == 12
    ours = curves[curves["detector"] == "labelsift"].groupby("rate").mean(numeric_only=True)
    assert_allclose(ours["true_rate"], ours.index, atol=0.001)
    assert_allclose(ours["estimated_rate"], ours.index, atol=0.03)
    assert ours["accuracy_cleaned"][0.4] > ours["accuracy_noisy"][0.4] + 0.03
    assert {"true share", "labelsift", "confident learning (linear)"} <= {
        t.name for t in ls.plot_noise_curves(curves).data
    }


def test_without_true_labels_curves_count_the_injected_flips(pets):
    curves = ls.noise_curves(pets, "species", rates=[0, 0.25], seeds=1)
    assert curves["true_rate"].tolist() == pytest.approx([0, 0.25], abs=0.01)
    assert np.isnan(curves["recall"][0])
    assert curves["recall"][1] > 0.7


def test_prune_curves(digits_audit):
    curves = digits_audit.prune_curves()
    assert set(curves.accuracy["strategy"]) == {*RULES, "most_suspect", "relabel", "random"}
    assert curves.recommended == pytest.approx(0.2, abs=0.02)
    best = curves.accuracy.groupby("strategy")["accuracy"].max()
    assert min(best["most_suspect"], best["relabel"]) > best["random"] + 0.02
    ranking = curves.detection[curves.detection["strategy"] == "most_suspect"].set_index("fraction")
    point = ranking.loc[curves.recommended]
    assert (point["precision"], point["recall"]) == (
        digits_audit.score.precision,
        digits_audit.score.recall,
    )
    assert point["rows_left"] == 1797 - len(digits_audit.suspects)
    assert point["noise_left"] < 0.02


def test_without_true_labels_prune_curves_are_marked_estimates():
    labels, probs, truth = model_output(3000)
    audit = ls.audit(labels=labels, pred_probs=probs)
    expected, true = (
        audit.prune_curves(),
        ls.audit(labels=labels, pred_probs=probs, true_labels=truth).prune_curves(),
    )
    assert (expected.estimated, true.estimated) == (True, False)
    assert (expected.detection["recall"] - true.detection["recall"]).abs().mean() < 0.03
    assert audit.plot_prune().layout.annotations[0].text == "Expected precision"

"""The code under each chart, and the notebook, give the page's numbers."""

import nbformat
import pytest

import labelsift as ls
from app_driver import finished, last_value, numbers_of, opened, with_file
from labelsift.detect.review_files import Review
from labelsift.detect.review_store import ReviewStore
from parts.script import Script
from parts.settings import Settings

pytestmark = pytest.mark.usefixtures("local_app")
CHARTS = {
    "data": 1,
    "joint": 1,
    "noise_rates": 2,
    "map": 1,
    "prune": 1,
    "methods": 2,
    "annotators": 2,
}


def assert_the_code_draws_the_charts(app, at_least):
    charts = app.get("plotly_chart")
    assert len(charts) == len(app.code) >= at_least
    for chart, code in zip(charts, app.code, strict=True):
        drawn = numbers_of(last_value(code.value, {}).to_json())
        assert drawn
        assert drawn == pytest.approx(numbers_of(chart.proto.spec), abs=1e-4, nan_ok=True), (
            code.value
        )


@pytest.mark.parametrize(
    "query",
    [
        {"data": "iris", "methods": "rejection gce:q=0.5", "detectors": "1"},
        {
            "data": "iris",
            "kind": "class_map",
            "flips": "1-2",
            "rate": "10",
            "seed": "4",
            "model": "knn",
            "compare": "1",
            "values": "rates",
            "colour": "suspicion",
            "methods": "elr",
            "retrain": "linear",
        },
        {
            "data": "iris",
            "crowd": "1",
            "consensus": "dawid_skene",
            "experts": "5",
            "kind": "matrix",
            "matrix": "8 2 0;0 8 2;2 0 8",
            "methods": "crowd_layer",
        },
    ],
    ids=["plain", "beside", "crowd"],
)
def test_on_a_sample(query):
    app = opened(**query)
    for page, count in CHARTS.items():
        assert_the_code_draws_the_charts(finished(app.switch_page(f"{page}.py")), count)


def test_on_an_upload_with_reviews(pets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pets.replace("cat", "it's a 'cat'").to_csv("my pets.csv", index=False, sep=";")
    answers = {"a": Review(1, "fox"), "b": Review(2, drop=True), "c": Review(0, "dog", bulk=True)}
    ReviewStore(ls.load("my pets.csv", "species")).add(answers)
    app = with_file("my pets.csv", (tmp_path / "my pets.csv").read_bytes())
    for page in ("joint", "map", "prune"):
        assert_the_code_draws_the_charts(finished(app.switch_page(f"{page}.py")), 1)
        assert "with_reviews({1: 'fox'}, drop=[2])" in app.code[0].value


def test_in_a_lesson():
    app = opened("learn", lesson="boundary", guess="2", dials="rate-20,neighbours-3", clicks="4,9")
    assert_the_code_draws_the_charts(app, 1)
    assert "flips=[4, 9]" in app.code[0].value


def test_the_notebook_holds_the_whole_exploration():
    query = {
        "data": "iris",
        "rate": "30",
        "seeds": "1",
        "projection": "pca",
        "repeats": "1",
        "epochs": "3",
        "methods": "gce",
    }
    notebook = nbformat.reads(
        Script(Settings.from_query(query), ls.load_sample("iris"), None).notebook(), 4
    )
    nbformat.validate(notebook)
    names = {}
    shown = [last_value(cell.source, names) for cell in notebook.cells if cell.cell_type == "code"]
    drawn = [numbers_of(each.to_json()) for each in shown if hasattr(each, "to_plotly_json")]
    assert len(drawn) == 6
    app = opened(**query)
    for page in ("joint", "noise_rates", "map", "prune", "methods"):
        spec = finished(app.switch_page(f"{page}.py")).get("plotly_chart")[0].proto.spec
        ours = numbers_of(spec)  # the page's map ends with its rings
        assert any(own == pytest.approx(ours[: len(own)], abs=1e-4, nan_ok=True) for own in drawn)

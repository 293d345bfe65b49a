import pytest

import labelsift as ls
from app_driver import finished, opened, with_file, words, workspace_of
from labelsift.detect.detector import Detector
from labelsift.experiments.arena import Arena
from labelsift.noise.inject import KINDS
from parts.settings import Settings
from support import model_output

PAGES = ["overview", "data", "joint", "noise_rates", "map", "prune", "review", "methods"]
PAGES += ["annotators", "learn"]


pytestmark = pytest.mark.usefixtures("local_app")


def every_page_works(app):
    for page in PAGES:
        shown = words(finished(app.switch_page(f"{page}.py")))
        if page == "methods" and "only probabilities" in shown:
            continue
        assert "ls-lead" in shown, page
        assert 'role="alert"' not in shown, page


def test_the_overview_gives_what_python_gives(digits_audit):
    assert digits_audit.answer in words(opened())


@pytest.mark.parametrize(
    "query",
    [
        {"data": "moons", "compare": "1"},
        {"data": "iris", "model": "linear", "rate": "0"},
        {"data": "iris", "rate": "70"},
        {"data": "iris", "model": "simifeat", "kind": "open_set"},
    ],
)
def test_every_page_with_other_settings(query):
    every_page_works(opened(**query))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_noise(kind):
    app = opened(data="blobs", kind=kind)
    assert app.metric[2].value == "20.0%"


def test_an_unreachable_rate_is_refused_with_the_maximum():
    assert "at most 50.0%" in words(opened(data="blobs", kind="class_map", rate="60"))


def test_every_page_with_probabilities_alone():
    labels, probs, _ = model_output()
    rows = (f"{label},{a},{b},{c}" for label, (a, b, c) in zip(labels, probs, strict=True))
    every_page_works(with_file("a.csv", "\n".join(["label,p_0,p_1,p_2", *rows]).encode()))


def test_every_page_with_labels_that_cannot_be_learnt(pets):
    app = with_file("a.csv", pets[["coat", "species"]].to_csv(index=False).encode())
    every_page_works(app)
    assert "cannot be judged" in words(finished(app.switch_page("overview.py")))


def test_own_data_starts_without_noise_and_a_guess_can_be_overruled(pets):
    app = with_file("a.csv", pets.to_csv(index=False).encode())
    assert app.slider(key="rate").value == 0
    next(box for box in app.selectbox if box.label == "Label column").set_value("coat")
    assert workspace_of(finished(app)).data.label_column == "coat"


def test_a_failed_load_keeps_the_data_that_was_open(pets):
    app = with_file("good.csv", pets.to_csv(index=False).encode())
    shown = words(with_file("bad.csv", b"x,label\n1,a\n2,a\n", app))
    assert "only one class" in shown
    assert "good.csv has 150 rows" in shown


def test_one_changed_cell_gives_a_new_result(pets):
    app = with_file("a.csv", pets.to_csv(index=False).encode())
    finished(app.switch_page("overview.py"))
    pets.loc[1, "species"] = "fox"
    with_file("a.csv", pets.to_csv(index=False).encode(), finished(app.switch_page("data.py")))
    assert ls.audit(pets, "species").answer in words(finished(app.switch_page("overview.py")))


def test_a_step_that_fails_shows_as_failed(monkeypatch):
    monkeypatch.setattr(Detector, "find", lambda *_: 1 / 0)
    shown = words(opened(data="iris"))
    assert "This step failed" in shown
    assert "flagged" not in shown
    assert "ZeroDivision" not in shown


def test_a_link_holds_the_view_and_survives_nonsense():
    chosen = Settings(data="iris", rate=35, kind="pair", diagonal=True, cell="1-2")
    assert Settings.from_query(chosen.as_query()) == chosen
    assert (
        Settings.from_query({"rate": "nan", "seed": "-1", "data": "/etc", "cell": "x"})
        == Settings()
    )


def test_every_method_runs_from_the_page():
    app = opened(
        "methods", data="iris", methods=" ".join([*ls.METHODS, "mentornet:mentor=learned"])
    )
    assert len(app.dataframe[0].value) == len(ls.METHODS) + 2
    assert 'role="alert"' not in words(app)


def test_finished_runs_are_kept_when_the_choice_changes(monkeypatch):
    app, runs, run = opened("methods", data="iris", methods="gce"), [], Arena.run
    monkeypatch.setattr(Arena, "run", lambda *given: runs.append(given[1].method) or run(*given))
    app.multiselect[0].select("elr")
    assert len(finished(app).dataframe[0].value) == 4
    assert runs == ["elr"]

import tomllib

import pytest

import labelsift as ls
from app_driver import finished, opened, words
from labelsift.lessons.catalogue import LESSONS
from labelsift.lessons.texts import markdown, text_of


def facts(name, **controls):
    found = ls.lesson(name, **controls).facts
    return {key: int(v.rstrip("%")) if v.rstrip("%").isdigit() else v for key, v in found.items()}


@pytest.mark.parametrize("name", LESSONS)
def test_the_text_is_filled_in_at_both_ends_of_each_control(name):
    controls = LESSONS[name][1]
    assert text_of(name).controls.keys() == controls.keys()
    outcomes = [
        ls.lesson(name, **{key: own.options[end] for key, own in controls.items()}).outcome
        for end in (0, -1)
    ]
    assert outcomes[0] != outcomes[1]
    assert not any("$" in outcome or "nan" in outcome.split() for outcome in outcomes)


def test_each_lesson_shows_what_its_answer_says():
    assert facts("boundary")["plain"] < facts("boundary", rate=0)["plain"] - 4
    assert facts("boundary", rate=0, flips=[3, 7])["wrong"] == 2
    assert facts("kinds")["mistakes"] > 10 * facts("kinds", kind="symmetric")["mistakes"]
    assert (facts("by_hand")["flagged"], facts("by_hand")["disputed"]) == ("4, 8", "4, 8, 12")
    assert facts("out_of_sample")["seen"] < 6 < 90 < facts("out_of_sample")["unseen"]
    assert facts("hard")["plain_false"] > 25 > facts("hard")["ours_false"]
    before, after = (facts("hard", reviews=count) for count in (0, 100))
    assert (
        after["ours_found"] - after["ours_false"] > before["ours_found"] - before["ours_false"] + 5
    )
    seen = facts("memorisation")
    assert seen["early"] < 20 < 95 < seen["memorised"]
    assert seen["best"] > seen["last"] + 10
    assert seen["critical"] > seen["calm"] + 20
    assert facts("small_loss", epoch=60)["peers"] > facts("small_loss", epoch=60)["plain"] + 10
    assert facts("massive")["accuracy"] > 70 > facts("massive")["replaced"]


def test_a_teacher_can_reword_a_lesson(tmp_path, monkeypatch):
    own = markdown("by_hand").replace("**Counting.**", "Zählen: $counted, $typo.")
    (tmp_path / "by_hand.md").write_text(own, "utf-8-sig", newline="\r\n")
    (tmp_path / "hard.md").write_text("no head")
    monkeypatch.setenv("LABELSIFT_LESSONS", str(tmp_path))
    assert "Zählen: 10, $typo." in ls.lesson("by_hand").outcome
    with pytest.raises(ls.InputError, match=r"hard\.md"):
        text_of("hard")


def test_a_prediction_comes_before_the_result(local_app):
    app = opened("learn", lesson="by_hand", data="iris")
    assert not app.get("plotly_chart")
    app.main.radio[0].set_value(2)
    app.main.button[0].click()
    assert "Your prediction was right" in words(finished(app))
    app.select_slider[0].set_value(10)
    assert "**8**" in " ".join(text.value for text in finished(app).markdown)
    assert "doubt-10" in str(app.query_params["dials"])


def test_the_map_holds_every_family_and_leads_to_its_methods(local_app):
    head = tomllib.loads(markdown("families").split("+++")[1])
    shown = {own["name"]: own["first"] for branch in head["branch"] for own in branch["family"]}
    assert set(shown) == {info.family for info in ls.METHODS.values()} - {"Baseline and default"}
    assert all(ls.METHODS[name].family == family for family in shown for name in shown[family])
    app = opened("learn", lesson="families", data="iris")
    next(button for button in app.button if button.label == "Try ensembles").click().run()
    assert app.multiselect[0].value == ["bagging", "boosting"]

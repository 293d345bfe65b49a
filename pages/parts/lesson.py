"""One lesson: a prediction, then the controls and the chart, then what happened."""

from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

import labelsift as ls
from labelsift.base.device import use_threads
from labelsift.lessons.catalogue import LESSONS, Demonstration
from labelsift.lessons.noise import POINTS
from labelsift.lessons.texts import Text, text_of
from parts import jobs, settings, text, views
from parts.script import call

SKIPPED = 9


def reset(**more: Any) -> None:
    settings.change(guess=0, dials="", clicks="", **more)


def draw(name: str) -> None:
    words, guess = text_of(name), settings.current().guess
    with st.container(key="prose"):
        st.markdown(words.intro)
    if not guess:
        _prediction(name, words)
        return
    values, clicks = _dials(name, words), _clicks() if name == "boundary" else []
    code = (
        "import labelsift as ls\n\n"
        + call("ls.lesson", name, **values, flips=clicks or None)
        + ".figure"
    )

    def work(_: object) -> Demonstration:
        use_threads(1)  # on so few rows, more would only wait for each other
        return ls.lesson(name, flips=clicks, **values)

    shown = jobs.result("lesson", code, work, patience=4, shared=True)
    key = f"lesson_{clicks}"
    clickable: dict[str, Any] = (
        {"on_select": partial(_clicked, key), "selection_mode": "points"}
        if name == "boundary"
        else {}
    )
    views.chart(
        lambda: go.Figure(shown.figure),
        key,
        words.title,
        code,
        "lesson",
        wide=True,
        shared=True,
        **clickable,
    )
    if clickable:
        _by_keyboard(shown, clicks)
    text.heading("What happened")
    with st.container(key="prose_after"):
        st.markdown(shown.outcome)
    if guess <= len(words.choices):
        verdict = (
            "Your prediction was right." if guess == words.answer else "Not what you predicted."
        )
        text.box(verdict, [f"{words.question} {words.choices[words.answer - 1]}."])


def _prediction(name: str, words: Text) -> None:
    choices, key = dict(enumerate(words.choices, 1)), f"guess_{name}"
    with st.form(key, border=True):
        st.radio(
            f"**Predict:** {words.question}", choices, None, choices.__getitem__, f"{key}_choice"
        )
        st.form_submit_button(
            "Show me",
            type="primary",
            on_click=lambda: settings.change(guess=st.session_state[f"{key}_choice"] or SKIPPED),
        )


def _dials(name: str, words: Text) -> dict[str, Any]:
    controls = LESSONS[name][1]
    asked = dict(pair.partition("-")[::2] for pair in settings.current().dials.split(","))
    values = {
        dial: next((each for each in own.options if str(each) == asked.get(dial)), own.default)
        for dial, own in controls.items()
    }

    def moved(dial: str) -> None:
        new = values | {dial: st.session_state[f"dial_{name}_{dial}"]}
        settings.change(dials=",".join(f"{key}-{value}" for key, value in new.items()))

    for column, (dial, own) in zip(st.columns(2, gap="large"), controls.items(), strict=False):
        st.session_state[key := f"dial_{name}_{dial}"] = values[dial]
        common: dict[str, Any] = {"key": key, "on_change": moved, "args": (dial,)}
        if isinstance(own.default, str):
            column.radio(words.controls.get(dial, dial), own.options, horizontal=True, **common)
        else:
            column.select_slider(words.controls.get(dial, dial), own.options, **common)
    return values


def _clicks() -> list[int]:
    return sorted(
        {int(row) for row in settings.current().clicks.split(",") if row and int(row) < POINTS}
    )


def _flip(rows: Any) -> None:
    settings.change(clicks=",".join(map(str, sorted(rows))))


def _clicked(key: str) -> None:
    points = st.session_state[key].selection.points
    _flip({*_clicks()} ^ {point["customdata"] for point in points if "customdata" in point})


def _by_keyboard(shown: Demonstration, clicks: list[int]) -> None:
    places = {
        row: f"row {row}: {x:+.1f} across, {y:+.1f} up"
        for trace in shown.figure.select_traces(lambda trace: trace.customdata is not None, col=1)
        for row, x, y in zip(trace.customdata, trace.x, trace.y, strict=True)
    }
    key = f"flipped_{clicks}"
    st.multiselect(
        "Click a point to flip its label, or choose it here",
        sorted(places),
        clicks,
        places.__getitem__,
        key,
        on_change=lambda: _flip(st.session_state[key]),
        placeholder="No point is flipped by hand",
    )

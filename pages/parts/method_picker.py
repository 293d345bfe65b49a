"""Controls that choose training methods: a menu, their settings, and a guide."""

from typing import Any

import streamlit as st

from labelsift.experiments.entries import written_method
from labelsift.methods.catalogue import BASELINE, METHODS
from labelsift.methods.guide import recommend
from labelsift.methods.info import NEEDS
from parts import settings, text

GOALS = {"model": "A good model", "data": "A cleaned data set"}
NOISES = {"unknown": "I don't know", "structured": "Some classes get confused", "random": "Random"}

Chosen = dict[str, dict[str, Any]]


def chosen() -> Chosen:
    return settings.current().chosen_methods


def _choose(methods: Chosen) -> None:
    settings.change(methods=" ".join(map(written_method, methods, methods.values())) or BASELINE)


def menu() -> None:
    methods = chosen()
    key = f"menu_{settings.current().methods}"

    def title(name: str) -> str:
        return METHODS[name].title + f" (needs {METHODS[name].wants})" * bool(METHODS[name].needs)

    st.multiselect(
        "Methods to compare with plain training",
        [name for name in METHODS if name != BASELINE],
        list(methods),
        title,
        key,
        on_change=lambda: _choose({name: methods.get(name, {}) for name in st.session_state[key]}),
    )


def families() -> None:
    """Every method, with a box to tick and its settings."""
    methods = chosen()
    names = list(dict.fromkeys(info.family for info in METHODS.values()))
    groups = [*names, *(f"Needs {what}" for what, _ in NEEDS.values())]
    st.session_state.setdefault("family", names[1])
    family = st.pills(
        "By family, or by what they need", groups, required=True, **settings.control("family")
    )
    for name, info in METHODS.items():
        if family not in (info.family, f"Needs {info.wants}") or name == BASELINE:
            continue
        without = {other: own for other, own in methods.items() if other != name}
        st.checkbox(
            f"**{info.title}**: {info.idea}" + f" Needs {info.wants}." * bool(info.needs),
            name in methods,
            key=f"tick_{name}_{name in methods}",
            on_change=_choose,
            args=(without if name in methods else methods | {name: {}},),
        )
        st.caption(info.source)
        if name in methods and info.settings:
            with st.container(horizontal=True):
                for key in info.settings:
                    _setting(methods, name, key)


def _setting(methods: Chosen, name: str, key: str) -> None:
    own = METHODS[name].settings[key]
    value = methods[name].get(key, own.default)
    widget = f"setting_{name}_{key}_{value}"

    def changed() -> None:
        new = methods[name] | {key: st.session_state[widget]}
        if new[key] == own.default:
            del new[key]
        _choose(methods | {name: new})

    common: dict[str, Any] = {"help": own.about, "key": widget, "on_change": changed, "width": 170}
    if own.options:
        st.selectbox(key, own.options, own.options.index(value), **common)
    else:
        kind = type(own.default)
        st.number_input(key, kind(own.low), kind(min(own.high, 1e6)), kind(value), **common)


def guide() -> None:
    with st.container(horizontal=True, gap="large"):
        goal = st.radio("I want", GOALS, format_func=GOALS.__getitem__)
        noise = st.radio("The errors", NOISES, format_func=NOISES.__getitem__)
        with st.container():
            trusted = st.checkbox("I have some rows whose labels were verified")
            annotators = st.checkbox("Several annotators labelled each row")
    advice = recommend(goal, noise, trusted, annotators)
    lines = (
        f"{each.family}: {' or '.join(METHODS[name].title for name in each.methods)}. {each.why}"
        for each in advice
    )
    text.box("", lines)
    methods: Chosen = {name: {} for each in advice for name in each.methods}
    st.button("Compare these", on_click=_choose, args=(methods,))

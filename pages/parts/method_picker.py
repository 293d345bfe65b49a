"""Controls that choose training methods: a menu, their settings, and a guide."""

from contextlib import suppress
from typing import Any

import streamlit as st

from labelsift import InputError
from labelsift.experiments.comparison import parsed_method
from labelsift.methods.catalogue import BASELINE, METHODS
from labelsift.methods.guide import recommend
from parts import settings, text

GOALS = {"model": "A good model", "data": "A cleaned data set"}
NOISES = {"unknown": "I don't know", "structured": "Some classes get confused", "random": "Random"}

Chosen = dict[str, dict[str, Any]]


def chosen() -> Chosen:
    """The link's methods with their settings. What is not allowed gives way to the default."""
    found: Chosen = {}
    for name, own in map(parsed_method, settings.current().methods.split()):
        if name in METHODS and name != BASELINE:
            found[name] = {}
            with suppress(InputError):
                found[name] = METHODS[name].checked(own)
    return found


def _choose(methods: Chosen) -> None:
    words = (
        f"{name}:{','.join(f'{key}={value}' for key, value in own.items())}".removesuffix(":")
        for name, own in methods.items()
    )
    settings.change(methods=" ".join(words) or BASELINE)


def menu() -> None:
    methods = chosen()
    key = f"menu_{settings.current().methods}"

    def title(name: str) -> str:
        return METHODS[name].title + " (needs trusted rows)" * bool(METHODS[name].needs)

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
    family = st.pills("Family", names, default=names[1], required=True, key="family")
    for name, info in METHODS.items():
        if info.family != family or name == BASELINE:
            continue
        without = {other: own for other, own in methods.items() if other != name}
        st.checkbox(
            f"**{info.title}**: {info.idea}" + " Needs trusted rows." * bool(info.needs),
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

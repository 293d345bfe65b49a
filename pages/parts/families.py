"""A map of the families of methods, each of which opens on the Methods page."""

import tomllib

import streamlit as st

from labelsift.lessons.texts import markdown
from labelsift.methods.catalogue import METHODS
from parts import settings, text


def draw() -> None:
    _, head, intro = markdown("families").split("+++", 2)
    with st.container(key="prose"):
        st.markdown(intro)
    for branch in tomllib.loads(head)["branch"]:
        text.heading(branch["title"])
        with st.grid(3, min_column_width=260):
            for family in branch["family"]:
                _card(**family)


def _card(name: str, idea: str, first: list[str]) -> None:
    count = sum(info.family == name for info in METHODS.values())
    with st.container(border=True, height="stretch", vertical_alignment="distribute"):
        st.markdown(f"**{name}** ({count})\n\n{idea}")
        if st.button(f"Try {name.lower()}", icon=":material/arrow_forward:", type="tertiary"):
            settings.change(methods=" ".join(first))
            st.session_state["family"] = name
            st.switch_page("methods.py")

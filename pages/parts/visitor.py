"""Whose reviews these are: the machine's owner, or one browser that visits a hosted copy."""

import re
import secrets
from pathlib import Path

import streamlit as st

from labelsift.data.dataset import Dataset
from labelsift.detect.review_store import LOCAL, ReviewStore, remove_expired
from parts import tabs
from parts.hosting import is_local


def identify() -> None:
    """Offer the browser a random token. It keeps the offer, or answers with the one that it has."""
    if is_local():
        return
    offer = st.session_state.setdefault("token", secrets.token_hex(16))
    script = Path(__file__).with_name("visitor.js").read_text("utf-8")
    idle = tabs.WHEN_IDLE * bool(tabs.current().held)
    with st.bottom:
        keeper = st.components.v2.component("token_keeper", js=script)
        kept = keeper(
            key="token_keeper", data={"offer": offer, "idle": idle}, on_token_change=lambda: None
        ).get("token")
    if isinstance(kept, str) and re.fullmatch(r"[0-9a-f]{32}", kept):
        st.session_state["token"] = kept
    _expire()


@st.cache_resource(ttl=3600, show_spinner=False)
def _expire() -> None:
    remove_expired()


def owner() -> str:
    return LOCAL if is_local() else st.session_state["token"]


def store(data: Dataset) -> ReviewStore:
    return ReviewStore(data, owner())

"""Words on the page. Users' text goes through here, because Streamlit would read it as Markdown."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

import streamlit as st


def style() -> None:
    st.html(Path(__file__).with_suffix(".css"))


def lead(sentence: str) -> None:
    """The page's answer."""
    st.html(f'<h1 class="ls-lead">{escape(sentence)}</h1>')


def heading(words: str) -> None:
    st.html(f'<h2 class="ls-heading">{escape(words)}</h2>')


def box(title: str, lines: Iterable[str], kind: str = "") -> None:
    head = f"<p><b>{escape(title)}</b></p>" if title else ""
    body = "".join(f"<p>{escape(line)}</p>" for line in lines)
    role = "alert" if kind == "failure" else "note"
    st.html(f'<div class="ls-box {kind}" role="{role}">{head}{body}</div>')


def failure(message: str, title: str = "This did not work") -> None:
    box(title, [message], "failure")

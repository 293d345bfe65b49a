"""Charts and lists of rows, as several pages show them."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from labelsift.base.arrays import Rows
from labelsift.result import Audit
from parts import audits, jobs, settings

PER_PAGE = 24


def chart(
    draw: Callable[[], go.Figure],
    key: str,
    alt: str,
    code: str = "",
    basis: Hashable = None,
    *,
    wide: bool = False,
    shared: bool | None = None,
    **selection: Any,
) -> None:
    """With `code` under it. The code and the `basis` name the chart, so it is drawn only once.

    A `wide` chart has several panels, and scrolls sideways on a phone.
    """
    ink = "#E6E8EB" if st.context.theme.type == "dark" else "#2B2F36"

    def themed() -> go.Figure:
        swipe = {"dragmode": False} if wide and not selection else {}  # or it would zoom
        return draw().update_layout(template="streamlit", font_color=ink, **swipe)

    figure = (
        jobs.store("chart", shared=shared).get((code, basis, ink), themed) if code else themed()
    )
    config = {
        "displaylogo": False,
        "displayModeBar": "lasso" in selection.get("selection_mode", ()),
    }
    with st.container(key=f"{'wide' if wide else 'narrow'}_{key.partition('[')[0]}"):
        st.plotly_chart(figure, key=key, alt=alt, config=config, **selection)
    if code:
        with st.expander("Show the code", type="compact"):
            st.code(code, wrap_lines=True)


def download(label: str, content: Any, name: str, **look: Any) -> None:
    st.download_button(label, content, name, on_click="ignore", icon=":material/download:", **look)


def rows(audit: Audit, positions: Rows, key: str, what: str) -> None:
    """These rows a page at a time, and a button that opens them as a queue."""
    if not len(positions):
        return
    bar, n_pages = (
        st.container(horizontal=True, vertical_alignment="center"),
        math.ceil(len(positions) / PER_PAGE),
    )
    if bar.button("Review these rows", key=f"review_{key}", icon=":material/fact_check:"):
        st.session_state["selection"] = audits.key(), what, positions
        open_review("selection")
    page = bar.pagination(n_pages, key=f"page_{key}_{what}_{n_pages}") if n_pages > 1 else 1
    st.html(audit.rows_html(positions[(page - 1) * PER_PAGE :][:PER_PAGE]))


def open_review(order: str) -> None:
    settings.change(order=order, step="review")
    st.switch_page("review.py")


def truth_note(audit: Audit) -> None:
    """Say what "true" means where the data has no true labels."""
    if audit.data.true_codes is None and audit.data.truth is not None:
        st.caption(
            "This data has no true labels, so true figures count the injected flips alone. "
            "An error that was there before counts as a false alarm."
        )

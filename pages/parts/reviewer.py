"""The review desk. The browser holds a few rows ahead, so it never waits for the server."""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from labelsift.base.arrays import Rows
from labelsift.base.errors import counted
from labelsift.detect.review_files import Review
from labelsift.detect.review_store import HOSTED_DAYS, ReviewStore
from labelsift.result import Audit
from parts import audits, hosting, settings, text, visitor
from parts.settings import control

ORDERS = {"teach": "Teaches the most", "suspect": "Most suspect", "spot_check": "Spot check"}
LAYOUTS = {"row": "One row", "grid": "Grid"}
AHEAD = 36
SPOT_CHECKS = 30


def record(store: ReviewStore, reviews: Iterable[Review]) -> None:
    batch = uuid.uuid4().hex
    store.add({f"{batch}-{at}": review for at, review in enumerate(reviews)})


def draw() -> None:
    audit, other = audits.main(), audits.beside()
    store, outlook = visitor.store(audit.data), audit.outlook
    text.lead(
        f"About {counted(outlook.errors_left, 'error is', 'errors are')} left "
        f"({outlook.low:,} to {outlook.high:,}), after {counted(len(audit.answered), 'answer')}."
    )
    owner, what, selection = st.session_state.get("selection", (None, "", None))
    orders = ORDERS | ({"selection": "My selection"} if owner == audits.key() else {})
    if settings.current().order not in orders:
        settings.change(order="teach")
    with st.container(horizontal=True, gap="medium", vertical_alignment="center"):
        for name, options in [
            ("order", orders),
            *[("layout", LAYOUTS)] * bool(audit.data.pictures),
        ]:
            st.segmented_control(
                name.title(),
                options,
                format_func=options.__getitem__,
                required=True,
                label_visibility="collapsed",
                **control(name),
            )
        st.write(outlook.advice)

    chosen, sent = settings.current(), st.session_state.get(_key(audit)) or {}
    skipped = [row for row in (sent.get("outbox") or {}).get("skipped", []) if type(row) is int]
    if chosen.order == "selection":
        rows = selection[~audit.answers.given[selection]]
        note = f"Reviewing {what}: {len(rows):,} of {len(selection):,} to go."
    else:
        rows, note = audit.queue(AHEAD + len(skipped), chosen.order), ""
    if chosen.order == "spot_check":
        done = len(audit.spot_check.sample(audit.answers.checked)[0])
        note = f"Rows drawn at random: {done} of about {SPOT_CHECKS} checked. {audit.noise_rate}."
    grid = chosen.layout == "grid" and bool(audit.data.pictures)
    _desk(audit, other, store, rows[~np.isin(rows, skipped)][:AHEAD], grid, note)

    _bulk(audit, store, rows if chosen.order == "selection" else audit.suspects)
    where = f"on this server, for this browser only, until {HOSTED_DAYS} days after your last one"
    st.caption(
        "Answers are stored as you give them, "
        f"{'on this machine' if hosting.is_local() else where}. They return when you open the "
        "same data."
    )


def _key(audit: Audit) -> str:
    return f"desk_{audit.data.digest}"


def _desk(
    audit: Audit, other: Audit | None, store: ReviewStore, rows: Rows, grid: bool, note: str
) -> None:
    key = _key(audit)

    def received() -> None:
        events = {}
        for event in (st.session_state[key].get("outbox") or {}).get("events", []):
            with suppress(ValueError, KeyError, TypeError):
                events[str(event["id"])] = Review.from_json(event, len(audit.data))
        store.add(events)
        st.session_state["stored_events"] = list(events)

    cards = audit.cards.of(rows, 160 if grid else 360)
    for card, near in zip(cards, audit.nearest(rows[: 0 if grid else None]), strict=False):
        card["neighbours"] = audit.cards.of(near, 96)
    for card in cards if other else ():
        flags = other and other.finding.flagged[card["row"]]
        card["second"] = (
            f"{other and other.detector.name} {'flags' if flags else 'does not flag'} it"
        )
    data: dict[str, Any] = {
        "digest": audit.data.digest,
        "token": None if hosting.is_local() else visitor.owner(),
        "queue": f"{settings.current().order} {grid} {audits.key()}",
        "cards": cards,
        "classes": [str(name) for name in audit.classes.names],
        "stored": st.session_state.get("stored_events", []),
        "grid": grid,
        "note": note,
    }
    parts = {
        kind: Path(__file__).with_suffix(f".{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    }
    desk = st.components.v2.component(
        "review_desk", html=parts["html"], css=parts["css"], js=parts["js"]
    )
    desk(key=key, data=data, on_outbox_change=received)


def _bulk(audit: Audit, store: ReviewStore, rows: Rows) -> None:
    rows = rows[audit.finding.flagged[rows] & ~audit.answers.given[rows]]
    in_bulk = np.flatnonzero(audit.answers.bulk).tolist()
    accepted = (
        Review(int(row), audit.classes.names[audit.suggested[row]], bulk=True) for row in rows
    )
    with st.container(horizontal=True):
        if len(rows):
            about = (
                "They change the corrected file. Nobody checked them, so they teach the "
                "detector nothing."
            )
            st.button(
                f"Accept {counted(len(rows), 'suggestion')} unchecked",
                help=about,
                on_click=record,
                args=(store, accepted),
            )
        if in_bulk:
            st.button(
                f"Take back {counted(len(in_bulk), 'unchecked answer')}",
                on_click=record,
                args=(store, map(Review, in_bulk)),
            )

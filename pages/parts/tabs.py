"""What belongs to one browser tab, and clearing it away when the tab has gone."""

import gc
import logging
import threading
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from parts import hosting
from parts.queueing import Job, Queue

GRACE = 3  # seconds for which a lost connection may return before its jobs are cancelled
AFTER_CLOSING, WHEN_IDLE = 100, 3600  # seconds after which an upload is deleted
MOST_HELD = 700 * hosting.MB  # by all visitors' uploads, with the work on them
PROMISE = (
    "An upload is held in this server's memory for your tab alone. It is deleted within two "
    "minutes of closing the tab, or after an hour without use."
)


@dataclass(eq=False)
class Tab:
    session: str
    queue: Queue
    hosted: bool
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    jobs: dict[str, tuple[Any, Job[Any]]] = field(default_factory=dict)  # the latest of each kind
    private: dict[str, Any] = field(default_factory=dict)  # all that is made from an upload
    held: int = 0  # about how many bytes that is
    used: float = 0.0
    connected: float = 0.0

    def stop(self, *but: str) -> None:
        for kind in set(self.jobs) - set(but):
            if latest := self.jobs.pop(kind, None):
                self.queue.release(latest[1], self.name)

    def erase(self) -> None:
        self.stop()
        self.private, self.held = {}, 0


class Janitor:
    def __init__(self) -> None:
        self.tabs: set[Tab] = set()
        self._untidy = False

    def sweep(self, runtime: Any, now: float) -> None:
        if self._untidy:  # by now, the last sweep's sessions have ended
            self._untidy = False
            gc.collect()
        for tab in self.tabs.copy():
            held = tab.held
            if runtime.is_active_session(tab.session):
                tab.connected = now
            if now - tab.connected > GRACE:
                tab.stop()
            if now - tab.connected > AFTER_CLOSING:
                tab.erase()
                self.tabs.discard(tab)
                runtime.clear_user_info_for_session(tab.session)  # which ends the session
            elif tab.hosted and held and now - tab.used > WHEN_IDLE:
                tab.erase()  # the page reloads itself too
            self._untidy |= bool(held and not tab.held)

    def run(self) -> None:
        while True:
            time.sleep(1)
            try:
                if Runtime.exists():
                    self.sweep(Runtime.instance(), time.monotonic())
            except Exception:  # it must outlive any one failure
                logging.getLogger("labelsift").exception("Clearing away closed tabs failed")


@st.cache_resource(show_spinner=False)
def janitor() -> Janitor:
    threading.Thread(target=(made := Janitor()).run, daemon=True).start()
    return made


def current() -> Tab:
    if "tab" not in st.session_state:
        context = get_script_run_ctx()
        session = context.session_id if context else ""
        st.session_state["tab"] = Tab(session, hosting.queue(), not hosting.is_local())
    return st.session_state["tab"]


def note_use() -> None:
    tab = current()
    tab.used = tab.connected = time.monotonic()
    janitor().tabs.add(tab)


def has_room(size: int) -> bool:
    """For this tab to hold that many bytes, in place of what it holds."""
    others = sum(tab.held for tab in janitor().tabs.copy() if tab is not current())
    return not current().hosted or others + size <= MOST_HELD


def uploader(label: str, kinds: list[str], name: str, take: Any, **more: Any) -> None:
    """Hands a file's name and content to `take`, and leaves no copy with Streamlit."""
    key = f"{name}_{st.session_state.setdefault('uploads', 0)}"

    def uploaded() -> None:
        if file := st.session_state[key]:
            take(file.name, file.getvalue())
            st.session_state["uploads"] += 1
            if context := get_script_run_ctx():
                context.uploaded_file_mgr.remove_session_files(context.session_id)

    most = hosting.UPLOAD_MB if current().hosted else None
    st.file_uploader(label, kinds, key=key, on_change=uploaded, max_upload_size=most, **more)

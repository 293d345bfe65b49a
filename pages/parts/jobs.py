"""Long work runs in a thread of its own, so it survives a click or a change of page."""

import contextlib
import threading
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

import streamlit as st

from labelsift.base.errors import Cancelled

Result = TypeVar("Result")
KEPT = 4  # finished jobs of each kind
PATIENCE = 1.5  # seconds for which the page waits before it shows a progress bar


class Job(Generic[Result]):
    """Its work must make no Streamlit call."""

    value: Result

    def __init__(self, work: Callable[["Job[Result]"], Result]) -> None:
        self.stage, self.fraction = "Starting", 0.0
        self.partial: list[Any] = []
        self.error: Exception | None = None
        self.cancelled, self.finished = threading.Event(), threading.Event()
        self.succeeded = False
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[["Job[Result]"], Result]) -> None:
        try:
            with contextlib.suppress(Cancelled):
                self.value = work(self)
                self.succeeded = True
        except Exception as error:
            self.error = error
        self.finished.set()

    def report(self, stage: str, done: float) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self.stage, self.fraction = stage, min(1.0, max(0.0, done))


def _jobs(kind: str) -> dict[Hashable, Job[Any]]:
    return st.session_state.setdefault("jobs", {}).setdefault(kind, {})


def start(
    kind: str, key: Hashable, work: Callable[[Job[Result]], Result], patience: float = PATIENCE
) -> Job[Result]:
    """The job for that key, started if need be. Unfinished jobs of the same kind are stopped."""
    jobs = _jobs(kind)
    for other in [other for other, job in jobs.items() if other != key and not job.succeeded]:
        jobs.pop(other).cancelled.set()
    new = key not in jobs
    jobs[key] = job = Job(work) if new else jobs.pop(key)
    for old in list(jobs)[:-KEPT]:
        del jobs[old]
    job.finished.wait(patience if new else 0)
    return job


def forget(*but: str) -> None:
    """Stop and release every job, except those of the given kinds."""
    for kind in set(st.session_state.get("jobs", {})) - set(but):
        for job in st.session_state["jobs"].pop(kind).values():
            job.cancelled.set()


def ready(
    kind: str,
    job: Job[Any],
    meanwhile: Callable[[], None] | None = None,
    again: str = "Start again",
) -> bool:
    """Whether the result is there. If not, show the progress, and `meanwhile` below it."""
    if job.error:
        raise job.error
    if job.succeeded:
        return True
    if job.cancelled.is_set():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.write("Cancelled before it finished.")
            st.button(again, key=f"again_{kind}", on_click=_jobs(kind).clear)
        if meanwhile:
            meanwhile()
        return False

    # Drawing charts holds Python's lock, so doing it often would slow the work itself.
    @st.fragment(run_every=1.5 if meanwhile else 0.6, key=f"watch_{kind}")
    def watch() -> None:
        if job.finished.is_set() or job.cancelled.is_set():
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.progress(job.fraction, job.stage)
            st.button("Cancel", key=f"cancel_{kind}", on_click=job.cancelled.set)
        if meanwhile:
            meanwhile()

    watch()
    return False


def result(kind: str, key: Hashable, work: Callable[[Job[Result]], Result]) -> Result:
    """The result; until it is there, the page ends at a progress bar."""
    job = start(kind, key, work)
    if not ready(kind, job):
        st.stop()
    return job.value

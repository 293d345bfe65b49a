"""Work runs in the background, so it survives a click or a change of page.

Work on a sample is shared: whoever asks for the same thing watches the same job.
"""

import threading
from collections.abc import Callable, Hashable
from typing import Any

import streamlit as st

from labelsift.base.memo import Memo
from parts import settings, tabs
from parts.queueing import Job

KEPT = {"job": (4, 48), "chart": (8, 160), "comparison": (4, 12)}  # of a kind: in a tab, and shared
PATIENCE = 1.5  # seconds for which the page waits before it shows a progress bar


@st.cache_resource(show_spinner=False)
def _common() -> tuple[dict[str, Memo], threading.Lock]:
    return {}, threading.Lock()


def store(what: str, kind: str = "", shared: bool | None = None) -> Memo:
    """A bounded cache: everybody's for a sample, and else this tab's."""
    shared = settings.current().data != settings.OWN if shared is None else shared
    stores = _common()[0] if shared else tabs.current().private.setdefault("stores", {})
    return stores.setdefault(f"{what} {kind}", Memo(KEPT[what][shared]))


def start[Result](
    kind: str,
    key: Hashable,
    work: Callable[[Job[Result]], Result],
    patience: float = PATIENCE,
    *,
    long: bool = False,
    shared: bool | None = None,
) -> Job[Result]:
    """The job for that key, queued if need be. The tab's earlier job of that kind is let go."""
    tab = tabs.current()
    if (latest := tab.jobs.get(kind)) and latest[0] == key:
        return latest[1]
    if latest:
        tab.queue.release(latest[1], tab.name)
    slot: list[Job[Result]] = store("job", kind, shared).get(key, list)
    with _common()[1]:
        if not slot or slot[0].error or not tab.queue.watch(slot[0], tab.name):
            job = Job(work, st.session_state.get("token", ""), long or tab.held > 30_000_000)
            tab.queue.watch(job, tab.name)
            tab.queue.submit(job)
            slot[:] = [job]
        tab.jobs[kind] = key, (job := slot[0])
    job.finished.wait(patience)
    return job


def stopped(job: Job[Any]) -> bool:
    """Whether this tab has cancelled it. It may go on for others."""
    return not job.succeeded and (job.cancelled.is_set() or tabs.current().name not in job.watchers)


def forget(kind: str) -> None:
    tabs.current().jobs.pop(kind, None)


def ready(
    kind: str,
    job: Job[Any],
    meanwhile: Callable[[], None] | None = None,
    again: str = "Start again",
) -> bool:
    """Whether the result is there. If not, show the progress, and `meanwhile` below it."""
    tab = tabs.current()
    if job.error:
        raise job.error
    if job.succeeded:
        return True
    if stopped(job):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.write("Cancelled before it finished.")
            st.button(again, key=f"again_{kind}", on_click=forget, args=(kind,))
        if meanwhile:
            meanwhile()
        return False

    # Drawing charts holds Python's lock, so doing it often would slow the work itself.
    @st.fragment(run_every=(1.5 if meanwhile else 0.6) * (1 + tab.hosted), key=f"watch_{kind}")
    def watch() -> None:
        if job.finished.is_set() or stopped(job):
            st.rerun()
        place = tab.queue.place(job)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.progress(
                job.fraction, f"Waiting: number {place} in the queue" if place else job.stage
            )
            st.button(
                "Cancel", key=f"cancel_{kind}", on_click=tab.queue.release, args=(job, tab.name)
            )
        if meanwhile:
            meanwhile()

    watch()
    return False


def result[Result](
    kind: str, key: Hashable, work: Callable[[Job[Result]], Result], **how: Any
) -> Result:
    """The result; until it is there, the page ends at a progress bar."""
    job = start(kind, key, work, **how)
    if not ready(kind, job):
        st.stop()
    return job.value

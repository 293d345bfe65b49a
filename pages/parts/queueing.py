"""Jobs, and the queue in which they take turns. Nothing here knows of Streamlit."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from labelsift.base.errors import Cancelled, InputError


class Job[Result]:
    """Its work must make no Streamlit call. It is cancelled once nobody watches it."""

    value: Result

    def __init__(self, work: Callable[["Job[Result]"], Result], visitor: str, long: bool) -> None:
        self.visitor, self.long = visitor, long
        self.stage, self.fraction, self.deadline = "Starting", 0.0, float("inf")
        self.partial: list[Any] = []
        self.watchers: set[str] = set()
        self.error: Exception | None = None
        self.cancelled, self.finished = threading.Event(), threading.Event()
        self.succeeded, self._work = False, [work]

    def report(self, stage: str, done: float) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        if time.monotonic() > self.deadline:
            raise InputError(
                "This takes longer than a shared server allows. Ask for less, or run labelsift "
                "on your own machine."
            )
        self.stage, self.fraction = stage, min(1.0, max(0.0, done))

    def run(self) -> None:
        try:
            self.value = self._work.pop()(self)  # so that it does not keep its inputs alive
            self.succeeded = True
        except Cancelled:
            pass
        except Exception as error:
            self.error = error


@dataclass
class Queue:
    """Long jobs and quick ones have lanes of their own, so that the long hold up no others."""

    at_once: int  # in each lane
    each: int  # of those for one visitor
    most_waiting: int = 24  # for one visitor
    seconds: float = float("inf")  # for one job
    setting: Callable[[], AbstractContextManager[Any]] = nullcontext  # in which the work runs
    _waiting: list[Job[Any]] = field(default_factory=list)
    _running: list[Job[Any]] = field(default_factory=list)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def submit(self, job: Job[Any]) -> None:
        with self._lock:
            if sum(other.visitor == job.visitor for other in self._waiting) >= self.most_waiting:
                raise InputError("Too much of your work is waiting. Close a tab, or let it finish.")
            self._waiting.append(job)
            self._dispatch()

    def watch(self, job: Job[Any], tab: str) -> bool:
        """False if it is too late, as the job was cancelled."""
        with self._lock:
            job.watchers.add(tab)
            return not job.cancelled.is_set()

    def release(self, job: Job[Any], tab: str) -> None:
        with self._lock:
            job.watchers.discard(tab)
            if not job.watchers and not job.finished.is_set():
                job.cancelled.set()
                if job in self._waiting:
                    self._waiting.remove(job)
                    job.finished.set()

    def place(self, job: Job[Any]) -> int:
        """In its lane, from 1; 0 once it has started."""
        with self._lock:
            lane = [other for other in self._waiting if other.long == job.long]
            return lane.index(job) + 1 if job in lane else 0

    def _dispatch(self) -> None:
        for job in list(self._waiting):
            lane = [other.visitor for other in self._running if other.long == job.long]
            if len(lane) < self.at_once and lane.count(job.visitor) < self.each:
                self._waiting.remove(job)
                self._running.append(job)
                threading.Thread(target=self._run, args=(job,), daemon=True).start()

    def _run(self, job: Job[Any]) -> None:
        job.deadline = time.monotonic() + self.seconds
        try:
            with self.setting():
                job.run()
        finally:
            with self._lock:
                self._running.remove(job)
                job.finished.set()
                self._dispatch()

"""Independent tasks through joblib: on this machine's cores, or on a backend's."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from labelsift.base.device import use_threads
from labelsift.base.errors import Cancelled
from labelsift.base.run import Run


class AtHome:
    """A callback that threads call, and that falls silent when it is sent to another process."""

    def __init__(self, callback: Callable[..., None] | None) -> None:
        self._callback = callback

    def __call__(self, *arguments: Any) -> None:
        if self._callback:
            self._callback(*arguments)

    def __reduce__(self) -> tuple[type, tuple[None]]:
        return AtHome, (None,)


def in_parallel[Item, Result](
    work: Callable[[Item, Run], Result], items: Sequence[Item], run: Run, processes: bool = False
) -> Iterator[Result]:
    """The results in order. Each task computes on one thread, so it is the same wherever it runs.

    `processes` take seconds to start, and pay where Python's lock would hold threads back.
    """
    import joblib

    done, stage, stopped = [0.0] * len(items), ["Working"], threading.Event()

    def report(at: int, name: str, share: float) -> None:
        if stopped.is_set():
            raise Cancelled
        done[at], stage[0] = share, name
        run.progress(name, sum(done) / len(done))

    tasks = (
        joblib.delayed(_alone)(work, item, replace(run, progress=AtHome(partial(report, at))))
        for at, item in enumerate(items)
    )
    parallel = joblib.Parallel(
        run.n_jobs if run.device.type == "cpu" else 1,
        prefer="processes" if processes else "threads",
        return_as="generator",
        batch_size=1,
        max_nbytes=None,
    )
    threads = torch.get_num_threads()
    try:
        for at, result in enumerate(parallel(tasks)):
            yield result
            report(at, stage[0], 1)
    finally:
        stopped.set()
        torch.set_num_threads(threads)


def _alone[Item, Result](work: Callable[[Item, Run], Result], item: Item, run: Run) -> Result:
    use_threads(1)
    return work(item, run)

"""How long work reports on itself. A callback may raise `Cancelled` to stop it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done


def silent(stage: str, done: float) -> None:
    """Report to nobody."""


def part_of(progress: Progress, start: float, end: float, stage: str = "") -> Progress:
    """Report a step that fills `start` to `end` of the whole, under `stage` if one is given."""
    return lambda inner, done: progress(stage or inner, start + (end - start) * done)


@contextmanager
def shown(progress: Progress | bool) -> Iterator[Progress]:
    """A callback as it is, none for False, or for True a bar that appears after two seconds."""
    if callable(progress) or not progress:
        yield progress or silent
        return
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
    hidden = False if "ipykernel" in sys.modules else None  # None keeps it out of logs
    with tqdm(total=1, delay=2, leave=False, bar_format=layout, miniters=0, disable=hidden) as bar:

        def report(stage: str, done: float) -> None:
            if bar.disable:
                return
            bar.set_description_str(stage, refresh=False)
            bar.update(min(done, 1) - bar.n)

        yield report

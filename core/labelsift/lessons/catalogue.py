"""The one table of lessons, and running one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from string import Template
from typing import Any

import plotly.graph_objects as go

from labelsift.base.errors import InputError, check_choice, listed
from labelsift.lessons import finding, noise, training
from labelsift.lessons.stage import Shown
from labelsift.lessons.texts import text_of


@dataclass(frozen=True)
class Control:
    options: tuple[Any, ...]
    default: Any


RATES = (10, 20, 30, 40, 50, 60)
LESSONS: dict[str, tuple[Callable[..., Shown], dict[str, Control]]] = {
    "boundary": (
        noise.boundary,
        {"rate": Control((0, 5, 10, 20, 30), 10), "neighbours": Control((1, 3, 9, 25), 1)},
    ),
    "kinds": (
        noise.kinds,
        {
            "kind": Control(("symmetric", "pair", "sparse", "instance"), "pair"),
            "rate": Control(RATES, 50),
        },
    ),
    "by_hand": (
        finding.by_hand,
        {"step": Control(finding.STEPS, "thresholds"), "doubt": Control((10, 30, 50, 65, 85), 85)},
    ),
    "out_of_sample": (finding.out_of_sample, {"epochs": Control((3, 10, 20, 40, 80), 80)}),
    "hard": (
        finding.hard,
        {"gap": Control((1, 2, 3, 4, 6), 2), "reviews": Control((0, 25, 50, 100), 0)},
    ),
    "memorisation": (training.memorisation, {"rate": Control((20, 40, 60, 90), 40)}),
    "small_loss": (
        training.small_loss,
        {"epoch": Control(training.WATCHED, 3), "rate": Control(RATES, 40)},
    ),
    "massive": (
        noise.massive,
        {"added": Control(noise.ADDED, 10), "clean": Control((100, 300, 1200), 1200)},
    ),
}


@dataclass(frozen=True, eq=False, repr=False)
class Demonstration:
    name: str
    figure: go.Figure
    facts: dict[str, str]

    @property
    def outcome(self) -> str:
        """What happened, in Markdown."""
        return Template(text_of(self.name).outcome).safe_substitute(self.facts)

    def __repr__(self) -> str:
        return self.outcome

    def _ipython_display_(self) -> None:
        from IPython.display import Markdown, display

        display(self.figure, Markdown(self.outcome))


def lesson(name: str, *, flips: Iterable[int] = (), **controls: Any) -> Demonstration:
    """Run one of `LESSONS` with these values of its controls. `flips` are clicks on "boundary"."""
    check_choice("lesson", name, LESSONS)
    show, own = LESSONS[name]
    for key, value in controls.items():
        check_choice("control", key, own)
        if value not in own[key].options:
            raise InputError(f"'{key}' takes one of {listed(own[key].options, 20)}, not {value!r}.")
    values = {key: control.default for key, control in own.items()} | controls
    figure, facts = show(**values, **({"flips": tuple(flips)} if name == "boundary" else {}))
    return Demonstration(name, figure, facts | {key: str(value) for key, value in values.items()})

"""What is recorded about each method."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from labelsift.base.errors import InputError, check_choice, listed
from labelsift.base.panel import panel
from labelsift.methods.method import Method, Setting

# Each option of `fit` that a method may need: what it is, and how to give it.
NEEDS = {
    "trusted": (
        "trusted rows",
        "some rows whose true label is known: review some, or name their column (trusted=)",
    ),
    "annotations": (
        "annotators",
        "each annotator's own labels: name their columns or their file (annotations=)",
    ),
    "sensitive": ("a sensitive attribute", "the group of each row: name its column (sensitive=)"),
}


@dataclass(frozen=True)
class MethodInfo:
    name: str
    title: str
    family: str
    idea: str
    paper: str
    piece: type[Method]
    needs: tuple[str, ...] = ()  # options of `fit` that it cannot do without
    can_use: tuple[str, ...] = ()  # and those that it does better with
    wraps: bool = False  # it only cleans or weights rows, so any scikit-learn classifier will do
    adapted: str = ""  # how it departs from the paper

    @property
    def settings(self) -> dict[str, Setting]:
        return {own.name: own.metadata["setting"] for own in fields(self.piece) if own.metadata}

    @property
    def source(self) -> str:
        return f"Adapted from {self.paper}: {self.adapted}." if self.adapted else self.paper

    @property
    def wants(self) -> str:
        return " and ".join(NEEDS[need][0] for need in self.needs)

    def _repr_html_(self) -> str:
        settings = [f"{name} = {own.default}: {own.about}" for name, own in self.settings.items()]
        needs = [f"It needs {self.wants}."] * bool(self.needs)
        return panel(f"{self.title} ({self.family})", [self.idea, self.source, *needs, *settings])

    def checked(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        for name, value in settings.items():
            if (own := self.settings.get(name)) is None:
                known = f"Its settings are {listed(self.settings)}." if self.settings else ""
                raise InputError(
                    f"'{self.name}' has no setting '{name}'. {known or 'It has none.'}"
                )
            if own.options:
                check_choice(name, value, own.options)
                continue
            whole = isinstance(own.default, int)
            numeric = isinstance(value, Integral if whole else Real)
            if not (numeric and own.low <= value <= own.high):
                raise InputError(
                    f"'{name}' must be a {'whole ' * whole}number from {own.low:g} to "
                    f"{own.high:g}, not {value!r}."
                )
        return dict(settings)

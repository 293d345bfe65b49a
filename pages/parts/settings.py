"""Every control's value, in one object that is the URL and the key of every result.

A control's key in the session, its parameter in the URL and its field here share one name. Values
are codes and never wording, so links survive a new label on a control.
"""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import streamlit as st

from labelsift import InputError
from labelsift.data.dataset import Dataset
from labelsift.data.samples import SAMPLES
from labelsift.detect.annotators import POOLS
from labelsift.detect.corrections import FIXES
from labelsift.detect.detector import DETECTORS, plain_model
from labelsift.detect.reviews import ORDERS
from labelsift.experiments.entries import USUAL, parsed_method, written_method
from labelsift.figures.joint import MOST_CLASSES, VALUES
from labelsift.figures.row_map import COLOURS
from labelsift.lessons.catalogue import LESSONS
from labelsift.methods.catalogue import BASELINE, METHODS
from labelsift.methods.trainer import NETWORKS
from labelsift.models.predict import MODELS
from labelsift.noise.inject import KINDS, NoiseKind

OWN, NOTEBOOK = "own", "notebook"
READINGS = {
    "families": "The families of methods",
    "glossary": "Glossary",
    "teachers": "For teachers",
}
SAMPLE_RATE, MOST_RATE = 20, 80


def _one_of(*options: Any, default: Any = None) -> Any:
    chosen = options[0] if default is None else default
    return field(default=chosen, metadata={"options": options})


def _between(low: int, high: int, default: int) -> Any:
    return field(default=default, metadata={"options": range(low, high + 1)})


def _matching(pattern: str, default: str = "") -> Any:
    return field(default=default, metadata={"pattern": pattern})


@dataclass(frozen=True)
class Settings:
    data: str = _one_of(*SAMPLES, OWN)
    model: str = _one_of(*DETECTORS, NOTEBOOK)
    compare: bool = False
    kind: str = _one_of(*KINDS)
    rate: int = _between(0, MOST_RATE, SAMPLE_RATE)  # percent, like the sparsity
    seed: int = _between(0, 9999, 0)
    sparsity: int = _between(0, 100, 60)
    flips: str = _matching(r"\d{1,4}-\d{1,4}(,\d{1,4}-\d{1,4}){0,99}")  # class numbers, from-to
    matrix: str = _matching(r"[\d.,;\s]{1,4000}")
    values: str = _one_of(*VALUES)
    diagonal: bool = False
    classes: int = _between(2, 100, MOST_CLASSES)
    cell: str = _matching(r"\d{1,4}-\d{1,4}")
    seeds: int = _between(1, 10, 3)
    projection: str = _one_of("umap", "pca")
    colour: str = _one_of(*COLOURS)
    cluster: int = _between(1, 10**6, 1)
    retrain: str = _one_of("auto", *MODELS)
    step: str = _one_of("review", "export")
    order: str = _one_of(*ORDERS, "selection")
    layout: str = _one_of("row", "grid")
    fix: str = _one_of(*FIXES)
    methods: str = _matching(r"[a-z0-9_:=,.\- ]{1,4000}", " ".join(USUAL))  # as on the command line
    network: str = _one_of(*NETWORKS)
    epochs: int = _between(0, 500, 0)  # 0 follows the size of the data
    repeats: int = _between(1, 10, 3)
    offer: bool = False
    detectors: bool = False

    consensus: str = _one_of(*POOLS, "given")
    crowd: bool = False  # simulated annotators label the data on every page
    experts: int = _between(0, 50, 3)
    guessers: int = _between(0, 50, 3)
    confusers: int = _between(0, 50, 4)
    per_row: int = _between(1, 10, 3)
    annotator: int = _between(1, 10**6, 1)  # by rank

    lesson: str = _one_of(*LESSONS, *READINGS)
    guess: int = _between(0, 9, 0)
    dials: str = _matching(r"\w{1,20}-\w{1,20}(,\w{1,20}-\w{1,20}){0,3}")
    clicks: str = _matching(r"\d{1,3}(,\d{1,3}){0,200}")

    @property
    def crowd_options(self) -> dict[str, int]:
        names = ("experts", "guessers", "confusers", "per_row", "seed")
        return {name: getattr(self, name) for name in names}

    @property
    def pool(self) -> str:
        return "labelsift" if self.consensus == "given" else self.consensus

    def pools(self, data: Dataset) -> bool:
        """Whether a consensus takes the place of the data's labels."""
        return self.consensus != "given" if data.votes else self.crowd

    @property
    def is_simulated(self) -> bool:
        return bool(self.rate or self.crowd)

    @property
    def chosen_methods(self) -> dict[str, dict[str, Any]]:
        """With their settings. What is not allowed gives way to the default."""
        found: dict[str, dict[str, Any]] = {}
        for name, own in map(parsed_method, self.methods.split()):
            if name in METHODS and name != BASELINE:
                found[name] = {}
                with suppress(InputError):
                    found[name] = METHODS[name].checked(own)
        return found

    @property
    def method_words(self) -> list[str]:
        return [written_method(name, own) for name, own in self.chosen_methods.items()]

    @property
    def noise(self) -> tuple[Any, ...]:
        """All that decides where flips go."""
        return self.kind, {
            "sparse": self.sparsity,
            "class_map": self.flips,
            "matrix": self.matrix,
        }.get(self.kind)

    @property
    def labels(self) -> tuple[Any, ...]:
        """All that decides the labels of a data set, and the draws of its audit."""
        return self.noise if self.rate else None, self.rate, self.seed

    def as_query(self) -> dict[str, str]:
        usual = vars(Settings(rate=0 if self.data == OWN else SAMPLE_RATE))
        changed = {name: value for name, value in vars(self).items() if value != usual[name]}
        return {name: str(int(v) if isinstance(v, bool) else v) for name, v in changed.items()}

    @classmethod
    def from_query(cls, query: dict[str, str]) -> "Settings":
        """A value that is not allowed gives way to the default."""
        found: dict[str, Any] = {"rate": 0} if query.get("data") == OWN else {}
        for own in (own for own in fields(cls) if own.name in query):
            text = query[own.name]
            value = int(text) if own.type is int and re.fullmatch(r"[0-9]{1,7}", text) else text
            if own.type is bool:
                found[own.name] = text in ("1", "true")
            elif "pattern" in own.metadata:
                found[own.name] = (
                    text if re.fullmatch(own.metadata["pattern"], text, re.ASCII) else ""
                )
            elif type(value) is own.type and value in own.metadata["options"]:
                found[own.name] = value
        return cls(**found)


def flips_of(chosen: Settings, data: Dataset) -> list[tuple[int, int]]:
    """The class map's pairs. Until some are chosen, every other class flips to the next."""
    n_classes = len(data.classes)
    pairs = re.findall(r"(\d+)-(\d+)", chosen.flips)
    known = [(int(a), int(b)) for a, b in pairs if max(int(a), int(b)) < n_classes]
    return known or [(code, code + 1) for code in range(0, min(n_classes - 1, 100), 2)]


def noise_kind(chosen: Settings, data: Dataset) -> NoiseKind:
    names = data.classes.names
    if chosen.kind == "class_map":
        return NoiseKind("class_map", {names[a]: names[b] for a, b in flips_of(chosen, data)})
    if chosen.kind == "matrix":
        rows = chosen.matrix.replace(";", "\n").replace(",", " ").splitlines()
        return NoiseKind("matrix", matrix=[row.split() for row in rows if row.strip()])
    return NoiseKind(chosen.kind, sparsity=chosen.sparsity / 100)


def other_model(chosen: Settings, data: Dataset) -> str:
    return plain_model(data) if chosen.model == "auto" else "auto"


def current() -> Settings:
    """Each read of the session takes a lock and several lookups, so they are read once a run."""
    if (held := st.session_state.get("settings")) is None:
        values = {own.name: st.session_state[own.name] for own in fields(Settings)}
        held = st.session_state["settings"] = Settings(**values)
    return held


def change(**values: Any) -> None:
    """For callbacks, and for code that runs before the controls are drawn."""
    st.session_state.update(values, settings=None)


def control(name: str) -> dict[str, Any]:
    """The arguments that tie a widget to a setting."""
    return {"key": name, "persist_state": "session"}


def restore() -> None:
    """Take the settings from the URL, on arrival or after the browser's back button."""
    query, st.session_state["settings"] = st.query_params.to_dict(), None
    arriving = "published" not in st.session_state
    if arriving or (query and query not in st.session_state["published"]):
        change(
            **asdict(Settings.from_query(query)),
            published=[],
            **({"arrived_with": dict(query)} if arriving else {}),
        )


def publish() -> None:
    query = current().as_query()
    if query != st.query_params.to_dict():
        st.query_params.from_dict(query)
    # The browser may answer with the address from just before this change.
    earlier = [old for old in st.session_state["published"] if old != query]
    st.session_state["published"] = [*earlier[-1:], query]

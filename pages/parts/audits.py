"""From the settings to the audits that the pages show."""

from dataclasses import replace
from typing import Any

import streamlit as st

import labelsift as ls
from labelsift.data.dataset import Dataset
from labelsift.detect.detector import plain_model
from labelsift.noise.inject import NoiseKind, noisy_data
from labelsift.result import Audit
from parts import jobs, settings, visitor, workspace
from parts.settings import Settings


def dataset() -> Dataset:
    data = workspace.dataset()
    if data is None:
        raise ls.InputError("No data is open. Choose a sample, or open a file on the Data page.")
    return data


def flips_of(chosen: Settings, data: Dataset) -> list[tuple[int, int]]:
    """The class map's pairs. Until some are chosen, every other class flips to the next."""
    n_classes = len(data.classes)
    pairs = [pair.split("-") for pair in chosen.flips.split(",") if pair]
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


def key(chosen: Settings | None = None) -> tuple[Any, ...]:
    """Names an audit before its reviews."""
    chosen = chosen or settings.current()
    return workspace.data_key(), chosen.model, chosen.labels


def other_model(chosen: Settings) -> str:
    return plain_model(dataset()) if chosen.model == "auto" else "auto"


def _audit(kind: str, chosen: Settings) -> Audit:
    data = dataset()

    def work(job: jobs.Job[Audit]) -> Audit:
        noisy = (
            noisy_data(data, chosen.rate / 100, noise_kind(chosen, data), chosen.seed)
            if chosen.rate
            else data
        )
        return ls.audit(noisy, model=chosen.model, seed=chosen.seed, progress=job.report)

    audit = jobs.result(kind, key(chosen), work)
    reviews = visitor.store(audit.data).reviews()
    if not reviews:
        return audit
    held = st.session_state.get(f"reviewed_{kind}")
    if not held or held[0] is not audit or held[1] != reviews:
        held = st.session_state[f"reviewed_{kind}"] = audit, reviews, audit.with_records(reviews)
    return held[2]


def main() -> Audit:
    """The audit of the sidebar's settings, with the visitor's reviews."""
    return _audit("audit", settings.current())


def beside() -> Audit | None:
    """The other kind of detector on the same labels, if the sidebar asks for it."""
    chosen = settings.current()
    return _audit("beside", replace(chosen, model=other_model(chosen))) if chosen.compare else None


def without_noise() -> Audit:
    chosen = settings.current()
    return _audit("clean", replace(chosen, rate=0)) if chosen.rate else main()

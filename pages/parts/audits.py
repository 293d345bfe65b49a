"""From the settings to the audits that the pages show."""

import hashlib
from dataclasses import replace
from typing import Any

import labelsift as ls
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.detect.detector import Detector
from labelsift.noise.inject import noisy_data
from labelsift.pooled import Consensus
from labelsift.result import Audit
from parts import jobs, settings, tabs, visitor, workspace
from parts.queueing import Job
from parts.script import Script
from parts.settings import NOTEBOOK, Settings, noise_kind, other_model


def _opened() -> Dataset:
    data = workspace.dataset()
    if data is None:
        raise ls.InputError("No data is open. Choose a sample, or open a file on the Data page.")
    return data


def pooled_key(chosen: Settings) -> tuple[Any, ...]:
    return workspace.data_key(), chosen.pool, *chosen.crowd_options.values()


def pooled(chosen: Settings | None = None) -> Consensus:
    """The consensus of the data's annotators, or for want of any of simulated ones."""
    view, data = chosen or settings.current(), _opened()

    def work(job: Job[Consensus]) -> Consensus:
        voted = data if data.votes else ls.simulate_annotators(data, **view.crowd_options)
        return ls.consensus(voted, method=view.pool, seed=view.seed, progress=job.report)

    return jobs.result("consensus", pooled_key(view), work)


def dataset(chosen: Settings | None = None) -> Dataset:
    """Without injected noise; with the consensus as its labels, if there is one in use."""
    chosen, data = chosen or settings.current(), _opened()
    return pooled(chosen).data if chosen.pools(data) else data


def data_key(chosen: Settings) -> Any:
    return pooled_key(chosen) if chosen.pools(_opened()) else workspace.data_key()


def key(chosen: Settings | None = None) -> tuple[Any, ...]:
    """Names an audit before its reviews."""
    chosen = chosen or settings.current()
    return data_key(chosen), chosen.model, chosen.labels


def basis(audit: Audit) -> tuple[Any, ...]:
    """Names an audit with its reviews."""
    return key(), hashlib.sha256(repr(audit.records).encode()).digest()


def detector(model: str) -> Detector:
    handed = workspace.current().handed
    return handed.detector if handed and model == NOTEBOOK else Detector.of(_opened(), model)


def _audit(kind: str, chosen: Settings) -> Audit:
    data, finder, handed = dataset(chosen), detector(chosen.model), workspace.current().handed

    def work(job: Job[Audit]) -> Audit:
        if chosen.rate:
            noisy = noisy_data(data, chosen.rate / 100, noise_kind(chosen, data), chosen.seed)
        elif handed and (handed.data, handed.detector, handed.run.seed) == (
            data,
            finder,
            chosen.seed,
        ):
            return handed
        return Audit.of(
            noisy if chosen.rate else data, finder, Run.of(chosen.seed, progress=job.report)
        )

    audit = jobs.result(kind, key(chosen), work)
    reviews = visitor.store(audit.data).reviews()
    if not reviews:
        return audit
    private = tabs.current().private
    held = private.get(f"reviewed_{kind}")
    if not held or held[0] is not audit or held[1] != reviews:
        held = private[f"reviewed_{kind}"] = audit, reviews, audit.with_records(reviews)
    return held[2]


def main() -> Audit:
    """The audit of the sidebar's settings, with the visitor's reviews."""
    return _audit("audit", settings.current())


def beside() -> Audit | None:
    """The other kind of detector on the same labels, if the sidebar asks for it."""
    chosen = settings.current()
    if not chosen.compare:
        return None
    return _audit("beside", replace(chosen, model=other_model(chosen, _opened())))


def without_noise() -> Audit:
    chosen = settings.current()
    return _audit("clean", replace(chosen, rate=0, crowd=False)) if chosen.is_simulated else main()


def script(audit: Audit | None = None) -> Script:
    loaded = workspace.current().loaded
    options = {"X": loaded.file, "labels": loaded.label} | loaded.options if loaded else None
    return Script(settings.current(), _opened(), options, tuple(audit.records) if audit else ())

"""How estimates, detection and accuracy change as more noise is injected."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from labelsift.base.errors import UnreachableRate
from labelsift.base.parallel import in_parallel
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.detect.detector import Detector
from labelsift.detect.finding import Finding
from labelsift.detect.scoring import score, wrong_labels
from labelsift.experiments.holdout import Holdout, pruned, retrained_model
from labelsift.noise.inject import NoiseKind, noisy_data

RATES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
BATCH = 3  # rates in one task, on a CPU


def reachable_rates(data: Dataset, kind: NoiseKind, seeds: Sequence[int]) -> list[float]:
    """The usual rates, squeezed together where this kind of noise cannot reach them."""
    training = Holdout.of(data).training if data.has_features else data
    for top in np.arange(50, 0, -2.5) / 100:
        with suppress(UnreachableRate):
            for seed in seeds:
                noisy_data(training, top, kind, seed)
            return np.linspace(0, top, len(RATES)).round(3).tolist()
    return [0.0]


def sweep(
    data: Dataset,
    kind: NoiseKind,
    rates: Sequence[float],
    seeds: Sequence[int],
    detectors: Sequence[Detector],
    run: Run,
) -> Iterator[dict[str, Any]]:
    """One record for each seed, rate and detector, as soon as it is computed."""
    data = data.portable(pixels=any(detector.model == "cnn" for detector in detectors))
    holdout = Holdout.of(data) if data.has_features else None
    training = holdout.training if holdout else data
    for rate in (min(rates), max(rates)):
        noisy_data(training, rate, kind, run.seed)  # refuse a rate before any work is done
    size = BATCH if run.device.type == "cpu" else len(rates)
    batches = [(seed, rates[at : at + size]) for seed in seeds for at in range(0, len(rates), size)]
    work = partial(_records, training, holdout, kind, detectors)
    for records in in_parallel(work, batches, run):
        yield from records


def _records(
    training: Dataset,
    holdout: Holdout | None,
    kind: NoiseKind,
    detectors: Sequence[Detector],
    batch: tuple[int, Sequence[float]],
    run: Run,
) -> list[dict[str, Any]]:
    """One seed's rates. Their folds are fitted as one batch, and so are their retrained models."""
    seed, rates = batch
    run = replace(run.part(0, 1, f"Auditing at {rates[-1]:.0%} noise"), seed=seed)
    noisy = [noisy_data(training, rate, kind, seed) for rate in rates]
    findings = [
        detector.find_each(noisy, run.part(0, 0.7).step(at, len(detectors)))
        for at, detector in enumerate(detectors)
    ]
    accuracy = np.full((len(detectors) + 1, len(rates)), np.nan)
    if holdout:
        variants: list[Any] = [(data.codes, None) for data in noisy]
        variants += [
            pruned(data.codes, finding.flagged, finding.counts)
            for own in findings
            for data, finding in zip(noisy, own, strict=True)
        ]
        hits = holdout.hits(variants, retrained_model(training, detectors[0]), run.part(0.7, 1))
        accuracy = hits.mean(1).reshape(accuracy.shape)
    return [
        {"detector": detector.name, "rate": rate, "seed": seed}
        | _detection(noisy[at], own[at])
        | {"accuracy_noisy": accuracy[0, at], "accuracy_cleaned": cleaned[at]}
        for at, rate in enumerate(rates)
        for detector, own, cleaned in zip(detectors, findings, accuracy[1:], strict=True)
    ]


def _detection(data: Dataset, finding: Finding) -> dict[str, float]:
    wrong = wrong_labels(data)
    scored = score(
        finding.flagged, np.where(data.codes >= 0, 0, np.nan) if wrong is None else wrong
    )
    return {
        "true_rate": scored.true_rate,
        "estimated_rate": finding.rate.value,
        "precision": scored.precision if scored.true_rate else np.nan,
        "recall": scored.recall,
    }

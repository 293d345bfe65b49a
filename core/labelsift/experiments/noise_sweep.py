"""How estimates, detection and accuracy change as more noise is injected."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from labelsift.base.errors import UnreachableRate
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.detect.detector import Detector
from labelsift.detect.scoring import score, wrong_labels
from labelsift.experiments.holdout import Holdout, pruned, retrained_model
from labelsift.noise.inject import NoiseKind, noisy_data

RATES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)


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
    holdout = Holdout.of(data) if data.has_features else None
    training = holdout.training if holdout else data
    for rate in (min(rates), max(rates)):
        noisy_data(training, rate, kind, run.seed)  # refuse a rate before any work is done
    points = list(product(seeds, rates))
    for at, (seed, rate) in enumerate(points):
        step = replace(run.step(at, len(points), f"Auditing at {rate:.0%} noise"), seed=seed)
        noisy = noisy_data(training, rate, kind, seed)
        wrong = wrong_labels(noisy)
        wrong = np.where(noisy.codes >= 0, 0, np.nan) if wrong is None else wrong
        findings = [detector.find(noisy, step.part(0, 0.7)) for detector in detectors]
        accuracy = np.full(len(detectors) + 1, np.nan)
        if holdout:
            variants = [
                (noisy.codes, None),
                *(pruned(noisy.codes, f.flagged, f.counts) for f in findings),
            ]
            model = retrained_model(data, detectors[0])
            accuracy = holdout.hits(variants, model, step.part(0.7, 1)).mean(1)
        for detector, finding, cleaned in zip(detectors, findings, accuracy[1:], strict=True):
            scored = score(finding.flagged, wrong)
            yield {
                "detector": detector.name,
                "rate": rate,
                "seed": seed,
                "true_rate": scored.true_rate,
                "estimated_rate": finding.rate.value,
                "precision": scored.precision if scored.true_rate else np.nan,
                "recall": scored.recall,
                "accuracy_noisy": accuracy[0],
                "accuracy_cleaned": cleaned,
            }

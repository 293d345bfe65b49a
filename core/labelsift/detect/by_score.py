"""Findings from detectors that only rank the rows, and say where to cut."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from labelsift.base.arrays import Floats, rank_within
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset, Problem
from labelsift.detect.finding import Finding, NoiseRate, expected_counts, sparing_one, with_doubt
from labelsift.detect.simifeat import simifeat
from labelsift.models.dynamics import area_under_margin, swinging_loss


@dataclass(frozen=True)
class Scorer:
    title: str
    suspicion: Callable[[Problem, Run], Floats]
    cuts: bool = True  # it flags a row above 0; else confident learning says how many


SCORERS = {
    "aum": Scorer("area under the margin", area_under_margin),
    "simifeat": Scorer("SimiFeat", simifeat),
    "o2u": Scorer("O2U-Net", swinging_loss, cuts=False),
}


def scored(data: Dataset, scorer: Scorer, plain: Finding, run: Run) -> Finding:
    """`plain` is confident learning's finding. It suggests the classes, and makes the diagnosis."""
    labels, problem = data.codes, data.problem
    rows = problem.rows[problem.labels >= 0]
    suspicion = problem.by_row(scorer.suspicion(problem, run))[rows]
    count = int((suspicion > 0).sum()) if scorer.cuts else round(plain.rate.value * len(rows))
    # These scores are no chances. A row's place gives one that crosses a half at the cut.
    place = rank_within(0 * rows, -suspicion)
    p_wrong = np.full(len(labels), np.nan)
    p_wrong[rows] = 1 / (1 + np.exp(((place + 0.5 - count) / (1 + count / 5)).clip(-30, 12)))
    flagged = sparing_one(labels, (p_wrong > 0.5) & ~plain.diagnosis.too_small[labels], p_wrong)
    beliefs, value = with_doubt(labels, plain.probs, p_wrong, labels >= 0), count / len(rows)
    return replace(
        plain,
        beliefs=beliefs,
        p_wrong=p_wrong,
        flagged=flagged,
        counts=expected_counts(labels, beliefs),
        rate=NoiseRate(value, min(value, plain.rate.low), max(value, plain.rate.high)),
    )

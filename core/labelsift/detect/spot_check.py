"""The noise rate after reviews. Only rows that were drawn at random can measure it fairly.

Every audit has one fixed queue of rows in random order. However answers were chosen, the front
of that queue that they cover is a random sample.
"""

from dataclasses import dataclass

import numpy as np

from labelsift.base.arrays import Floats, Mask, Rows
from labelsift.data.dataset import Dataset
from labelsift.detect.finding import Finding, NoiseRate

FEWEST = 15  # answers that make a spot check
COVERED = 0.75  # of the queue's front must be answered, so a few rows may be skipped
HIDDEN = 0.25  # prior chance that the model's range misses, as it does for errors made by a rule


@dataclass(frozen=True)
class SpotCheck:
    queue: Rows
    weights: Floats  # of each row of the data; doubtful rows come up sooner
    times: Floats  # at which each row of the queue is drawn

    @classmethod
    def of(cls, data: Dataset, finding: Finding, seed: int) -> "SpotCheck":
        p_wrong = np.nan_to_num(finding.p_wrong)
        weights = np.sqrt(p_wrong * (1 - p_wrong)) + 0.25
        draws = np.random.default_rng([seed, 4]).exponential(size=len(data))
        times = data.problem.by_row(draws) / weights
        queue = np.argsort(times, kind="stable")
        queue = queue[data.codes[queue] >= 0]
        return cls(queue, weights, times[queue])

    def sample(self, answered: Mask) -> tuple[Rows, Floats]:
        """The answered rows at the queue's front, and every row's chance of being among them."""
        done = answered[self.queue]
        dense = np.flatnonzero(done & (done.cumsum() >= COVERED * np.arange(1, len(done) + 1)))
        length = dense[-1] + 1 if len(dense) else 0
        time = self.times[length] if length < len(done) else np.inf
        chance = -np.expm1(-self.weights * time) * done[:length].sum() / max(1, length)
        return self.queue[:length][done[:length]], chance


def reviewed_rate(
    before: NoiseRate, check: SpotCheck, p_wrong: Floats, answered: Mask, unseen: Floats
) -> NoiseRate:
    """`p_wrong` is 0 or 1 on answered rows, where `unseen` holds what the model had expected."""
    counted = np.isfinite(p_wrong)
    n_rows, value = max(1, counted.sum()), float(np.nansum(p_wrong) / max(1, counted.sum()))
    least = float(p_wrong[answered].sum() / n_rows)
    open_share = float((counted & ~answered).sum() / n_rows)
    rows, chance = check.sample(answered)
    if open_share == 0:
        return NoiseRate(value, value, value, int(answered.sum()))
    if len(rows) < FEWEST:
        low = max(least, value - (before.value - before.low) * open_share)
        high = min(least + open_share, value + (before.high - before.value) * open_share)
        return NoiseRate(value, low, high)

    # The model is a control variate: the sample only has to measure how far it is off.
    surprise, stands_for = p_wrong[rows] - unseen[rows], 1 / chance[rows] - 1
    estimate = value + surprise @ stands_for / n_rows
    rest = counted & ~answered
    expected = (p_wrong[rest] * (1 - p_wrong[rest])) @ (1 / chance[rest])
    observed = surprise**2 @ (stands_for * (stands_for + 1))
    error = np.sqrt((expected + observed) / 2 + np.mean(stands_for**2)) / n_rows + 1e-6

    rates = np.linspace(least, least + open_share, 2001)
    inside = (rates >= before.low) & (rates <= before.high)
    spread = max(0.01, (before.high - before.low) / 3)
    prior = np.exp(-0.5 * ((rates - before.value) / spread) ** 2) / (2.5 * spread)
    prior = (1 - HIDDEN) * (prior + inside / (3 * spread)) / 2 + HIDDEN * np.where(
        rates > before.low, 1.5, 0.3
    )
    estimate = np.clip((estimate + value) / 2, least, least + open_share)
    mass = (prior * np.exp(-0.5 * ((rates - estimate) / error) ** 2) + 1e-300).cumsum()
    low, middle, high = np.interp([0.015, 0.5, 0.985], mass / mass[-1], rates)
    return NoiseRate(float(middle), float(low), float(high), len(rows))

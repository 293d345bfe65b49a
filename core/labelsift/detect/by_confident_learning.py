"""A finding by confident learning, on one model's probabilities."""

from dataclasses import replace

import numpy as np
import torch

from labelsift.base.arrays import BLANK, Array, Codes, Floats
from labelsift.data.dataset import Dataset
from labelsift.detect.confident import ConfidentLearning
from labelsift.detect.diagnosis import diagnose, diagnose_in_parts, looks_memorised
from labelsift.detect.finding import Finding, NoiseRate, with_doubt
from labelsift.detect.rank import rivals, self_confidence


class Rules:
    """Confident learning on a data set, without the classes that are too small to judge."""

    def __init__(self, data: Dataset, probs: Floats, device: torch.device) -> None:
        self._data, self._probs, problem = data, probs, data.problem
        if data.is_vast:
            arranged, self._diagnosis = probs, diagnose_in_parts(problem.labels, probs)
        else:
            arranged = probs.take(problem.rows, 0).take(problem.classes, 1)
            self._diagnosis = diagnose(problem.labels, arranged.T)
        small = np.append(self._diagnosis.too_small, False)[problem.labels]
        self._learning = ConfidentLearning(np.where(small, BLANK, problem.labels), arranged, device)

    @property
    def self_confidence(self) -> Floats:
        return self_confidence(self._data.codes, self._probs)

    def flags(self, rule: str, frac_noise: float = 1.0) -> Array:
        return self._data.problem.by_row(self._learning.flags(rule, frac_noise))

    def finding(self, rule: str, frac_noise: float, given: bool) -> Finding:
        labels, probs, classes = self._data.codes, self._probs, self._data.problem.classes
        order, sizes = np.argsort(classes), self._data.class_sizes.to_numpy()
        counts = self._learning.calibrated[np.ix_(order, order)]
        counts += np.diag(sizes - counts.sum(1))
        p_wrong = _spread(labels, probs, sizes - counts.diagonal())
        value = 1 - counts.trace() / sizes.sum()
        bounds = [self.flags(name).sum() / sizes.sum() for name in ("both", "confusion")]
        memorised = given and looks_memorised(labels, probs)
        return Finding(
            probs,
            probs if self._data.is_vast else with_doubt(labels, probs, p_wrong, labels >= 0),
            p_wrong,
            self.flags(rule, frac_noise),
            counts,
            NoiseRate(float(value), float(min(value, *bounds)), float(max(value, *bounds))),
            replace(self._diagnosis.reordered(classes), memorised=memorised),
        )


def _spread(labels: Codes, probs: Floats, wrong: Array) -> Floats:
    """Share each class's count of errors among its rows, by how far a rival leads their label."""
    own, rival = self_confidence(labels, probs), self_confidence(rivals(labels, probs), probs)
    odds = ((rival.astype(float) + 1e-3) / (own + 1e-3)) ** 2
    shift, step = np.zeros(len(wrong)), 16.0
    for _ in range(20):  # bisection, for every class at once
        p_wrong = odds / (odds + np.exp(shift)[labels])
        shift += step * np.sign(
            np.bincount(labels + 1, p_wrong, len(wrong) + 1)[1:] - np.maximum(wrong, 0.05)
        )
        step /= 2
    return np.where(labels >= 0, p_wrong, np.nan)

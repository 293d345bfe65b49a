"""Hold rows out, retrain on what is left, and score on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labelsift.base.arrays import BLANK, Codes, Floats, Mask
from labelsift.base.errors import InputError
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.detect.detector import Detector
from labelsift.models.predict import predict, quick_model
from labelsift.models.tasks import Task, deal_folds


@dataclass(frozen=True)
class Holdout:
    training: Dataset  # with the held-out labels hidden
    answers: Codes  # what the held-out rows are scored against; BLANK elsewhere

    @classmethod
    def of(cls, data: Dataset, verified: Codes | None = None) -> "Holdout":
        """The user's test split, or else a quarter of the rows. Injected noise never reaches it.

        `verified` classes replace the labels of held-out rows. As they are few, more are held out.
        """
        features, before = data.features, data.codes_before_noise
        verified = np.full(len(data), BLANK) if verified is None else verified
        held = features.restored(features.is_test)
        if not held.any():
            clean = (data if before is None else data.with_noisy_codes(before)).problem
            held = clean.by_row(deal_folds(clean, 4, seed=0) == 0)
            groups = features.restored(features.groups)
            drawn = (verified >= 0) & (features.restored(features.group_draws(0)) < 1 / 3)
            held |= np.isin(groups, groups[drawn]) & (np.mean(verified >= 0) < 0.25)
        labels = data.codes if data.truth is None else data.truth
        answers = np.where(held, np.where(verified >= 0, verified, labels), BLANK)
        if (answers < 0).all():
            raise InputError("No held-out row has a label to score against. Label some test rows.")
        return cls(data.hiding(held), answers)

    def hits(self, variants: list[tuple[Codes, Floats | None]], model: Any, run: Run) -> Mask:
        """For each set of training labels and class weights, which held-out rows it gets right."""
        problem = self.training.problem
        asked = np.flatnonzero(self.answers[problem.rows] >= 0)
        tasks = [
            Task(
                problem.arranged(codes),
                asked,
                None if weights is None else weights[problem.classes],
            )
            for codes, weights in variants
        ]
        guesses = np.stack([probs.argmax(1) for probs in predict(problem, model, tasks, run)])
        return guesses == problem.arranged(self.answers)[asked]


def pruned(codes: Codes, removed: Mask, counts: Floats) -> tuple[Codes, Floats | None]:
    """Labels without those rows, and weights that give each class its estimated true mass again."""
    left = np.where(removed, BLANK, codes)
    sizes = np.bincount(left[left >= 0], minlength=len(counts))
    return left, np.clip(counts.sum(0) / np.maximum(sizes, 1), 0.1, 10) if removed.any() else None


def retrained_model(data: Dataset, detector: Detector) -> Any:
    """The detector's own model, where it has one that can be trained."""
    return quick_model(data.problem) if detector.own_model in (None, "given") else detector.model

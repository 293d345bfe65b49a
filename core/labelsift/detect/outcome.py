"""A finding with its data and its reviews: the questions that one can ask of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from labelsift.base.arrays import Array, Codes, Floats, Mask, Rows, cross_counts
from labelsift.base.errors import InputError, counted, listed
from labelsift.base.memo import Memo
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.data.labels import Classes
from labelsift.data.neighbours import neighbours
from labelsift.detect.clusters import cluster_errors
from labelsift.detect.detector import Detector
from labelsift.detect.finding import Finding, NoiseRate
from labelsift.detect.rank import rivals
from labelsift.detect.review_files import Review
from labelsift.detect.reviews import DROP, Answer, Answers, Outlook, outlook, queue, reviewed
from labelsift.detect.scoring import Score, score, wrong_labels
from labelsift.detect.spot_check import SpotCheck
from labelsift.detect.verdict import Verdict, verdict
from labelsift.noise.matrices import NoiseModel, class_matrix


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """Never changes: reviews and new labels give a new one."""

    data: Dataset
    detector: Detector
    run: Run
    unreviewed: Finding
    classes: Classes  # the data's, then any that reviewers added
    answered: Mapping[int, Answer] = field(default_factory=dict)
    memo: Memo = field(default_factory=Memo)  # of what reviews do not change

    @cached_property
    def answers(self) -> Answers:
        return Answers.of(self.answered, len(self.data))

    @property
    def spot_check(self) -> SpotCheck:
        return self.memo.get(
            "spot check", lambda: SpotCheck.of(self.data, self.unreviewed, self.run.seed)
        )

    @cached_property
    def finding(self) -> Finding:
        if not self.answered:
            return self.unreviewed
        teach = self.detector.is_default
        return reviewed(
            self.data, self.unreviewed, self.answers, self.spot_check, teach, self.run.device
        )

    @cached_property
    def rivals(self) -> Codes:
        """Each row's competing class, or the class that a reviewer moved it to."""
        moved = (self.answers.codes >= 0) & (self.answers.codes != self.data.codes)
        return np.where(moved, self.answers.codes, rivals(self.data.codes, self.finding.beliefs))

    @cached_property
    def suggested(self) -> Codes:
        return np.where(self.finding.flagged | (self.data.codes < 0), self.rivals, self.data.codes)

    @property
    def p_no_class(self) -> Floats:
        """Each row's chance of belonging to no class, by the default detector on features."""
        chances = self.unreviewed.p_no_class
        return np.full(len(self.data), np.nan) if chances is None else chances

    @cached_property
    def no_class(self) -> Mask:
        """The flagged rows that had better be dropped than relabelled."""
        return self.finding.flagged & ~self.answers.given & (self.p_no_class > 0.5)

    @cached_property
    def suspects(self) -> Rows:
        """Positions of the flagged rows, the most suspect first."""
        return self.by_suspicion(np.flatnonzero(self.finding.flagged))

    def by_suspicion(self, rows: Rows) -> Rows:
        return rows[np.argsort(-self.finding.p_wrong[rows], kind="stable")]

    @property
    def table(self) -> pd.DataFrame:
        """The input's rows, order and index, with given, suggested, p_wrong, flagged, no_class."""
        columns = {
            "given": self.classes.named(self.data.codes),
            "suggested": self.classes.named(self.suggested),
            "p_wrong": self.finding.p_wrong,
            "flagged": self.finding.flagged,
            "no_class": self.no_class,
        }
        return pd.DataFrame(columns, self.data.index)

    @property
    def noise_rate(self) -> NoiseRate:
        return self.finding.rate

    @property
    def verdict(self) -> Verdict:
        return verdict(self.data, self.finding, self.detector.is_default)

    @property
    def answer(self) -> str:
        """The result in one sentence."""
        labels, flagged = counted(int((self.data.codes >= 0).sum()), "label"), len(self.suspects)
        if self.verdict.trust == "none":
            return f"The {labels} cannot be judged from this data."
        if not flagged:
            return f"None of the {labels} is flagged as wrong."
        strays = int(self.no_class.sum())
        return (
            f"About {self.noise_rate.value:.1%} of the {labels} look wrong, and "
            f"{counted(flagged, 'row is', 'rows are')} flagged"
            + f", {strays:,} of them as belonging to no class" * bool(strays)
            + "."
        )

    @property
    def joint(self) -> pd.DataFrame:
        """Estimated counts of rows by given label and true class."""
        return class_matrix(self.finding.counts, self.data.classes)

    @property
    def noise_model(self) -> NoiseModel:
        """From the joint: transition, inverse, true_prior, class_noise, class_weights."""
        return NoiseModel(self.finding.counts, self.data.classes)

    @property
    def true_counts(self) -> Array | None:
        truth = self.data.truth
        return (
            None if truth is None else cross_counts(self.data.codes, truth, len(self.data.classes))
        )

    @property
    def score(self) -> Score | None:
        """The flags against the true labels, or against the injected flips."""
        wrong = wrong_labels(self.data)
        return None if wrong is None else score(self.finding.flagged, wrong)

    def cell_rows(self, given: int, true: int) -> Rows:
        """As many rows as a cell of the joint counts: those likeliest to belong to it."""
        rows = np.flatnonzero(self.data.codes == given)
        return rows[np.argsort(-self.finding.beliefs[rows, true], kind="stable")][
            : self.finding.counts[given, true]
        ]

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """The flagged rows in groups, each with a description and its rows' positions."""
        return cluster_errors(
            self.data,
            self.suspects,
            self.no_class,
            self.suggested,
            self.finding.p_wrong,
            self.classes.names,
            self.run.device,
        )

    def nearest(self, rows: Rows, count: int = 5) -> list[Rows]:
        """For each of these positions, its nearest labelled rows outside its own group."""
        if not self.data.has_features:
            return [rows[:0] for _ in rows]
        problem, near = self.data.problem, neighbours(self.data.features, self.run.device)
        places = problem.by_row(np.arange(len(self.data)))[rows]
        usable = np.isfinite(near.distances[places]) & (problem.labels[near.rows[places]] >= 0)
        return [
            problem.rows[own[ok][:count]] for own, ok in zip(near.rows[places], usable, strict=True)
        ]

    def queue(self, count: int, order: str = "teach") -> Rows:
        return queue(self.data, self.finding, self.answers, self.spot_check, order, max(0, count))

    def next_to_review(self, count: int = 50, *, order: str = "teach") -> list[Any]:
        """Entries of `table.index`. `order` is "teach", "suspect" or "spot_check"."""
        return self.data.index[self.queue(count, order)].tolist()

    @property
    def outlook(self) -> Outlook:
        """How many errors are probably left, and whether to go on reviewing."""
        return outlook(self.data, self.finding, self.answers)

    def with_reviews(
        self,
        labels: Mapping[Any, Any] | None = None,
        *,
        drop: Iterable[Any] = (),
        bulk: bool = False,
    ) -> Self:
        """Add answers, keyed by entries of `table.index`. A label of None takes an answer back.

        Set `bulk` for answers that nobody checked one by one: they apply, but teach nothing.
        """
        labels = {} if labels is None else dict(labels)
        rows, dropped = self.data.positions(labels), self.data.positions(drop)
        if len(both := np.intersect1d(rows, dropped)):
            raise InputError(
                f"Row {listed(self.data.index[both])} has a label and is dropped. Choose one."
            )
        named = (
            Review(int(row), label, bulk=bulk)
            for row, label in zip(rows, labels.values(), strict=True)
        )
        return self.with_records(
            [*named, *(Review(int(row), drop=True, bulk=bulk) for row in dropped)]
        )

    def with_records(self, reviews: Iterable[Review]) -> Self:
        reviews, answered = list(reviews), dict(self.answered)
        names = pd.Series([review.label for review in reviews], dtype=object)
        classes = self.classes.extended(names)
        for review, code in zip(reviews, classes.coded(names).tolist(), strict=True):
            answered.pop(review.row, None)
            if review.drop or code >= 0:
                answered[review.row] = Answer(DROP if review.drop else code, review.bulk)
        return replace(self, classes=classes, answered=answered)

    @property
    def records(self) -> list[Review]:
        return [
            Review(
                row, None if a.code == DROP else self.classes.names[a.code], a.code == DROP, a.bulk
            )
            for row, a in self.answered.items()
        ]

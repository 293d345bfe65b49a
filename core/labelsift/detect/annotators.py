"""A consensus of several annotators, and what it says about each of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from labelsift.base.arrays import Codes, Floats, Rows
from labelsift.base.errors import InputError, check_choice, counted, listed
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.data.limits import check_limit
from labelsift.data.votes import Votes
from labelsift.detect.joined_votes import joined
from labelsift.detect.pooling import crowdlab, dawid_skene, summed
from labelsift.models.predict import out_of_sample, quick_model
from labelsift.noise.matrices import class_matrix

SLACK = 0.01  # on an interval, as the consensus is not the truth


def _crowdlab(data: Dataset, votes: Votes, run: Run) -> Floats:
    if data.pred_probs is not None:
        return crowdlab(votes, data.pred_probs)
    problem = replace(data, codes=votes.majority(len(data), len(data.classes))).problem
    return crowdlab(votes, problem.by_class(out_of_sample(problem, quick_model(problem), 5, run)))


POOLS: dict[str, tuple[str, Callable[[Dataset, Votes, Run], Floats] | None]] = {
    "labelsift": ("labelsift", None),
    "majority": (
        "Majority vote",
        lambda data, votes, _: votes.shares(len(data), len(data.classes)),
    ),
    "dawid_skene": (
        "Dawid-Skene",
        lambda data, votes, _: dawid_skene(votes, len(data), len(data.classes)),
    ),
    "crowdlab": ("CROWDLAB", _crowdlab),
}


@dataclass(frozen=True, eq=False, repr=False)
class Pooled:
    source: Dataset
    votes: Votes
    method: str
    run: Run
    beliefs: Floats  # (n, K)
    rightness: Floats  # the chance that each vote is right, by labelsift's method

    @classmethod
    def of(cls, data: Dataset, method: str, run: Run) -> Self:
        check_choice("consensus", method, POOLS)
        if (votes := data.votes) is None:
            raise InputError("A consensus needs each annotator's labels. Pass annotations.")
        cells = max(len(votes.rows), len(votes.names) * len(data.classes)) * len(data.classes)
        check_limit("The table of annotations", 5 * cells, "rows times classes")
        beliefs, others = joined(data, votes, run.part(0, 0.8))
        # A belief with the vote in it flatters the annotator, and one without it does the opposite.
        own = np.arange(len(others)), votes.codes
        rightness = (beliefs[votes.rows, votes.codes] + others[own]) / 2
        if pool := POOLS[method][1]:
            beliefs = pool(data, votes, run.part(0.8, 1))
        return cls(data, votes, method, Run(run.seed, run.device), beliefs, rightness)

    @cached_property
    def _sizes(self) -> Rows:
        return np.bincount(self.votes.rows, minlength=len(self.source))

    @cached_property
    def codes(self) -> Codes:
        """A row without votes keeps the label that it has."""
        return np.where(self._sizes > 0, self.beliefs.argmax(1), self.source.codes)

    @cached_property
    def data(self) -> Dataset:
        """The data set, with the consensus as its labels."""
        return replace(self.source, codes=self.codes, by_consensus=True)

    @cached_property
    def _majority(self) -> Codes:
        return self.votes.majority(*self.beliefs.shape)

    @property
    def table(self) -> pd.DataFrame:
        """The input's rows, with consensus, confidence, majority and the number of votes."""
        columns = {
            "consensus": self.source.classes.named(self.codes),
            "confidence": np.where(self._sizes > 0, self.beliefs.max(1), np.nan),
            "majority": self.source.classes.named(self._majority),
            "votes": self._sizes,
        }
        return pd.DataFrame(columns, self.source.index)

    @cached_property
    def annotators(self) -> pd.DataFrame:
        """Best first: each one's accuracy, its 90% interval, and the number of their labels."""
        from scipy.special import betaincinv

        votes = self.votes
        counts = np.bincount(votes.annotators, minlength=len(votes.names))
        hits = np.bincount(votes.annotators, self.rightness, len(counts))
        usual = self.rightness.mean()  # which counts as one more label for everybody
        right, wrong = hits + usual, counts - hits + 1 - usual
        columns = {
            "accuracy": right / (right + wrong),
            "low": (betaincinv(right, wrong + 1, 0.05) - SLACK).clip(0),
            "high": (betaincinv(right + 1, wrong, 0.95) + SLACK).clip(max=1),
            "labels": counts,
        }
        table = pd.DataFrame(columns, pd.Index(votes.names, name="annotator", tupleize_cols=False))
        if (truth := self.source.truth) is not None:
            known = truth[votes.rows] >= 0
            hits = pd.Series(votes.codes == truth[votes.rows])[known].groupby(
                votes.annotators[known]
            )
            table["true_accuracy"] = hits.mean().reindex(range(len(table))).to_numpy()
        return table.sort_values("accuracy", ascending=False, kind="stable")

    def confusion(self, annotator: Any) -> pd.DataFrame:
        """Expected counts of one annotator's labels, by given label and true class."""
        if (code := self._code(annotator)) is None:
            raise InputError(
                f"There is no annotator '{annotator}'. Use {listed(self.votes.names)}."
            )
        own, classes = self.votes.annotators == code, self.source.classes
        counts = summed(self.beliefs[self.votes.rows[own]], self.votes.codes[own], len(classes))
        return class_matrix(counts, classes)

    def _code(self, annotator: Any) -> int | None:
        names = [str(name) for name in self.votes.names]
        return names.index(str(annotator)) if str(annotator) in names else None

    def unsettled(self, count: int) -> Rows:
        """Where one more label would help most: the consensus is unsure, and rests on few."""
        doubt = np.where(self._sizes > 0, 1 - self.beliefs.max(1), self.source.codes < 0)
        return np.argsort(-doubt / np.sqrt(1 + self._sizes), kind="stable")[: max(0, count)]

    def next_to_label(self, count: int = 50) -> list[Any]:
        """Entries of `table.index` that most need another opinion."""
        return self.source.index[self.unsettled(count)].tolist()

    @property
    def errors(self) -> dict[str, int] | None:
        """Of the consensus and of the majority vote, where the truth is known."""
        if (truth := self.source.truth) is None:
            return None
        counted = (truth >= 0) & (self._sizes > 0)
        found = {"consensus": self.codes, "majority": self._majority}
        return {name: int((codes != truth)[counted].sum()) for name, codes in found.items()}

    @property
    def answer(self) -> str:
        """The result in one sentence."""
        board = self.annotators
        best, changed = (
            board["low"].idxmax(),
            int((self.codes != self._majority)[self._sizes > 0].sum()),
        )
        return (
            f"Of {len(board):,} annotators, '{best}' is the surest choice, with about "
            f"{board['accuracy'][best]:.0%} right"
            + f", and the consensus overrules the majority on {counted(changed, 'row')}"
            * bool(changed)
            + "."
        )

"""`Consensus`: pooled votes that can draw themselves, and be audited."""

from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from labelsift.base.arrays import Rows, cross_counts
from labelsift.base.panel import panel
from labelsift.detect.annotators import Pooled
from labelsift.detect.rank import rivals
from labelsift.figures import annotators, joint, pages
from labelsift.figures.cards import Cards
from labelsift.noise.matrices import whole_rows


@dataclass(frozen=True, eq=False, repr=False)
class Consensus(Pooled):
    """What `consensus` returns. Start with `table` and `annotators`; `data` can be audited."""

    def plot_annotators(self) -> go.Figure:
        return annotators.plot_annotators(self.annotators)

    def plot_confusion(self, annotator: Any) -> go.Figure:
        counts, votes, truth = self.confusion(annotator), self.votes, self.source.truth
        own = votes.annotators == self._code(annotator)
        true = (
            None
            if truth is None
            else cross_counts(votes.codes[own], truth[votes.rows[own]], len(counts))
        )
        return joint.plot_joint(
            whole_rows(counts.to_numpy()), self.source.classes, truth=true, diagonal=True
        )

    def rows_html(self, rows: Rows) -> str:
        """The rows at these positions, each with its consensus, its runner-up and its votes."""
        names, codes = self.source.classes.names, self.codes
        doubts, never = 1 - self.beliefs.max(1), codes < -1
        cards = Cards(
            self.data, self.source.classes, rivals(codes, self.beliefs), doubts, never, never
        ).of(rows)
        tally = self.votes.of_rows(rows).tally(len(rows), len(names))
        for card, own in zip(cards, tally, strict=True):
            ranked = sorted(own.nonzero()[0], key=lambda code: -own[code])
            card["votes"] = ", ".join(f"{names[code]} ×{own[code]}" for code in ranked) or "none"
        return pages.rendered("rows", cards=cards, truth_name="truly")

    def __repr__(self) -> str:
        return f"{self.answer}\n{self.annotators.round(2)}"

    def _repr_html_(self) -> str:
        unsettled = panel("The rows that most need another opinion") + self.rows_html(
            self.unsettled(6)
        )
        return panel(self.answer, table=self.annotators) + unsettled

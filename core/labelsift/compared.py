"""Methods, or detectors, side by side: results that can draw and show themselves."""

from dataclasses import dataclass

import pandas as pd
import plotly.graph_objects as go

from labelsift.base.panel import panel
from labelsift.experiments.comparison import Runs
from labelsift.experiments.detectors import Contest
from labelsift.figures import comparison, detectors


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Runs):
    """What `compare` returns. Start with `leaderboard` and `plot_curves`."""

    def plot_curves(self) -> go.Figure:
        return comparison.plot_training(self)

    def plot_leaderboard(self) -> go.Figure:
        references = [entry.name for entry in self.entries if entry.is_reference]
        return comparison.plot_leaderboard(self.leaderboard, references)

    def plot_coverage(self) -> go.Figure:
        return comparison.plot_coverage(self)

    @property
    def notes(self) -> list[str]:
        trusted = any(entry.trusted and self.finished(entry) for entry in self.entries)
        data, notes = (
            self.arena.data,
            [self.arena.about_accuracy, *[self.arena.about_trusted] * trusted],
        )
        if data.votes is None and any(
            e.method == "crowd_layer" and self.finished(e) for e in self.entries
        ):
            notes.append("The annotators are simulated from the true labels: ten, three to a row.")
        if self.about_groups:
            notes.append(
                "The gap is the share of one group's predictions that must change to match "
                "another's." + " The two groups are simulated." * (data.sensitive is None)
            )
        return notes

    @property
    def failed(self) -> dict[str, str]:
        """Why each method that did not finish failed."""
        return {
            entry.name: self.failures[entry] for entry in self.entries if entry in self.failures
        }

    @property
    def for_reading(self) -> pd.DataFrame:
        """The leaderboard as text."""
        board = self.leaderboard
        tied = board["rank"].duplicated(keep=False)
        spread = board["spread"].map(lambda s: "" if pd.isna(s) else f" ± {100 * s:.1f}")
        columns = {
            "rank": [
                "" if pd.isna(rank) else f"{rank}{' (tie)' * is_tied}"
                for rank, is_tied in zip(board["rank"], tied, strict=True)
            ],
            "method": board.index,
            "accuracy": [f"{a:.1%}{s}" for a, s in zip(board["accuracy"], spread, strict=True)],
            "against plain": board["against_plain"].to_numpy(),
            "time": [f"{seconds:.1f} s" for seconds in board["seconds"]],
        }
        if "on_verified" in board:
            columns["on verified rows"] = [f"{share:.0%}" for share in board["on_verified"]]
        if "gap" in board:
            columns["gap between groups"] = [f"{gap:.1%}" for gap in board["gap"]]
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        failed = [f"{name} failed: {why}" for name, why in self.failed.items()]
        return "\n".join(
            [self.answer, self.for_reading.to_string(index=False), *self.notes, *failed]
        )

    def _repr_html_(self) -> str:
        failed = [f"{name} failed: {why}" for name, why in self.failed.items()]
        return panel(self.answer, [*self.notes, *failed], self.for_reading.set_index("method"))


@dataclass(frozen=True, eq=False, repr=False)
class Detectors(Contest):
    """What `compare_detectors` returns. Start with `table` and `plot`."""

    def plot(self) -> go.Figure:
        return detectors.plot_detectors(self)

    @property
    def answer(self) -> str:
        if self.estimated:
            return (
                f"This data has no true labels, so each is measured by what {self.table.index[0]} "
                "expects. That shows how far they agree, and not which is best."
            )
        best = self.table["mistakes"].idxmin()
        return f"The fewest mistakes, {self.table['mistakes'][best]:,}, are made by {best}."

    def __repr__(self) -> str:
        return f"{self.answer}\n{self.table.round(2).to_string()}"

    def _repr_html_(self) -> str:
        return panel(self.answer, table=self.table)

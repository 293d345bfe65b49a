"""`Comparison`: runs of several methods that can draw and show themselves."""

from dataclasses import dataclass

import pandas as pd
import plotly.graph_objects as go

from labelsift.experiments.comparison import Runs
from labelsift.figures import comparison, pages


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Runs):
    """What `compare` returns. Start with `leaderboard` and `plot_curves`."""

    def plot_curves(self) -> go.Figure:
        return comparison.plot_training(self)

    def plot_leaderboard(self) -> go.Figure:
        references = [entry.name for entry in self.entries if entry.is_reference]
        return comparison.plot_leaderboard(self.leaderboard, references)

    @property
    def notes(self) -> list[str]:
        trusted = any(entry.trusted and self.finished(entry) for entry in self.entries)
        return [self.arena.about_accuracy, *[self.arena.about_trusted] * trusted]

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
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        failed = [f"{name} failed: {why}" for name, why in self.failed.items()]
        return "\n".join(
            [self.answer, self.for_reading.to_string(index=False), *self.notes, *failed]
        )

    def _repr_html_(self) -> str:
        return pages.rendered("comparison", comparison=self)

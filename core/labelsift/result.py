"""`Audit`: an outcome that can draw, correct and save itself."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

import labelsift
from labelsift.base.arrays import Rows
from labelsift.base.panel import panel
from labelsift.base.progress import Progress, shown, silent
from labelsift.base.run import Run
from labelsift.data import export, files
from labelsift.data.dataset import Dataset
from labelsift.data.formats.table import Edits, edited_cells
from labelsift.data.projection import project
from labelsift.detect import review_files
from labelsift.detect.corrections import corrections
from labelsift.detect.detector import Detector
from labelsift.detect.outcome import Outcome
from labelsift.experiments.holdout import retrained_model
from labelsift.experiments.prune_curves import PruneCurves, detection_curves, with_retraining
from labelsift.figures import joint, noise_curves, pages, prune, row_map
from labelsift.figures.cards import Cards
from labelsift.handover import OpenApp
from labelsift.noise.matrices import NoiseModel

Place = str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Outcome):
    """What `audit` returns. Start with `table`, `noise_rate` and `verdict`."""

    @classmethod
    def of(cls, data: Dataset, detector: Detector, run: Run) -> "Audit":
        return cls(
            data, detector, replace(run, progress=silent), detector.find(data, run), data.classes
        )

    def with_labels(self, labels: Any) -> "Audit":
        """A new audit of the same features, without reviews. Work on the features is reused."""
        return Audit.of(self.data.with_labels(labels), self.detector, self.run)

    def __repr__(self) -> str:
        return "\n".join([self.answer, f"{self.noise_rate}.", str(self.verdict), *self.data.notes])

    def _repr_html_(self) -> str:
        return pages.rendered("summary", **self._summary(12))

    def _summary(self, n_rows: int) -> dict[str, Any]:
        about = {"answer": self.answer, "rate": self.noise_rate, "verdict": self.verdict}
        return about | {"notes": self.data.notes} | self._rows(self.suspects[:n_rows])

    def _rows(self, rows: Rows) -> dict[str, Any]:
        truth_name = "truly" if self.data.true_codes is not None else "before the noise"
        return {"cards": self.cards.of(rows), "truth_name": truth_name}

    def rows_html(self, rows: Rows) -> str:
        """The rows at these positions, as pictures, texts or cells."""
        return pages.rendered("rows", **self._rows(rows))

    def explain(self, key: Any, count: int = 5) -> "Explanation":
        """Why a row, given by its entry of `table.index`, is or is not suspect."""
        rows = self.data.positions([key])
        near, row = self.nearest(rows, count)[0], rows[0]
        given, rival = self.classes.named(np.array([self.data.codes[row], self.rivals[row]]))
        labels, chance = self.data.labels.iloc[near].rename("given"), self.finding.p_wrong[row]
        return Explanation(
            given, rival, float(chance), labels, self.rows_html(np.append(rows, near))
        )

    def open_app(self, *, browser: bool = True, port: int | None = None) -> "OpenApp":
        """Show this audit in the app. `.audit` on the result has the answers given there."""
        return OpenApp(self, browser, port)

    @cached_property
    def cards(self) -> Cards:
        return Cards(
            self.data,
            self.classes,
            self.rivals,
            self.finding.p_wrong,
            self.finding.flagged,
            self.no_class,
        )

    def plot_joint(
        self,
        *,
        values: str = "counts",
        diagonal: bool = False,
        max_classes: int = joint.MOST_CLASSES,
        beside: "Audit | None" = None,
        outlined: tuple[int, int] | None = None,
    ) -> go.Figure:
        """`values` is "counts", "joint" or "rates". `beside` adds another audit of this data."""
        return joint.plot_joint(
            self.finding.counts,
            self.data.classes,
            [(beside.detector.name, beside.finding.counts)] if beside else [],
            self.true_counts,
            title=self.detector.name if beside else "Estimated",
            values=values,
            diagonal=diagonal,
            max_classes=max_classes,
            outlined=outlined,
        )

    def plot_class_noise(self, *, beside: "Audit | None" = None) -> go.Figure:
        """The share of each given label that is wrong."""
        estimates = {a.detector.name: a.noise_model.class_noise for a in (self, beside) if a}
        truth = self.true_counts
        return noise_curves.plot_class_noise(
            estimates, None if truth is None else NoiseModel(truth, self.data.classes).class_noise
        )

    def plot_map(
        self,
        *,
        method: str = "pca",
        colour: str = "given",
        circled: Rows | None = None,
        progress: Progress | bool = True,
    ) -> go.Figure:
        """`method` is "pca" or "umap"; `colour` is "given", "suggested" or "suspicion"."""
        with shown(progress) as report:
            xy = project(self.data, method, self.run.device, report)
        found = self.finding
        points = row_map.Points(
            xy,
            self.classes,
            self.data.codes,
            self.suggested,
            found.p_wrong,
            found.flagged,
            self.no_class,
        )
        return row_map.plot_map(points, colour, circled)

    def prune_curves(
        self,
        *,
        retrain: bool = True,
        model: Any = None,
        steps: int = 3,
        progress: Progress | bool = True,
    ) -> PruneCurves:
        """The trade-offs of pruning. `retrain` adds the held-out accuracy of `model`,
        at `steps` fractions for each rule."""
        with shown(progress) as report:
            run = replace(self.run, progress=report)
            if not (retrain and self.data.has_features):
                return detection_curves(self.data, self.finding, self.detector, run)
            curves = detection_curves(self.data, self.finding, self.detector, run.part(0, 0.1))
            model = retrained_model(self.data, self.detector) if model is None else model
            return with_retraining(
                curves, self.data, self.detector, model, max(1, steps), run.part(0.1, 1)
            )

    def plot_prune(self, *, retrain: bool = True, model: Any = None) -> go.Figure:
        return prune.plot_prune(self.prune_curves(retrain=retrain, model=model))

    def _corrections(self, fix: str) -> tuple[Edits, pd.DataFrame]:
        return corrections(
            self.data,
            self.classes,
            self.answers,
            self.finding.flagged,
            self.no_class,
            self.suggested,
            fix,
        )

    def corrected(self, fix: str = "reviewed") -> pd.DataFrame:
        """The input with the reviews applied. "relabel" or "drop" also fix the flagged rows.

        "suggested" drops those that belong to no class, and relabels the others.
        """
        return edited_cells(self.data.source.table.cells, self._corrections(fix)[0])

    def changes(self, fix: str = "reviewed") -> pd.DataFrame:
        """A row for each change: row, old_label, new_label, action and decided_by."""
        return self._corrections(fix)[1]

    def corrected_file(self, fix: str = "reviewed", suffix: str | None = None) -> bytes:
        """The content of a corrected file, by default in the input's own format."""
        source = self.data.source
        return export.edited_file(
            source, self._corrections(fix)[0], suffix or export.own_suffix(source)
        )

    def save_corrected(self, path: Place, fix: str = "reviewed") -> Path:
        """Write the format that `path` ends in. Class folders: a folder, a zip or a manifest."""
        return export.save_edited(self.data.source, self._corrections(fix)[0], path)

    def report(self) -> str:
        """One HTML page that needs nothing else."""
        charts = {
            "Which classes get confused": self.plot_joint(),
            "How noisy each label is": self.plot_class_noise(),
            "Where the flagged rows lie": self.plot_map(),
            "What pruning would do": self.plot_prune(retrain=False),
        }
        about = {"name": self.data.name, "detector": self.detector.name, "seed": self.run.seed}
        return pages.rendered(
            "report",
            charts=pages.embedded(charts),
            version=labelsift.__version__,
            **about,
            **self._summary(48),
        )

    def save_report(self, path: Place) -> Path:
        return export.save(self.data.source, path, self.report().encode(errors="replace"))

    def save_reviews(self, path: Place) -> Path:
        return export.save(self.data.source, path, review_files.written(self.data, self.records))

    def load_reviews(self, path: files.File) -> "Audit":
        """A new audit with the saved answers added. Answers on other data are refused."""
        return self.with_records(review_files.parsed(self.data, files.content_of(path)))


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    given: Any
    rival: Any  # the competing class
    p_wrong: float
    neighbours: pd.Series  # their labels, nearest first
    html: str  # the row, and then those

    @property
    def answer(self) -> str:
        return (
            f"Labelled '{self.given}', wrong with chance {self.p_wrong:.1%}. "
            f"The competing class is '{self.rival}'."
        )

    def __repr__(self) -> str:
        near = ", ".join(f"{key} ('{label}')" for key, label in self.neighbours.items())
        return self.answer + f" The nearest rows are {near}." * bool(near)

    def _repr_html_(self) -> str:
        return panel(self.answer, ["The row, and its nearest rows:"]) + self.html

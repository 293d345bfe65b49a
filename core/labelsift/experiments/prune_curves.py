"""What pruning more and more rows gains, and what it costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import Mask
from labelsift.base.panel import panel
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.detect.by_confident_learning import Rules
from labelsift.detect.confident import RULES
from labelsift.detect.detector import Detector
from labelsift.detect.finding import Finding
from labelsift.detect.rank import rivals
from labelsift.detect.scoring import score, wrong_labels
from labelsift.experiments.holdout import Holdout, pruned

RANKING, RELABEL, RANDOM = "most_suspect", "relabel", "random"


@dataclass(frozen=True, eq=False)
class PruneCurves:
    detection: pd.DataFrame  # strategy, fraction, precision, recall, noise_left, rows_left
    accuracy: pd.DataFrame | None  # strategy, fraction, accuracy; None without retraining
    estimated: bool  # no true labels: the figures are those that p_wrong leads one to expect
    recommended: float  # the fraction to prune, most suspect first
    reason: str

    def _repr_html_(self) -> str:
        ranking = self.detection[self.detection["strategy"] == RANKING].set_index("fraction")
        lines = [self.reason, *["The figures are estimates."] * self.estimated]
        lead = f"Prune the most suspect {self.recommended:.1%}."
        return panel(lead, lines, ranking.drop(columns="strategy")[::4])


def _paths(
    data: Dataset, finding: Finding, rules: Rules, steps: int, seed: int
) -> Iterator[tuple[str, Mask]]:
    """For each strategy, ever larger sets of rows."""
    labelled = data.problem.rows[data.problem.labels >= 0]
    ranked = labelled[np.argsort(-finding.p_wrong[labelled], kind="stable")]
    shuffled = np.random.default_rng([seed, 7]).permutation(labelled)

    def first(rows: np.ndarray, count: float) -> Mask:
        chosen = np.zeros(len(data), bool)
        chosen[rows[: round(count)]] = True
        return chosen

    most = np.clip(max(2 * finding.rate.value, 1.2 * finding.rate.high), 0.1, 0.8) * len(labelled)
    likely = int((finding.p_wrong > 0.5).sum())
    for count in sorted({likely, *np.linspace(0, most, 2 * steps + 1).round()}):
        yield RANKING, first(ranked, count)
    for count in np.linspace(0, most, steps + 1):
        yield RANDOM, first(shuffled, count)
    doubted = labelled[np.argsort(rules.self_confidence[labelled], kind="stable")]
    for rule in RULES:
        whole = doubted[rules.flags(rule)[doubted]]
        for share in np.linspace(0, 1, steps + 1):
            counts_rows = rule in ("confusion", "confident_joint") or share == 0
            yield (
                rule,
                first(whole, share * len(whole)) if counts_rows else rules.flags(rule, share),
            )


def detection_curves(data: Dataset, finding: Finding, detector: Detector, run: Run) -> PruneCurves:
    truth = wrong_labels(data)
    wrong = finding.p_wrong if truth is None else truth
    n_rows, known = int((data.codes >= 0).sum()), np.isfinite(wrong)
    records = []
    for strategy, removed in _paths(data, finding, detector.rules(data, run), 20, run.seed):
        scored, left = score(removed, wrong), wrong[known & ~removed]
        noise = left.mean() if len(left) else np.nan
        records.append(
            (
                strategy,
                removed.sum() / n_rows,
                scored.precision,
                scored.recall,
                noise,
                n_rows - removed.sum(),
            )
        )
    columns = ["strategy", "fraction", "precision", "recall", "noise_left", "rows_left"]
    table = pd.DataFrame(records, columns=columns).drop_duplicates(["strategy", "fraction"])
    fraction = float((finding.p_wrong > 0.5).sum() / n_rows)
    reason = "Beyond that, a removed row is more likely right than wrong."
    reason = reason if fraction else "No row is more likely wrong than right."
    return PruneCurves(table.reset_index(drop=True), None, truth is None, fraction, reason)


def with_retraining(
    curves: PruneCurves, data: Dataset, detector: Detector, model: Any, steps: int, run: Run
) -> PruneCurves:
    """Add held-out accuracy. The training rows are audited anew, without the held-out labels."""
    holdout = Holdout.of(data)
    training = holdout.training
    finding, codes = detector.find(training, run.part(0, 0.2)), training.codes
    rules = detector.rules(training, run.part(0.2, 0.3))
    suggested = rivals(codes, finding.beliefs)
    points, variants = [], [pruned(codes, np.zeros(len(codes), bool), finding.counts)]
    for strategy, rows in _paths(training, finding, rules, steps, run.seed):
        ways: dict[str, Any] = {strategy: pruned(codes, rows, finding.counts)}
        if strategy == RANDOM:
            ways[RANDOM] = (ways[RANDOM][0], None)
        if strategy == RANKING:
            ways[RELABEL] = (np.where(rows, suggested, codes), None)
        for name, variant in ways.items():
            points.append((name, rows.sum() / (codes >= 0).sum(), len(variants) * int(rows.any())))
            variants += [variant] * int(rows.any())
    hits = holdout.hits(variants, model, run.part(0.3, 1, "Retraining"))
    table = pd.DataFrame(points, columns=["strategy", "fraction", "variant"])
    table["accuracy"] = hits.mean(1)[table["variant"]]

    ranking = table[table["strategy"] == RANKING]
    nearest = ranking.loc[(ranking["fraction"] - curves.recommended).abs().idxmin()]
    gain = hits[nearest["variant"]].astype(float) - hits[0]
    fraction, reason = curves.recommended, curves.reason
    if gain.mean() < -2 * gain.std() / len(gain) ** 0.5:
        best = ranking.loc[ranking["accuracy"].idxmax()]
        fraction, nearest = float(best["fraction"]), best
        reason = "Pruning every likely error lowered the held-out accuracy, and this did best."
    if fraction:
        reason += f" Held-out accuracy goes from {hits[0].mean():.1%} to {nearest['accuracy']:.1%}."
    accuracy = table.drop(columns="variant").drop_duplicates(["strategy", "fraction"])
    return PruneCurves(curves.detection, accuracy, curves.estimated, fraction, reason)

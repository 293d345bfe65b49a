"""Every detector on the same labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np
import pandas as pd

from labelsift.base.parallel import in_parallel
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.detect.by_score import SCORERS
from labelsift.detect.detector import Detector, plain_model
from labelsift.detect.finding import Finding
from labelsift.detect.scoring import score, wrong_labels


@dataclass(frozen=True, eq=False, repr=False)
class Contest:
    table: pd.DataFrame  # by detector: flagged, precision, recall, mistakes, average_precision
    curves: pd.DataFrame  # detector, rows, and the precision and recall of that many suspects
    estimated: bool  # no true labels: an error is what the first detector expects


def usual_detectors(data: Dataset) -> list[str]:
    return list(dict.fromkeys(["auto", plain_model(data), *(SCORERS if data.has_features else ())]))


def _timed(data: Dataset, detector: Detector, run: Run) -> tuple[Finding, float]:
    start = perf_counter()
    return detector.find(data, run), perf_counter() - start


def contest(
    data: Dataset, detectors: Sequence[Detector], run: Run
) -> tuple[pd.DataFrame, pd.DataFrame, bool]:
    """The fields of a `Contest`."""
    portable = data.portable(pixels=any(detector.model == "cnn" for detector in detectors))
    found = list(in_parallel(partial(_timed, portable), detectors, run))
    truth = wrong_labels(data)
    wrong = found[0][0].p_wrong if truth is None else truth
    rows = data.problem.rows[np.isfinite(wrong)[data.problem.rows]]
    most_flags = max(int(finding.flagged.sum()) for finding, _ in found)
    most = min(len(rows), max(20, 1.5 * float(wrong[rows].sum()), 1.1 * most_flags))
    records, curves = {}, []
    for detector, (finding, seconds) in zip(detectors, found, strict=True):
        ranked = wrong[rows[np.argsort(-finding.p_wrong[rows], kind="stable")]]
        errors, scored = np.append(0, ranked.cumsum()), score(finding.flagged, wrong)
        precisions = errors[1:] / np.arange(1, len(errors))
        records[detector.name] = {
            "flagged": int(finding.flagged.sum()),
            "precision": scored.precision,
            "recall": scored.recall,
            "mistakes": round(scored.mistakes),
            "average_precision": precisions @ ranked / errors[-1] if errors[-1] else np.nan,
            "seconds": seconds,
        }
        counts = np.union1d(
            np.linspace(0, most, 60).astype(int), min(len(rows), int(finding.flagged.sum()))
        )
        curves.append(
            pd.DataFrame(
                {
                    "detector": detector.name,
                    "rows": counts,
                    "precision": errors[counts] / counts.clip(1),
                    "recall": errors[counts] / max(errors[-1], 1e-9),
                }
            )
        )
    table = pd.DataFrame.from_dict(records, "index").rename_axis("detector")
    return table, pd.concat(curves, ignore_index=True), truth is None

"""The default detector beside cleanlab. Arguments keep only the cases whose name holds them."""

import sys
import time
import warnings
from itertools import chain

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import labelsift as ls
from cases import Case, with_features, with_probabilities


def peers_probabilities(case: Case) -> np.ndarray:
    """From whichever of a few usual models fits the given labels best."""
    models = [LogisticRegression(C=c, max_iter=300) for c in (1, 10)]
    models += [KNeighborsClassifier(25, weights="distance")]
    models += [HistGradientBoostingClassifier(early_stopping=True, random_state=0)] * (
        case.X.shape[1] < 201
    )
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    found = (
        cross_val_predict(m, case.X, case.labels, cv=folds, method="predict_proba") for m in models
    )
    return min(found, key=lambda p: log_loss(case.labels, 0.99 * p + 0.01 * p.mean()))


def quality(case: Case, flagged: np.ndarray, suspicion: np.ndarray) -> dict[str, float]:
    figures = {"mistakes": np.sum(flagged != case.wrong)}
    if case.wrong.any():
        figures["f1"] = f1_score(case.wrong, flagged)
        figures["ap"] = average_precision_score(case.wrong, suspicion)
    return figures


def peer(case: Case) -> dict[str, float]:
    start = time.perf_counter()
    probs = peers_probabilities(case) if case.probs is None else case.probs
    flagged = find_label_issues(case.labels, probs, n_jobs=1)
    seconds, own = time.perf_counter() - start, probs[np.arange(len(probs)), case.labels]
    return quality(case, flagged, -own) | {"seconds": seconds}


def of_range(case: Case, audit: ls.Audit) -> dict[str, float]:
    rate, true = audit.noise_rate, case.wrong.mean()
    covered = rate.low - 0.01 * (case.group == "clean") <= true <= rate.high
    return {"covered": covered, "width": rate.high - rate.low, "rate_error": abs(rate.value - true)}


def calibration_error(case: Case, p_wrong: np.ndarray) -> float:
    """The mean gap between chance and outcome, by tenths, among rows with a chance above 0.1."""
    rows = pd.DataFrame(
        {"tenth": np.minimum(10 * p_wrong, 9).astype(int), "gap": p_wrong - case.wrong}
    )
    doubted = rows[rows["tenth"] > 0]
    return doubted.groupby("tenth")["gap"].sum().abs().sum() / max(1, len(doubted))


def reviewed(case: Case, audit: ls.Audit, slips: float) -> tuple[ls.Audit, float]:
    """After four batches of fifty answers, and the longest time that a batch took."""
    rng, n_classes, times = np.random.default_rng(0), len(audit.classes), []
    for _ in range(4):
        rows = audit.next_to_review(50)
        errors = (rng.random(len(rows)) < slips) * rng.integers(1, n_classes, len(rows))
        start = time.perf_counter()
        audit = audit.with_reviews(
            dict(zip(rows, (case.truth[rows] + errors) % n_classes, strict=True))
        )
        audit.next_to_review(1)
        times.append(time.perf_counter() - start)
    return audit, max(times)


def ours(case: Case) -> dict[str, float]:
    start = time.perf_counter()
    audit = ls.audit(case.X, case.labels, pred_probs=case.probs, progress=False)
    middle, found = time.perf_counter(), audit.finding
    audit.with_labels(case.labels)
    figures = {"seconds": middle - start, "seconds_again": time.perf_counter() - middle}
    figures |= quality(case, found.flagged, found.p_wrong) | of_range(case, audit)
    if case.wrong.any():
        figures["calibration_error"] = calibration_error(case, found.p_wrong)
    if case.group in ("real", "probs"):
        for name, slips in [("careless", 0.1), ("reviewed", 0)]:
            taught, figures["seconds_a_batch"] = reviewed(case, audit, slips)
            figures[f"mistakes_{name}"] = np.sum(taught.finding.flagged != case.wrong)
        figures |= {f"{name}_reviewed": value for name, value in of_range(case, taught).items()}
    return figures


def main() -> None:
    ls.audit(ls.load_sample("iris"))  # so that no case pays for the imports
    records = []
    for case in chain(with_features(), with_probabilities()):
        if all(word in f"{case.group} {case.name}" for word in sys.argv[1:]):
            theirs = {f"peer_{name}": value for name, value in peer(case).items()}
            records.append({"group": case.group, "case": case.name} | ours(case) | theirs)
    table = pd.DataFrame(records).set_index(["group", "case"]).astype(float)
    print(table.filter(regex="mistakes|^(peer_)?seconds").round(2).to_string(na_rep=""), "\n")
    counts = table.filter(regex="^mistakes")
    # Five are added to each count, so that none against one does not decide a mean.
    ratios = np.log((counts + 5).div(table["peer_mistakes"] + 5, axis=0)).groupby("group").mean()
    means = table.drop(columns=table.filter(like="mistakes").columns).groupby("group").mean()
    print(means.join(np.exp(ratios).add_suffix("_ratio")).T.round(3).to_string(na_rep=""))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()

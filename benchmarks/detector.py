"""The default detector beside cleanlab."""

import time
from contextlib import nullcontext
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
from common import markdown
from peer_threads import at_its_fastest

GROUPS = ["clean", "injected", "instance", "real", "probs"]
ROWS = {
    "mistakes": "Mistakes, as a share of cleanlab's",
    "mistakes_reviewed": "The same after 200 answers, which cleanlab does not get",
    "mistakes_careless": "The same if one answer in ten is wrong",
    "f1": "F1 (cleanlab's)",
    "ap": "Average precision (cleanlab's)",
    "calibration_error": "Mean gap between `p_wrong` and what happens, where it is above 0.1",
    "covered": "Share of cases in which the range holds the true rate",
    "width": "Its mean width",
    "seconds": "Seconds (cleanlab's, with its models)",
    "seconds_again": "Seconds for new labels on the same rows",
    "seconds_a_batch": "Seconds for a batch of 50 answers",
}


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
    with at_its_fastest(case.X, case.labels) if case.probs is None else nullcontext():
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


def detector() -> dict[str, str]:
    ls.audit(ls.load_sample("iris"))  # so that no case pays for the imports
    records = []
    for case in chain(with_features(), with_probabilities()):
        theirs = {f"peer_{name}": value for name, value in peer(case).items()}
        records.append({"group": case.group, "case": case.name} | ours(case) | theirs)
    table = pd.DataFrame(records).set_index(["group", "case"]).astype(float)
    counts = table.filter(regex="^mistakes")
    # Five are added to each count, so that none against one does not decide a mean.
    ratios = np.exp(
        np.log((counts + 5).div(table["peer_mistakes"] + 5, axis=0)).groupby("group").mean()
    )
    means = table.groupby("group").mean().assign(**ratios).loc[GROUPS]

    def cell(group: str, name: str) -> str:
        own, theirs = (means.loc[group].get(each, np.nan) for each in (name, f"peer_{name}"))
        beside = f" ({theirs:.2f})" * bool(np.isfinite(theirs) and name != "mistakes")
        return f"{own:.2f}{beside}" if np.isfinite(own) else ""

    rows = [[title, *(cell(group, name) for group in GROUPS)] for name, title in ROWS.items()]
    lost = table[table["mistakes"] > table["peer_mistakes"]]
    losses = [
        [case, f"{row.peer_mistakes:,.0f}", f"{row.mistakes:,.0f}"]
        for (_, case), row in lost.iterrows()
    ]
    tables = (
        markdown(["", *GROUPS], rows),
        markdown(["Cases that cleanlab wins", "Its mistakes", "Ours"], losses),
    )
    headline = (
        "{clean:.2f} on clean labels, {injected:.2f} under injected noise, {real:.2f} under "
        "real noise"
    )
    return {
        "detector": "\n{}\n\n{}\n".format(*tables),
        "detector-headline": headline.format(**means["mistakes"]),
    }

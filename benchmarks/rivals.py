"""The other detectors, rows of no class, and the consensus of annotators."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from cleanlab.outlier import OutOfDistribution
from scipy.special import logit
from scipy.stats import gmean, spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

import labelsift as ls
from cases import clean_sets, encoded, table, with_features
from common import markdown, timed, versus
from labelsift.detect.by_score import SCORERS
from peer_threads import at_its_fastest


def detectors() -> str:
    """On 2,500 rows of each case with pair, instance or real noise."""
    records = []
    for case in with_features():
        if case.group in ("instance", "real") or "pair" in case.name:
            data, wrong = ls.load(case.X[:2500], case.labels[:2500]), case.wrong[:2500]
            audits = {
                name: ls.audit(data, model=name, progress=False) for name in ("auto", *SCORERS)
            }
            odds = {
                name: logit(own.finding.p_wrong.clip(1e-9, 1 - 1e-9))
                for name, own in audits.items()
            }
            for name, audit in audits.items():
                mixed = 0.8 * odds["auto"] + 0.2 * odds[name].clip(-6, 6)
                precisions = (
                    average_precision_score(wrong, own) for own in (audit.finding.p_wrong, mixed)
                )
                mistakes = (np.sum((own > 0) != wrong) + 5 for own in (odds[name], mixed))
                records.append(
                    (
                        audit.detector.name,
                        case.group,
                        *precisions,
                        *(m / (np.sum((odds["auto"] > 0) != wrong) + 5) for m in mistakes),
                    )
                )
    found = pd.DataFrame(
        records, columns=["name", "group", "ap", "mixed", "mistakes", "mixed_mistakes"]
    )
    rows = [
        [
            name,
            *own.groupby("group")["ap"].mean().map("{:.3f}".format),
            f"{gmean(own['mistakes']):.2f}",
            f"{own['mixed'].mean():.3f}",
            f"{gmean(own['mixed_mistakes']):.2f}",
        ]
        for name, own in found.groupby("name", sort=False)
    ]
    head = [
        "Detector",
        "AP, pair",
        "AP, instance",
        "AP, real",
        "Mistakes",
        "AP when mixed in",
        "Mistakes when mixed in",
    ]
    return markdown(head, rows)


def outsiders() -> str:
    rows = []
    for name, X, truth in (each for each in clean_sets() if each[0] != "adult"):
        for rate in (0.03, 0.12):
            noise = ls.inject_noise(truth, rate, kind="open_set", seed=7)
            kept = np.flatnonzero(pd.notna(noise.labels))[:5000]
            given, outside = (
                np.unique(noise.labels[kept], return_inverse=True)[1],
                noise.flipped[kept],
            )
            labels = ls.inject_noise(given, 0.1).labels
            audit = ls.audit(X[kept], labels, progress=False)
            probs = cross_val_predict(
                LogisticRegression(C=10), X[kept], labels, method="predict_proba"
            )
            theirs = [
                -OutOfDistribution().fit_score(verbose=False, **own)
                for own in ({"features": X[kept]}, {"pred_probs": probs, "labels": labels})
            ]
            scores = (
                f"{average_precision_score(outside, own):.2f} / {roc_auc_score(outside, own):.2f}"
                for own in (audit.p_no_class, *theirs)
            )
            found = (audit.no_class & outside).sum()
            rows.append(
                [
                    f"{name}, {rate:.0%}",
                    *scores,
                    f"{audit.no_class.sum()}: {found} of {outside.sum()}",
                ]
            )
    return markdown(
        [
            "Data, outsiders",
            "labelsift",
            "cleanlab, features",
            "cleanlab, probabilities",
            "Named: rightly",
        ],
        rows,
    )


def crowds() -> Iterator[tuple[str, np.ndarray, pd.DataFrame, pd.Series]]:
    for name in ("music_genre", "sentiment_polarity"):
        yield name, encoded(name), table(f"{name}_annotations"), table(name)["true_label"]
    labels = table("cifar10n_labels")
    yield "cifar10n", encoded("cifar10n"), labels.filter(like="random"), labels["true_label"]


def annotators() -> str:
    def theirs(X: np.ndarray, data: ls.Dataset) -> dict[str, pd.DataFrame]:
        wide = np.full((len(data), len(data.votes.names)), np.nan)
        wide[data.votes.rows, data.votes.annotators] = data.votes.codes
        model = LogisticRegression(C=10 if X.shape[1] > 200 else 1)
        probs = cross_val_predict(model, X, data.codes, method="predict_proba")
        return get_label_quality_multiannotator(wide, probs, verbose=False)

    errors, others, shares = [], [], []
    for name, X, votes, truth in crowds():
        ours, pooled = timed(ls.consensus, X, votes, true_labels=truth, progress=False, repeats=2)
        data = pooled.source
        with at_its_fastest(X, data.codes):
            peer, found = timed(theirs, X, data, repeats=2)
        counts = [
            ls.consensus(data, method=each).errors["consensus"]
            for each in ("majority", "dawid_skene")
        ]
        counts.append(np.sum(found["label_quality"]["consensus_label"] != data.true_codes))
        shares.append(pooled.errors["consensus"] / min(counts))
        errors.append(
            [
                name,
                *(f"{count:,}" for count in (*counts, pooled.errors["consensus"])),
                f"{shares[-1]:.2f}",
            ]
        )
        board = pooled.annotators.loc[list(data.votes.names)]
        rankings = board["accuracy"], found["annotator_stats"]["annotator_quality"].sort_index()
        agreement = "{:.2f} ({:.2f})".format(
            *(spearmanr(own, board["true_accuracy"])[0] for own in rankings)
        )
        held = board["true_accuracy"].between(board["low"], board["high"]).mean()
        others.append(
            [f"{name}, {len(board)} annotators", agreement, f"{held:.0%}", *versus(ours, peer)]
        )
    errors.append(["Mean", *[""] * 4, f"{np.mean(shares):.2f}"])
    return "\n\n".join(
        [
            markdown(
                [
                    "Errors",
                    "Majority",
                    "Dawid-Skene",
                    "cleanlab",
                    "labelsift",
                    "As a share of the best other",
                ],
                errors,
            ),
            markdown(
                [
                    "Data",
                    "Rank correlation (cleanlab's)",
                    "Intervals that hold",
                    "Ours",
                    "cleanlab",
                    "Ratio",
                ],
                others,
            ),
        ]
    )

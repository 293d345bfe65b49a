"""The default detector: evidence, then signals, then the judge. docs/detector.md explains it."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from labelsift.base.arrays import BLANK, Floats
from labelsift.base.device import one_hot, tensor
from labelsift.base.errors import InputError
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset, Problem
from labelsift.data.limits import check_limit
from labelsift.detect.channel import class_probabilities, posterior
from labelsift.detect.diagnosis import Diagnosis, diagnose, looks_memorised
from labelsift.detect.evidence import Evidence, smoothed
from labelsift.detect.finding import (
    Finding,
    NoiseRate,
    doubts,
    expected_counts,
    sparing_one,
    with_doubt,
)
from labelsift.detect.judge import judge
from labelsift.detect.outsiders import outsider_chance
from labelsift.detect.signals import Signals, flexible_scores, measure
from labelsift.detect.trees import trees_would_help
from labelsift.models.predict import out_of_sample
from labelsift.models.tasks import ONE_GROUP

TREE_ROWS = 150_000  # that the trees learn from
UNKNOWN = 0.02  # the least p_wrong of a row that the model cannot judge


@dataclass(frozen=True)
class Examination:
    probs: Floats  # (n, K): the evidence on each row, without its label
    diagnosis: Diagnosis
    signals: Signals | None  # None where the labels cannot be judged


def detect(data: Dataset, run: Run) -> Finding:
    problem = data.problem
    found = examine(problem, run)
    diagnosis, signals = found.diagnosis, found.signals
    beliefs, low, high = found.probs, 0.0, diagnosis.disagreement
    strays = None
    if signals:
        p_wrong = np.zeros(len(data), np.float32)
        p_wrong[signals.judged], low = judge(signals)
        if problem.has_features:
            strays = outsider_chance(problem, found.probs, run.device) * signals.judged
            p_wrong = np.maximum(p_wrong, np.minimum(strays, 0.999) * (strays > 0.5))
        beliefs = with_doubt(problem.labels, signals.beliefs, p_wrong, signals.judged)
        differ = signals.disagreement
        high = 1.017 * differ + 0.001 + (differ * (1 - differ) / signals.judged.sum()) ** 0.5
    if strays is not None:  # some of them agree with the model by chance
        share = float(np.mean(strays[problem.labels >= 0] > 0.5))
        low, high = max(low, 0.6 * share), high + 0.3 * share
    if diagnosis.memorised and not problem.has_features:
        high = 1 - 1 / problem.n_classes
    finding = _finding(data, found.probs, beliefs, diagnosis, low, high)
    return replace(finding, p_no_class=None if strays is None else problem.by_row(strays))


def examine(problem: Problem, run: Run) -> Examination:
    labels, given = problem.labels, problem.pred_probs
    check_limit("The data", len(labels) * problem.n_classes, "rows times classes")
    if problem.has_features and problem.features.copies.any() and not problem.features.groups.any():
        raise InputError(ONE_GROUP)
    memorised = given is not None and looks_memorised(labels, given)
    usable = given is not None and not (memorised and problem.has_features)
    evidence = Evidence(
        smoothed(problem, problem.taught, run.part(0, 0.7)) if problem.has_features else [],
        [tensor(given.T, run.device).clamp(min=0)] if given is not None and usable else [],
    )
    run.progress("Weighing the evidence", 0.7)
    if evidence.smooth and _wants_trees(problem, evidence, run):
        taught = np.where(np.arange(len(labels)) < TREE_ROWS, labels, BLANK)
        trees = out_of_sample(
            replace(problem, labels=taught), "trees", 3, run.part(0.7, 0.9, "Growing trees")
        )
        evidence = replace(evidence, models=[*evidence.models, tensor(trees.T, run.device)])

    overall = evidence.overall
    diagnosis = replace(diagnose(labels, overall.cpu().numpy()), memorised=memorised)
    probs = (overall.clamp(min=0) + 1e-6).T.cpu().numpy()
    probs /= probs.sum(1, keepdims=True)
    judged = ~diagnosis.unjudged
    if not diagnosis.learnable or judged[np.unique(labels[labels >= 0])].sum() < 2:
        return Examination(probs, replace(diagnosis, learnable=False), None)
    run.progress("Weighing the evidence", 0.9)
    return Examination(probs, diagnosis, measure(problem, evidence, diagnosis, run.part(1, 1)))


def _wants_trees(problem: Problem, evidence: Evidence, run: Run) -> bool:
    def residuals() -> Tensor:
        labels = tensor(problem.taught, run.device)
        targets = one_hot(labels, problem.n_classes).T
        probs = class_probabilities(flexible_scores(evidence, labels), labels, lean=0.0)
        moves = posterior(probs, labels, rounds=2) @ targets.T + 1e-6
        return targets - (moves / moves.sum(1, keepdim=True)).T @ probs

    return trees_would_help(problem, residuals)


def _finding(
    data: Dataset, probs: Floats, beliefs: Floats, diagnosis: Diagnosis, low: float, high: float
) -> Finding:
    """Hold back whatever the diagnosis says that the model cannot know."""
    problem, labels = data.problem, data.codes
    probs, beliefs = problem.by_class(probs), problem.by_class(beliefs)
    diagnosis, known = diagnosis.reordered(problem.classes), labels >= 0
    for pair in diagnosis.twins:
        for own, other in (pair, pair[::-1]):
            beliefs[labels == own, own] += beliefs[labels == own, other]
            beliefs[labels == own, other] = 0
    blind = known & (diagnosis.unjudged[labels] | (not diagnosis.learnable))
    typical = np.mean(doubts(labels, beliefs)[known & ~blind]) if (known & ~blind).any() else 0
    beliefs = with_doubt(
        labels, beliefs, np.full(len(labels), np.clip(typical, UNKNOWN, 0.4)), blind
    )

    p_wrong = doubts(labels, beliefs)
    flagged = sparing_one(labels, p_wrong > 0.5, p_wrong)
    value, unseen = float(p_wrong[known].mean()), float(blind.sum() / known.sum())
    high = high + unseen * (1 - high) if diagnosis.learnable else high
    rate = NoiseRate(value, max(0.0, min(low * (1 - unseen), value)), min(1.0, max(high, value)))
    return Finding(
        probs, beliefs, p_wrong, flagged, expected_counts(labels, beliefs), rate, diagnosis
    )

"""The default detector. docs/detector.md explains the method and its constants.

Three noisy channels read the same evidence. They agree when flips depend on the class alone, and
the way in which they differ shows noise that depends on the row.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import BLANK, Floats, rank_within
from labelsift.base.device import tensor
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset, Problem
from labelsift.data.limits import check_limit
from labelsift.detect.channel import class_probabilities, doubt, posterior, softmax
from labelsift.detect.diagnosis import Diagnosis, diagnose, looks_memorised
from labelsift.detect.evidence import one_hot, smoothers
from labelsift.detect.finding import Finding, NoiseRate, doubts, expected_counts, with_doubt
from labelsift.detect.trees import trees_would_help
from labelsift.models.predict import out_of_sample

UNKNOWN = 0.02  # the least p_wrong of a row that the model cannot judge


@dataclass(frozen=True)
class _Evidence:
    """Scores of shape (K, n)."""

    smooth: list[Tensor]  # from the features: kernel, broad, nearest, near, around
    models: list[Tensor]  # probabilities: the user's, the trees'

    @property
    def overall(self) -> Tensor:
        views = [torch.stack(self.smooth).mean(0)] if self.smooth else []
        return torch.stack(views + self.models).mean(0)


def detect(data: Dataset, run: Run) -> Finding:
    problem = data.problem
    check_limit("The data", len(data) * problem.n_classes, "rows times classes")
    given = problem.pred_probs
    memorised = given is not None and looks_memorised(problem.labels, given)
    usable = given is not None and not (memorised and problem.has_features)
    evidence = _Evidence(
        _smoothed(problem, problem.taught, run.part(0, 0.7)) if problem.has_features else [],
        [tensor(given.T, run.device).clamp(min=0)] if given is not None and usable else [],
    )
    run.progress("Weighing the evidence", 0.7)
    if evidence.smooth and _wants_trees(problem, evidence, run):
        trees = out_of_sample(problem, "trees", 3, run.part(0.7, 0.9, "Growing trees"))
        evidence = replace(evidence, models=[*evidence.models, tensor(trees.T, run.device)])

    overall = evidence.overall
    diagnosis = replace(diagnose(problem.labels, overall.cpu().numpy()), memorised=memorised)
    probs = (overall.clamp(min=0) + 1e-6).T.cpu().numpy()
    probs /= probs.sum(1, keepdims=True)
    beliefs, low, high = probs, 0.0, diagnosis.disagreement
    judged = ~diagnosis.unjudged
    if (
        diagnosis.learnable
        and np.unique(problem.labels[judged[problem.labels] & (problem.labels >= 0)]).size > 1
    ):
        beliefs, low, high = _judge(problem, evidence, diagnosis, run)
    else:
        diagnosis = replace(diagnosis, learnable=False)
    if memorised and not problem.has_features:
        high = 1 - 1 / problem.n_classes
    return _finding(data, probs, beliefs, diagnosis, low, high)


def _smoothed(problem: Problem, labels: np.ndarray, run: Run) -> list[Tensor]:
    built = smoothers(problem.features, problem.taught >= 0, run)
    targets = one_hot(labels, problem.n_classes, run.device)
    return [smoother(targets).T.contiguous() for smoother in built]


def _wants_trees(problem: Problem, evidence: _Evidence, run: Run) -> bool:
    def residuals() -> Tensor:
        labels = tensor(problem.taught, run.device)
        targets = one_hot(problem.taught, problem.n_classes, run.device).T
        probs = class_probabilities(_flexible(evidence, labels), labels, lean=0.0)
        moves = posterior(probs, labels, rounds=2) @ targets.T + 1e-6
        return targets - (moves / moves.sum(1, keepdim=True)).T @ probs

    return trees_would_help(problem, residuals)


def _judge(
    problem: Problem, evidence: _Evidence, diagnosis: Diagnosis, run: Run
) -> tuple[Floats, float, float]:
    """Beliefs of shape (n, K), and the least and the most noise that they leave room for."""
    judged = ~diagnosis.unjudged
    codes = np.append(np.where(judged, judged.cumsum() - 1, BLANK), BLANK)[problem.labels]
    labels, kept = tensor(codes, run.device), tensor(np.flatnonzero(judged), run.device)
    known, whole = labels >= 0, evidence
    evidence = _Evidence(
        *([score[kept] for score in part] for part in (whole.smooth, whole.models))
    )
    n_rows, binary = int(known.sum()), len(kept) == 2

    def noise_under(probs: Tensor) -> float:
        return float(doubt(posterior(probs, labels, rounds=3), labels)[known].mean())

    # With two classes, or a faint signal, little but the lean would decide: so lean less.
    lean = (0.02 if binary else 0.04) * min(1, diagnosis.signal / 0.35) ** 3 + min(
        0.05, 10 / n_rows
    )
    flexible = class_probabilities(_flexible(evidence, labels), labels, lean)
    if not evidence.smooth and not binary:  # a model trained on wrong labels has learnt some
        lean = min(0.2, 4 * noise_under(flexible)) * min(1, diagnosis.signal / 0.15) ** 3
        flexible = class_probabilities(_flexible(evidence, labels), labels, lean)
    stiff = class_probabilities(_stiff(evidence, labels), labels, lean)
    floor, territorial, patchy = noise_under(flexible), flexible, 0.0
    run.progress("Weighing the evidence", 0.95)
    if evidence.smooth:
        scores = [score[kept] for score in _territory(problem, whole, run)]
        territorial = class_probabilities(scores, labels, lean)
        gap = noise_under(stiff) - floor + 0.3 * (noise_under(territorial) - floor)
        patchy = _ramp(gap, 0.02, 0.07)

    weights = (0.52 - 0.37 * patchy, 0.32 + 0.05 * patchy, 0.16 + 0.32 * patchy)
    logits = weights[0] * flexible.log() + weights[1] * stiff.log() + weights[2] * territorial.log()
    best = logits.argmax(0)
    human = _slope(codes, best.cpu().numpy(), evidence.overall.amax(0).cpu().numpy())
    human *= (0.4 if binary else 1) * (
        0.65 * _ramp(floor, 0.005, 0.02) if evidence.smooth else 1.3 * _ramp(floor, 0.018, 0.04)
    )
    found = posterior(
        softmax(logits * float(np.exp(max(0.45 * patchy, human) + min(0.2, 50 / n_rows)))), labels
    )

    beliefs = np.zeros((len(codes), problem.n_classes), np.float32)
    beliefs[:, judged] = found.T.cpu().numpy()
    floor += 0.5 * patchy * (float(doubt(found, labels)[known].mean()) - floor)
    disagreement = float((best != labels)[known].float().mean())
    error = (disagreement * (1 - disagreement) / n_rows) ** 0.5
    return beliefs, 0.88 * floor - 0.016 - error, disagreement + 0.007 + error


def _confusion(scores: Tensor, labels: Tensor) -> Tensor:
    """P(label | first choice): a rough transition matrix."""
    n_classes, known = len(scores), labels >= 0
    pairs = (scores.max(0)[1] * n_classes + labels)[known].bincount(minlength=n_classes**2)
    counts = pairs.view(n_classes, -1) + 0.3 / n_classes + 2 * torch.eye(n_classes).to(scores)
    return counts / counts.sum(1, keepdim=True)


def _plain(evidence: _Evidence) -> list[Tensor]:
    floor = 0.02 if evidence.smooth else 1e-4
    logs = [(probs + floor).log() for probs in evidence.models]
    return evidence.smooth[1:] + logs + (evidence.models if evidence.smooth else [])


def _flexible(evidence: _Evidence, labels: Tensor) -> list[Tensor]:
    """Scores with heavy tails, which can explain any predictable label as class overlap."""
    overall = evidence.overall
    moves, root = _confusion(overall, labels), overall.clamp(min=0).sqrt()
    tails = [root, (root.square() + 0.02).log()] if evidence.smooth else [root]
    mixed = [moves.T @ overall, moves.T @ root, overall / moves.diagonal().clamp(min=0.2)[:, None]]
    return [overall, *_plain(evidence), *tails, *mixed]


def _stiff(evidence: _Evidence, labels: Tensor) -> list[Tensor]:
    """Scores with the rough transition undone, which give an unlikely class next to nothing."""
    overall = evidence.overall
    moves = _confusion(overall, labels).cpu()
    undone = (
        torch.linalg.solve(moves @ moves.T + 0.03 * torch.eye(len(moves)), moves).to(overall)
        @ overall
    )
    tails = [] if evidence.smooth else [(undone.clamp(min=0) + 0.02).sqrt(), overall.sqrt()]
    return [undone, overall, *_plain(evidence), *tails]


def _territory(problem: Problem, evidence: _Evidence, run: Run) -> list[Tensor]:
    """How deep each row lies in the region where a class is the majority.

    A patch of wrong labels that is nowhere the majority leaves no trace in these scores.
    """
    kernel, broad, _, _, around = evidence.smooth
    majority = torch.stack([(kernel + broad + around) / 3, *evidence.models]).mean(0).max(0)[1]
    labels = np.where(problem.taught >= 0, majority.cpu().numpy(), BLANK)
    kernel, broad, _, near, around = _smoothed(problem, labels, run.part(0.95, 0.95))
    return [kernel, broad, near, around]


def _slope(labels: np.ndarray, best: np.ndarray, confidence: Floats) -> float:
    """From 0 to 1: how much more often labels disagree as rows get only a little harder.

    Random flips strike easy and hard rows alike. People err more on the harder ones, and then
    more of the disagreements near a boundary are errors too.
    """
    known = labels >= 0
    labels, best, confidence = labels[known], best[known], confidence[known]
    quarter = 4 * rank_within(best, -confidence) // np.bincount(best)[best]
    differs = best != labels
    easiest, easy = (differs[quarter == at].sum() / (len(labels) / 4) for at in (0, 1))
    rise = easy - easiest - np.sqrt((easiest + easy) / len(labels))
    return _ramp(rise / max(differs.mean(), 0.01), 0.06, 0.18)


def _ramp(value: float, start: float, end: float) -> float:
    return float(np.clip((value - start) / (end - start), 0, 1))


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
    flagged = p_wrong > 0.5
    sizes = np.bincount(labels[known], minlength=problem.n_classes)
    for code in np.flatnonzero(
        (np.bincount(labels[flagged], minlength=len(sizes)) == sizes) & (sizes > 0)
    ):
        flagged[np.where(labels == code, p_wrong, 2).argmin()] = False  # a class is never emptied
    value, unseen = float(p_wrong[known].mean()), float(blind.sum() / known.sum())
    high = high + unseen * (1 - high) if diagnosis.learnable else high
    rate = NoiseRate(value, max(0.0, min(low * (1 - unseen), value)), min(1.0, max(high, value)))
    return Finding(
        probs, beliefs, p_wrong, flagged, expected_counts(labels, beliefs), rate, diagnosis
    )

"""What the judge is told: a few dozen numbers about each row, and as many about the data set.

Three noisy channels read the same evidence. They agree when flips depend on the class alone, and
the way in which they differ tells overlap from noise that depends on the row.
Any change here needs the judge fitted again (tools/fit_judge.py).
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import BLANK, Floats, Mask, rank_within
from labelsift.base.device import summed_by, tensor
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.detect.channel import class_probabilities, doubt, posterior, softmax
from labelsift.detect.diagnosis import Diagnosis
from labelsift.detect.evidence import Evidence, smoothed

BANDS = (0.1, 0.25, 0.5, 0.75, 0.9)  # of each class's rows, from the surest down


@dataclass(frozen=True)
class Signals:
    source: str  # "features" or "probabilities"; each has a judge of its own
    judged: Mask  # the rows that `rows` describes
    rows: Tensor
    summary: Tensor
    log_odds: Tensor  # that each is wrong, by the flexible channel alone
    beliefs: Floats  # (n, K): the channels' view of each row's true class
    disagreement: float


def measure(problem: Problem, whole: Evidence, diagnosis: Diagnosis, run: Run) -> Signals:
    classes = ~diagnosis.unjudged
    codes = np.append(np.where(classes, classes.cumsum() - 1, BLANK), BLANK)[problem.labels]
    labels, kept = tensor(codes, run.device), tensor(np.flatnonzero(classes), run.device)
    evidence = whole.of_classes(kept)
    overall = evidence.overall
    depths = [s[kept] for s in _territory(problem, whole, run)] if evidence.smooth else []

    # With two classes, or a faint signal, little but the lean would decide: so lean less.
    lean = (0.02 if len(kept) == 2 else 0.04) * min(1, diagnosis.signal / 0.35) ** 3
    channels = [
        class_probabilities(flexible_scores(evidence, labels), labels, lean / 4),
        class_probabilities(_stiff_scores(evidence, labels), labels, lean),
        class_probabilities(
            depths or flexible_scores(evidence, labels), labels, lean if depths else 5 * lean
        ),
    ]
    logits = torch.stack(channels).log_().mean(0)
    beliefs, wrong = _beliefs([*channels, softmax(1.6 * logits)], labels)

    known, given = labels >= 0, labels.clamp(min=0)[None]
    pair = torch.cat([given, beliefs.scatter(0, given, -1).max(0, keepdim=True)[1]])
    columns = [view.gather(0, pair)[:, known] for view in (overall, *evidence.smooth, *depths)]
    columns += [
        (probs.gather(0, pair)[:, known].clamp(min=0) + 1e-4).log()
        for probs in (overall, *channels)
    ]
    columns.append(wrong[:, known].logit(1e-5))
    del channels, depths[1:]  # a million rows must fit in memory

    lead, best = logits.topk(2, dim=0)
    best, pair = best[0, known], pair[:, known]
    margin = (lead[0] - lead[1])[known].cpu().numpy().round(2)
    above, below = (rank_within(best.cpu().numpy(), sign * margin) for sign in (-1, 1))
    # Counted from both ends, so that rows which tie share a place.
    place = 0.5 + tensor(above - below, run.device) / (2 * best.bincount()[best])
    differs = (best != pair[0]).float()
    depth = (depths[0] if depths else overall)[:, known]
    columns += [torch.stack([place, differs]), _of_class_pairs(pair, best, place, depth)]
    rows = torch.cat(columns).T
    del columns, logits

    curves = torch.stack([differs, overall.amax(0)[known], depth.amax(0)])
    sizes = pair[0].bincount() / len(best)
    about = [len(best) ** -0.5, 1 / len(kept), np.log(len(kept)), diagnosis.signal]
    summary = [
        torch.tensor(about).to(rows),
        sizes.square().sum()[None],
        wrong[:, known].mean(1).sqrt(),
        _by_band(curves, place).clamp(min=0).sqrt().flatten(),
        differs @ rows / (differs.sum() + 1),
    ]
    everywhere = np.zeros((len(codes), problem.n_classes), np.float32)
    everywhere[:, classes] = beliefs.T.cpu().numpy()
    source = "features" if depths else "probabilities"
    return Signals(
        source,
        codes >= 0,
        rows,
        torch.cat(summary),
        wrong[0, known].logit(1e-5),
        everywhere,
        float(differs.mean()),
    )


def _beliefs(channels: list[Tensor], labels: Tensor) -> tuple[Tensor, Tensor]:
    """The channels' mean view of the true class, and each one's doubt about the label."""
    total, doubts = torch.zeros_like(channels[0]), []
    for probs in channels:
        total += (found := posterior(probs, labels, rounds=3))
        doubts.append(doubt(found, labels))
    return total / len(channels), torch.stack(doubts)


def _by_band(curves: Tensor, place: Tensor) -> Tensor:
    """Random flips strike sure and unsure rows alike. Overlap, and people, spare the sure ones."""
    band = torch.bucketize(place, torch.tensor(BANDS).to(place))
    members = (band[:, None] == torch.arange(len(BANDS) + 1).to(band)).float()
    return curves @ members / members.sum(0).clamp(min=1)


def _of_class_pairs(pair: Tensor, best: Tensor, place: Tensor, depth: Tensor) -> Tensor:
    """Of each row's label and rival: how often they are confused, and how near they lie."""
    (label, rival), n_classes = pair, len(depth)
    columns = []
    for counted in (torch.ones_like(place), (place < 0.5).float()):
        counts = depth.new_zeros(n_classes**2).index_add_(0, best * n_classes + label, counted)
        counts = counts.view(n_classes, -1)
        own, totals = counted * (best == rival), counts.sum(1) + 2
        slips = totals - 2 - counts.diagonal()
        columns += [
            (counts[rival, label] - own) / totals[rival],
            counts[label, rival] / totals[label],
            (slips[rival] - own) / totals[rival],
        ]
    sizes = best.bincount(minlength=n_classes) + 1
    nearness = summed_by(depth, best, n_classes) / sizes
    columns += [nearness[label, rival].clamp(min=0), nearness[label, label].clamp(min=0)]
    labelled = label.bincount(minlength=n_classes) + 1
    shares = [labelled[label] / labelled[rival], sizes[label] / labelled[label]]
    return torch.cat(
        [torch.stack(columns).sqrt(), torch.stack(shares).log(), labelled[None, label].rsqrt()]
    )


def _confusion(scores: Tensor, labels: Tensor) -> Tensor:
    """P(label | first choice): a rough transition matrix."""
    n_classes, known = len(scores), labels >= 0
    pairs = (scores.max(0)[1] * n_classes + labels)[known].bincount(minlength=n_classes**2)
    counts = pairs.view(n_classes, -1) + 0.3 / n_classes + 2 * torch.eye(n_classes).to(scores)
    return counts / counts.sum(1, keepdim=True)


def _plain_scores(evidence: Evidence) -> list[Tensor]:
    floor = 0.02 if evidence.smooth else 1e-4
    logs = [(probs + floor).log() for probs in evidence.models]
    return evidence.smooth[1:] + logs + (evidence.models if evidence.smooth else [])


def flexible_scores(evidence: Evidence, labels: Tensor) -> list[Tensor]:
    """Scores with heavy tails, which can explain any predictable label as class overlap."""
    overall = evidence.overall
    moves, root = _confusion(overall, labels), overall.clamp(min=0).sqrt()
    tails = [root, (root.square() + 0.02).log()] if evidence.smooth else [root]
    mixed = [moves.T @ overall, moves.T @ root, overall / moves.diagonal().clamp(min=0.2)[:, None]]
    return [overall, *_plain_scores(evidence), *tails, *mixed]


def _stiff_scores(evidence: Evidence, labels: Tensor) -> list[Tensor]:
    """Scores with the rough transition undone, which give an unlikely class next to nothing."""
    overall = evidence.overall
    moves = _confusion(overall, labels).cpu()
    inverse = torch.linalg.solve(moves @ moves.T + 0.03 * torch.eye(len(moves)), moves)
    undone = inverse.to(overall) @ overall
    tails = [] if evidence.smooth else [(undone.clamp(min=0) + 0.02).sqrt(), overall.sqrt()]
    return [undone, overall, *_plain_scores(evidence), *tails]


def _territory(problem: Problem, evidence: Evidence, run: Run) -> list[Tensor]:
    """How deep each row lies in the region where a class is the majority.

    A patch of wrong labels that is nowhere the majority leaves no trace in these scores.
    """
    kernel, broad, _, _, around = evidence.smooth
    majority = torch.stack([(kernel + broad + around) / 3, *evidence.models]).mean(0).max(0)[1]
    labels = np.where(problem.taught >= 0, majority.cpu().numpy(), BLANK)
    kernel, broad, _, near, around = smoothed(problem, labels, run)
    return [kernel, broad, near, around]

"""Rows that belong to none of the classes.

A row of another class lies among that class's sure rows, and its neighbours agree with the model.
A row of no class lies far from all sure rows, or in a place whose labels are all over.
"""

import numpy as np
import torch

from labelsift.base.arrays import Codes, Floats, Mask, chunks, rank_within
from labelsift.base.device import dots, room, tensor
from labelsift.data.dataset import Problem
from labelsift.data.neighbours import neighbours, principal

MOST_SURE = 3000  # rows that distances are measured to
# Log odds for each signal and for none, where one row in twenty is an outsider.
FAR, FURTHER, DISPUTED, DISORDER, NONE = 0.55, 0.4, 2.3, 5.8, -7.1
USUAL = 0.05


def outsider_chance(problem: Problem, probs: Floats, device: torch.device) -> Floats:
    """From the model's view of each row, (n, K), in the problem's order."""
    labels, best = problem.labels, probs.argmax(1)
    agrees, top = best == labels, probs.max(1)
    rows = np.flatnonzero(agrees)
    if len(rows) < 20:
        return np.zeros(len(labels))
    ranks = rank_within(labels[rows], -top[rows]) / np.bincount(labels[rows])[labels[rows]]
    sure = rows[(ranks < 0.7) & (top[rows] > np.median(top[rows]) / 2)][:MOST_SURE]
    far, nearest = _reach(problem, sure, device)

    near = neighbours(problem.features, device)
    around = near.rows[:, :15]
    counted = (labels >= 0)[around] & np.isfinite(near.distances[:, :15])
    order = ((agrees[around] & counted).sum(1) + agrees.mean()) / (counted.sum(1) + 1)
    odds = (
        FAR * _standard(far, agrees)
        + FURTHER * _standard(far - far[nearest].mean(1), agrees)
        + DISPUTED * ~agrees
        + DISORDER * (1 - order / np.quantile(order[labels >= 0], 0.7))
        + NONE
    )
    return _at_own_rate(np.exp(odds), labels >= 0)


def _reach(problem: Problem, sure: Codes, device: torch.device) -> tuple[Floats, Codes]:
    """The log of the mean distance to the three nearest sure rows, and which those are."""
    points, groups = (
        tensor(principal(problem.features, device), device),
        tensor(problem.features.groups, device),
    )
    marks = tensor(sure, device)
    known, distances, places = points[marks], [], []
    offset = -known.square().sum(1) / 2
    for part in chunks(len(points), len(sure), room(device, 1 << 20)):
        closeness, place = dots(points[part], known, offset).topk(min(6, len(sure)))
        far = (points[part].square().sum(1, keepdim=True) - 2 * closeness).clamp_(min=0).sqrt_()
        far = far.where(groups[marks[place]] != groups[part, None], far[:, -1:])
        far, kept = far.topk(min(3, len(sure)), largest=False)
        distances.append(far.mean(1))
        places.append(marks[place.gather(1, kept)])
    mean = torch.cat(distances).cpu().numpy()
    return np.log(mean + 0.2 * mean.mean() + 1e-9), torch.cat(places).cpu().numpy()


def _standard(values: Floats, usual: Mask) -> Floats:
    low, middle, high = np.quantile(values[usual], [0.25, 0.5, 0.75])
    return ((values - middle) / max((high - low) / 1.35, 0.03)).clip(-4, 10)


def _at_own_rate(odds: Floats, counted: Mask) -> Floats:
    """Chances at the share of outsiders that this data suggests, found by EM."""
    ratio, share = odds * (1 - USUAL) / USUAL, USUAL
    sample = ratio[counted][:20_000]
    for _ in range(30):
        share = max(0.002, float(np.mean(share * sample / (share * sample + 1 - share))))
    return share * ratio / (share * ratio + 1 - share)

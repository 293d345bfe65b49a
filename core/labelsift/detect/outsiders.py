"""Rows that belong to none of the classes.

A row of another class lies among that class's sure rows, and its neighbours agree with the model.
A row of no class lies far from all sure rows, or in a place whose labels are all over.
"""

import numpy as np
import torch

from labelsift.base.arrays import Codes, Floats, Mask, chunks
from labelsift.base.device import dots, room, tensor
from labelsift.data.dataset import Problem
from labelsift.data.neighbours import neighbours, principal

MOST_SURE = 3000  # rows among which those are sought that are not neighbours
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
    near = neighbours(problem.features, device)
    around = near.rows[:, :15]
    counted = (labels >= 0)[around] & np.isfinite(near.distances[:, :15])
    order = ((agrees[around] & counted).sum(1) + agrees.mean()) / (counted.sum(1) + 1)
    # Disorder means little if it is everywhere, or among so few classes that it may be overlap.
    usual, n_classes = np.quantile(order[labels >= 0], 0.7), len(np.unique(labels[rows]))
    telling = np.clip((usual - 0.6) / 0.2, 0, 1) * np.clip((n_classes - 2) / 3, 0, 1)
    sure = agrees & ((order >= 0.85 * usual) | (top >= 0.75 * np.median(top[rows])))
    if sure.sum() < 4:
        return np.zeros(len(labels))
    far, nearest = _reach(problem, sure, device)
    odds = (
        FAR * _standard(far, agrees)
        + FURTHER * _standard(far - far[nearest].mean(1), agrees)
        + DISPUTED * ~agrees
        + DISORDER * telling * (1 - order / usual)
        + NONE
    )
    chance = _at_own_rate(np.exp(odds), labels >= 0)
    # Unless outsiders are about, an odd row that looks most like its own class is only odd.
    return chance if np.sum(chance[~agrees & (labels >= 0)] > 0.5) >= 10 else chance / (1 + agrees)


def _reach(problem: Problem, sure: Mask, device: torch.device) -> tuple[Floats, Codes]:
    """The log of the mean distance to the three nearest sure rows, and which those are."""
    near = neighbours(problem.features, device)
    squares, places = np.empty((len(sure), 3), np.float32), np.empty((len(sure), 3), np.int64)
    for part in chunks(len(sure), near.rows.shape[1]):
        own = np.where(sure[near.rows[part]], near.distances[part], np.inf)
        first = np.argsort(np.isinf(own), kind="stable")[:, :3]
        squares[part], places[part] = (
            np.take_along_axis(a, first, 1) for a in (own, near.rows[part])
        )

    points, marks = principal(problem.features, device), np.flatnonzero(sure)[:MOST_SURE]
    known, lonely = tensor(points[marks], device), np.flatnonzero(np.isinf(squares[:, -1]))
    offset = -known.square().sum(1) / 2
    for part in chunks(len(lonely), len(marks), room(device, 1 << 20)):
        asked = tensor(points[lonely[part]], device)
        closeness, place = (v[:, 1:] for v in dots(asked, known, offset).topk(4))  # not itself
        squares[lonely[part]] = (asked.square().sum(1, keepdim=True) - 2 * closeness).cpu().numpy()
        places[lonely[part]] = marks[place.cpu().numpy()]
    mean = np.sqrt(squares.clip(0)).mean(1)
    return np.log(mean + 0.2 * mean.mean() + 1e-9), places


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

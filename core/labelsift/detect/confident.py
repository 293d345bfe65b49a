"""Confident learning (Northcutt, Jiang and Chuang 2021): count, then prune.

Class matrices have a row for each given label and a column for each true one.
"""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import Array, Codes, Floats, Mask, Rows, chunks, cross_counts
from labelsift.base.device import tensor
from labelsift.base.errors import InputError, check_choice
from labelsift.noise.matrices import whole_rows

RULES = ("confusion", "confident_joint", "prune_by_class", "prune_by_noise_rate", "both")
DEFAULT_RULE = "prune_by_noise_rate"
SLACK = 1e-6


@dataclass(frozen=True)
class _Picks:
    """The rows that a rule takes at its full count, each with its cell and its rank there."""

    rows: Rows
    given: Codes
    true: Codes
    ranks: Rows


class ConfidentLearning:
    """Each step is computed when first needed, and serves every rule and every `frac_noise`.

    Rows with a blank label take no part. Nor do classes that the model never gives a chance.
    """

    def __init__(self, labels: Codes, pred_probs: Floats, device: torch.device) -> None:
        self.labels, self.n_classes, self._device = labels, pred_probs.shape[1], device
        self._probs = tensor(pred_probs, device)
        self._own = self._probs.gather(1, tensor(labels, device).clamp(min=0)[:, None])[:, 0]
        self.self_confidence = self._own.cpu().numpy()
        self.sizes = np.bincount(labels + 1, minlength=self.n_classes + 1)[1:]
        totals = np.bincount(labels + 1, self.self_confidence, self.n_classes + 1)[1:]
        means = totals / np.maximum(self.sizes, 1)
        self.unjudged = means < 2 * SLACK
        self.thresholds = np.where(self.unjudged, 2, means)

    @cached_property
    def _scan(self) -> tuple[Mask, Codes]:
        """Whether the model prefers another class, and the confident guess, or -1 for none."""
        limits = tensor(self.thresholds - SLACK, self._device)
        labels = tensor(self.labels, self._device)
        disagrees, guesses = [], []
        for part in chunks(*self._probs.shape, cells=1 << 19):
            probs, own, given = self._probs[part], self._own[part], labels[part]
            # Reductions are quick along a long axis, so few classes are laid out across the rows.
            across = probs.T.contiguous() if self.n_classes < 64 else probs.T
            top, any_confident = across.amax(0), (across - limits[:, None]).amax(0) >= 0
            settled = (own > 0.55) & (own == top) & (own >= limits[given])
            guess = given.where(settled, -1)
            rest = (any_confident & ~settled).nonzero()[:, 0]
            guess[rest] = _guesses(probs.index_select(0, rest), limits)
            disagrees.append(own + SLACK < top)
            guesses.append(guess)
        judged = ~np.append(self.unjudged, True)[self.labels]
        guess = np.where(judged, torch.cat(guesses).cpu().numpy(), -1)
        return torch.cat(disagrees).cpu().numpy() & judged, guess

    @cached_property
    def counts(self) -> Array:
        """The confident joint before calibration."""
        counts = cross_counts(self.labels, self._scan[1], self.n_classes)
        np.fill_diagonal(counts, np.maximum(counts.diagonal(), self.sizes > 0))
        return counts

    @cached_property
    def calibrated(self) -> Array:
        """Scaled so that each row sums to the size of its class."""
        return whole_rows(self.counts * (self.sizes / np.maximum(self.counts.sum(1), 1))[:, None])

    def flags(self, rule: str = DEFAULT_RULE, frac_noise: float = 1.0) -> Mask:
        check_choice("rule", rule, RULES)
        if not isinstance(frac_noise, Real) or not 0 < frac_noise <= 1:
            raise InputError(f"frac_noise must be above 0 and at most 1, not {frac_noise!r}.")
        disagrees, guess = self._scan
        if rule == "confusion":
            return self._sparing_one(disagrees.copy())
        if rule == "confident_joint":
            return self._sparing_one((guess >= 0) & (guess != self.labels))
        flagged, quota = disagrees.copy(), self._quota(frac_noise)
        if rule != "prune_by_class":
            flagged &= self._taken(self._by_margin, quota)
        if rule != "prune_by_noise_rate":
            flagged &= self._taken(self._by_confidence, quota)
        return self._sparing_one(flagged)

    def _quota(self, frac_noise: float) -> Array:
        """How many rows each cell prunes; the diagonal holds the count of a whole class."""
        kept = self.calibrated.diagonal()
        wrong = (self.calibrated * frac_noise + 1e-9).astype(np.int64)
        right = (kept + (self.sizes - kept) * (1 - frac_noise) + 1e-9).astype(np.int64)
        np.fill_diagonal(wrong, self.sizes - right)
        return wrong

    def _taken(self, picks: _Picks, quota: Array) -> Mask:
        taken = np.zeros(len(self.labels), bool)
        taken[picks.rows[picks.ranks < quota[picks.given, picks.true]]] = True
        return taken

    def _sparing_one(self, flagged: Mask) -> Mask:
        """No rule may empty a class: its most plausible row stays."""
        lost = np.bincount(self.labels[flagged], minlength=self.n_classes)
        for code in np.flatnonzero((lost == self.sizes) & (lost > 0)):
            rows = np.flatnonzero(self.labels == code)
            flagged[rows[self.self_confidence[rows].argmax()]] = False
        return flagged

    @cached_property
    def _members(self) -> list[Tensor]:
        order = np.argsort(self.labels.astype(np.int16), kind="stable")  # a radix sort
        blank = len(self.labels) - self.sizes.sum()
        return list(tensor(order[blank:], self._device).split(self.sizes.tolist()))

    @cached_property
    def _by_margin(self) -> _Picks:
        return self._picks(self._quota(1.0) * (1 - np.eye(self.n_classes, dtype=np.int64)))

    @cached_property
    def _by_confidence(self) -> _Picks:
        return self._picks(np.diag(self._quota(1.0).diagonal()))

    def _picks(self, quota: Array) -> _Picks:
        """A cell takes the rows of its label with the widest margin for its true class.

        A cell on the diagonal takes those with the least confidence in their label.
        """
        found = [(np.empty(0, np.int64),) * 3 + (np.empty(0, np.float32),)]
        for code in np.flatnonzero(quota.any(1)):
            rows, true = self._members[code], np.flatnonzero(quota[code])
            scores = -self._own[rows][None]
            if not quota[code, code]:
                columns = tensor(true, self._device)
                scores = self._probs.index_select(0, rows).T.index_select(0, columns).add_(scores)
            wanted = tensor(quota[code, true], self._device)
            leading = scores.topk(int(quota[code].max()), sorted=False)[0].sort(descending=True)[0]
            cell, at = (scores >= leading.gather(1, wanted[:, None] - 1)).nonzero().T
            own = (rows[at].cpu().numpy(), np.full(len(at), code), true[cell.cpu().numpy()])
            found.append((*own, scores[cell, at].cpu().numpy()))
        picked, given, true, score = map(np.concatenate, zip(*found, strict=True))
        cells = given * self.n_classes + true
        order = np.argsort(4.0 * cells - score, kind="stable")  # ties keep the order of the rows
        ranks = np.arange(len(order)) - np.searchsorted(cells, cells)
        return _Picks(picked[order], given, true, ranks)


def _guesses(probs: Tensor, limits: Tensor) -> Tensor:
    """The one class above its threshold; where there are several, the likeliest of all."""
    confident = (probs >= limits).float()
    tallies = torch.stack([torch.ones_like(limits), torch.arange(len(limits)).to(limits)], 1)
    count, only = (confident @ tallies).long().T
    several = (count > 1).nonzero()[:, 0]
    return only.index_put_((several,), probs[several].argmax(1))

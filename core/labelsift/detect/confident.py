"""Confident learning (Northcutt, Jiang and Chuang 2021): count, then prune.

Class matrices have a row for each given label and a column for each true one.
"""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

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
        # One product gives the number of confident classes and, where there is one, which.
        tallies = torch.stack([torch.ones_like(limits), torch.arange(len(limits)).to(limits)])
        tops, guesses = [], []
        for part in chunks(len(self._probs), self.n_classes, 1 << 20):
            probs = self._probs[part]
            count, guess = tallies @ torch.ge(probs, limits, out=torch.empty_like(probs)).T
            several = (count > 1).nonzero()[:, 0]
            guess = (guess + count.clamp(max=1) - 1).long()
            guesses.append(guess.index_put_((several,), probs.index_select(0, several).max(1)[1]))
            tops.append(_row_maxima(probs))
        judged = ~np.append(self.unjudged, True)[self.labels]
        disagrees = (self._own + SLACK < torch.cat(tops)).cpu().numpy()
        return disagrees & judged, np.where(judged, torch.cat(guesses).cpu().numpy(), -1)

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

    def _by_class(self, rows: Rows) -> list[Rows]:
        labels = self.labels[rows].astype(np.int16)  # sorts by radix
        ends = np.bincount(labels + 1, minlength=self.n_classes + 1).cumsum()
        return np.split(rows[np.argsort(labels, kind="stable")], ends[:-1])[1:]

    @cached_property
    def _members(self) -> list[Rows]:
        return self._by_class(np.arange(len(self.labels)))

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
        disputed = self._by_class(np.flatnonzero(self._scan[0]))
        for code in np.flatnonzero(quota.any(1)).tolist():
            true, picks = np.flatnonzero(quota[code]), None
            wanted = quota[code, true]
            # Only a disputed row has a positive margin, so in a large class those often suffice.
            if not quota[code, code] and len(disputed[code]) >= max(200, wanted.max()):
                picks = self._leading(code, disputed[code], true, wanted)
            if picks is None or picks[-1].min() <= 2 * SLACK:
                picks = self._leading(code, self._members[code], true, wanted)
            found.append(picks)
        picked, given, true, score = map(np.concatenate, zip(*found, strict=True))
        cells = given * self.n_classes + true
        order = np.argsort(4.0 * cells - score, kind="stable")  # ties keep the order of the rows
        ranks = np.arange(len(order)) - np.searchsorted(cells, cells)
        return _Picks(picked[order], given, true, ranks)

    def _leading(self, code: int, rows: Rows, true: Codes, wanted: Array) -> tuple[Any, ...]:
        """Row, label, true class and score of each cell's `wanted` best, and of any that tie."""
        chosen = tensor(rows, self._device)
        scores = -self._own.index_select(0, chosen)[None]
        if true[0] != code:
            columns = tensor(true, self._device)
            scores = self._probs.index_select(0, chosen).index_select(1, columns).T + scores
        values = scores.contiguous().cpu().numpy()
        cuts = np.sort(values)[np.arange(len(true)), -wanted]
        cell, at = np.divmod(np.flatnonzero(values >= cuts[:, None]), len(rows))
        return rows[at], np.full(len(at), code), true[cell], values[cell, at]


def _row_maxima(probs: Tensor) -> Tensor:
    """Pooling is several times as fast as `amax` along short rows."""
    if probs.shape[1] >= 32:
        return probs.amax(1)
    return torch.nn.functional.max_pool1d(probs.view(1, 1, -1), probs.shape[1]).view(-1)

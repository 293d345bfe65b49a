"""Confident learning (Northcutt, Jiang and Chuang 2021): count, then prune.

Class matrices have a row for each given label and a column for each true one.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import Array, Codes, Floats, Mask, Rows, chunks, cross_counts
from labelsift.base.device import room, tensor
from labelsift.base.errors import InputError, check_choice
from labelsift.detect.finding import sparing_one
from labelsift.noise.matrices import whole_rows

RULES = ("confusion", "confident_joint", "prune_by_class", "prune_by_noise_rate", "both")
DEFAULT_RULE = "prune_by_noise_rate"
SLACK = 1e-6


@dataclass(frozen=True)
class _Picks:
    """The rows that a rule takes at its full count, and any that tie with them, cell by cell."""

    rows: Rows
    cells: Codes  # given × K + true, ascending
    scores: Floats

    @cached_property
    def _ranks(self) -> Rows:
        order = np.argsort(4.0 * self.cells - self.scores, kind="stable")  # ties keep their order
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order)) - np.searchsorted(self.cells, self.cells)
        return ranks

    def within(self, quota: Array) -> Rows:
        if len(self.rows) == quota.sum():
            return self.rows
        return self.rows[self._ranks < quota.take(self.cells)]


class ConfidentLearning:
    """Each step is computed when first needed, and serves every rule and every `frac_noise`.

    Rows with a blank label take no part. Nor do classes that the model never gives a chance.
    The probabilities are only ever read in parts, so they may be larger than memory.
    """

    def __init__(self, labels: Codes, pred_probs: Floats, device: torch.device) -> None:
        self.labels, self.n_classes = labels, pred_probs.shape[1]
        self._probs, self._device = pred_probs, device
        self.self_confidence = self._cells(np.arange(len(labels)), np.maximum(labels, 0))
        self.sizes = np.bincount(labels + 1, minlength=self.n_classes + 1)[1:]
        totals = np.bincount(labels + 1, self.self_confidence, self.n_classes + 1)[1:]
        means = totals / np.maximum(self.sizes, 1)
        self.unjudged = means < 2 * SLACK
        self.thresholds = np.where(self.unjudged, 2, means)

    def _cells(self, rows: Rows, columns: Codes) -> Floats:
        probs = self._probs
        if isinstance(probs, np.ndarray) and probs.flags.c_contiguous:
            return probs.take(rows * self.n_classes + columns)
        return probs[rows, columns]

    @cached_property
    def _scan(self) -> tuple[Mask, Codes]:
        """Whether the model prefers another class, and the confident guess, or -1 for none."""
        own, labels = self.self_confidence, self.labels
        limits = (self.thresholds - SLACK).astype(np.float32)
        sure = own >= limits.take(labels)
        guesses, disagrees = (labels + 1) * sure - 1, np.empty(len(own), bool)
        for part in chunks(len(own), self.n_classes, room(self._device, 1 << 21)):
            probs = tensor(self._probs[part], self._device)
            tops = _row_maxima(probs).cpu().numpy()
            disagrees[part] = own[part] + SLACK < tops
            # A label that is confident and the first choice is the guess, whatever the others are.
            open_ = np.flatnonzero((tops >= limits.min()) & ~(sure[part] & (own[part] == tops)))
            chosen = probs.index_select(0, tensor(open_, self._device))
            guesses[part][open_] = _guesses(chosen, tensor(limits, self._device)).cpu().numpy()
        if self.unjudged.any() or self.sizes.sum() < len(labels):
            left_out = np.append(self.unjudged, True)[labels]
            disagrees[left_out], guesses[left_out] = False, -1
        return disagrees, guesses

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
        return sparing_one(self.labels, self._flags(rule, frac_noise), -self.self_confidence)

    def _flags(self, rule: str, frac_noise: float) -> Mask:
        disagrees, guess = self._scan
        if rule == "confusion":
            return disagrees.copy()
        if rule == "confident_joint":
            return (guess >= 0) & (guess != self.labels)
        flagged, quota = disagrees.copy(), self._quota(frac_noise)
        by_class = np.diag(quota.diagonal())
        if rule != "prune_by_class":
            flagged &= self._mask(self._by_margin.within(quota - by_class))
        if rule != "prune_by_noise_rate":
            flagged &= self._mask(self._by_confidence.within(by_class))
        return flagged

    def _quota(self, frac_noise: float) -> Array:
        """How many rows each cell prunes; the diagonal holds the count of a whole class."""
        kept, wrong = self.calibrated.diagonal(), self.calibrated.copy()
        if frac_noise < 1:
            wrong = (wrong * frac_noise + 1e-9).astype(np.int64)
        right = (kept + (self.sizes - kept) * (1 - frac_noise) + 1e-9).astype(np.int64)
        np.fill_diagonal(wrong, self.sizes - right)
        return wrong

    def _mask(self, rows: Rows) -> Mask:
        taken = np.zeros(len(self.labels), bool)
        taken[rows] = True
        return taken

    def _by_class(self, rows: Rows) -> list[Rows]:
        labels = self.labels.take(rows).astype("int8" if self.n_classes < 127 else "int16")
        ends = np.bincount(labels + 1, minlength=self.n_classes + 1).cumsum().tolist()
        ordered = rows.take(np.argsort(labels, kind="stable"))  # so narrow a type sorts by radix
        return [ordered[start:end] for start, end in pairwise(ends)]

    @cached_property
    def _members(self) -> list[Rows]:
        return self._by_class(np.arange(len(self.labels)))

    @cached_property
    def _by_margin(self) -> _Picks:
        np.fill_diagonal(quota := self._quota(1.0), 0)
        return self._picks(quota)

    @cached_property
    def _by_confidence(self) -> _Picks:
        return self._picks(np.diag(self._quota(1.0).diagonal()))

    def _picks(self, quota: Array) -> _Picks:
        """A cell takes the rows of its label with the widest margin for its true class.

        A cell on the diagonal takes those with the least confidence in their label.
        """
        found = [(np.empty(0, np.int64),) * 2 + (np.empty(0, np.float32),)]
        disputed = self._by_class(np.flatnonzero(self._scan[0]))
        for code in np.flatnonzero(quota.any(1)).tolist():
            true = quota[code].nonzero()[0]
            wanted, picks = quota[code].take(true), None
            # Only a disputed row has a positive margin, so in a large class those often suffice.
            if true[0] != code and len(disputed[code]) >= max(200, wanted.max()):
                picks = self._leading(code, disputed[code], true, wanted)
            if picks is None or picks[-1].min() <= 2 * SLACK:
                picks = self._leading(code, self._members[code], true, wanted)
            found.append(picks)
        return _Picks(*map(np.concatenate, zip(*found, strict=True)))

    def _leading(self, code: int, rows: Rows, true: Codes, wanted: Array) -> tuple[Any, ...]:
        """Row, cell and score of each cell's `wanted` best, and of any that tie."""
        values = -self.self_confidence.take(rows)[None]
        if true[0] != code:
            most = 3 * len(true) > self.n_classes and isinstance(self._probs, np.ndarray)
            rivals = self._probs.take(rows, 0).T[true] if most else self._cells(rows, true[:, None])
            values = np.add(rivals, values, order="C")
        cuts = np.sort(values)[np.arange(len(true)), -wanted]
        places = (values >= cuts[:, None]).ravel().nonzero()[0]
        cell = places // len(rows)
        at = places - cell * len(rows)
        return rows.take(at), code * self.n_classes + true.take(cell), values.take(places)


def _guesses(probs: Tensor, limits: Tensor) -> Tensor:
    """Each row's one confident class; of several, its first choice; for none, -1."""
    # One product gives the number of confident classes and, where there is one, which.
    tallies = torch.stack([torch.ones_like(limits), torch.arange(len(limits)).to(limits)])
    count, guess = tallies @ torch.ge(probs, limits, out=torch.empty_like(probs)).T
    several = (count > 1).nonzero()[:, 0]
    guess = (guess + count.clamp(max=1) - 1).long()
    return guess.index_put_((several,), probs.index_select(0, several).max(1)[1])


def _row_maxima(probs: Tensor) -> Tensor:
    """Pooling is several times as fast as `amax` along short rows."""
    if probs.shape[1] >= 32:
        return probs.amax(1)
    return torch.nn.functional.max_pool1d(probs.view(1, 1, -1), probs.shape[1]).view(-1)

"""What a detector hands back."""

from dataclasses import dataclass

import numpy as np

from labelsift.base.arrays import Array, Codes, Floats, Mask
from labelsift.detect.diagnosis import Diagnosis
from labelsift.noise.matrices import whole_rows


@dataclass(frozen=True)
class NoiseRate:
    """The share of wrong labels, and the range in which it probably lies."""

    value: float
    low: float
    high: float
    spot_checks: int = 0  # answers on rows that were drawn at random

    @property
    def name(self) -> str:
        """Until someone has looked, errors that follow a pattern are not in it."""
        return "Wrong labels" if self.spot_checks else "Errors that the model can see"

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        return f"{self.name}: {self.value:.1%} ({self.low:.1%} to {self.high:.1%})"


@dataclass(frozen=True, eq=False)
class Finding:
    """In the input's order of rows and the data set's of classes."""

    probs: Floats  # (n, K): the model's view of each row, without its label
    beliefs: Floats  # (n, K): P(true class | row, given label)
    p_wrong: Floats  # NaN for a blank label
    flagged: Mask
    counts: Array  # (K, K): the estimated joint, given by true
    rate: NoiseRate
    diagnosis: Diagnosis
    p_no_class: Floats | None = None


def doubts(labels: Codes, beliefs: Floats) -> Floats:
    """The belief in any class but the label, in a form that keeps the order of the surest rows."""
    own = beliefs[np.arange(len(labels)), labels].astype(float)
    others = np.where(labels[:, None] == np.arange(beliefs.shape[1]), 0, beliefs).sum(1, float)
    return np.where(labels >= 0, others / (own + others), np.nan)


def expected_counts(labels: Codes, beliefs: Floats) -> Array:
    n_classes = beliefs.shape[1]
    sums = np.stack([np.bincount(labels + 1, b, n_classes + 1)[1:] for b in beliefs.T], axis=1)
    return whole_rows(sums)


def with_doubt(labels: Codes, beliefs: Floats, p_wrong: Floats, rows: Mask) -> Floats:
    """Beliefs in which these rows are wrong with `p_wrong`; other classes keep their order."""
    own = labels[rows, None] == np.arange(beliefs.shape[1])
    others = np.where(own, 0, np.maximum(beliefs[rows], 1e-12))
    chance, changed = p_wrong[rows, None], beliefs.copy()
    changed[rows] = np.where(own, 1 - chance, chance * others / others.sum(1, keepdims=True))
    return changed


def sparing_one(labels: Codes, flagged: Mask, suspicion: Floats) -> Mask:
    """No detector may empty a class: its least suspect row stays."""
    sizes = np.bincount(labels + 1)[1:]
    lost = np.bincount(labels.compress(flagged), minlength=len(sizes))
    for code in np.flatnonzero((lost == sizes) & (lost > 0)):
        flagged[np.where(labels == code, suspicion, np.inf).argmin()] = False
    return flagged

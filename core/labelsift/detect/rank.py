"""Scores of label quality from probabilities. Lower is more suspect."""

import numpy as np

from labelsift.base.arrays import Codes, Floats, chunks


def self_confidence(labels: Codes, pred_probs: Floats) -> Floats:
    """The probability of each given label, shape (n,).

    >>> self_confidence(np.array([1]), np.array([[0.75, 0.25]]))
    array([0.25])
    """
    return pred_probs[np.arange(len(labels)), labels]


def rivals(labels: Codes, pred_probs: Floats) -> Codes:
    """The likeliest class other than the label; for a blank label, the likeliest of all."""
    classes = np.arange(pred_probs.shape[1])
    parts = chunks(len(labels), len(classes))
    return np.concatenate(
        [np.where(labels[part, None] == classes, -1, pred_probs[part]).argmax(1) for part in parts]
    )


def margin(labels: Codes, pred_probs: Floats) -> Floats:
    """The label's lead over its strongest rival, scaled to lie between 0 and 1.

    >>> margin(np.array([1]), np.array([[0.5, 0.25, 0.25]]))
    array([0.375])
    """
    rival = self_confidence(rivals(labels, pred_probs), pred_probs)
    return (self_confidence(labels, pred_probs) - rival + 1) / 2


SCORES = {"self_confidence": self_confidence, "margin": margin}

"""The usual ways to pool several labels for a row into beliefs about its class, (n, K)."""

import numpy as np

from labelsift.base.arrays import Array, Floats
from labelsift.data.votes import Votes


def summed(values: Floats, bins: Array, n_bins: int) -> Floats:
    """Add up the rows of (votes, K) by their bins."""
    return np.stack([np.bincount(bins, column, n_bins) for column in values.T], 1)


def normalised(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def confusions(votes: Votes, beliefs: Floats) -> Floats:
    """Soft counts by annotator, given label and true class, from beliefs for each vote."""
    n_classes = beliefs.shape[1]
    cells = summed(
        beliefs, votes.annotators * n_classes + votes.codes, len(votes.names) * n_classes
    )
    return cells.reshape(-1, n_classes, n_classes)


def dawid_skene(votes: Votes, n_rows: int, n_classes: int) -> Floats:
    """Dawid and Skene 1979: EM over the true classes and a confusion matrix for each annotator."""
    beliefs = votes.shares(n_rows, n_classes)
    for _ in range(100):
        counts = confusions(votes, beliefs[votes.rows]) + 0.01
        logs = np.log(counts / counts.sum(1, keepdims=True))[votes.annotators, votes.codes]
        prior = np.log(beliefs.mean(0) + 1e-12)
        before, beliefs = beliefs, normalised(prior + summed(logs, votes.rows, n_rows))
        if np.abs(beliefs - before).max() < 1e-3:
            break
    return beliefs


def crowdlab(votes: Votes, probs: Floats) -> Floats:
    """Goh, Tkachenko and Mueller 2022: a weighted mean of the annotators and a model."""
    n_rows, n_classes = probs.shape
    tally = votes.tally(n_rows, n_classes)
    sizes, consensus = tally.sum(1), (tally + 0.5 * probs).argmax(1)
    if not (several := sizes > 1).any():
        return (tally + 0.5 * probs) / (sizes + 0.5)[:, None]
    agreeing = np.mean(tally[np.arange(n_rows), consensus][several] / sizes[several])
    by_guess = max(1e-6, np.mean(consensus[several] != np.bincount(consensus).argmax()))
    by_model = np.mean(probs.argmax(1)[several] != consensus[several])
    alike, others = (
        np.bincount(votes.annotators, own - 1, len(votes.names))
        for own in (tally[votes.rows, votes.codes], sizes[votes.rows])
    )
    agreement = np.where(others > 0, alike / np.maximum(others, 1), alike.sum() / others.sum())
    says = votes.tally(
        n_rows, n_classes, (1 - (1 - agreement) / by_guess).clip(1e-6)[votes.annotators]
    )
    rest = (says.sum(1, keepdims=True) - says) * (1 - agreeing) / (n_classes - 1)
    pooled = (
        max(1e-6, 1 - by_model / by_guess) * sizes.mean() ** 0.5 * probs + agreeing * says + rest
    )
    return pooled / pooled.sum(1, keepdims=True)

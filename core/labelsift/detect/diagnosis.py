"""What a model's scores can and cannot say about the labels."""

from dataclasses import dataclass

import numpy as np

from labelsift.base.arrays import Array, Codes, Floats, Mask, chunks

FEWEST_ROWS = 5  # in a class that can be judged
FAINTEST = 0.1  # correlation of scores and labels


@dataclass(frozen=True)
class Diagnosis:
    signal: float  # correlation of the scores with the labels
    learnable: bool
    disagreement: float  # share of labels that are not the model's first choice
    too_small: Mask  # of the classes, like the next two
    never_predicted: Mask
    unpredictable: Mask
    twins: tuple[tuple[int, int], ...]  # pairs of classes that cannot be told apart
    memorised: bool = False

    @property
    def unjudged(self) -> Mask:
        return self.too_small | self.never_predicted | self.unpredictable

    def reordered(self, classes: Codes) -> "Diagnosis":
        """With class `at` renumbered to `classes[at]`."""
        order = np.argsort(classes)
        masks = (self.too_small[order], self.never_predicted[order], self.unpredictable[order])
        twins = tuple(
            sorted(
                (min(pair), max(pair))
                for pair in classes[np.array(self.twins, int)].reshape(-1, 2).tolist()
            )
        )
        return Diagnosis(
            self.signal, self.learnable, self.disagreement, *masks, twins, self.memorised
        )


def looks_memorised(labels: Codes, pred_probs: Floats) -> bool:
    """Out of sample, hardly any model agrees with all but one label in 200."""
    known = labels >= 0
    firsts = np.concatenate([pred_probs[part].argmax(1) for part in chunks(*pred_probs.shape)])
    return bool(known.sum() >= 50 and np.mean(firsts[known] != labels[known]) < 0.005)


def diagnose(labels: Codes, scores: Floats) -> Diagnosis:
    """From out-of-sample scores of shape (K, n) that resemble probabilities."""
    known, n_classes = labels >= 0, len(scores)
    if not known.all():
        labels, scores = labels[known], scores[:, known]
    n_rows, sizes = len(labels), np.bincount(labels, minlength=n_classes)
    own = scores[labels, np.arange(n_rows)]
    signal, by_class, learnable = _agreement(labels, own, scores.mean(1), scores.var(1))
    never = (scores.max(1) < 1e-6) & (sizes > 0)
    small = (sizes < FEWEST_ROWS) & (sizes > 0) & ~never
    faint = (_t_value(by_class, n_rows) < 3) & (sizes > 0) & ~small & ~never & learnable
    if faint.any():  # a rare label that is mostly noise is faint too, and its rows are wrong
        faint &= sizes > 2 * _inflow(labels, scores, faint)
    twins = _twins(labels, scores, ~(never | small | faint) & (sizes > 0)) if learnable else ()
    disagreement = float(np.mean(own < scores.max(0)))
    return Diagnosis(signal, learnable, disagreement, small, never, faint, twins)


def diagnose_in_parts(labels: Codes, probs: Floats) -> Diagnosis:
    """As much as one pass over (n, K) probabilities tells."""
    n_classes, known = probs.shape[1], labels >= 0
    sums, squares, highest, tops = *np.zeros((3, n_classes)), []
    for part in chunks(len(labels), n_classes):
        own = probs[part][known[part]]
        sums, squares = sums + own.sum(0), squares + np.einsum("ij,ij->j", own, own)
        highest = np.maximum(highest, own.max(0, initial=0))
        tops.append(own.max(1))
    own, means = probs[np.flatnonzero(known), labels[known]], sums / known.sum()
    spreads = (squares / known.sum() - means**2).clip(0)
    signal, _, learnable = _agreement(labels[known], own, means, spreads)
    sizes = np.bincount(labels[known], minlength=n_classes)
    never = (highest < 1e-6) & (sizes > 0)
    small, differ = (
        (sizes < FEWEST_ROWS) & (sizes > 0) & ~never,
        np.mean(own < np.concatenate(tops)),
    )
    return Diagnosis(signal, learnable, float(differ), small, never, sizes < 0, ())


def _agreement(
    labels: Codes, own: Floats, means: Floats, variances: Floats
) -> tuple[float, Floats, bool]:
    """The correlation of scores and labels, overall and by class, and whether it is any use."""
    n_rows, n_classes = len(labels), len(means)
    shares = np.bincount(labels, minlength=n_classes) / n_rows
    covariance = np.bincount(labels, own, n_classes) / n_rows - means * shares
    spreads = variances, shares * (1 - shares)
    signal = float(covariance.sum() / max(np.sqrt(spreads[0].sum() * spreads[1].sum()), 1e-12))
    by_class = covariance / np.maximum(np.sqrt(spreads[0] * spreads[1]), 1e-12)
    learnable = signal > FAINTEST and _t_value(signal, n_rows * (n_classes - 1)) > 4
    return signal, by_class, bool(learnable)


def _correlation(first: Array, second: Array) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if first.std() and second.std() else 0.0


def _inflow(labels: Codes, scores: Floats, faint: Mask) -> float:
    """How many rows a class would gain from noise that strikes even the surest rows."""
    top = scores.max(0)
    surest = top >= np.quantile(top, 0.75)
    rate = np.mean((scores[:, surest].argmax(0) != labels[surest]) & ~faint[labels[surest]])
    return float(rate * len(labels) / max(1, (~faint).sum() - 1)) if rate > 0.05 else 0.0


def _t_value(correlation: Array | float, n_rows: int) -> Array:
    return correlation * np.sqrt(max(n_rows - 2, 0) / np.maximum(1 - np.square(correlation), 1e-6))


def _twins(labels: Codes, scores: Floats, judged: Mask) -> tuple[tuple[int, int], ...]:
    """Classes whose rows the model scores alike, so that it cannot say which label is right."""
    found = set()
    sums = np.stack([np.bincount(labels, row, len(scores)) for row in scores])  # score by label
    means = sums / np.maximum(np.bincount(labels, minlength=len(scores)), 1)
    rivals = np.where(np.eye(len(scores), dtype=bool) | ~judged, -np.inf, means).argmax(1)
    for first in np.flatnonzero(judged & judged[rivals]):
        second = rivals[first]
        close = first != second and means[first, second] > 0.5 * means[first, first]
        if close and _correlation(scores[first], scores[second]) > 0.6:
            rows = (labels == first) | (labels == second)
            lead = scores[first, rows] - scores[second, rows]
            apart = _correlation(lead, labels[rows] == first)
            if apart < FAINTEST or _t_value(apart, rows.sum()) < 2:
                found.add((int(min(first, second)), int(max(first, second))))
    return tuple(sorted(found))

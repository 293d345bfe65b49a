"""`find_issues` against cleanlab, and the linear model against scikit-learn."""

import warnings

import numpy as np
from cleanlab.filter import find_label_issues
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

import labelsift as ls
from common import fashion_mnist, timed


def simulated(n_rows: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """A fair model's probabilities, and labels of which a fifth are wrong."""
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n_rows)
    logits = 1.5 * rng.standard_normal((n_rows, n_classes), np.float32)
    logits[np.arange(n_rows), truth] += 2 + np.log(n_classes)
    return ls.inject_noise(truth, 0.2).labels, softmax(logits, axis=1)


def flags() -> None:
    for shape in [(50_000, 10), (200_000, 10), (1_000_000, 10), (100_000, 1000)]:
        labels, probs = simulated(*shape)
        ours, flagged = timed(ls.find_issues, labels, probs)
        theirs, expected = timed(find_label_issues, labels, probs, n_jobs=1)
        print(
            f"find_issues {shape}: {ours:.3f} s, cleanlab {theirs:.3f} s, "
            f"ratio {theirs / ours:.1f}, rows that differ {np.mean(flagged != expected):.3%}"
        )


def linear() -> None:
    X, labels = fashion_mnist(10_000)
    ours, probs = timed(ls.out_of_sample_probs, X, labels, model="linear")
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression()
        theirs, expected = timed(cross_val_predict, model, X, labels, method="predict_proba")
        print(
            f"linear, 5 folds: {ours:.2f} s, scikit-learn {theirs:.2f} s, ratio "
            f"{theirs / ours:.1f}, "
            f"log loss {log_loss(labels, probs):.3f} against {log_loss(labels, expected):.3f}"
        )


if __name__ == "__main__":
    flags()
    linear()

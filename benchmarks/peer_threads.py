"""The number of threads at which the peer is timed."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from common import timed


def at_its_fastest(X: np.ndarray, labels: np.ndarray) -> threadpool_limits:
    """scikit-learn's logistic regression can be many times as fast on one thread as on all."""

    def trial(threads: int | None) -> float:
        with threadpool_limits(threads, "blas"):
            return timed(LogisticRegression().fit, X, labels, repeats=2)[0]

    return threadpool_limits(min((None, 1), key=trial), "blas")

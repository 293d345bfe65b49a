"""Public data with known truth: as it is, under injected noise, and with its own real errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

import labelsift as ls
from common import reference_data

MOST_ROWS = 10_000


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    labels: np.ndarray
    truth: np.ndarray
    X: np.ndarray | None = None
    probs: np.ndarray | None = None

    @property
    def wrong(self) -> np.ndarray:
        return self.labels != self.truth


def table(name: str) -> pd.DataFrame:
    return pd.read_parquet(next(reference_data().glob(f"*/{name}.parquet")))


def encoded(name: str) -> np.ndarray:
    """Stored vectors where there are some, and else the set's columns as `load` encodes them."""
    if (stored := reference_data() / "features" / f"{name}.npz").exists():
        return normalize(np.load(stored)["X"].astype(np.float32))
    frame = table(name)
    features = frame.drop(columns=frame.filter(like="label").columns)
    return ls.load(features, frame["label"], text_encoder="ngrams", progress=False).X


def clean_sets() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    X, truth = load_digits(return_X_y=True)
    yield "digits", X.astype(np.float32) / 16, truth
    labels = {name: table(name)["label"] for name in ("letter", "dry_bean", "adult", "banking77")}
    for name, column in (labels | {"cifar10n": table("cifar10n_labels")["true_label"]}).items():
        rows = np.random.default_rng(1).permutation(len(column))[:MOST_ROWS]
        yield name, encoded(name)[rows], pd.factorize(column, sort=True)[0][rows]


def with_features() -> Iterator[Case]:
    for name, X, truth in clean_sets():
        yield Case("clean", name, truth, truth, X)
        for kind, rate in [("symmetric", 0.2), ("pair", 0.3), ("sparse", 0.1), ("instance", 0.2)]:
            options = {"sparse": {"sparsity": 0.8}, "instance": {"X": X}}.get(kind, {})
            labels = ls.inject_noise(truth, rate, kind=kind, **options).labels
            yield Case(
                "instance" if "X" in options else "injected", f"{name}, {kind}", labels, truth, X
            )
    crowds = [("cifar10n", f"label{end}") for end in ("", "_random1", "_worst")]
    others = ("noisyag_news", "sentiment_polarity", "trec_weak", "hausa_news", "music_genre")
    for name, column in [*crowds, *((name, "label") for name in others)]:
        frame = table(name.replace("cifar10n", "cifar10n_labels"))
        both = pd.factorize(pd.concat([frame[column], frame["true_label"]]), sort=True)[0]
        yield Case("real", f"{name}, {column}", *np.split(both, 2), encoded(name))


def with_probabilities() -> Iterator[Case]:
    for path in sorted(reference_data().glob("probs/*.npz")):
        with np.load(path) as stored:
            labels, truth = stored["labels"].astype(int), stored["true_labels"].astype(int)
            probs = normalize(stored["pred_probs"].astype(np.float32), "l1")
        yield Case(
            "clean" if (labels == truth).all() else "probs", path.stem, labels, truth, None, probs
        )

"""Every method on three data sets under three noises, as a Markdown table.

Finished runs are kept in build/runs, so the command resumes. Remove that folder after a change.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import labelsift as ls
from cases import table
from common import markdown
from labelsift.methods.catalogue import BASELINE

KEEP = Path(__file__).parents[1] / "build" / "runs"
SETS = ("digits", "fashion", "letter")
NOISES = {"symmetric": 0.4, "pair": 0.3, "instance": 0.3}
VARIANTS = ["noise_adaptation:form=complex", "mentornet:mentor=learned", "forward:estimate=anchors"]
SEEDS = 1


def data_set(name: str) -> ls.Dataset:
    if name == "digits":
        return ls.load_sample(name)
    if name == "fashion":
        whole = ls.load_sample(name)
        X, labels = whole.features.raw, whole.labels.to_numpy()
    else:
        X = table(name)
        X, labels = X.drop(columns="label").to_numpy(), X["label"].to_numpy()
    rows = np.random.default_rng(0).permutation(len(X))[:2000]
    return ls.load(X[rows], labels[rows], true_labels=labels[rows])


def board(name: str, kind: str) -> pd.DataFrame:
    noisy = ls.inject_noise(data_set(name), NOISES[kind], kind=kind).data
    chosen = [*(method for method in ls.METHODS if method != BASELINE), *VARIANTS]
    comparison = ls.compare(noisy, methods=chosen, seeds=SEEDS, keep=KEEP, progress=False)
    assert not comparison.failed, comparison.failed
    return comparison.leaderboard.assign(data=name, noise=kind)


def methods() -> str:
    runs = pd.concat(board(*cell) for cell in product(SETS, NOISES))
    cells = (
        100 * runs.pivot_table("accuracy", "name", ["data", "noise"])[list(product(SETS, NOISES))]
    )
    means, seconds = (
        cells.mean(axis=1).sort_values(ascending=False),
        runs["seconds"].groupby("name").mean(),
    )
    rows = [
        [name, *(f"{value:.1f}" for value in (mean, *cells.loc[name], seconds[name]))]
        for name, mean in means.items()
    ]
    return markdown(
        ["Method", "Mean", *(f"{name} {kind[:4]}." for name, kind in cells), "Seconds"], rows
    )

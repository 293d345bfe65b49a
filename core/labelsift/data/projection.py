"""Two coordinates for every row: PCA at once, UMAP when it is ready."""

import numpy as np
import pandas as pd
import torch

from labelsift.base.arrays import Floats, chunks
from labelsift.base.device import dots, tensor
from labelsift.base.errors import check_choice
from labelsift.base.progress import Progress, part_of, silent
from labelsift.data.apart import run_apart
from labelsift.data.cells import read_numbers
from labelsift.data.dataset import Dataset
from labelsift.data.features import Features
from labelsift.data.neighbours import principal, search

PROJECTIONS = ("pca", "umap")
UMAP_ROWS = 20_000  # further rows are placed beside their nearest of these
WIDEST = 256  # probabilities of more classes are projected at random
FEWEST = 20  # different rows that UMAP needs


def project(
    data: Dataset, method: str, device: torch.device, progress: Progress = silent
) -> Floats:
    """Shape (n, 2), in the input's order."""
    check_choice("projection", method, PROJECTIONS)
    features = map_features(data)
    points = principal(features, device)
    if method == "umap" and features.copies.max() >= FEWEST:
        points = features.memo.get("umap", lambda: _umap(features, device, progress))
    elif features.X.shape[1] == 2:
        points = features.X[:, _as_written(data, features)]  # turning it would only confuse
    return features.restored(np.pad(points[:, :2], [(0, 0), (0, max(0, 2 - points.shape[1]))]))


def _as_written(data: Dataset, features: Features) -> list[int]:
    """The order of two features in which the source's first number runs across."""
    names = [column.name for column in data.plan if column.kind == "number"]
    if not names:
        return [0, 1]
    first = next(iter(read_numbers(data.source.table.cells[names[0]]).readings.values()))
    likeness = pd.DataFrame(features.restored(features.X)).rank().corrwith(pd.Series(first).rank())
    return [1, 0] if likeness[1] > likeness[0] else [0, 1]


def map_features(data: Dataset) -> Features:
    """What distances are measured in: the features, or for want of them the probabilities."""
    if data.has_features or (probs := data.pred_probs) is None:
        return data.features

    def logs() -> Features:
        n_rows, width = probs.shape
        parts = (np.log1p(1e3 * probs[part].clip(0)) for part in chunks(n_rows, width))
        if width > WIDEST:
            turn = np.random.default_rng(0).standard_normal((width, WIDEST), np.float32)
            parts = (part @ turn for part in parts)
        return Features.of(np.vstack(list(parts)), copies_matter=False)

    return data.features.memo.get("log probabilities", logs)


def _umap(features: Features, device: torch.device, progress: Progress) -> Floats:
    _, first = np.unique(features.copies, return_index=True)
    distinct = principal(features, device)[first]
    fitted = distinct[:UMAP_ROWS]
    near = search(fitted, np.arange(len(fitted)), device, part_of(progress, 0, 0.1))
    itself = np.arange(len(fitted))[:, None]
    rows = np.hstack([itself, near.rows[:, :14]])
    distances = np.hstack([0 * itself, np.sqrt(near.distances[:, :14])]).astype(np.float32)

    def waiting(seconds: float, _: float) -> None:
        note = " (it compiles on its first use)" * (seconds > 12)
        progress(f"Running UMAP{note}", 0.1 + 0.9 * seconds / (seconds + 10))

    given = {"X": fitted, "rows": rows, "distances": distances}
    points = run_apart("umap_layout", given, waiting, "Use PCA in place of UMAP.")["points"]
    known, rest = tensor(fitted[:, :32], device), tensor(distinct[UMAP_ROWS:, :32], device)
    offset = -known.square().sum(1) / 2
    beside = [dots(part, known, offset).cpu().numpy().argmax(1) for part in rest.split(256)]
    jitter = np.random.default_rng(0).normal(0, 0.05, (len(distinct) - len(fitted), 2))
    return np.vstack([points, points[np.concatenate(beside)] + jitter])[features.copies]

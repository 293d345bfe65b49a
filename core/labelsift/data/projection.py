"""Two coordinates for every row: PCA at once, UMAP when it is ready."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from labelsift.base.arrays import Floats
from labelsift.base.errors import InputError, check_choice
from labelsift.base.progress import Progress, part_of, silent
from labelsift.data.dataset import Dataset
from labelsift.data.features import Features
from labelsift.data.neighbours import principal, search

PROJECTIONS = ("pca", "umap")
UMAP_ROWS = 20_000  # further rows are placed beside their nearest of these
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
        points = features.X  # already flat: turning it would only confuse
    return features.restored(np.pad(points[:, :2], [(0, 0), (0, max(0, 2 - points.shape[1]))]))


def map_features(data: Dataset) -> Features:
    """What distances are measured in: the features, or for want of them the probabilities."""
    if data.has_features or (probs := data.pred_probs) is None:
        return data.features
    logs = lambda: Features.of(np.log(probs.clip(0) + 1e-3), copies_matter=False)  # noqa: E731
    return data.features.memo.get("log probabilities", logs)


def _umap(features: Features, device: torch.device, progress: Progress) -> Floats:
    _, first = np.unique(features.copies, return_index=True)
    distinct = principal(features, device)[first]
    fitted = distinct[:UMAP_ROWS]
    near = search(fitted, np.arange(len(fitted)), device, part_of(progress, 0, 0.1))
    itself = np.arange(len(fitted))[:, None]
    rows = np.hstack([itself, near.rows[:, :14]])
    distances = np.hstack([0 * itself, np.sqrt(near.distances[:, :14])]).astype(np.float32)
    points = _in_own_process(fitted, rows, distances, part_of(progress, 0.1, 1))
    rest = torch.from_numpy(distinct[UMAP_ROWS:]).split(1000)
    beside = [torch.cdist(part, torch.from_numpy(fitted)).argmin(1).numpy() for part in rest]
    jitter = np.random.default_rng(0).normal(0, 0.05, (len(distinct) - len(fitted), 2))
    return np.vstack([points, points[np.concatenate(beside)] + jitter])[features.copies]


def _in_own_process(X: Floats, rows: np.ndarray, distances: Floats, progress: Progress) -> Floats:
    """UMAP compiles for a minute after an install, and two fits in one process can abort it.

    A process of its own holds up nothing else, and can be stopped.
    """
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "in.npz"), X=X, rows=rows, distances=distances)
        command = [sys.executable, "-P", str(Path(__file__).with_name("umap_process.py")), folder]
        start = time.monotonic()
        with Path(folder, "log").open("wb") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            while process.poll() is None:
                waited = time.monotonic() - start
                note = " (it compiles on its first use, for about a minute)" * (waited > 15)
                progress(f"Running UMAP{note}", waited / (waited + 15))
                time.sleep(0.1)
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            last = Path(folder, "log").read_text(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"UMAP failed ({last or 'it was stopped'}). Use PCA instead.")
        return np.load(Path(folder, "out.npy"))

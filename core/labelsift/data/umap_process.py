"""Run as a script by `projection`: reads in.npz from a folder, and writes out.npy there."""

import os
import sys
from pathlib import Path

import numpy as np


def main(folder: Path) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    import umap

    given = np.load(folder / "in.npz")
    X, rows = given["X"], given["rows"]
    start = np.pad(X[:, :2], [(0, 0), (0, max(0, 2 - X.shape[1]))])
    start = 5 * start / np.abs(start).max() + np.random.default_rng(0).normal(0, 0.01, start.shape)
    mapper = umap.UMAP(
        n_neighbors=rows.shape[1],
        precomputed_knn=(rows, given["distances"]),
        force_approximation_algorithm=True,  # or it would search again on small data
        init=start.astype(np.float32),
        min_dist=0.4,
        n_epochs=200,
        random_state=0,
    )
    points = mapper.fit_transform(X)
    np.save(folder / "out.npy", np.where(np.isfinite(points), points, start))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

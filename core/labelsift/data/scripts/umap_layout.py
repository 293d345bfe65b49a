"""A UMAP layout, from neighbours that were found already."""

import os
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np


def main(folder: Path) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    # UMAP's neighbour search is not used here, and compiles for most of a minute on import.
    for name in ("pynndescent", "pynndescent.distances", "pynndescent.sparse"):
        sys.modules[name] = MagicMock(NNDescent=object)
    import umap

    X, rows, distances = (np.load(folder / f"{name}.npy") for name in ("X", "rows", "distances"))
    start = np.pad(X[:, :2], [(0, 0), (0, max(0, 2 - X.shape[1]))])
    start = 5 * start / np.abs(start).max() + np.random.default_rng(0).normal(0, 0.01, start.shape)
    mapper = umap.UMAP(
        n_neighbors=rows.shape[1],
        precomputed_knn=(rows, distances),
        force_approximation_algorithm=True,  # or it would search again on small data
        init=start.astype(np.float32),
        min_dist=0.4,
        n_epochs=200,
        random_state=0,
    )
    points = mapper.fit_transform(X)
    np.save(folder / "out" / "points", np.where(np.isfinite(points), points, start))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

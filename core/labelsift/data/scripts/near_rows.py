"""Approximate neighbours outside each row's group, by faiss's inverted file."""

import sys
from pathlib import Path

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned, search_preassigned

CELL, MOST_CELLS = 256, 2048  # rows in a cell of k-means
SEARCHED = 12  # cells, for each row
LANES = 16  # at a width that is no multiple of this, faiss is up to ten times as slow
SPARE = 8  # further neighbours, to replace those of the row's own group


def main(folder: Path) -> None:
    points, groups, k = (np.load(folder / f"{name}.npy", "r") for name in ("X", "groups", "k"))
    n_rows, width, k = len(points), points.shape[1] + -points.shape[1] % LANES, int(k)
    X = np.lib.format.open_memmap(folder / "padded.npy", "w+", np.float32, (n_rows, width))
    X[:, : points.shape[1]] = points
    n_cells = int(np.clip(n_rows // CELL, 1, MOST_CELLS))
    index = faiss.index_factory(width, f"IVF{n_cells},SQfp16")
    index.cp.niter, index.cp.min_points_per_centroid = 6, 1
    index.train(X[: 40 * n_cells])  # the rows stand in random order
    index.nprobe = min(n_cells, max(6, n_cells // 16), SEARCHED)
    gaps, cells = index.quantizer.search(X, index.nprobe)
    add_preassigned(index, X, np.ascontiguousarray(cells[:, 0]))

    rows, distances = np.empty((n_rows, k), np.int32), np.empty((n_rows, k), np.float32)

    def keep(asked: np.ndarray, far: np.ndarray, found: np.ndarray) -> None:
        far[(found < 0) | (groups[found] == groups[asked, None])] = np.inf
        best = np.argsort(far, kind="stable")[:, :k]
        distances[asked] = np.take_along_axis(far, best, 1)
        rows[asked] = np.take_along_axis(found, best, 1).clip(0)

    sizes = np.bincount(groups)
    count = k + min(SPARE, int(sizes.max()))
    # Cell by cell, so that what is searched stays in the processor's cache.
    for asked in np.array_split(np.argsort(cells[:, 0], kind="stable"), 100):
        keep(asked, *search_preassigned(index, X[asked], count, cells[asked], gaps[asked]))
        print(end=".", flush=True)

    members = (
        np.split(np.argsort(groups, kind="stable"), sizes.cumsum()[:-1])
        if sizes.max() > SPARE
        else []
    )
    for own in (own for own in members if len(own) > SPARE):
        if len(short := own[np.isinf(distances[own, -1])]):
            others = faiss.IDSelectorNot(faiss.IDSelectorBatch(own))
            probes = min(n_cells, index.nprobe + 2 * len(own) * n_cells // n_rows, 64)
            how = faiss.SearchParametersIVF(sel=others, nprobe=probes)
            keep(short, *index.search(X[short], k, params=how))
    np.save(folder / "out" / "rows", rows)
    np.save(folder / "out" / "distances", distances)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

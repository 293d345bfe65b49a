"""Array types, and small operations on them that several layers need."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Codes = NDArray[np.int64]  # class numbers, (n,); BLANK where there is none
Rows = NDArray[np.int64]  # row positions
Mask = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Keys = NDArray[np.uint64]

BLANK = -1


def chunks(n_rows: int, width: int, cells: int = 1 << 22) -> list[slice]:
    """Slices of rows that hold about `cells` values each."""
    step = max(1, cells // max(1, width))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def in_parts[Result](work: Callable[[slice], Result], X: Array) -> list[Result]:
    """`work` for each few rows of X, in order. A large matrix is shared among threads."""
    parts = chunks(len(X), X.shape[1], 1 << 17)
    if len(parts) < 32:
        return [work(part) for part in parts]
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads:
        return list(threads.map(work, parts))


def rank_within(groups: Array, order_by: Array) -> Rows:
    """Each entry's place in its group, from 0, by ascending `order_by`.

    >>> rank_within(np.array([1, 0, 1]), np.array([0.9, 0.5, 0.1]))
    array([1, 0, 0])
    """
    order = np.lexsort((order_by, groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def cross_counts(first: Codes, second: Codes, n_classes: int) -> Array:
    """How often each pair of classes occurs, shape (K, K). Other codes are left out."""
    inside = (first >= 0) & (second >= 0) & (first < n_classes) & (second < n_classes)
    pairs = (first * n_classes + second + 1) * inside
    return np.bincount(pairs, minlength=n_classes**2 + 1)[1:].reshape(n_classes, n_classes)


def scrambled(keys: Keys) -> Keys:
    """A one-to-one mix of 64-bit keys (the finaliser of SplitMix64)."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def row_keys(X: Floats) -> Keys:
    """A 64-bit hash of each row's values."""
    salts = scrambled(np.arange(1, X.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    keys = np.empty(len(X), np.uint64)

    def hash_rows(part: slice) -> None:
        bits = (np.ascontiguousarray(X[part], np.float32) + np.float32(0)).view(
            np.uint32
        )  # -0 is 0
        keys[part] = (bits ^ (bits >> np.uint32(16))).astype(np.uint64) @ salts

    in_parts(hash_rows, X)
    return scrambled(keys)


def summed_keys(keys: Keys, groups: Array, n_groups: int) -> Keys:
    """A hash of each group's members that ignores their order."""
    sums = np.zeros(n_groups, np.uint64)
    np.add.at(sums, groups, keys)
    return scrambled(sums)

"""The part of a data set that does not depend on its labels, and the work done on it once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import (
    Array,
    Codes,
    Floats,
    Keys,
    Mask,
    Rows,
    in_parts,
    row_keys,
    scrambled,
    summed_keys,
)
from labelsift.base.memo import Memo


@dataclass(frozen=True, eq=False)
class Features:
    """Rows sorted by a hash of their content, so that the file's order changes no result."""

    X: Floats  # (n, d) float32
    keys: Keys  # ascending; rows with one key are interchangeable
    order: Rows  # where each row stands in the input
    copies: Codes  # identical rows share a number
    groups: Codes  # rows that must never vouch for each other share a number
    is_test: Mask  # rows whose labels no model may learn from
    raw: Any = None  # the input as the user passed it, in its own order
    pixels: Callable[[], Array | None] = lambda: None  # (n, height, width, channels), likewise
    memo: Memo = field(default_factory=Memo)

    def __len__(self) -> int:
        return len(self.X)

    @classmethod
    def of(
        cls,
        X: Floats,
        groups: Codes | None = None,
        is_test: Mask | None = None,
        *,
        copies_matter: bool = True,
        **inputs: Any,
    ) -> "Features":
        keys = row_keys(X)
        copies = pd.factorize(keys)[0]
        twins_by_chance = not copies_matter or _twins_by_chance(X, copies)
        bound = np.arange(len(X)) if twins_by_chance else copies
        is_test = np.zeros(len(X), bool) if is_test is None else is_test
        if groups is not None:
            bound = _connected(bound, groups)
            keys = keys + summed_keys(keys, bound, len(X))[bound]
        keys = scrambled(keys + is_test)
        order = np.argsort(keys, kind="stable")
        copies, bound = (pd.factorize(numbers[order])[0] for numbers in (copies, bound))
        rows = np.empty(X.shape, X.dtype)
        in_parts(lambda part: np.copyto(rows[part], X[order[part]]), X)
        return cls(rows, keys[order], order, copies, bound, is_test[order], **inputs)

    @classmethod
    def in_order(cls, n_rows: int, is_test: Mask | None) -> "Features":
        """Rows of which nothing is held, as they came."""
        rows, X = np.arange(n_rows), np.zeros((n_rows, 1), np.float32)
        return cls(
            X, rows.astype(np.uint64), rows, rows, rows, rows < 0 if is_test is None else is_test
        )

    def restored(self, values: Array) -> Array:
        """Values for these rows, in the input's order."""
        result = np.empty_like(values)
        result[self.order] = values
        return result

    def group_draws(self, seed: int) -> Floats:
        """A uniform random number for each row, shared within a group."""
        return np.random.default_rng(seed).random(len(self))[self.groups]


def _twins_by_chance(X: Floats, copies: Codes) -> bool:
    """Whether the columns allow so few patterns that independent rows must coincide.

    A survey of five yes/no answers is such a table. Its identical rows are separate evidence.
    """
    if copies.max() > 0.9 * len(X) or X.shape[1] > 200:
        return False
    shares = (np.unique(column, return_counts=True)[1] / len(X) for column in X.T)
    same = np.prod([np.sum(share**2) for share in shares])
    return bool(len(X) * same > 0.5)


def _connected(first: Codes, second: Codes) -> Codes:
    """The coarsest grouping that respects both; a negative number joins nothing."""
    from scipy.sparse import coo_array, csgraph

    n, known = len(first), second >= 0
    links = coo_array((np.ones(known.sum()), (first[known], n + second[known])), (2 * n, 2 * n))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][first])[0]

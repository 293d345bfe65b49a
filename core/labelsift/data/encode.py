"""Turn numbers, categories, dates and vectors into columns of one comparable scale.

Each function gives the same values whatever the order of the rows.
"""

from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import Array, Floats, Keys, in_parts, row_keys, scrambled
from labelsift.data import cells

WIDEST = 2048  # wider input is reduced
REDUCED = 384
MOST_LEVELS = 100
APART = np.float32(np.sqrt(2))  # between two values, as between two one-hot categories
TAIL = 4.0  # standard deviations; larger values are squeezed towards it


def numbers(values: Floats) -> Floats:
    """Centre the columns and, unless they share a unit as pixels do, scale each alike.

    A gap takes its column's median, and a column with many gaps gains one that marks them.
    """
    X, marks, (low, high) = values, [], _range(values)
    if len(gappy := np.flatnonzero(~np.isfinite(low) | ~np.isfinite(high))):
        X = X.copy()
        marks = [mark for at in gappy if 0.01 < (mark := _fill_gaps(X[:, at])).mean() < 1]
        low, high = _range(X)
    kept, (mean, spread) = np.flatnonzero(high > low), _moments(X)
    two_valued = ((low == X[:100]) | (high == X[:100])).all(0)
    for at in np.flatnonzero(two_valued & (high > low)):
        two_valued[at] = ((X[:, at] == low[at]) | (X[:, at] == high[at])).all()

    encoded = np.empty((len(X), len(kept) + len(marks)), np.float32)
    if share_a_unit(spread[kept]) and two_valued[kept].mean() < 0.5:
        unit = np.sqrt(np.mean(spread[kept] ** 2))
        columns = slice(None) if len(kept) == X.shape[1] else kept

        def scale(part: slice) -> None:
            np.divide(X[part, columns] - mean[kept], unit, out=encoded[part, : len(kept)])

        in_parts(scale, X)
    else:
        for place, at in enumerate(kept):
            own = X[:, at].astype(float)
            encoded[:, place] = APART * (own > low[at]) if two_valued[at] else _standard(own)
    for place, mark in enumerate(marks, len(kept)):
        encoded[:, place] = mark
    return encoded


def share_a_unit(spreads: Floats) -> bool:
    """Many columns of like spread are pixels or an embedding, and must be scaled together."""
    return len(spreads) >= 32 and bool(spreads.max() <= 6 * np.median(spreads))


def _range(X: Array) -> tuple[Array, Array]:
    lows, highs = zip(*in_parts(lambda part: (X[part].min(0), X[part].max(0)), X), strict=True)
    return np.min(lows, 0), np.max(highs, 0)


def _moments(X: Array) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, without a copy of the whole."""
    mean = np.sum(in_parts(lambda part: X[part].sum(0, np.float64), X), 0) / len(X)
    squares = in_parts(lambda part: np.einsum("ij,ij->j", centred := X[part] - mean, centred), X)
    return mean, np.sqrt(np.sum(squares, 0) / len(X))


def _fill_gaps(column: Floats) -> Floats:
    gaps, known = np.isnan(column), column[np.isfinite(column)]
    low, middle, high = np.quantile(known, [0, 0.5, 1]) if len(known) else (0, 0, 0)
    np.nan_to_num(column, copy=False, nan=middle, posinf=high, neginf=low)
    return gaps.astype(np.float32)


def _standard(column: Floats) -> Floats:
    """Unit variance, which a few wild values can neither inflate nor dominate."""
    core = np.clip(column, *np.quantile(column, [0.01, 0.99], method="nearest")).astype(float)
    core = core if np.ptp(core) > 0 else column.astype(float)
    z = np.clip((column - core.mean()) / core.std(), -1e6, 1e6)
    z /= np.sqrt(1 + (z / TAIL) ** 2)
    return (z - z.mean()) / z.std()


def categories(column: pd.Series) -> Floats:
    """One column for each of the commonest values, overlooking case and spaces."""
    codes, distinct = pd.factorize(column.astype("str"), use_na_sentinel=False)
    merged, _ = pd.factorize(cells.tidy(pd.Series(distinct)).str.lower(), sort=True)
    codes = merged[codes]
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    return (codes[:, None] == common[counts[common] < len(codes)]).astype(np.float32)


def dates(column: pd.Series, day_first: bool) -> Floats:
    """The time itself, and its place in the year, the week and the day."""
    when = cells.read_dates(column, day_first)
    days = ((when - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(float)
    turns = 2 * np.pi * np.column_stack([days / 365.25, days % 7 / 7, days % 1])
    cycles = np.nan_to_num(np.hstack([np.sin(turns), np.cos(turns)])).astype(np.float32)
    return np.hstack([numbers(days[:, None]), cycles[:, np.ptp(cycles, axis=0) > 0] / 2])


def vectors(values: Floats, variance: float) -> Floats:
    """Centred, with that total variance, which is the block's weight among other columns."""
    X = np.nan_to_num(values - np.nanmean(values, 0, np.float64).astype(np.float32), copy=False)
    total = np.sum(_moments(X)[1] ** 2)
    return (X * np.float32(np.sqrt(variance / total) if total else 0)).astype(np.float32)


def reduced(matrix: Any, width: int = REDUCED) -> Floats:
    """A wide or sparse matrix in its leading singular directions."""
    from sklearn.utils.extmath import randomized_svd

    if isinstance(matrix, np.ndarray):
        keys = row_keys(matrix)
    else:
        probes = np.random.default_rng(0).standard_normal((matrix.shape[1], 4))
        keys = row_keys(matrix @ probes)
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    sample = matrix[first[:10_000]]
    used = np.flatnonzero(np.asarray((sample != 0).sum(0)).ravel())
    width = min(width, sample.shape[0], len(used))
    _, _, directions = randomized_svd(sample[:, used], width, n_iter=1, random_state=0)
    return np.asarray(matrix[first][:, used] @ directions.T, np.float32)[copies]


def joined(blocks: list[Floats]) -> Floats:
    """The blocks side by side, in an order that depends on their values and not on the file's.

    A lone block is rearranged in place.
    """
    X = np.hstack(blocks) if len(blocks) > 1 else blocks[0]

    def column_keys(part: slice) -> Keys:
        bits = np.ascontiguousarray(X[part]).view(np.uint32)
        return np.einsum("ij,ij->j", bits, bits >> np.uint32(7), dtype=np.uint64)

    keys: Keys = np.add.reduce(in_parts(column_keys, X))
    order = np.argsort(scrambled(keys), kind="stable")
    in_parts(lambda part: np.copyto(X[part], X[part].take(order, 1)), X)
    return reduced(X, 2 * REDUCED) if X.shape[1] > WIDEST else X

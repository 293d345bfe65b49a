"""Flip labels on purpose.

Each kind gives every row a class to flip to and a place in a queue, whatever the rate. A rate
takes the front of that queue, so its count is exact and a higher rate keeps the earlier flips.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import BLANK, Array, Codes, Floats, Mask, cross_counts, rank_within
from labelsift.base.errors import InputError, UnreachableRate, check_choice, listed
from labelsift.base.panel import panel
from labelsift.base.run import checked_seed
from labelsift.data.dataset import Dataset
from labelsift.data.labels import Classes
from labelsift.noise.matrices import NoiseModel

GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class NoiseKind:
    """Where flips go. `class_map` and `matrix` serve the kinds of those names."""

    name: str = "symmetric"
    class_map: Mapping[Any, Any] | None = None
    matrix: Any = None
    sparsity: float = 0.0

    @classmethod
    def of(
        cls, kind: Any, class_map: Any = None, matrix: Any = None, sparsity: float = 0.0
    ) -> "NoiseKind":
        """`kind` is a name, or the class map or the matrix itself."""
        if not isinstance(kind, str):
            class_map, matrix = (kind, None) if isinstance(kind, Mapping) else (None, kind)
            kind = "symmetric"
        implied = {
            "class_map": class_map is not None,
            "matrix": matrix is not None,
            "sparse": sparsity != 0,
        }
        for name in (name for name, given in implied.items() if given):
            if kind not in ("symmetric", name):
                raise InputError(f"Those settings belong to the kind '{name}', not to '{kind}'.")
            kind = name
        check_choice("kind of noise", kind, KINDS)
        return cls(kind, class_map, matrix, sparsity)


@dataclass(frozen=True, eq=False)
class Noise:
    """Labels after injection."""

    labels: Any  # a Series where a Series or a Dataset came in, else an array
    flipped: Mask
    transition: pd.DataFrame  # as it came out: P(given | true), a row a true class
    data: Dataset | None = None  # where a Dataset came in: the same with these labels

    @property
    def rate(self) -> float:
        return float(self.flipped.sum() / pd.notna(self.labels).sum())

    def _repr_html_(self) -> str:
        lead = f"{self.flipped.sum():,} labels were flipped, which is {self.rate:.1%}."
        moves = panel("How often each true class got each label", table=self.transition)
        flipped = np.flatnonzero(self.flipped)[:10]
        return (
            self.data.shown(lead, ["The first of them:"], flipped) if self.data else panel(lead)
        ) + moves


@dataclass(frozen=True)
class _Draw:
    codes: Codes
    classes: Classes
    kind: NoiseKind
    X: Floats | None
    rng: np.random.Generator


Queue = tuple[Codes, Floats]  # each row's new class, and its place; infinite if it never flips


def _by_matrix(draw: _Draw, flows: Array, saturate: bool = False) -> Queue:
    """Flips follow the off-diagonal of `flows`, true by given, in near-exact counts.

    Classes keep their proportions until the noisiest is used up, unless they `saturate`.
    """
    codes, n_classes = draw.codes, len(draw.classes)
    flows = flows * (1 - np.eye(n_classes))
    weights, sizes = flows.sum(1), np.bincount(codes, minlength=n_classes)
    rank = rank_within(codes, draw.rng.random(len(codes)))
    share = (rank + draw.rng.uniform(0.25, 0.75, n_classes)[codes]) / sizes[codes]
    with np.errstate(divide="ignore"):
        place = (-np.log1p(-share) if saturate else share) / weights[codes]
    if not saturate:
        place[share * weights[sizes > 0].max() > weights[codes]] = np.inf
    # Steps of the golden ratio spread any first few rows evenly over their destinations.
    turn = (draw.rng.random(n_classes)[codes] + rank * GOLDEN) % 1
    edges = flows.cumsum(1)
    edges = edges / np.maximum(edges[:, -1:], 1e-300) + np.arange(n_classes)[:, None]
    targets = np.searchsorted(edges.ravel(), codes + turn, side="right") % n_classes
    return targets, place


def _symmetric(draw: _Draw) -> Queue:
    return _by_matrix(draw, np.ones((len(draw.classes),) * 2), saturate=True)


def _pair(draw: _Draw) -> Queue:
    return _by_matrix(draw, np.roll(np.eye(len(draw.classes)), 1, axis=1), saturate=True)


def _class_map(draw: _Draw) -> Queue:
    if not draw.kind.class_map:
        raise InputError("Say which class flips to which, as in class_map={'cat': 'dog'}.")
    flows = np.zeros((len(draw.classes),) * 2)
    sides = (draw.kind.class_map.keys(), draw.kind.class_map.values())
    flows[tuple(_known(list(side), draw.classes) for side in sides)] = 1
    return _by_matrix(draw, flows)


def _known(names: list[Any], classes: Classes) -> Codes:
    codes = classes.coded(names)
    if strangers := [
        n for n, code in zip(names, codes, strict=True) if not 0 <= code < len(classes)
    ]:
        raise InputError(f"There is no class {listed(strangers)}. Use {listed(classes.names)}.")
    return codes


def _matrix(draw: _Draw) -> Queue:
    matrix, n_classes = draw.kind.matrix, len(draw.classes)
    if isinstance(matrix, pd.DataFrame) and matrix.index.name == "given":
        matrix = matrix.T
    try:
        flows = np.array(matrix, float)
    except (TypeError, ValueError):
        flows = np.empty(0)
    if flows.shape != (n_classes, n_classes) or not (np.isfinite(flows) & (flows >= 0)).all():
        raise InputError(
            f"The matrix must hold {n_classes} by {n_classes} numbers, none negative: "
            "a row for each true class and a column for each given class."
        )
    if isinstance(matrix, pd.DataFrame) and not isinstance(matrix.index, pd.RangeIndex):
        flows = flows[np.ix_(*(np.argsort(_known(list(a), draw.classes)) for a in matrix.axes))]
    if np.allclose(flows.sum(0), 1) and not np.allclose(flows.sum(1), 1, atol=0.01):
        raise InputError("The matrix's columns sum to 1, but a row is a true class. Transpose it.")
    return _by_matrix(draw, flows / np.maximum(flows.sum(1, keepdims=True), 1e-300))


def _sparse(draw: _Draw) -> Queue:
    """The confident learning paper's noise: an uneven trace, and cells that stay zero."""
    if not 0 <= draw.kind.sparsity <= 1:
        raise InputError(f"The sparsity is a share from 0 to 1, not {draw.kind.sparsity}.")
    n, rng = len(draw.classes), draw.rng
    luck = rng.random((n, n)) + 9 * np.eye(n)
    luck[np.arange(n), luck.argmin(1)] = 2  # every class keeps one way out
    zeros = min(int(draw.kind.sparsity * n * (n - 1) + 1e-9), n * (n - 2))
    flows = rng.exponential(size=(n, n)) * (1 - np.eye(n))  # normalised, a flat Dirichlet draw
    flows.flat[np.argsort(luck, axis=None)[:zeros]] = 0
    flows *= (rng.dirichlet(np.ones(n)) / flows.sum(1))[:, None]
    return _by_matrix(draw, flows, saturate=True)


def _instance(draw: _Draw) -> Queue:
    """Xia et al. 2020: a random projection of the row's features chooses its new class."""
    if draw.X is None:
        raise InputError("Instance-dependent noise needs features. Pass X, or a Dataset.")
    n_classes, targets = len(draw.classes), draw.codes.copy()
    for code in np.unique(draw.codes):
        own = draw.codes == code
        pull = draw.X[own] @ draw.rng.standard_normal((draw.X.shape[1], n_classes))
        pull[:, code] = -np.inf
        targets[own] = (pull + draw.rng.gumbel(size=pull.shape)).argmax(1)
    return targets, draw.rng.random(len(targets))


def _open_set(draw: _Draw) -> Queue:
    """Some classes cease to exist. Their rows take any label that is left."""
    present = draw.rng.permutation(np.unique(draw.codes))
    if len(present) < 3:
        raise InputError("Open-set noise holds classes out, so it needs at least three.")
    held, kept = np.split(present, [max(1, round(0.3 * len(present)))])
    place = np.where(np.isin(draw.codes, held), draw.rng.random(len(draw.codes)), np.inf)
    return draw.rng.choice(kept, len(place)), place


KINDS: dict[str, Callable[[_Draw], Queue]] = {
    "symmetric": _symmetric,
    "pair": _pair,
    "class_map": _class_map,
    "sparse": _sparse,
    "instance": _instance,
    "matrix": _matrix,
    "open_set": _open_set,
}


def noisy_codes(
    codes: Codes, classes: Classes, rate: float, kind: NoiseKind, seed: int, X: Floats | None
) -> Codes:
    """Flip `rate` of the labels that are not blank."""
    if not isinstance(rate, Real) or not 0 <= rate <= 1:
        raise InputError(f"The rate is a share from 0 to 1, such as 0.2, not {rate!r}.")
    if len(classes) < 2:
        raise InputError("The labels have only one class, so there is nothing to flip to.")
    rows, noisy = np.flatnonzero(codes >= 0), codes.copy()
    rng = np.random.default_rng([checked_seed(seed), 15])  # apart from the stream that deals folds
    targets, place = KINDS[kind.name](
        _Draw(codes[rows], classes, kind, X if X is None else X[rows], rng)
    )
    count, possible = round(rate * len(rows)), int(np.isfinite(place).sum())
    if kind.name == "open_set" and rate:  # the rest of the held-out classes loses its label
        count = round(rate / max(1 - rate, 1e-9) * (len(rows) - possible))
        noisy[rows[np.isfinite(place)]] = BLANK
    if count > possible:
        most = np.floor(1000 * possible / len(rows)) / 1000
        raise UnreachableRate(
            f"This noise can flip at most {most:.1%} of the labels, and {rate:.1%} was asked for. "
            f"Lower the rate to {most:g}, or let more classes flip."
        )
    first = np.argsort(place, kind="stable")[:count]
    noisy[rows[first]] = targets[first]
    return noisy


def noisy_data(data: Dataset, rate: float, kind: NoiseKind, seed: int) -> Dataset:
    """The data set under noise. The labels of a test split stay as they are."""
    features = data.features
    X = features.X if data.has_features else None
    codes = np.where(features.is_test, -1, data.codes[features.order])
    noisy = features.restored(noisy_codes(codes, data.classes, rate, kind, seed, X))
    return (
        data.with_noisy_codes(np.where(features.restored(features.is_test), data.codes, noisy))
        if rate
        else data
    )


def transition(before: Codes, after: Codes, classes: Classes) -> pd.DataFrame:
    return NoiseModel(cross_counts(after, before, len(classes)), classes).transition

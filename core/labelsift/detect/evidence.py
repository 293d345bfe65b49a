"""Out-of-sample class scores for every row, from kernels and from neighbours.

Each is a smoother: a fixed linear map from the other rows' labels to a row's scores.
They are built once for a set of features, and then serve any labels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import Codes, Mask, chunks
from labelsift.base.device import dots, factorable, one_hot, room, tensor
from labelsift.base.memo import Memo
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.data.features import Features
from labelsift.data.neighbours import neighbours, principal
from labelsift.detect.ridge import Basis, Ridge

LANDMARKS = 1000

Smoother = Callable[[Tensor], Tensor]  # (n, K) targets -> (n, K) scores


class Smoothers(NamedTuple):
    kernel: Smoother  # ridge regression on a Gaussian kernel and the features themselves
    broad: Smoother  # the same, held smoother
    nearest: Smoother  # kriging that trusts the nearest neighbours
    near: Smoother  # kriging that expects noise
    around: Smoother  # a vote of all neighbours


@dataclass(frozen=True)
class Evidence:
    """Scores of shape (K, n)."""

    smooth: list[Tensor]  # from the features, in the order of `Smoothers`
    models: list[Tensor]  # probabilities: the user's, the trees'

    @cached_property
    def overall(self) -> Tensor:
        views = [_mean(self.smooth)] if self.smooth else []
        return _mean(views + self.models)

    def of_classes(self, kept: Tensor) -> "Evidence":
        if len(kept) == len((self.smooth + self.models)[0]):
            return self
        return Evidence([s[kept] for s in self.smooth], [s[kept] for s in self.models])


def _mean(scores: list[Tensor]) -> Tensor:
    return reduce(torch.add, scores) / len(scores)


def smoothed(problem: Problem, labels: Codes, run: Run) -> list[Tensor]:
    """Each smoother's scores for these labels."""
    built = smoothers(problem.features, problem.taught >= 0, run)
    targets = one_hot(tensor(labels, run.device), problem.n_classes)
    return [smoother(targets).T.contiguous() for smoother in built]


def smoothers(features: Features, teaches: Mask, run: Run) -> Smoothers:
    def build() -> Smoothers:
        local = _local_smoothers(features, teaches, run.part(0, 0.5))
        run.progress("Factorising the kernel", 0.5)
        ridge = Ridge(_kernel_basis(features, run.device), features.groups, teaches, run.device)
        return Smoothers(ridge.smoother(0.4), ridge.smoother(4.0), *local)

    kept = features.memo.get("smoothers", lambda: Memo(4))
    return kept.get((run.device, np.packbits(teaches).tobytes()), build)


def _kernel_basis(features: Features, device: torch.device) -> Basis:
    """Nyström features of a Gaussian kernel, beside the features and a constant."""
    X = tensor(features.X, device)
    mean = X.mean(0)
    scale = float((X[:20_000] - mean).square().sum(1).mean().sqrt()) or 1.0
    _, distinct = np.unique(features.copies, return_index=True)
    landmarks = (X[tensor(distinct[:LANDMARKS], device)] - mean) / scale
    lengths = landmarks.square().sum(1)

    def kernel(points: Tensor) -> Tensor:
        squares = dots(points, -2 * landmarks, lengths)
        return squares.add_(points.square().sum(1, keepdim=True)).clamp_(0, 20).neg_().exp_()

    among = factorable(kernel(landmarks))
    eye = torch.eye(len(among), device=among.device)
    whiten = torch.linalg.solve_triangular(
        torch.linalg.cholesky(among + 2e-3 * eye), eye, upper=False
    )

    def raw(rows: Tensor) -> Tensor:
        points = (X[rows] - mean) / scale
        return torch.cat([kernel(points), points / 2, torch.ones_like(points[:, :1])], 1)

    return Basis(raw, torch.block_diag(whiten.T.to(X), torch.eye(X.shape[1] + 1, device=device)))


def _local_smoothers(features: Features, teaches: Mask, run: Run) -> list[Smoother]:
    near = neighbours(features, run.device, run.progress)
    points, rows = (
        tensor(principal(features, run.device), run.device),
        tensor(near.rows, run.device),
    )
    usable = tensor(teaches[near.rows] & np.isfinite(near.distances), run.device)
    k = min(20, rows.shape[1])
    weights = [points.new_empty(len(rows), k) for _ in range(2)]
    for part in chunks(len(rows), k * max(k, points.shape[1]), room(run.device, 1 << 19)):
        used = usable[part, :k]
        offsets = torch.nn.functional.embedding(rows[part, :k], points).sub_(points[part, None])
        inner = (offsets @ offsets.mT).mul_(used[:, None] & used[..., None])
        squares = inner.diagonal(dim1=1, dim2=2)
        reach = squares.amax(1, keepdim=True) + 1e-9
        to_row = (-squares / reach).exp() * used
        among = (2 * inner / reach[..., None]).exp_().mul_(to_row[:, None] * to_row[..., None])
        for found, nugget in zip(weights, (0.1, 1.0), strict=True):
            found[part] = torch.linalg.solve(among + nugget * torch.eye(k).to(among), to_row)
    weights.append(usable / usable.cumsum(1, dtype=torch.float32).add_(9))

    def smoother(own: Tensor) -> Smoother:
        own /= own.sum(1, keepdim=True).clamp(min=0.1)
        return lambda targets: torch.nn.functional.embedding_bag(
            rows[:, : own.shape[1]], targets, per_sample_weights=own, mode="sum"
        )

    return [smoother(own) for own in weights]

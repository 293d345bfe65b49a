"""Ridge regression that predicts every row without that row or its group, in closed form.

The factorisation does not depend on the labels, so new labels cost two matrix products.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import Mask, Rows, chunks
from labelsift.base.device import dots, factorable, gram, room, tensor

MOST_ROWS = 20_000  # a larger set is fitted on a sample of this size
SMALL_GROUP = 32  # larger groups are left out in a few bundles, like folds
BUNDLES = 5


@dataclass(frozen=True)
class Basis:
    """Features of m columns: `raw(rows) @ mix`. Predictions fold `mix` into their weights."""

    raw: Callable[[Tensor], Tensor]
    mix: Tensor


class Ridge:
    """One factorisation serves every penalty: in the Gram matrix's eigenbasis each is a scaling."""

    def __init__(self, basis: Basis, groups: Rows, teaches: Mask, device: torch.device) -> None:
        sizes = np.bincount(groups)[groups]
        large = sizes > SMALL_GROUP
        draws = np.random.default_rng(0).random((2, len(groups)))
        sampled = np.where(large, draws[0], draws[1, groups]) < MOST_ROWS / teaches.sum()
        sample, self._basis = np.flatnonzero(sampled), basis
        self._sample = tensor(sample, device)
        self._others = tensor(np.flatnonzero(~sampled & ~large), device)
        self._teaches = tensor(teaches[sample], device).float()[:, None]

        # In parts and in place: fresh memory costs as much as the arithmetic.
        self._U = torch.empty(len(sample), basis.mix.shape[1], device=device)
        parts, total = (
            chunks(len(sample), 1, room(device, 1024)),
            self._U.new_zeros([self._U.shape[1]] * 2),
        )
        mix = basis.mix.T.contiguous()
        for part in parts:
            self._U[part] = dots(basis.raw(self._sample[part]), mix)
            total += gram(self._U[part] * self._teaches[part])
        spectrum, turn = torch.linalg.eigh(factorable(total))
        self._spectrum, self._turn = spectrum.clamp(min=0).to(device), turn.to(device)
        turned = self._turn.T.contiguous()
        for part in parts:
            self._U[part] = dots(self._U[part], turned)

        by_group = np.argsort(groups[sample], kind="stable")
        self._small = [  # (groups, size) positions in the sample, for each size
            tensor(by_group[sizes[sample][by_group] == size].reshape(-1, size), device)
            for size in np.unique(sizes[sampled & ~large])
        ]
        bundle = np.full(len(groups), -1)
        bundle[large] = np.unique(groups[large], return_inverse=True)[1] % BUNDLES
        self._bundles = [  # its rows, and the sample's positions that hold them
            [tensor(np.flatnonzero(rows), device) for rows in (bundle == at, bundle[sample] == at)]
            for at in range(bundle.max() + 1)
        ]

    def smoother(self, penalty: float) -> Callable[[Tensor], Tensor]:
        """Maps (n, K) targets to predictions. Rows that do not teach must have targets of 0."""
        U, stiffness = self._U, self._spectrum + penalty
        effects = [self._effect(rows, stiffness) for rows in self._small]
        systems = [self._without(inside, stiffness) for _, inside in self._bundles]

        def smooth(targets: Tensor) -> Tensor:
            own = targets[self._sample]
            sums = (own.T @ U).T
            fitted = dots(U, sums.T / stiffness)
            residuals = (own - fitted) * self._teaches
            for rows, effect in zip(self._small, effects, strict=True):
                fitted[rows] -= torch.einsum("gij,gjk->gik", effect, residuals[rows])
            predicted = torch.empty_like(targets)
            predicted[self._sample] = fitted
            if len(self._others):
                self._fill(predicted, self._others, sums / stiffness[:, None])
            for (rows, inside), system in zip(self._bundles, systems, strict=True):
                self._fill(predicted, rows, system @ (sums - U[inside].T @ own[inside]))
            return predicted

        return smooth

    def _effect(self, rows: Tensor, stiffness: Tensor) -> Tensor:
        """H (I − H)⁻¹ for each group's block of the hat matrix: how leaving it out moves it."""
        cells = room(rows.device, 1 << 18)
        parts = (self._U[rows[part]] for part in chunks(len(rows), self._U.shape[1], cells))
        if rows.shape[1] == 1:
            hat = torch.cat([own.square() @ (1 / stiffness) for own in parts])[..., None]
            return hat / (1 - hat * self._teaches[rows])
        hat = torch.cat([(own / stiffness) @ own.mT for own in parts])
        return hat @ torch.linalg.inv(torch.eye(rows.shape[1]).to(hat) - self._teaches[rows] * hat)

    def _without(self, inside: Tensor, stiffness: Tensor) -> Tensor:
        own = self._U[inside] * self._teaches[inside]
        return torch.linalg.inv(factorable(stiffness.diag() - own.T @ own)).to(own)

    def _fill(self, predicted: Tensor, rows: Tensor, weights: Tensor) -> None:
        folded = (weights.T @ self._turn.T) @ self._basis.mix.T
        for part in chunks(len(rows), 1, room(rows.device, 1024)):
            predicted[rows[part]] = dots(self._basis.raw(rows[part]), folded)

"""Answers teach the detector: a small model of the true class, on top of its beliefs.

It has weights that hold for every row, such as how far to trust a label, and Gaussian processes
that learn which class a label stands for, and which regions are wrong throughout.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import Codes, Floats, Rows, chunks
from labelsift.base.device import tensor
from labelsift.data.dataset import Dataset
from labelsift.data.neighbours import principal
from labelsift.data.projection import map_features
from labelsift.detect.finding import Finding
from labelsift.models.lbfgs import Evaluation, dot, minimise

SLIPS = 0.03  # the share of answers that are taken to be careless
REACHES = (0.3, 1.0, 2.5)  # how far the local terms may go; cross-validation weighs them
STEADY = 6.0  # log odds that nothing need change, so that an odd answer or two overturn nothing
FOLDS = 5
CENTRES = 400


@dataclass(frozen=True)
class Lesson:
    beliefs: Floats  # (n, K)
    unseen: Floats  # p_wrong of each answered row, from a model that did not see its answer


class _Terms:
    """The model's inputs for any rows. Logits are (models, K, rows)."""

    def __init__(
        self, data: Dataset, finding: Finding, centres: Rows, device: torch.device
    ) -> None:
        features = map_features(data)
        points = tensor(features.restored(principal(features, device)), device)
        self._points = points / points.square().sum(1).mean().sqrt().clamp(min=1e-9)
        self._labels = tensor(data.codes, device)
        self._beliefs, self._probs = tensor(finding.beliefs, device), tensor(finding.probs, device)
        self._centres = tensor(centres, device)
        eye = torch.eye(len(centres))
        among = (
            kernel.cpu() + 1e-2 * eye * (1 + kernel.max().cpu() / 50)
            for kernel in self._kernels(self._centres)
        )
        self._whiten = [torch.linalg.inv(torch.linalg.cholesky(k)).to(device) for k in among]

    def _kernels(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """For the pull of each class, and for the trust in a row's own label."""
        squares = (
            torch.cdist(self._points[self._centres], self._points[rows]).square_().clamp_(max=20)
        )
        near, same = (-squares).exp(), self._labels[self._centres, None] == self._labels[rows]
        wide, straight = near.sqrt(), self._points[self._centres] @ self._points[rows].T
        by_class = 0.2 + 2 * wide + 5 * straight + same * (1 + 0.5 * wide)
        return by_class, 0.2 * near + same * (0.3 + 0.3 * near)

    def of(self, rows: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        """A function from parameters and each model's reach to these rows' logits."""
        beliefs, probs = self._beliefs[rows].T, self._probs[rows].T
        own = (torch.arange(len(probs), device=rows.device)[:, None] == self._labels[rows]).float()
        base, log_probs = (beliefs + 0.01 / len(probs)).log(), (probs + 0.01).log()
        sure = probs.amax(0)
        # Each factor is the prior's spread for that term's weight.
        shared = torch.stack(
            [
                1.5 * own,
                0.5 * base,
                0.8 * log_probs,
                2.5 * probs,
                2 * own * (sure - 0.6),
                0.7 * (probs == sure),
            ]
        ).flatten(1)
        by_class, by_label = (w @ k for w, k in zip(self._whiten, self._kernels(rows), strict=True))

        def logits(point: Tensor, reach: Tensor) -> Tensor:
            weights, local = point[:, : len(shared)], point[:, len(shared) :]
            local = local.view(len(point), len(base) + 1, -1) * reach[:, None, None]
            common = base + (weights @ shared).view(len(point), *base.shape)
            return common + local[:, 1:] @ by_class + own * (local[:, :1] @ by_label)

        return logits

    @property
    def n_parameters(self) -> int:
        return 6 + (self._probs.shape[1] + 1) * len(self._centres)


def learn(
    data: Dataset, finding: Finding, rows: Rows, answers: Codes, device: torch.device
) -> Lesson:
    """`answers` are class numbers; one past the last class means "none of these"."""
    n_classes = len(data.classes)
    terms = _Terms(data, finding, rows[: max(20, min(CENTRES, 20_000 // n_classes))], device)
    answered = terms.of(tensor(rows, device))
    classes = np.arange(n_classes)[:, None]
    agrees = np.where(answers < n_classes, classes == answers, classes != data.codes[rows])
    fits = tensor((1 - SLIPS) * agrees + SLIPS / n_classes, device)

    # For each reach, one model for each fold and one that sees every answer.
    held = tensor(np.arange(FOLDS + 1)[:, None] == np.arange(len(rows)) % FOLDS, device)
    seen = (~held).float().repeat(len(REACHES), 1)
    reach = torch.tensor(REACHES, device=device).repeat_interleave(FOLDS + 1)

    def evaluate(point: Tensor) -> Evaluation:
        with torch.enable_grad():
            point = point.detach().requires_grad_()
            likelihood = (answered(point, reach).softmax(1) * fits).sum(1).log()
            loss = dot(point, point) / 2 - dot(likelihood, seen)
            total = loss.sum()
        return loss.detach(), lambda: torch.autograd.grad(total, point)[0]

    start = torch.zeros(len(reach), terms.n_parameters, device=device)
    scale = 1 / (1 + len(rows) * (0.1 + 0.2 * reach[:, None] ** 2))
    point = minimise(
        lambda at, way: lambda length: evaluate(at + length * way),
        start,
        lambda g: g * scale,
        40,
        2e-4,
    )

    by_model = answered(point, reach).softmax(1).view(len(REACHES), FOLDS + 1, n_classes, -1)
    unseen = (by_model * held[:, None]).sum(1)
    unchanged = answered(0 * point[:1], reach[:1]).softmax(1)
    unseen = torch.cat([unseen, unchanged])
    head_starts = torch.tensor([*(-1.5 * at for at in range(len(REACHES))), STEADY], device=device)
    votes = ((unseen * fits).sum(1).log().sum(1) + head_starts).softmax(0)
    final = slice(FOLDS, None, FOLDS + 1)
    everyone = torch.arange(len(data), device=device)
    beliefs = [
        torch.einsum(
            "m,mkn->nk", votes[:-1], terms.of(everyone[part])(point[final], reach[final]).softmax(1)
        )
        for part in chunks(len(data), max(CENTRES, 8 * n_classes), 1 << 20)
    ]
    kept = (
        torch.einsum("m,mkn->kn", votes, unseen)
        .cpu()
        .numpy()[data.codes[rows], np.arange(len(rows))]
    )
    return Lesson(torch.cat(beliefs).cpu().numpy() + float(votes[-1]) * finding.beliefs, 1 - kept)

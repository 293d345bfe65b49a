"""Each row's nearest rows outside its own group. Exact on small data, by cells on large."""

from dataclasses import dataclass

import numpy as np
import torch

from labelsift.base.arrays import Floats, Rows, chunks
from labelsift.base.device import dots, gram, tensor
from labelsift.base.progress import Progress, silent
from labelsift.data.features import Features

N_NEIGHBOURS = 32
EXACT_UP_TO = 12_000
PROBES = 8  # cells searched for each row
SEARCH_WIDTH = 128  # wider features are searched in their leading principal directions


@dataclass(frozen=True)
class Neighbours:
    """Nearest first, in the order of the features. A missing neighbour is infinitely far."""

    rows: Rows  # (n, k)
    distances: Floats  # (n, k), squared


def principal(features: Features, device: torch.device) -> Floats:
    """The centred rows in their leading principal directions, the first being the widest."""

    def compute() -> Floats:
        X = tensor(features.X, device)
        mean = X.mean(0)
        sample = X[:20_000] - mean
        _, directions = torch.linalg.eigh(gram(sample).cpu())
        directions = directions.flip(1)[:, :SEARCH_WIDTH].to(device)
        directions = directions * directions.sum(0).sign().where(directions.sum(0) != 0, 1)
        return dots(X, directions.T, -mean @ directions).cpu().numpy()

    return features.memo.get("principal", compute)


def neighbours(features: Features, device: torch.device, progress: Progress = silent) -> Neighbours:
    def compute() -> Neighbours:
        return search(principal(features, device), features.groups, device, progress)

    return features.memo.get("neighbours", compute)


def search(points: Floats, groups: Rows, device: torch.device, progress: Progress) -> Neighbours:
    X, group = tensor(points, device), tensor(groups, device)
    shared = tensor(np.bincount(groups)[groups] > 1, device)
    half = (X * X).sum(1) / 2
    k = min(N_NEIGHBOURS, len(X))
    best = torch.full((len(X), k), -torch.inf, device=device)
    found = torch.zeros((len(X), k), dtype=torch.int64, device=device)
    cells = _cells(X)
    for done, (askers, members) in enumerate(cells):
        candidates, offset = X[members], -half[members]
        for part in chunks(len(askers), len(members), 1 << 21):
            progress("Finding neighbours", (done + part.start / len(askers)) / len(cells))
            rows = askers[part]
            closeness = dots(X[rows], candidates, offset)
            if (grouped := shared[rows].nonzero()[:, 0]).numel():
                own = group[rows[grouped], None] == group[members]
                closeness[grouped] = closeness[grouped].masked_fill_(own, -torch.inf)
            value, place = closeness.topk(min(k + 1, len(members)), sorted=False)
            place = members[place]
            value.masked_fill_(place == rows[:, None], -torch.inf)
            best[rows], keep = torch.cat([best[rows], value], 1).topk(k)
            found[rows] = torch.cat([found[rows], place], 1).gather(1, keep)
    distances = (2 * (half[:, None] - best)).clamp_(min=0)
    return Neighbours(found.cpu().numpy(), distances.cpu().numpy())


def _cells(X: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """For each k-means cell, the rows that search it and the rows that it holds."""
    everything = torch.arange(len(X), device=X.device)
    if len(X) <= EXACT_UP_TO:
        return [(everything, everything)]
    n_cells = round(len(X) ** 0.5 / 3)
    centres, sample = X[:n_cells].clone(), X[: 100 * n_cells]  # rows stand in random order

    def nearest(rows: torch.Tensor, count: int) -> torch.Tensor:
        offset = -(centres * centres).sum(1) / 2
        parts = chunks(len(rows), n_cells)
        return torch.cat([torch.addmm(offset, rows[p], centres.T).topk(count)[1] for p in parts])

    for _ in range(6):
        owner = torch.nn.functional.one_hot(nearest(sample, 1)[:, 0], n_cells).T.float()
        centres = (owner @ sample + centres) / (owner.sum(1, keepdim=True) + 1)

    def by_cell(choices: torch.Tensor) -> tuple[torch.Tensor, ...]:
        sizes = choices.flatten().bincount(minlength=n_cells).tolist()
        return (choices.flatten().argsort(stable=True) // choices.shape[1]).split(sizes)

    probed = nearest(X, PROBES)
    pairs = zip(by_cell(probed), by_cell(probed[:, :1]), strict=True)
    return [(askers, members) for askers, members in pairs if len(members)]

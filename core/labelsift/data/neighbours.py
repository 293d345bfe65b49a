"""Each row's nearest rows outside its own group. Exact on small data, by faiss on large."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import Floats, Rows, chunks
from labelsift.base.device import dots, factorable, gram, room, tensor
from labelsift.base.progress import Progress, silent
from labelsift.data.apart import run_apart
from labelsift.data.features import Features

N_NEIGHBOURS = 32
EXACT_COST = 6e10  # about 18,000 wide rows, or 28,000 narrow ones
BLOCK = 12
STAGE = "Finding neighbours"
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
        _, directions = torch.linalg.eigh(factorable(gram(sample)))
        directions = directions.flip(1)[:, :SEARCH_WIDTH].to(device)
        directions = directions * directions.sum(0).sign().where(directions.sum(0) != 0, 1)
        points = np.empty((len(X), directions.shape[1]), np.float32)
        for part in chunks(len(X), X.shape[1], room(device, 1 << 22)):
            points[part] = dots(X[part], directions.T, -mean @ directions).cpu().numpy()
        return points

    return features.memo.get("principal", compute)


def neighbours(features: Features, device: torch.device, progress: Progress = silent) -> Neighbours:
    def compute() -> Neighbours:
        return search(principal(features, device), features.groups, device, progress)

    return features.memo.get("neighbours", compute)


def search(points: Floats, groups: Rows, device: torch.device, progress: Progress) -> Neighbours:
    k = min(N_NEIGHBOURS, len(points))
    cost = len(points) ** 2 * (60 + points.shape[1])
    if cost <= EXACT_COST * (1 if device.type == "cpu" else 300):
        return _exact(tensor(points, device), groups, k, progress)
    found = run_apart(
        "near_rows",
        {"X": points, "groups": groups, "k": np.array(k)},
        lambda _, done: progress(STAGE, done),
        "Free some memory and disk space for the search for neighbours.",
    )
    return Neighbours(found["rows"], found["distances"])


def _exact(X: Tensor, groups: Rows, k: int, progress: Progress) -> Neighbours:
    group, shared = tensor(groups, X.device), np.bincount(groups)[groups] > 1
    half, spare = X.square().sum(1) / 2, -len(X) % BLOCK
    candidates = torch.nn.functional.pad(X, (0, 0, 0, spare))
    offset = torch.nn.functional.pad(-half, (0, spare), value=-1e30)
    values, places = [], []
    for part in chunks(len(X), len(X), room(X.device, 1 << 21)):
        progress(STAGE, part.start / len(X))
        closeness = dots(X[part], candidates, offset)
        closeness[:, part].diagonal().fill_(-torch.inf)
        if len(grouped := tensor(np.flatnonzero(shared[part]), X.device)):
            own = group[part][grouped, None] == group
            closeness[grouped, : len(X)] = closeness[grouped, : len(X)].masked_fill_(
                own, -torch.inf
            )
        value, place = _largest(closeness, k)
        values.append(value.masked_fill_(place >= len(X), -torch.inf))
        places.append(place.clamp_(max=len(X) - 1).int())
    distances = (2 * (half[:, None] - torch.cat(values))).clamp_(min=0)
    return Neighbours(torch.cat(places).cpu().numpy(), distances.cpu().numpy())


def _largest(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`topk` of long rows. The k largest lie in the k blocks whose maxima are largest."""
    n_blocks = values.shape[1] // BLOCK
    if n_blocks < 3 * k:
        return values.topk(k)
    blocks = values.view(len(values), BLOCK, n_blocks).amax(1).topk(k, sorted=False)[1]
    steps = torch.arange(0, values.shape[1], n_blocks, device=values.device)
    inside = (blocks[:, None] + steps[:, None]).flatten(1)
    largest, at = values.gather(1, inside).topk(k)
    return largest, inside.gather(1, at)

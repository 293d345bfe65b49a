"""SimiFeat (Zhu, Dong and Liu 2022): neighbours rank the labels, and say how many are wrong."""

import numpy as np
import torch

from labelsift.base.arrays import Array, Codes, Floats, cross_counts, rank_within
from labelsift.base.device import tensor
from labelsift.base.run import Run
from labelsift.data.dataset import Problem
from labelsift.data.neighbours import neighbours
from labelsift.models.votes import tally

VOTERS = 10


def consensus_joint(triples: Codes, n_classes: int) -> Array:
    """P(true, given), if the three labels of each triple are draws for one true class.

    This is the model of HOC (Zhu, Song and Liu 2021). Fitting it by EM needs no table of K³ cells.
    """
    triples = triples[: 2_000_000 // n_classes]
    joint: Array = cross_counts(triples[:, 0], triples[:, 1], n_classes) + 0.1 / n_classes
    joint += np.diag(joint.sum(1))
    for _ in range(20):
        moves = (joint / joint.sum(1, keepdims=True)).T
        beliefs = joint.sum(1) * moves[triples].prod(1)
        beliefs /= beliefs.sum(1, keepdims=True)
        sums = [np.bincount(triples.ravel(), own.repeat(3), n_classes) for own in beliefs.T]
        joint = np.stack(sums) + 1e-3
    return joint / joint.sum()


def simifeat(problem: Problem, run: Run) -> Floats:
    """Above 0 for as many rows of each label as are estimated wrong: those with least support."""
    near, labels = neighbours(problem.features, run.device, run.progress), problem.labels
    voters = np.where(np.isfinite(near.distances), problem.taught[near.rows], -1)
    first = np.argsort(voters < 0, axis=1, kind="stable")[:, :VOTERS]
    voters, far = (np.take_along_axis(a, first, 1) for a in (voters, near.distances))
    far = np.where(voters >= 0, far, 0)
    weights = (voters >= 0) * np.exp(-far / (far.max(1, keepdims=True) + 1e-9))
    votes = tally(tensor(voters, run.device), tensor(weights, run.device), problem.n_classes)
    support = torch.nn.functional.normalize(votes).cpu().numpy()[np.arange(len(labels)), labels]
    support = support + 1e-4 * far.mean(1) / (
        far.mean() + 1e-9
    )  # of equals, those in a crowd first

    triples = np.column_stack([labels, voters[:, :2]])
    joint = consensus_joint(triples[(triples >= 0).all(1)], problem.n_classes)
    sizes = np.bincount(labels + 1, minlength=problem.n_classes + 1)[1:]
    wrong = (sizes * (1 - joint.diagonal() / joint.sum(0))).round()
    return (wrong[labels] - 0.5 - rank_within(labels, support)) / np.maximum(sizes[labels], 1)

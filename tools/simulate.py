"""Audit simulated data, and keep each audit's signals beside its truth."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import labelsift as ls
from labelsift.base.run import Run
from labelsift.detect.default import examine
from labelsift.detect.evidence import smoothed
from mishaps import noisy
from worlds import log_uniform, overlapping, world

WORLDS, OVERLAPPING = 1200, 400  # the second kind keeps its true labels every other time
LABELLINGS = 4  # of each world
KEPT_ROWS = 192


@dataclass(frozen=True)
class Case:
    source: str
    mishap: str
    summary: NDArray
    rows: NDArray  # a sample, in which doubtful rows come up more often
    weights: NDArray  # that undo this
    wrong: NDArray
    rate: float
    disagreement: float


def _cases(rng: Generator, data: ls.Dataset, truth: NDArray, mishap: str) -> Iterator[Case]:
    problem = data.problem
    if signals := examine(problem, Run.of(device="cpu")).signals:
        wrong = (data.codes != truth)[problem.rows][signals.judged]
        doubt = 1 - signals.beliefs[np.arange(len(data)), problem.labels][signals.judged]
        chance = np.sqrt(doubt.clip(0.0004, 0.5), dtype=float) + wrong / 4
        chance /= chance.sum()
        marks = (rng.random() + np.arange(KEPT_ROWS)) / KEPT_ROWS
        rows = np.searchsorted(chance.cumsum(), marks).clip(max=len(wrong) - 1)
        weights = 1 / (chance[rows] * len(wrong) * KEPT_ROWS)
        sample = signals.summary.numpy(), signals.rows.numpy()[rows], weights, wrong[rows]
        yield Case(signals.source, mishap, *sample, wrong.mean(), signals.disagreement)


def _model_output(rng: Generator, data: ls.Dataset, looks: NDArray) -> NDArray:
    """Out-of-sample probabilities, from models that are timid, overconfident or erratic."""
    problem, choice = data.problem, rng.random()
    if choice < 0.3:
        probs = ls.out_of_sample_probs(data, folds=3, device="cpu", progress=False)
    elif choice < 0.75:
        scores = smoothed(problem, problem.labels, Run.of(device="cpu"))
        mixed = np.tensordot(rng.dirichlet([0.5] * len(scores)), np.stack(scores), 1)
        probs = problem.by_class(mixed.T).clip(0) + log_uniform(rng, 0.002, 0.03)
    else:  # a strong network, which has learnt the classes and how often they are confused
        moves = looks.T @ np.eye(looks.shape[1])[data.codes]
        probs = looks @ (moves / moves.sum(1, keepdims=True))
    logits = np.log(probs + 1e-6) + rng.choice([0, 0, 0.2, 0.5]) * rng.normal(size=probs.shape)
    return softmax(logits * log_uniform(rng, 0.8, 2.5), axis=1)


@threadpool_limits.wrap(1)
def simulate(seed: int) -> list[Case]:
    rng = np.random.default_rng(seed)
    cases: list[Case] = []
    X, truth = world(rng) if seed < WORLDS else overlapping(rng)
    with suppress(ls.InputError):  # a world can come out with one class, or a class can vanish
        clean = ls.load(X, truth, device="cpu", progress=False)
        problem = clean.problem
        scores = np.mean(smoothed(problem, problem.labels, Run.of(device="cpu")), 0)
        looks = problem.by_class(scores.T.astype(float)).clip(0) ** 2 + 1e-5
        looks /= looks.sum(1, keepdims=True)
        for at in range(LABELLINGS if seed < WORLDS else 2):
            spared = seed >= WORLDS and not at
            labels, mishap = (truth, "overlap") if spared else noisy(rng, X, truth, looks)
            data = clean.with_noisy_codes(labels)
            cases += _cases(rng, data, truth, mishap)
            probs = _model_output(rng, data, looks)
            given = ls.load(labels=labels, pred_probs=probs, classes=range(probs.shape[1]))
            cases += _cases(rng, given, truth, mishap)
    return cases

"""Simulated annotators: experts, guessers, and confusers who mix up some classes."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from labelsift.base.errors import InputError
from labelsift.base.run import checked_seed
from labelsift.data.dataset import Dataset
from labelsift.data.votes import Votes

SKILLS = {"expert": (0.85, 0.95), "guesser": (0.0, 0.3), "confuser": (0.8, 0.9)}


def simulate_annotators(
    data: Dataset,
    *,
    experts: int = 3,
    guessers: int = 3,
    confusers: int = 4,
    per_row: int = 3,
    seed: int = 0,
) -> Dataset:
    """The data as `per_row` of these would label each row, under their majority vote.

    Each knows a row with a chance of their own, and otherwise guesses. A confuser also mostly
    takes half of the classes for others. Some label many rows, and some few.
    """
    counts = {"expert": experts, "guesser": guessers, "confuser": confusers}
    whole = all(isinstance(n, Integral) and n >= 0 for n in (per_row, *counts.values()))
    if not whole or not per_row or sum(counts.values()) < 2:
        raise InputError("Simulate at least two annotators, and at least one label for each row.")
    rng, n_classes = np.random.default_rng([checked_seed(seed), 23]), len(data.classes)
    truth, order = data.codes if data.truth is None else data.truth, data.features.order
    known = order[((truth >= 0) & (truth < n_classes))[order]]
    kinds = np.repeat(list(counts), list(counts.values()))
    skill = np.array([rng.uniform(*SKILLS[kind]) for kind in kinds])
    mistaken = (
        np.arange(n_classes) + rng.integers(1, n_classes, (len(kinds), n_classes))
    ) % n_classes
    confused = rng.permuted(np.tile(np.arange(n_classes) % 2, (len(kinds), 1)), axis=1) > 0

    zeal = rng.normal(size=len(kinds)) + rng.gumbel(size=(len(known), len(kinds)))
    who = np.argsort(-zeal)[:, :per_row]
    rows, who = known.repeat(who.shape[1]), who.ravel()
    true, luck = truth[rows], rng.random((2, len(rows)))
    slips = (kinds[who] == "confuser") & confused[who, true] & (luck[0] < 0.7)
    meant = np.where(slips, mistaken[who, true], true)
    said = np.where(luck[1] < skill[who], meant, rng.integers(n_classes, size=len(rows)))
    names = tuple(f"{kind} {at + 1}" for kind, count in counts.items() for at in range(count))
    votes = Votes(rows, who, said, names, simulated=True)
    return replace(data.with_noisy_codes(votes.majority(len(data), n_classes)), votes=votes)

"""Which differences in accuracy are more than chance. Hits are (seeds, scored rows)."""

from collections.abc import Mapping

import numpy as np

from labelsift.base.arrays import Floats
from labelsift.experiments.arena import Entry


def is_tie(first: Floats, second: Floats) -> bool:
    """Whether the gap is within two standard errors, over the scored rows and over the seeds."""
    gaps = first.mean(0) - second.mean(0)
    by_seed = sum(own.mean(1).var(ddof=1) / len(own) for own in (first, second) if len(own) > 1)
    return bool(abs(gaps.mean()) <= 2 * np.sqrt(gaps.var() / len(gaps) + by_seed))


def ranked(hits: Mapping[Entry, Floats]) -> dict[Entry, int]:
    """In order of accuracy, an entry shares the rank of the last leader with which it ties."""
    ranks: dict[Entry, int] = {}
    for place, entry in enumerate(hits, 1):
        leader = next((other for other in ranks if ranks[other] == max(ranks.values())), None)
        ranks[entry] = ranks[leader] if leader and is_tie(hits[entry], hits[leader]) else place
    return ranks

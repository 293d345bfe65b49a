"""What every long computation is handed."""

from dataclasses import dataclass, replace
from numbers import Integral

import torch

from labelsift.base.device import find_device
from labelsift.base.errors import InputError
from labelsift.base.progress import Progress, part_of, silent


@dataclass(frozen=True)
class Run:
    seed: int
    device: torch.device
    progress: Progress = silent
    n_jobs: int = -1  # tasks at once, as joblib counts them

    @classmethod
    def of(
        cls, seed: int = 0, device: str = "auto", progress: Progress = silent, n_jobs: int = -1
    ) -> "Run":
        if not isinstance(n_jobs, Integral) or not n_jobs:
            raise InputError(f"n_jobs is a number of cores, or -1 for all, not {n_jobs!r}.")
        return cls(checked_seed(seed), find_device(device), progress, n_jobs)

    def part(self, start: float, end: float, stage: str = "") -> "Run":
        return replace(self, progress=part_of(self.progress, start, end, stage))

    def step(self, at: int, of: int, stage: str = "") -> "Run":
        return self.part(at / of, (at + 1) / of, stage)


def checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**31:
        raise InputError(f"The seed must be a whole number from 0 to {2**31 - 1}, not {seed!r}.")
    return int(seed)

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

    @classmethod
    def of(cls, seed: int = 0, device: str = "auto", progress: Progress = silent) -> "Run":
        return cls(checked_seed(seed), find_device(device), progress)

    def part(self, start: float, end: float, stage: str = "") -> "Run":
        return replace(self, progress=part_of(self.progress, start, end, stage))

    def step(self, at: int, of: int, stage: str = "") -> "Run":
        return self.part(at / of, (at + 1) / of, stage)


def checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**31:
        raise InputError(f"The seed must be a whole number from 0 to {2**31 - 1}, not {seed!r}.")
    return int(seed)

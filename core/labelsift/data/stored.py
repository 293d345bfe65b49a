"""Probabilities that stay where they are, in a mapped file, and are read a part at a time."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelsift.base.arrays import Array, Floats, Rows
from labelsift.base.errors import reading
from labelsift.data.files import existing
from labelsift.data.limits import LIMITS

MOST_HELD = LIMITS["rows times classes"][0]


@dataclass(frozen=True, eq=False)
class Stored:
    """Indexed by rows, or by rows and columns, it gives float32 as an array would."""

    values: Array
    columns: Rows | None = None  # where each class stands, if not in order

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __getitem__(self, key: Any) -> Floats:
        if self.columns is None:
            return np.asarray(self.values[key], np.float32)
        if isinstance(key, tuple):
            return np.asarray(self.values[key[0], self.columns[key[1]]], np.float32)
        return np.asarray(self.values[key], np.float32)[:, self.columns]


def mapped(path: str | os.PathLike[str]) -> Array:
    with reading((file := existing(path)).name, "one NumPy array"):
        return np.lib.format.open_memmap(file, "r")

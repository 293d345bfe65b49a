"""Flags against the truth, where it is known."""

from dataclasses import dataclass

import numpy as np

from labelsift.base.arrays import Floats, Mask
from labelsift.data.dataset import Dataset


@dataclass(frozen=True)
class Score:
    true_rate: float
    precision: float  # NaN if nothing is flagged
    recall: float  # NaN if nothing is wrong
    mistakes: float  # right labels flagged and wrong ones missed


def wrong_labels(data: Dataset) -> Floats | None:
    """1 for a wrong label, 0 for a right one and NaN where that is not known."""
    if data.truth is None:
        return None
    return np.where((data.codes >= 0) & (data.truth >= 0), data.codes != data.truth, np.nan)


def score(flagged: Mask, wrong: Floats) -> Score:
    """With chances in `wrong`, the figures are what is expected."""
    known = np.isfinite(wrong)
    flags, errors, found = flagged[known].sum(), wrong[known].sum(), wrong[flagged & known].sum()
    return Score(
        float(errors / max(1, known.sum())),
        float(found / flags) if flags else np.nan,
        float(found / errors) if errors else np.nan,
        float(flags + errors - 2 * found),
    )

"""Bring rows to the form that a network learns from, and later rows to the same form."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from labelsift.base.arrays import Array, Floats
from labelsift.base.device import tensor
from labelsift.data.cells import tidy
from labelsift.data.encode import MOST_LEVELS, share_a_unit
from labelsift.data.featurize import as_pixels
from labelsift.models.networks import as_pictures

HASHED = 1024  # columns for a text
REACH = 10  # standard deviations; a wilder value is cut off there


@dataclass(frozen=True)
class Scaling:
    """Gaps take the mean. The user's own module gets every other value as it came."""

    form: str  # "flat", "pictures", or "own" for the user's module
    mean: Floats
    spread: Floats

    @classmethod
    def of(cls, X: Array, model: Any, scaled: bool = False) -> "Scaling":
        """Columns that are `scaled` already keep their weight against each other."""
        values = tensor(X[:: len(X) // 20_000 + 1].astype(np.float32), torch.device("cpu")).flatten(
            1
        )
        values = values.where(values.isfinite(), torch.nan)
        mean = values.nanmean(0).nan_to_num()
        spread = (values - mean).nan_to_num_().square_().mean(0).sqrt().numpy()
        form = "own" if isinstance(model, nn.Module) else "pictures" if model == "cnn" else "flat"
        if scaled or form == "pictures" or share_a_unit(spread[spread > 0]):
            width = len(spread) if form == "pictures" else min(len(spread), 64)
            spread = np.full_like(spread, np.sqrt(np.sum(spread**2) / width))
        return cls(form, mean.numpy(), np.where(spread > 0, spread, 1))

    def __call__(self, X: Array, device: torch.device) -> Tensor:
        values = tensor(X.astype(np.float32, copy=False), device).flatten(1)
        mean, spread = tensor(self.mean, device), tensor(self.spread, device)
        if self.form == "own":
            return values.where(values.isfinite(), mean).view(X.shape)
        values = (values - mean).div_(spread).nan_to_num_().clamp_(-REACH, REACH)
        if self.form == "pictures":
            return as_pictures(as_pixels(values.view(X.shape).cpu().numpy()), device)
        return values


@dataclass(frozen=True)
class Columns:
    """A table of mixed columns as numbers, by a plan that holds for rows yet to come."""

    levels: tuple[Any, ...]  # for each column: None for a number, () for text, or its categories

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Columns":
        def plan(column: pd.Series) -> Any:
            if column.dtype.kind in "biufM":
                return None
            counts = tidy(column).value_counts().sort_index()
            if counts.index.str.count(" ").to_numpy().mean() >= 2 and len(counts) > len(column) / 4:
                return ()
            return tuple(counts.sort_values(ascending=False, kind="stable").index[:MOST_LEVELS])

        return cls(tuple(plan(column) for _, column in frame.items()))

    def __call__(self, frame: pd.DataFrame) -> Floats:
        pairs = zip(frame.items(), self.levels, strict=True)
        return np.column_stack([_encoded(column, levels) for (_, column), levels in pairs])


def _encoded(column: pd.Series, levels: Any) -> Array:
    from sklearn.feature_extraction.text import HashingVectorizer

    if levels:
        return tidy(column).to_numpy(object)[:, None] == np.array(levels, object)
    if levels is not None:
        counter = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4), n_features=HASHED)
        return counter.transform(tidy(column)).astype(np.float32).toarray()
    if column.dtype.kind == "M":
        column = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return column.to_numpy(np.float32, na_value=np.nan)

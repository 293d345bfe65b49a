"""From a source and a plan of its columns to one matrix of features."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import Array, Floats, Mask
from labelsift.base.errors import InputError
from labelsift.data import encode, encoders
from labelsift.data.columns import Column
from labelsift.data.encoders import Encoding
from labelsift.data.pictures import Pictures
from labelsift.data.source import Source


@dataclass
class Encoded:
    """The features of a source in its own row order, and what was learnt on the way."""

    X: Floats | None = None
    pictures: Pictures | None = None
    unreadable: dict[int, str] = field(default_factory=dict)  # rows whose image is damaged or gone
    image_keys: list[bytes] = field(default_factory=list)

    def readable(self, n_rows: int) -> Mask:
        return ~np.isin(np.arange(n_rows), list(self.unreadable))


def featurize(source: Source, plan: list[Column], embeddings: Any, how: Encoding) -> Encoded:
    frame, encoded = source.table.cells, Encoded()
    numbers = [c.numbers for c in plan if c.kind == "number" and c.numbers is not None]
    blocks = [encode.numbers(np.array(numbers).T)] if numbers else []
    if source.X is not None:
        blocks.append(_matrix(source.X))
        pixels = as_pixels(source.X) if source.X.ndim > 2 else None
        encoded.pictures = None if pixels is None else Pictures.of_pixels(pixels)
    loose = [c.numbers for c in plan if c.kind == "embedding" and c.numbers is not None]
    rich = [np.array(loose, np.float32).T] if loose else []
    rich += [] if embeddings is None else [embeddings]
    for column in plan:
        values = frame[column.name]
        if column.kind == "category":
            blocks.append(encode.categories(values))
        elif column.kind.startswith("date"):
            blocks.append(encode.dates(values, day_first=column.kind != "date"))
        elif column.kind == "short text":
            alone = sum(c.kind != "ignore" for c in plan) == 1
            blocks.append(encode.vectors(encoders.ngram_vectors(values, 256 if alone else 32), 2))
        elif column.kind == "text":
            rich.append(encoders.text_vectors(values, how))
        elif column.kind == "image":
            rich.append(_images(source, values, how, encoded))
        elif column.kind == "embedding" and column.numbers is None:
            rich.append(stacked(values))
    # A text, an image or an embedding has as much say as all plain columns together.
    weight = max(4.0, sum(float(block.var(0, np.float64).sum()) for block in blocks if rich))
    blocks += [encode.vectors(block, round(weight, 3)) for block in rich]
    blocks = [block for block in blocks if block.shape[1]]
    encoded.X = encode.joined(blocks) if blocks else None
    return encoded


def _matrix(X: Any) -> Floats:
    if isinstance(X, np.ndarray):
        return encode.numbers(X.reshape(len(X), -1))
    if X.shape[1] <= encode.WIDEST and X.shape[0] * X.shape[1] <= 10**8:
        return encode.numbers(X.toarray())
    return encode.vectors(encode.reduced(X.astype(np.float32)), 4) if X.nnz else np.empty((0, 0))


def as_pixels(X: Array) -> Array | None:
    """The rows as (n, height, width, channels), if they have the shape of pictures."""
    if X.ndim == 2:
        side = round(X.shape[1] ** 0.5)
        return X.reshape(-1, side, side, 1) if side >= 4 and side**2 == X.shape[1] else None
    X = X[..., None] if X.ndim == 3 else X
    return X if X.shape[3] <= 4 else X.transpose(0, 2, 3, 1)


def stacked(column: pd.Series) -> Floats:
    """A column whose cells are lists of numbers, or such lists written as text."""
    try:
        rows = [
            c.strip("[] \n").replace(",", " ").split() if isinstance(c, str) else c for c in column
        ]
        matrix = np.array(rows, np.float32)
    except (TypeError, ValueError):
        matrix = np.empty(0, np.float32)
    if matrix.ndim != 2:
        raise InputError(
            f"Each cell of column '{column.name}' must hold a list of as many numbers as the "
            "others. Mend that column or leave it out."
        )
    return matrix


def _images(source: Source, column: pd.Series, how: Encoding, encoded: Encoded) -> Floats:
    if source.read is None:
        raise InputError(f"Name the folder that holds the images of '{column.name}' (image_root=).")
    paths = column.astype("str").fillna("").str.strip().tolist()
    vectors, encoded.image_keys = encoders.image_vectors(paths, source.read, how)
    encoded.unreadable |= {int(row): paths[row] for row in np.flatnonzero(np.isnan(vectors[:, 0]))}
    encoded.pictures = encoded.pictures or Pictures.of_files(paths, source.read)
    return vectors

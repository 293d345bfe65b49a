"""Check a model's probabilities, and line their columns up with the classes."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import BLANK, Codes, Floats, chunks, cross_counts
from labelsift.base.errors import InputError, listed
from labelsift.data.labels import Classes, name_key
from labelsift.data.stored import MOST_HELD, Stored, mapped


def aligned(
    codes: Codes, classes: Classes, pred_probs: Any, columns: Sequence[Any] | None = None
) -> tuple[Codes, Classes, Floats]:
    """Labels, classes and (n, K) probabilities in one sorted order of the classes.

    The classes grow by those that the model knows and no label uses.
    """
    if columns is None and isinstance(pred_probs, pd.DataFrame):
        columns = class_columns(list(pred_probs.columns), classes)
    probs = _as_matrix(pred_probs, len(codes))
    names = _unnamed_columns(classes, probs.shape[1]) if columns is None else list(columns)
    known, places = classes, np.arange(len(classes))
    if names != list(classes.names):
        known = classes.extended(names).sorted()
        places = known.coded(names, "classes")
    if len(names) != probs.shape[1] or len(set(places) - {BLANK}) != len(names):
        raise InputError(
            f"pred_probs has {probs.shape[1]} columns, so `classes` must be as many different "
            f"names. It is {listed(names)}."
        )
    if absent := [known.names[code] for code in np.setdiff1d(np.arange(len(known)), places)]:
        raise InputError(
            f"pred_probs has no column for {listed(absent)}. Its columns are {listed(names)}."
        )
    if (np.diff(places) < 0).any():
        order = np.argsort(places)
        probs = Stored(probs.values, order) if isinstance(probs, Stored) else probs[:, order]
    if known.names != classes.names:
        codes = np.append(known.coded(classes.names), BLANK)[codes]
    _check_values(probs)
    _check_agreement(codes, probs, known, named=columns is not None)
    return codes, known, probs


def class_columns(columns: list[Any], classes: Classes) -> list[Any] | None:
    """The class that each column name stands for, as in "p_cat"; None if they name no classes."""
    wanted, texts = {name_key(name) for name in classes.names}, list(map(str, columns))
    if wanted <= set(map(name_key, columns)):
        return columns
    before = len(os.path.commonprefix(texts))
    after = len(os.path.commonprefix([text[::-1] for text in texts]))
    for start in range(before, -1, -1):
        for end in range(after, -1, -1):
            bare = [text[start : len(text) - end] for text in texts]
            if wanted <= set(map(name_key, bare)):
                numbered = all(isinstance(name, int) for name in classes.names)
                return [int(text) if numbered and text.isdigit() else text for text in bare]
    return columns if len(wanted & set(map(name_key, columns))) > len(wanted) / 2 else None


def _as_matrix(pred_probs: Any, n_rows: int) -> Any:
    """An array; or, if it is mapped from a file or too large to copy, one that is read in parts."""
    if isinstance(pred_probs, str | os.PathLike):
        pred_probs = mapped(pred_probs)
    large = isinstance(pred_probs, np.ndarray) and pred_probs.size > MOST_HELD
    if (
        (large or isinstance(pred_probs, np.memmap))
        and pred_probs.dtype.kind == "f"
        and pred_probs.shape[:-1] == (n_rows,)
        and pred_probs.shape[1] > 1
    ):
        return Stored(np.asarray(pred_probs))
    if hasattr(pred_probs, "detach"):
        pred_probs = pred_probs.detach().float().cpu()
    try:
        probs = np.asarray(pred_probs, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError("pred_probs must be a table of numbers, one column a class.") from error
    if probs.ndim == 1 or probs.shape[1:] == (1,):
        probs = np.column_stack([1 - probs, probs])
    if probs.ndim != 2 or len(probs) != n_rows:
        raise InputError(
            f"pred_probs has shape {probs.shape}, but there are {n_rows:,} labels. "
            "It needs one row for each label and one column for each class."
        )
    return probs


def _unnamed_columns(classes: Classes, width: int) -> list[Any]:
    if width == len(classes):
        return list(classes.names)
    if all(isinstance(name, int) and 0 <= name < width for name in classes.names):
        return list(range(width))
    raise InputError(
        f"pred_probs has {width} columns, but the labels have {len(classes)} classes "
        f"({listed(classes.names)}). Name its columns with `classes`."
    )


def _check_values(probs: Floats) -> None:
    import torch

    from labelsift.base.device import tensor

    sums, least, width = np.empty(len(probs), np.float32), 0.0, probs.shape[1]
    for part in chunks(len(probs), width, 1 << 21):
        values = tensor(probs[part], torch.device("cpu"))
        sums[part] = (values.sum(1) if width >= 32 else values @ torch.ones(width)).numpy()
        least = min(least, float(values.min()))
    if not np.isfinite(sums).all():
        row = np.flatnonzero(~np.isfinite(sums))[0]
        raise InputError(
            f"Row {row} of pred_probs holds NaN or infinity. Predict that row again or remove it."
        )
    if least < -1e-4:
        raise InputError(
            "pred_probs holds negative numbers, so they are logits or log probabilities. "
            "Apply a softmax to each row first."
        )
    rounding = min(0.25, 0.03 + 0.003 * probs.shape[1])
    if max(sums.max() - 1, 1 - sums.min()) > rounding:
        row = np.abs(sums - 1).argmax()
        raise InputError(
            f"Row {row} of pred_probs sums to {sums[row]:.3g} and not to 1. Apply a softmax to "
            "logits, divide percentages by 100, and include every class."
        )


def _check_agreement(codes: Codes, probs: Floats, classes: Classes, named: bool) -> None:
    """Stop where probabilities and labels do not belong together: every row would look wrong."""
    n_classes = len(classes)
    size, rows = max(2000, 10 * n_classes), np.arange(len(codes))
    if len(codes) > size:
        rows = np.random.default_rng(0).integers(len(codes), size=size)
    firsts = np.concatenate([probs[rows[part]].argmax(1) for part in chunks(len(rows), n_classes)])
    counts = cross_counts(codes[rows], firsts, n_classes)
    usual, sizes = counts.argmax(1), counts.sum(1)
    moved = (counts.max(1) > 0.5 * sizes) & (counts.max(1) >= 3 * counts.diagonal() + 5)
    for _ in range(min(n_classes, 30)):  # keep only classes that trade places with one another
        moved &= moved[usual] & np.isin(np.arange(n_classes), usual[moved])
    if moved.any() and not named:
        first = moved.argmax()
        raise InputError(
            f"The columns of pred_probs seem to be in another order than the sorted classes "
            f"({listed(classes.names)}): rows labelled '{classes.names[first]}' mostly peak in "
            f"the column of '{classes.names[usual[first]]}'. Name the columns with `classes`."
        )
    n_rows = max(1, sizes.sum())
    chance = sizes @ counts.sum(0) / n_rows**2
    at_chance = abs(counts.trace() / n_rows - chance) < 4 * np.sqrt(chance * (1 - chance) / n_rows)
    if n_rows >= 50 and at_chance and probs[rows, firsts].mean() - chance > 0.6 * (1 - chance):
        raise InputError(
            "pred_probs is confident, yet agrees with the labels no more than chance would. "
            "Most likely its rows are in another order than the labels: predict without "
            "shuffling. If the order is right, the model has learnt nothing that carries over."
        )

"""Group the suspected errors, and say what each group has in common."""

import numpy as np
import pandas as pd
import torch

from labelsift.base.arrays import Codes, Floats, Mask, Rows
from labelsift.data.dataset import Dataset
from labelsift.data.neighbours import principal
from labelsift.data.projection import map_features

SMALLEST = 3


def cluster_errors(
    data: Dataset,
    rows: Rows,
    no_class: Mask,
    suggested: Codes,
    p_wrong: Floats,
    names: tuple,
    device: torch.device,
) -> pd.DataFrame:
    """One row a cluster, largest first; `positions` lists its rows, the most suspect first.

    Rows that look like one class and share a label are a cluster. Where they lie in separate
    places it is split. Stragglers are gathered by the class that they look like.
    """
    features = map_features(data)
    points = features.restored(principal(features, device)[:, :16])
    rows = rows[np.argsort(-p_wrong[rows], kind="stable")]
    true = np.where(no_class, len(names), suggested)[rows]
    frame, names = (
        pd.DataFrame({"row": rows, "given": data.codes[rows], "true": true}),
        (*names, None),
    )
    stray = (frame.groupby(["given", "true"])["row"].transform("size") < SMALLEST) | no_class[rows]
    found = []
    for (given, true), group in frame.assign(given=frame["given"].mask(stray, -1)).groupby(
        ["given", "true"]
    ):
        for part in _islands(group["row"].to_numpy(), points):
            labels = np.unique(data.codes[part])
            given = names[labels[0]] if len(labels) == 1 else None
            count = f"{len(part):,} rows" if len(part) > 1 else "1 row"
            labelled = (
                f"labelled {given}" if len(labels) == 1 else f"with {len(labels)} different labels"
            )
            like = "no class" if names[true] is None else names[true]
            text = f"{count} {labelled} that look{'s' * (len(part) == 1)} like {like}"
            found.append((text, len(part), given, names[true], float(p_wrong[part].mean()), part))
    columns = ["description", "rows", "given", "suggested", "p_wrong", "positions"]
    table = pd.DataFrame(found, columns=columns, dtype=object).astype(
        {"rows": int, "p_wrong": float}
    )
    table = table.sort_values(["rows", "p_wrong"], ascending=False, kind="stable")
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="cluster"))


def _islands(rows: Rows, points: Floats) -> list[Rows]:
    """Split in two by k-means, for as long as the halves lie clearly apart."""
    if len(rows) < 4 * SMALLEST:
        return [rows]
    centred = points[rows] - points[rows].mean(0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    side = along > 0
    for _ in range(10):
        if min(side.sum(), (~side).sum()) < 2 * SMALLEST:
            return [rows]
        side = along > (along[side].mean() + along[~side].mean()) / 2
    if along[side].mean() - along[~side].mean() < 2.5 * (along[side].std() + along[~side].std()):
        return [rows]
    return _islands(rows[side], points) + _islands(rows[~side], points)

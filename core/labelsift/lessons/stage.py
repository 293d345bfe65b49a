"""What the lessons share: their samples, and a way to draw rows."""

from typing import Any

import numpy as np
import plotly.graph_objects as go
import torch

from labelsift.base.arrays import Array, Codes, Floats, Mask
from labelsift.data.projection import project
from labelsift.data.samples import shared_sample
from labelsift.figures.theme import class_colour, class_symbol

Shown = tuple[go.Figure, dict[str, str]]  # a chart, and the facts that the text may quote
RED = "#CC3311"


def split(name: str, n_rows: int) -> tuple[Floats, Codes, Floats, Codes]:
    """That many random rows of a sample with their labels, and then the rest."""
    data = shared_sample(name)
    order, flat = data.features.order, data.features.X.shape[1] == 2
    X = project(data, "pca", torch.device("cpu"))[order] if flat else data.features.X
    labels = data.codes[order]
    return X[:n_rows], labels[:n_rows], X[n_rows:], labels[n_rows:]


def draw_rows(figure: go.Figure, X: Floats, labels: Codes, column: int, size: int) -> None:
    """Each point carries its row's position as custom data."""
    for code in np.unique(labels):
        rows = np.flatnonzero(labels == code)
        marker = {"color": class_colour(code), "symbol": class_symbol(code), "size": size}
        draw_points(
            figure,
            X,
            labels == code,
            f"labelled {'AB'[code]}",
            marker,
            column,
            customdata=rows.tolist(),
            hovertemplate="row %{customdata}<extra></extra>",
        )


def draw_points(
    figure: go.Figure,
    X: Array,
    rows: Mask,
    name: str,
    marker: dict[str, Any],
    column: int,
    **more: Any,
) -> None:
    figure.add_scatter(
        x=X[rows, 0],
        y=X[rows, 1],
        mode="markers",
        marker=marker,
        name=name,
        legendgroup=name,
        showlegend=column == 1,
        row=1,
        col=column,
        **(more or {"hoverinfo": "skip"}),
    )


def ring(size: int) -> dict[str, Any]:
    return {"symbol": "circle-open", "size": size, "color": RED, "line": {"width": 2}}

"""A noise sweep as curves, and the noise of each class as bars."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from labelsift.figures.theme import (
    ESTIMATE,
    PALETTE,
    RIVAL,
    TRUE_LINE,
    TRUTH,
    faded,
    legend_below,
    literal,
    styled,
)

PANELS = {
    "estimated_rate": "Estimated share of wrong labels",
    "accuracy_cleaned": "Test accuracy after pruning",
    "precision": "Precision of the flags",
    "recall": "Recall of the flags",
}


def plot_noise_curves(curves: pd.DataFrame) -> go.Figure:
    """Means over seeds, with a band from the lowest seed to the highest."""
    titles = {
        key: title
        for key, title in PANELS.items()
        if key != "accuracy_cleaned" or curves[key].notna().any()
    }
    figure = make_subplots(
        2, 2, subplot_titles=list(titles.values()), vertical_spacing=0.2, horizontal_spacing=0.08
    )
    for at, column in enumerate(titles):
        place = {"row": at // 2 + 1, "col": at % 2 + 1}
        if column in ("precision", "recall"):
            figure.update_yaxes(range=[0, 1.05], **place)
        if column == "estimated_rate":
            _curve(figure, curves, "true_rate", "true share", TRUE_LINE, place, True)
        if column == "accuracy_cleaned":
            line: dict[str, Any] = {"color": PALETTE[3], "dash": "dot"}
            _curve(figure, curves, "accuracy_noisy", "trained on all rows", line, place, True)
        for order, (name, own) in enumerate(curves.groupby("detector", sort=False)):
            line = {"color": RIVAL if order else ESTIMATE, "width": 3}
            _curve(
                figure,
                own,
                column,
                literal(name),
                line,
                place,
                at == 0,
                "square" if order else "circle",
            )
    figure.update_xaxes(title="injected noise", tickformat=".0%")
    figure.update_yaxes(tickformat=".1~%")
    return legend_below(styled(figure, 620))


def _curve(
    figure: go.Figure,
    curves: pd.DataFrame,
    column: str,
    name: str,
    line: dict[str, Any],
    place: dict[str, int],
    named: bool,
    symbol: str = "",
) -> None:
    points = curves.groupby("rate")[column].agg(["mean", "min", "max"]).dropna()
    band = go.Scatter(
        x=[*points.index, *points.index[::-1]],
        y=[*points["max"], *points["min"][::-1]],
        mode="none",
        fill="toself",
        fillcolor=faded(line["color"], 0.18),
        hoverinfo="skip",
        showlegend=False,
        legendgroup=name,
    )
    mean = go.Scatter(
        x=points.index,
        y=points["mean"],
        name=name,
        mode="lines+markers" if symbol else "lines",
        line=line,
        marker={"symbol": symbol or "circle", "size": 8},
        legendgroup=name,
        showlegend=named,
        hovertemplate="%{y:.1%} at %{x:.0%} noise",
    )
    figure.add_trace(band, **place).add_trace(mean, **place)


def plot_class_noise(
    estimates: dict[str, pd.Series], truth: pd.Series | None, most: int = 30
) -> go.Figure:
    """The noisiest classes first. Bars are estimates; an open diamond is the truth."""
    first = next(iter(estimates.values())).to_numpy()
    order = np.argsort(-first, kind="stable")[:most]
    places, figure = np.arange(len(order)), go.Figure()
    for at, (name, rates) in enumerate(estimates.items()):
        marker = {"color": RIVAL if at else ESTIMATE, "pattern_shape": "/" if at else ""}
        figure.add_bar(
            x=places, y=rates.iloc[order], name=f"estimated by {literal(name)}", marker=marker
        )
    if truth is not None:
        diamond = {
            "symbol": "diamond",
            "size": 12,
            "color": "white",
            "line": {"color": TRUTH, "width": 3},
        }
        figure.add_scatter(
            x=places, y=truth.iloc[order], name="true", mode="markers", marker=diamond
        )
    figure.update_xaxes(
        title="given label", tickvals=places, ticktext=[literal(n, 22) for n in rates.index[order]]
    )
    figure.update_yaxes(title="wrong", tickformat=".0%", rangemode="tozero")
    return legend_below(styled(figure.update_layout(showlegend=True), 380))

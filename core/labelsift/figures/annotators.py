"""Annotators by their accuracy."""

import pandas as pd
import plotly.graph_objects as go

from labelsift.figures.theme import ESTIMATE, TRUTH, legend_below, literal, styled

MOST_NAMED = 45


def plot_annotators(table: pd.DataFrame) -> go.Figure:
    """Best first. A bar is the interval, which is long for someone with few labels."""
    places, names = list(range(1, len(table) + 1)), [literal(name, 22) for name in table.index]
    few, accuracy = len(table) <= MOST_NAMED, table["accuracy"]
    bars = {"array": table["high"] - accuracy, "arrayminus": accuracy - table["low"]}
    estimates = go.Scatter(
        x=places,
        y=accuracy,
        error_y=bars | {"width": 4 * few, "thickness": 2 if few else 0.7},
        mode="markers",
        marker={"color": ESTIMATE, "size": 10 if few else 5},
        name="estimated, with its 90% interval",
        hovertext=[
            f"{name}: {row.accuracy:.0%} ({row.low:.0%} to {row.high:.0%}), {row.labels:,} labels"
            for name, row in zip(names, table.itertuples(), strict=True)
        ],
        hoverinfo="text",
    )
    figure = go.Figure(estimates)
    if "true_accuracy" in table:
        marker = {
            "symbol": "diamond-open",
            "size": 11 if few else 5,
            "color": TRUTH,
            "line": {"width": 2 if few else 1},
        }
        figure.add_scatter(
            x=places,
            y=table["true_accuracy"],
            mode="markers",
            marker=marker,
            name="true",
            hovertemplate="%{y:.0%}",
        )
    figure.update_xaxes({"tickvals": places, "ticktext": names} if few else {"title": "rank"})
    figure.update_yaxes(title="labels that are right", tickformat=".0%", range=[0, 1.03])
    return legend_below(styled(figure, 400)).update_layout(showlegend=True, margin_t=10)

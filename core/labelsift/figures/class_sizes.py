"""How many rows each class has."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from labelsift.figures.theme import class_colour, literal, styled


def plot_class_sizes(sizes: pd.Series) -> go.Figure:
    """Largest first. With many classes, their names show on hovering."""
    order = np.argsort(-sizes.to_numpy(), kind="stable")
    names, places = [literal(name, 22) for name in sizes.index[order]], np.arange(len(order))
    bars = go.Bar(
        x=places,
        y=sizes.iloc[order],
        marker_color=[class_colour(code) for code in order],
        hovertext=[
            f"{name}: {size:,}" for name, size in zip(names, sizes.iloc[order], strict=True)
        ],
        hoverinfo="text",
    )
    figure = go.Figure(bars).update_yaxes(title="rows")
    figure.update_xaxes(tickvals=places, ticktext=names, showticklabels=len(order) <= 30)
    return styled(figure, 300).update_layout(margin_t=10)

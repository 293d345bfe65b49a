"""Detectors side by side: how many errors each has found after so many rows."""

import plotly.graph_objects as go

from labelsift.experiments.detectors import Contest
from labelsift.figures.theme import PALETTE, SYMBOLS, legend_below, literal, styled


def plot_detectors(contest: Contest) -> go.Figure:
    """A marker is where the detector stops flagging. Expected values are dotted."""
    figure = go.Figure()
    for at, (name, own) in enumerate(contest.curves.groupby("detector", sort=False)):
        stops = own["rows"] == contest.table["flagged"][name]
        figure.add_scatter(
            x=own["rows"],
            y=own["found"],
            name=literal(name),
            mode="lines+markers",
            line={
                "color": PALETTE[at % len(PALETTE)],
                "dash": "dot" if contest.estimated else "solid",
            },
            marker={
                "symbol": SYMBOLS[at % len(SYMBOLS)],
                "size": (13 * stops).tolist(),
                "opacity": 1,
            },
            hovertemplate="%{y:,.0f} in %{x:,} rows",
        )
    figure.update_xaxes(title="rows looked at, the most suspect first")
    figure.update_yaxes(title="errors expected" if contest.estimated else "errors found")
    return legend_below(styled(figure, 430)).update_layout(margin_t=10)

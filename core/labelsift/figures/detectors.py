"""Detectors side by side: the precision of each, as it finds more of the errors."""

import plotly.graph_objects as go

from labelsift.experiments.detectors import Contest
from labelsift.figures.theme import PALETTE, SYMBOLS, legend_below, literal, styled


def plot_detectors(contest: Contest) -> go.Figure:
    """A marker is where the detector stops flagging. Expected values are dotted."""
    figure, expected = go.Figure(), "expected " * contest.estimated
    for at, (name, own) in enumerate(
        contest.curves.query("rows > 0").groupby("detector", sort=False)
    ):
        stops = own["rows"] == contest.table["flagged"][name]
        figure.add_scatter(
            x=own["recall"],
            y=own["precision"],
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
            hovertemplate="precision %{y:.1%} at recall %{x:.1%}",
        )
    figure.update_xaxes(
        title=f"{expected}recall: the share of the errors that is found", tickformat=".0%"
    )
    figure.update_yaxes(title=f"{expected}precision", tickformat=".0%")
    return legend_below(styled(figure, 430)).update_layout(margin_t=10)

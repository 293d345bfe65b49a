"""Prune trade-offs, a panel for each thing that is gained or lost."""

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from labelsift.experiments.prune_curves import RANDOM, RANKING, RELABEL, PruneCurves
from labelsift.figures.theme import ESTIMATE, PALETTE, SYMBOLS, TRUTH, legend_below, styled

STRATEGIES = {
    RANKING: ("prune the most suspect", ESTIMATE, 4),
    RELABEL: ("relabel them instead", PALETTE[2], 4),
    RANDOM: ("prune at random", TRUTH, 2),
    "prune_by_noise_rate": ("rule: by noise rate", PALETTE[1], 1.5),
    "prune_by_class": ("rule: by class", PALETTE[3], 1.5),
    "both": ("rule: both", PALETTE[4], 1.5),
    "confident_joint": ("rule: confident joint", PALETTE[6], 1.5),
    "confusion": ("rule: confusion", PALETTE[7], 1.5),
}
PANELS = {
    "precision": "precision",
    "recall": "recall",
    "noise_left": "noise left",
    "rows_left": "rows left",
}


def plot_prune(curves: PruneCurves) -> go.Figure:
    """Expected values, which stand in for unknown true ones, are dotted."""
    panels = [
        (curves.detection, column, f"Expected {name}" if expected else name.capitalize(), expected)
        for column, name in PANELS.items()
        for expected in [curves.estimated and column != "rows_left"]
    ]
    cells = [(1, 1), (1, 2), (2, 1), (2, 2)]
    specs: list = [[{}, {}], [{}, {}]]
    if curves.accuracy is not None:
        title = "Held-out " + (
            "agreement with the given labels" if curves.estimated else "accuracy"
        )
        panels.insert(0, (curves.accuracy, "accuracy", f"{title} after retraining", False))
        cells, specs = (
            [(1, 1), (1, 3), (2, 1), (2, 2), (2, 3)],
            [[{"colspan": 2}, None, {}], [{}, {}, {}]],
        )
    titles = [title for _, _, title, _ in panels]
    figure = make_subplots(
        2,
        len(specs[0]),
        specs=specs,
        subplot_titles=titles,
        vertical_spacing=0.2,
        horizontal_spacing=0.07,
    )
    named = set()
    for (table, column, _, expected), (row, col) in zip(panels, cells, strict=True):
        layout = ",d" if column == "rows_left" else ".1%"
        for at, (strategy, (name, colour, width)) in enumerate(STRATEGIES.items()):
            own = table[table["strategy"] == strategy]
            if own.empty:
                continue
            curve = go.Scatter(
                x=own["fraction"],
                y=own[column],
                name=name,
                mode="lines+markers",
                line={"color": colour, "width": width, "dash": "dot" if expected else "solid"},
                marker={"symbol": SYMBOLS[at], "size": [0] * (len(own) - 1) + [10], "opacity": 1},
                legendgroup=strategy,
                showlegend=strategy not in named,
                hovertemplate=f"%{{y:{layout}}} at %{{x:.1%}}",
            )
            figure.add_trace(curve, row, col)
            named.add(strategy)
        figure.update_yaxes(
            tickformat=layout if column == "rows_left" else ".1~%", row=row, col=col
        )
    figure.add_vline(curves.recommended, line={"color": TRUTH, "width": 1})
    figure.update_xaxes(title="fraction pruned", tickformat=".0%")
    return legend_below(styled(figure, 680))

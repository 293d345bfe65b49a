"""Training methods side by side: their curves, and their final accuracy."""

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from labelsift.experiments.comparison import Runs
from labelsift.figures.theme import PALETTE, SYMBOLS, TRUTH, legend_below, literal, styled


def _looks(runs: Runs) -> dict[str, dict]:
    """The references are grey and broken; each method has a colour and a marker."""
    looks, methods = {}, [entry for entry in runs.entries if not entry.is_reference]
    for entry in runs.entries:
        at = 0 if entry.is_reference else methods.index(entry)
        dash = "dash" if entry.clean else "dashdot" if entry.trusted else "dot"
        line = {"color": PALETTE[at % (len(PALETTE) - 1)], "width": 2.5}
        looks[entry.name] = {
            "line": {"color": TRUTH, "dash": dash, "width": 2.5} if entry.is_reference else line,
            "marker": {"symbol": SYMBOLS[at % len(SYMBOLS)], "size": 8, "maxdisplayed": 4},
            "mode": "lines" if entry.is_reference else "lines+markers",
        }
    return looks


def plot_training(runs: Runs) -> go.Figure:
    """Means over the seeds that have finished, or else the run under way."""
    data, curves = runs.arena.data, runs.curves
    estimated = " (estimated)" * (data.truth is None)
    titles = {
        "accuracy": "Test accuracy" if data.true_codes is not None else "Held-out agreement",
        "memorised": f"Wrong labels memorised{estimated}",
        "purity": f"Purity of the labels used{estimated}",
    }
    figure = make_subplots(1, 3, subplot_titles=list(titles.values()), horizontal_spacing=0.06)
    looks = _looks(runs)
    for name, own in curves.groupby("name", sort=False):
        whole = own[own.groupby("seed")["progress"].transform("max") == 1]
        points = (whole if len(whole) else own).groupby("progress")[list(titles)].mean()
        look = looks[name] | ({"mode": "markers"} if len(points) == 1 else {})
        for at, column in enumerate(titles, 1):
            figure.add_scatter(
                x=points.index,
                y=points[column],
                name=literal(name, 70),
                legendgroup=name,
                showlegend=at == 1,
                hovertemplate="%{y:.1%}",
                row=1,
                col=at,
                **look,
            )
    figure.update_xaxes(title="share of the run", tickformat=".0%", range=[0, 1.03])
    figure.update_yaxes(tickformat=".0%")
    if len(
        late := curves[curves["progress"] >= 0.15]["accuracy"]
    ):  # the first steps would squash it
        room = 0.01 + (late.max() - late.min()) / 10
        figure.update_yaxes(range=[late.min() - room, late.max() + room], col=1)
    return legend_below(styled(figure, 420 + 6 * len(looks)))


def plot_leaderboard(board: pd.DataFrame, references: list[str]) -> go.Figure:
    """Each method's accuracy, give or take its spread, between lines for the references."""
    places, grey = list(range(len(board))), board.index.isin(references)
    dots = go.Scatter(
        x=board["accuracy"],
        y=places,
        error_x={"array": board["spread"], "color": TRUTH},
        mode="markers",
        marker={
            "size": 12,
            "color": [TRUTH if is_grey else PALETTE[0] for is_grey in grey],
            "symbol": ["diamond-open" if is_grey else "circle" for is_grey in grey],
        },
        hovertemplate="%{x:.1%}<extra></extra>",
    )
    figure = go.Figure(dots)
    for accuracy in board["accuracy"][grey]:
        figure.add_vline(accuracy, line={"color": TRUTH, "dash": "dash", "width": 1})
    names = [literal(name, 50) for name in board.index]
    figure.update_yaxes(tickvals=places, ticktext=names, range=[len(board) - 0.5, -0.5])
    figure.update_xaxes(tickformat=".1~%")
    return styled(figure, 60 + 35 * len(board)).update_layout(margin_t=10)


def plot_coverage(runs: Runs) -> go.Figure:
    """What abstaining gains. A method without a rejector abstains where it is least sure."""
    figure, looks = go.Figure(), _looks(runs)
    for name, own in runs.coverage.groupby("name", sort=False):
        hover = "%{y:.1%} on %{x:.0%} of the rows"
        figure.add_scatter(
            x=own["coverage"],
            y=own["accuracy"],
            name=literal(name, 70),
            hovertemplate=hover,
            **looks[name],
        )
    figure.update_xaxes(title="coverage: the share of rows that get an answer", tickformat=".0%")
    figure.update_yaxes(title="accuracy of the answers", tickformat=".1~%")
    return legend_below(styled(figure, 400 + 6 * len(looks))).update_layout(margin_t=10)

"""The joint of given and true labels as a heatmap."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from labelsift.base.arrays import Array, Codes
from labelsift.base.errors import check_choice
from labelsift.data.labels import Classes
from labelsift.figures.theme import RIVAL, faded, literal, styled
from labelsift.noise.matrices import NoiseModel

VALUES = ("counts", "joint", "rates")
MOST_CLASSES = 20
BLUE, GREEN = "#3D9BE0", "#33AA88"  # mid tones, on which dark and light text can both be read


def most_confused(counts: Array, limit: int) -> Codes:
    """The classes of the largest cells off the diagonal, in their usual order."""
    if len(counts) <= limit:
        return np.arange(len(counts))
    cells = np.argwhere(counts)
    cells = cells[cells[:, 0] != cells[:, 1]]
    worst = cells[np.argsort(-counts[tuple(cells.T)], kind="stable")[: limit**2]]
    return np.sort(list(dict.fromkeys([*worst.ravel().tolist(), *range(limit)]))[:limit])


def plot_joint(
    counts: Array,
    classes: Classes,
    beside: Sequence[tuple[str, Array]] = (),
    truth: Array | None = None,
    *,
    title: str = "Estimated",
    values: str = "counts",
    diagonal: bool = False,
    max_classes: int = MOST_CLASSES,
    outlined: tuple[int, int] | None = None,
) -> go.Figure:
    """Each cell carries [panel, given, true] as custom data, for clicks."""
    check_choice("kind of values", values, VALUES)
    shown = most_confused(counts, max_classes)
    names = [classes.names[code] for code in shown]

    def scaled(matrix: Array) -> Array:
        model = NoiseModel(matrix, classes)
        whole = {"joint": lambda: model.joint, "rates": lambda: model.transition.T}.get(values)
        cells = np.array(whole() if whole else matrix, float)[np.ix_(shown, shown)]
        return cells if diagonal else np.where(np.eye(len(shown)), np.nan, cells)

    panels = [(name, scaled(matrix), BLUE) for name, matrix in [(title, counts), *beside]]
    if truth is not None:
        panels.append(("True", scaled(truth), GREEN))
    top = max(np.nan_to_num(cells).max() for _, cells, _ in panels) or 1
    if truth is not None:
        panels.append((f"{title} minus true", panels[0][1] - panels[-1][1], ""))

    # Small matrices stand side by side; larger ones need the width, and stand below each other.
    across = 1 if len(shown) > 12 else 2 if len(panels) == 4 else len(panels)
    down = -(-len(panels) // across)
    side = int(np.clip(34 * len(shown), 220, 340 if across == 3 else 760)) + 90
    figure = make_subplots(
        down,
        across,
        subplot_titles=[literal(name) for name, _, _ in panels],
        shared_yaxes=True,
        horizontal_spacing=0.025,
        vertical_spacing=170 / (down * (side + 70)),
    )
    for at, (_, cells, colour) in enumerate(panels):
        for trace in _panel(cells, colour, top, names, values, [at, shown]):
            figure.add_trace(trace, at // across + 1, at % across + 1)
    if outlined and np.isin(outlined, shown).all():
        y, x = np.searchsorted(shown, outlined)
        box = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
        figure.add_shape(type="rect", line={"color": "#CC3311", "width": 3}, row=1, col=1, **box)
    ticks = {
        "tickvals": np.arange(len(shown)),
        "ticktext": [literal(name, 22) for name in names],
        "tickfont_size": 13 if len(shown) <= 30 else 8,
        "showgrid": False,
        "fixedrange": len(shown) <= 30,
    }
    crowded = across * len(shown) * max(len(str(name)) for name in names) > 100
    figure.update_xaxes(tickangle=-45 if crowded else None)
    figure.update_xaxes(title="true class", range=[-0.5, len(shown) - 0.5], **ticks)
    figure.update_yaxes(range=[len(shown) - 0.5, -0.5], **ticks)
    figure.update_yaxes(title="given label", col=1)
    figure.update_layout(showlegend=False, hovermode="closest", hoverdistance=-1)
    return styled(figure, down * (side + 70 * (down > 1)) + 40)


def _panel(cells: Array, colour: str, top: float, names: list, values: str, place: list) -> list:
    """A heatmap cannot be clicked, so unseen markers over it carry the text and take the clicks."""
    scale = (
        [faded(colour, 0.04), faded(colour, 0.8)]
        if colour
        else [RIVAL, faded("#8C8C8C", 0.04), BLUE]
    )
    heat = go.Heatmap(
        z=cells,
        zmin=0 if colour else -top,
        zmax=top,
        colorscale=scale,
        showscale=False,
        hoverinfo="skip",
        xgap=2 if len(cells) <= 30 else 0,
        ygap=2 if len(cells) <= 30 else 0,
    )
    given, true = np.nonzero(np.isfinite(cells) & ((cells != 0) | (len(cells) <= 30)))
    sign, (panel, codes) = "" if colour else "+", place
    exact = f"{sign},.0f" if values == "counts" else f"{sign}.2%"
    brief = exact if values == "counts" else f"{sign}.{1 if values == 'joint' else 0}%"
    numbers = cells[given, true]
    texts = [format(value, brief).removesuffix("%" if len(cells) > 5 else "") for value in numbers]
    marks = go.Scatter(
        x=true,
        y=given,
        mode="markers+text" if len(cells) <= 30 else "markers",
        marker={"symbol": "square", "size": 8, "color": "rgba(0,0,0,0)"},
        text=[text if text.strip("+-0.%") else "" for text in texts],
        textfont={"size": 15 if len(cells) <= 5 else 12},
        hovertext=[
            f"labelled {literal(names[i])}, truly {literal(names[j])}: {value:{exact}}"
            for i, j, value in zip(given, true, numbers, strict=True)
        ],
        hoverinfo="text",
        customdata=[
            [panel, int(codes[i]), int(codes[j])] for i, j in zip(given, true, strict=True)
        ],
    )
    return [heat, marks]

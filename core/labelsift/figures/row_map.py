"""Every row as a point, with the suspected errors standing out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from labelsift.base.arrays import Codes, Floats, Mask, Rows
from labelsift.base.errors import check_choice
from labelsift.data.labels import Classes
from labelsift.figures.theme import TRUTH, class_colour, class_symbol, literal, styled

COLOURS = ("given", "suggested", "suspicion")
MOST_POINTS = 20_000
MOST_NAMED = 40  # classes in the legend


@dataclass(frozen=True)
class Points:
    xy: Floats
    classes: Classes
    given: Codes
    suggested: Codes
    p_wrong: Floats
    flagged: Mask
    no_class: Mask

    def drawn(self) -> Rows:
        """All rows, or the worst suspects and an even sample of the rest."""
        if len(self.xy) <= MOST_POINTS:
            return np.arange(len(self.xy))
        worst = np.argsort(-self.p_wrong, kind="stable")[
            : min(self.flagged.sum(), MOST_POINTS // 5)
        ]
        return np.union1d(
            worst, np.linspace(0, len(self.xy) - 1, MOST_POINTS - len(worst)).astype(int)
        )


def plot_map(points: Points, colour: str = "given", circled: Rows | None = None) -> go.Figure:
    """Each point carries its row's position as custom data, for the lasso."""
    check_choice("colouring", colour, COLOURS)
    drawn, figure = points.drawn(), go.Figure()
    names = [literal(name, 30) for name in (*points.classes.names, "no class", "(blank)")]
    likeness = np.where(points.no_class, len(points.classes), points.suggested)
    codes = points.suggested if colour == "suggested" else points.given
    small = 7 if len(drawn) < 1000 else 5 if len(drawn) < 5000 else 4

    def add(rows: Rows, marker: dict[str, Any], **trace: Any) -> None:
        texts = [
            f"row {row}: labelled {names[points.given[row]]}"
            + (f", looks like {names[likeness[row]]}" if points.flagged[row] else "")
            for row in rows
        ]
        x, y = points.xy[rows].T
        figure.add_scattergl(
            x=x,
            y=y,
            customdata=rows.tolist(),
            hovertext=texts,
            hoverinfo="text",
            mode="markers",
            marker=marker,
            **trace,
        )

    for flagged in (False, True):
        rows = drawn[points.flagged[drawn] == flagged]
        look: dict[str, Any] = {"size": small, "opacity": 0.4}
        if flagged:
            look = {"size": small + 4, "opacity": 0.95, "line": {"color": "#222222", "width": 1}}
        if colour == "suspicion":
            scale = {
                "colorscale": [TRUTH, "#E6B800", "#CC3311"],
                "cmin": 0,
                "cmax": 1,
                "showscale": not flagged,
            }
            bar = {"title": "chance wrong", "tickformat": ".0%", "thickness": 12}
            add(
                rows,
                look | scale | {"color": np.nan_to_num(points.p_wrong[rows]), "colorbar": bar},
                showlegend=False,
            )
        elif len(points.classes) > MOST_NAMED:
            own = {
                "color": [class_colour(c) for c in codes[rows]],
                "symbol": [class_symbol(c) for c in codes[rows]],
            }
            add(rows, look | own, showlegend=False)
        else:
            for code in np.unique(codes[rows]):
                own = {"color": class_colour(code), "symbol": class_symbol(code)}  # type: ignore[dict-item]
                add(rows[codes[rows] == code], look | own, legendgroup=str(code), showlegend=False)
    for code in (
        np.unique(codes) if colour != "suspicion" and len(points.classes) <= MOST_NAMED else ()
    ):
        key = {"color": class_colour(code), "symbol": class_symbol(code), "size": 11}
        figure.add_scattergl(
            x=[None], y=[None], mode="markers", marker=key, name=names[code], legendgroup=str(code)
        )
    if len(strays := drawn[points.no_class[drawn]]):
        box = {"symbol": "square-open", "size": small + 11, "color": TRUTH, "line": {"width": 2}}
        add(strays, box, name="fits no class")
    if circled is not None:
        circled = circled[: MOST_POINTS // 5]
        ring = {
            "symbol": "circle-open",
            "size": small + 15,
            "color": "#CC3311",
            "line": {"width": 2},
        }
        add(circled, ring, showlegend=False)
    figure.update_xaxes(visible=False).update_yaxes(visible=False)
    figure.update_layout(
        dragmode="lasso", showlegend=True, legend={"title": f"{colour} label", "tracegroupgap": 0}
    )
    return styled(figure, 540).update_layout(margin={"t": 25})

"""One palette for light and dark pages, and the layout that all figures share."""

import html

import plotly.graph_objects as go

# Colours from the colour-blind-safe sets of Okabe and Ito and of Paul Tol.
PALETTE = (
    "#0077BB",
    "#EE7733",
    "#009988",
    "#CC79A7",
    "#E6B800",
    "#56B4E9",
    "#CC3311",
    "#8877DD",
    "#999933",
    "#8C8C8C",
)
SYMBOLS = (
    "circle",
    "square",
    "diamond",
    "triangle-up",
    "cross",
    "star",
    "triangle-down",
    "x",
    "triangle-left",
    "hourglass",
)
ESTIMATE, RIVAL, TRUTH = PALETTE[0], PALETTE[1], "#8C8C8C"
TRUE_LINE = {"color": TRUTH, "dash": "dash", "width": 2}


def class_colour(code: int) -> str:
    return PALETTE[code % len(PALETTE)]


def class_symbol(code: int) -> str:
    """Shapes tell classes apart without colour. With it, no two of a hundred look alike."""
    return SYMBOLS[(code % len(PALETTE) + code // len(PALETTE)) % len(SYMBOLS)]


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def literal(text: object, most: int = 60) -> str:
    """Text that Plotly shows as it is, and never as markup or mathematics.

    >>> literal("<b>$x$</b>")
    '&lt;b&gt;&#36;x&#36;&lt;/b&gt;'
    """
    whole = str(text)
    cut = whole if len(whole) <= most else whole[: most - 1] + "…"
    return html.escape(cut, quote=False).replace("$", "&#36;")


def styled(figure: go.Figure, height: int) -> go.Figure:
    figure.update_layout(
        template="none",
        height=height,
        margin={"l": 10, "r": 10, "t": 40, "b": 10},
        font={"size": 14},
    )
    grid = {"gridcolor": faded(TRUTH, 0.2), "zeroline": False, "automargin": True}
    figure.update_xaxes(grid)
    figure.update_yaxes(grid)
    return figure.update_annotations(font_size=15)


def legend_below(figure: go.Figure) -> go.Figure:
    legend = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0}
    return figure.update_layout(legend=legend)

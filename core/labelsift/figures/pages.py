"""HTML: rows for the app and the notebook, and the report. All text is escaped."""

from functools import cache
from typing import Any

import jinja2
import plotly.graph_objects as go


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("labelsift.figures")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["percent"] = percent
    return templates


def percent(chance: float) -> str:
    """A chance, which is never shown as certain unless it is.

    >>> percent(0.9993), percent(0.42), percent(1.0)
    ('>99%', '42%', '100%')
    """
    return ">99%" if 0.99 < chance < 1 else "<1%" if 0 < chance < 0.01 else f"{chance:.0%}"


def rendered(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.html").render(values)


def embedded(figures: dict[str, go.Figure]) -> dict[str, str]:
    """Each figure as HTML. The first brings Plotly itself, so the page needs no network."""
    config = {"displaylogo": False, "responsive": True, "displayModeBar": False}
    return {
        title: figure.to_html(full_html=False, include_plotlyjs=at == 0, config=config)
        for at, (title, figure) in enumerate(figures.items())
    }

"""How a result shows itself in a notebook. All text is escaped."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def panel(
    lead: str,
    lines: Iterable[str] = (),
    table: "pd.DataFrame | None" = None,
    pictures: Iterable[tuple[str, str]] = (),
) -> str:
    """A sentence, some more, a table, and pictures as (data URL, caption)."""
    parts = [f'<p style="font-size: 1.15em"><b>{escape(lead)}</b></p>']
    parts += [f"<p>{escape(line)}</p>" for line in lines]
    parts.append(gallery(pictures))
    if table is not None:
        parts.append(
            table.to_html(
                border=0, max_rows=64, max_cols=16, float_format="{:.3g}".format, na_rep=""
            )
        )
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def gallery(pictures: Iterable[tuple[str, str]]) -> str:
    look = "width: 80px; height: 80px; object-fit: contain; image-rendering: pixelated"
    tiles = "".join(
        f'<figure style="margin: 0; width: 80px; overflow-wrap: anywhere"><img src="{url}" alt="" '
        f'style="{look}"><figcaption>{escape(caption)}</figcaption></figure>'
        for url, caption in pictures
    )
    return f'<div style="display: flex; flex-wrap: wrap; gap: 8px; font-size: 14px">{tiles}</div>'

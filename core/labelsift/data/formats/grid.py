"""Find the table in a grid of text: its header, and the rows around it that are not data."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from labelsift.base.arrays import Rows
from labelsift.base.errors import InputError, counted, listed
from labelsift.data.formats.table import Hints, same_name
from labelsift.data.limits import check_shape

Record = tuple[int, list[str]]  # the line on which it starts, from 1, and its cells

HEAD = 200  # records that the guesses look at
NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,\s]*(e[-+]?\d+)?\s*", re.IGNORECASE)
TOTAL = re.compile(r"\s*(grand )?(totals?|totale|totaal|sum|summe|gesamt|合計|合计|итого)\W*", re.I)


@dataclass(frozen=True)
class Grid:
    cells: pd.DataFrame  # text, as typed
    lines: Rows  # where each of its rows starts
    header: int
    notes: tuple[str, ...]


def read_grid(name: str, records: Iterable[Record], hints: Hints) -> Grid:
    filled = (record for record in records if any(map(str.strip, record[1])))
    head = list(islice(filled, HEAD))
    if not head:
        raise InputError(f"'{name}' is empty. Save or export it again.")
    check_shape(name, len(head), max(len(cells) for _, cells in head))
    start, named = _find_header(name, head, hints)
    header = head[start][1] if named else [""] * max(len(cells) for _, cells in head[start:])
    body = head[start + named :]
    notes = [f"Skipped {counted(start, 'line')} above the table."] if start else []
    if not named:
        notes.append("The first row is data, so the columns are named by their position.")
    if named and _is_units_row([cells for _, cells in body]):
        notes.append(f"Skipped line {body.pop(0)[0]}, which holds units and no data.")

    parts = list(_batches(name, header, _without_footer(chain(body, filled), len(header), notes)))
    if not parts:
        raise InputError(f"'{name}' has a header and no rows below it. Export it again.")
    names = _column_names(header, hints)
    table = pa.concat_tables(pa.table(columns, names=names) for _, columns in parts)
    lines = np.concatenate([lines for lines, _ in parts])
    return Grid(table.to_pandas(), lines, head[start][0] if named else 0, tuple(notes))


def _find_header(name: str, head: list[Record], hints: Hints) -> tuple[int, bool]:
    """Which record starts the table, and whether it holds the columns' names."""
    rows = [cells for _, cells in head]
    if hints.header:
        starts = [line for line, _ in head]
        if hints.header not in starts:
            raise InputError(f"Line {hints.header} of '{name}' cannot be the header: it is empty.")
        return starts.index(hints.header), True
    widths = [sum(map(bool, map(str.strip, cells))) for cells in rows]
    least = max(0.6 * np.median(widths), min(2, max(widths)))
    full = [at for at, width in enumerate(widths) if width >= least]
    if hints.header == 0:
        return full[0], False
    for at in full[:20] if hints.label is not None else ():
        if any(same_name(cell, hints.label) for cell in rows[at]):
            return at, True
    start = full[0]
    for at, below in pairwise(full):
        remark = rows[at][0].strip().endswith(":") or rows[at][0].startswith("# ")
        if not ((remark or widths[below] > widths[at]) and _could_be_names(rows, below)):
            start = at
            break
    return start, not _is_data(rows, start)


def _recurring(rows: list[list[str]], at: int) -> list[str]:
    """The cells of one row that come again further down their column."""
    below = [cells for cells in rows[at + 1 :] if cells != rows[at]]
    return [
        cell
        for column, cell in enumerate(rows[at])
        if cell.strip() and any(cells[column : column + 1] == [cell] for cells in below)
    ]


def _could_be_names(rows: list[list[str]], at: int) -> bool:
    return not any(map(NUMBER.fullmatch, rows[at])) and not _recurring(rows, at)


def _is_data(rows: list[list[str]], at: int) -> bool:
    cells = [cell.strip() for cell in rows[at] if cell.strip()]
    if all(map(NUMBER.fullmatch, cells)):
        return cells != [str(position) for position in range(len(cells))]
    return not all(map(NUMBER.fullmatch, _recurring(rows, at)))


def _is_units_row(rows: list[list[str]]) -> bool:
    """Whether the first row has words over columns of numbers, and nothing like the rest."""
    if len(rows) < 5 or not _could_be_names(rows, 0):
        return False
    return any(
        cell.strip() and all(NUMBER.fullmatch("".join(r[column : column + 1])) for r in rows[1:5])
        for column, cell in enumerate(rows[0])
    )


def _without_footer(records: Iterator[Record], width: int, notes: list[str]) -> Iterator[Record]:
    """Hold back totals and lone remarks; they count as data only if more data follows."""
    held: list[Record] = []
    for record in records:
        cells = record[1]
        if len(cells) < width or not (cells[0] and cells[-1]) or TOTAL.fullmatch(cells[0]):
            filled = [cell for cell in cells if cell.strip()]
            total = TOTAL.fullmatch(filled[0]) and all(map(NUMBER.fullmatch, filled[1:]))
            if total or (len(filled) == 1 and (width > 3 or filled[0].startswith("```"))):
                held.append(record)
                continue
        yield from held
        held.clear()
        yield record
    if held:
        notes.append(f"Skipped {counted(len(held), 'line')} of totals or remarks below the table.")


def _batches(
    name: str, header: list[str], records: Iterator[Record]
) -> Iterator[tuple[Rows, list[pa.Array]]]:
    """The records as Arrow columns, a few at a time, so that few Python strings are alive."""
    width, n_rows = len(header), 0
    rows = (record for record in records if record[1] != header)  # joined files repeat it
    while True:
        lines: list[int] = []
        flat: list[str] = []  # with no list of lists, the garbage collector has nothing to walk
        for line, cells in islice(rows, max(1, 200_000 // width)):
            lines.append(line)
            flat += cells if len(cells) == width else _fitted(name, line, cells, width)
        if not lines:
            return
        n_rows += len(lines)
        check_shape(name, n_rows, width)
        values = pa.array(flat, pa.large_string())
        starts = np.arange(0, len(flat), width)
        yield np.array(lines), [values.take(starts + at) for at in range(width)]


def _fitted(name: str, line: int, cells: list[str], width: int) -> list[str]:
    if any(map(str.strip, cells[width:])):
        raise InputError(
            f"Line {line} of '{name}' has {len(cells)} cells, but the header has {width}. "
            f"Put quotes around any value that holds the separator: {listed(cells, width + 2)}."
        )
    return (cells + [""] * width)[:width]


def _column_names(header: list[str], hints: Hints) -> list[str]:
    if hints.label is not None and sum(cell.strip() == hints.label for cell in header) > 1:
        raise InputError(f"Two columns are named '{hints.label}'. Rename one of them.")
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell.strip() or f"column {position}"
        names[f"{name} (column {position})" if name in names else name] = None
    return list(names)

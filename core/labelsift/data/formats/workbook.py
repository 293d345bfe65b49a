"""Spreadsheets. Any that calamine knows can be read; .xlsx and .xlsm are edited in place."""

import io
import posixpath
import re
import zipfile
from typing import Any

import pandas as pd
from lxml import etree
from python_calamine import CalamineWorkbook

from labelsift.base.errors import InputError, listed, reading
from labelsift.data.formats.grid import read_grid
from labelsift.data.formats.table import Edits, Hints, Table, same_name
from labelsift.data.limits import check_limit, check_unpacked

EDITABLE = (".xlsx", ".xlsm")


def read_workbook(name: str, raw: bytes, hints: Hints) -> Table:
    with reading(name, "a spreadsheet"):
        if zipfile.is_zipfile(io.BytesIO(raw)):
            _check_extent(name, zipfile.ZipFile(io.BytesIO(raw)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheet = _chosen_sheet(name, book, hints)
        page = book.get_sheet_by_name(sheet, load_merged_cells=False)
        found = page.to_python(skip_empty_area=False)
    rows = [[_plain(cell) for cell in row] for row in found]
    records = (["" if cell is None else str(cell) for cell in row] for row in rows)
    grid = read_grid(name, enumerate(records, 1), hints)
    typed = [rows[line - 1] for line in grid.lines]
    cells = pd.DataFrame(typed, columns=grid.cells.columns, dtype=object).convert_dtypes()
    suffix = "." + name.rpartition(".")[2].lower()

    def rewrite(edits: Edits) -> bytes:
        column = cells.columns.get_loc(edits.column) + 1
        values = {int(grid.lines[row]): value for row, value in edits.values.items()}
        edited = _with_values(raw, sheet, column, values)
        dropped = {int(grid.lines[row]) for row in edits.dropped}
        return _without_rows(edited, sheet, dropped, suffix) if dropped else edited

    editable = suffix in EDITABLE
    return Table(
        name,
        cells,
        suffix if editable else ".xlsx",
        rewrite if editable else None,
        layout={"sheet": sheet, "header": grid.header},
        sheets=tuple(book.sheet_names),
        notes=grid.notes,
    )


def _plain(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def _check_extent(name: str, archive: zipfile.ZipFile) -> None:
    """A sheet is read as a full rectangle, so one far-off cell can ask for all memory."""
    from openpyxl.utils import column_index_from_string

    check_unpacked(name, archive, "bytes")
    for part in archive.namelist():
        if part.startswith("xl/worksheets/") and part.endswith(".xml"):
            places = re.findall(rb' r="([A-Z]{1,3})(\d+)"[^>/]*>', archive.read(part))
            letters = {letter.decode() for letter, _ in places}
            width = max(map(column_index_from_string, letters), default=0)
            height = max((int(number) for _, number in places), default=0)
            check_limit(f"'{name}'", width * height, "spreadsheet cells")


def _chosen_sheet(name: str, book: CalamineWorkbook, hints: Hints) -> str:
    """The sheet that was asked for, else the largest of those that mention the label column."""
    if hints.sheet is not None and hints.sheet not in book.sheet_names:
        raise InputError(
            f"'{name}' has no sheet '{hints.sheet}'. Its sheets are {listed(book.sheet_names)}."
        )

    def merit(title: str) -> tuple[bool, int]:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        top = (cell for row in sheet.to_python(nrows=20) for cell in row)
        return any(same_name(cell, hints.label) for cell in top), sheet.height

    only = book.sheet_names[0] if len(book.sheet_names) == 1 else None
    return hints.sheet or only or max(book.sheet_names, key=merit)


def _with_values(raw: bytes, sheet: str, column: int, values: dict[int, Any]) -> bytes:
    """Edit the sheet's XML, which keeps formulas with their results, charts and all else."""
    source, out = zipfile.ZipFile(io.BytesIO(raw)), io.BytesIO()

    def parsed(part: str) -> Any:
        return etree.fromstring(source.read(part), etree.XMLParser(resolve_entities=False))

    listing = parsed("xl/workbook.xml").iterfind(".//{*}sheet")
    entry = next(entry for entry in listing if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = {each.get("Id"): each.get("Target") for each in parsed("xl/_rels/workbook.xml.rels")}
    part = posixpath.normpath(posixpath.join("xl", links[link])).lstrip("/")

    root, line = parsed(part), 0
    for row in root.iterfind("{*}sheetData/{*}row"):
        line = int(row.get("r", line + 1))
        if line in values:
            _set_cell(row, line, column, values[line])
    edited = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as target:
        for each in source.namelist():
            target.writestr(each, edited if each == part else source.read(each))
    return out.getvalue()


def _set_cell(row: Any, line: int, column: int, value: Any) -> None:
    from openpyxl.utils import coordinate_to_tuple, get_column_letter

    space = row.tag.removesuffix("row")
    cell = etree.Element(f"{space}c", r=f"{get_column_letter(column)}{line}")
    place, at = 0, 0
    for old in list(row.iterfind("{*}c")):
        at = coordinate_to_tuple(old.get("r"))[1] if old.get("r") else at + 1
        place += at < column
        if at == column:
            if old.find("{*}f") is not None:
                raise InputError(
                    f"The label in cell {cell.get('r')} comes from a formula. "
                    "Paste that column as values, or save the corrected table as .csv."
                )
            cell.set("s", old.get("s", "0"))
            row.remove(old)
    row.insert(place, cell)
    if isinstance(value, bool | int | float):
        cell.set("t", "b" if isinstance(value, bool) else "n")
        etree.SubElement(cell, f"{space}v").text = str(value + 0)
    else:
        cell.set("t", "inlineStr")
        text = etree.SubElement(etree.SubElement(cell, f"{space}is"), f"{space}t")
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        text.text = str(value)


def _without_rows(raw: bytes, sheet: str, lines: set[int], suffix: str) -> bytes:
    """Close the gaps. Formulas would then point at other rows, so their results replace them."""
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(raw), data_only=True, keep_vba=suffix == ".xlsm")
    page = book[sheet]
    height, width, gaps = page.max_row, page.max_column, sorted(lines)
    for closed, (gap, end) in enumerate(zip(gaps, [*gaps[1:], height + 1], strict=True), 1):
        if end > gap + 1:
            block = openpyxl.worksheet.cell_range.CellRange(None, 1, gap + 1, width, end - 1)
            page.move_range(block, rows=-closed)
    page.delete_rows(height - len(gaps) + 1, len(gaps))
    book.save(out := io.BytesIO())
    return out.getvalue()

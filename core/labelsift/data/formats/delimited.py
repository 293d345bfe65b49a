"""CSV and TSV. Writing back touches the changed cells and no other byte."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import chardet
import clevercsv
import numpy as np

from labelsift.base.arrays import chunks
from labelsift.base.errors import InputError, reading
from labelsift.data.formats.grid import Grid, Record, read_grid
from labelsift.data.formats.table import Edits, Hints, Table
from labelsift.data.limits import LIMITS, check_limit

SEPARATORS = ",;\t|"
ORDERED = {codecs.BOM_UTF16_BE: "utf-16-be", codecs.BOM_UTF16_LE: "utf-16-le"}


@dataclass(frozen=True)
class Text:
    """A text file, kept as bytes and decoded a line at a time."""

    raw: bytes
    encoding: str

    @classmethod
    def of(cls, raw: bytes, hints: Hints) -> "Text":
        found = hints.encoding or chardet.detect(raw, max_bytes=len(raw) + 1)["encoding"]
        if found is None:
            raise ValueError("it is not text")
        return cls(raw, "utf-8" if found == "ascii" else codecs.lookup(found).name)

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.raw), self.encoding, newline="")

    def encode(self, text: str) -> bytes:
        """Bytes in this file's encoding and byte order."""
        try:
            if self.encoding == "utf-16" and self.raw[:2] in ORDERED:
                return self.raw[:2] + text.encode(ORDERED[self.raw[:2]])
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f"A new label holds '{text[error.start]}', which the file's encoding "
                f"({self.encoding}) lacks. Save as .xlsx or .parquet, or rename the label."
            ) from error


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool

    def records(self, text: Text) -> Iterator[tuple[Record, int]]:
        """Each record, and the line on which it ends."""
        reader = csv.reader(
            text.lines(),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=_pads_quotes(text, self.separator),
            strict=True,
        )
        end = 0
        try:
            for cells in reader:
                yield (end + 1, cells), (end := reader.line_num)
        except csv.Error as error:
            raise csv.Error(f"a quote that opens on line {end + 1} does not close") from error

    def replaced(self, record: str, column: int, value: str) -> str:
        """The record's text with one cell changed."""
        body = record.rstrip("\r\n")
        inside = r'(?: *"(?:[^"]|"")*")?' if self.quoted else ""
        cell = re.compile(f"{inside}[^{re.escape(self.separator)}]*")
        cells, at = [], 0
        while at <= len(body) and (match := cell.match(body, at)):
            cells.append(match.group())
            at = match.end() + 1
        cells += [""] * (column + 1 - len(cells))
        old = cells[column].lstrip(" ")
        special = any(sign in value for sign in f'{self.separator}"\r\n')
        if self.quoted and (special or old.startswith('"')):
            value = '"' + value.replace('"', '""') + '"'
        cells[column] = cells[column].removesuffix(old) * bool(old) + value
        return self.separator.join(cells) + record[len(body) :]


def _pads_quotes(text: Text, separator: str) -> bool:
    """Whether the file has spaces between separators and opening quotes, as in `a, "b, c"`."""
    head = re.sub(r'(?<! )"(?:[^"]|"")*"', "", text.lines().read(1 << 16))
    spaced = head.count(f"{separator} ")
    return spaced > 0.9 * head.count(separator)


def _line_ends_outside_quotes(raw: bytes) -> int:
    signs, count, quoted = np.frombuffer(raw, np.uint8), 0, np.False_
    for part in chunks(len(signs), 1):
        inside = np.logical_xor.accumulate(signs[part] == ord('"')) ^ quoted
        count, quoted = count + int(np.sum((signs[part] == ord("\n")) & ~inside)), inside[-1]
    return count


def read_delimited(name: str, raw: bytes, hints: Hints) -> Table:
    if raw.count(b"\n") > LIMITS["rows"][0]:
        check_limit(f"'{name}'", _line_ends_outside_quotes(raw) - 1, "rows")
    csv.field_size_limit(max(csv.field_size_limit(), min(len(raw), 2**31 - 1)))
    with reading(name, "a table of text"):
        text = Text.of(raw, hints)
        dialect, grid = _parsed(name, text, hints)

    def rewrite(edits: Edits) -> bytes:
        column = grid.cells.columns.get_loc(edits.column)
        values = {int(grid.lines[row]): str(value) for row, value in edits.values.items()}
        dropped = {int(grid.lines[row]) for row in edits.dropped}
        lines, pieces = text.lines(), []
        for (start, _), end in dialect.records(text):
            record = "".join(lines.readline() for _ in range(start, end + 1))
            if start in values:
                record = dialect.replaced(record, column, values[start])
            if start not in dropped:
                pieces.append(record)
        return text.encode("".join(pieces))

    layout = {"encoding": text.encoding, "separator": dialect.separator, "header": grid.header}
    suffix = "." + name.rpartition(".")[2].lower()
    return Table(name, grid.cells, suffix, rewrite, True, layout, notes=grid.notes)


def _parsed(name: str, text: Text, hints: Hints) -> tuple[Dialect, Grid]:
    lines = [line for line in text.lines().readlines(1 << 14) if line.strip()]
    sample = "".join(line.rstrip("\r\n") + "\n" for line in lines if not line.startswith("sep="))
    found = clevercsv.Sniffer().sniff(sample.replace("\0", "")[: 1 << 16], SEPARATORS)
    separator = hints.separator or (found and found.delimiter) or ","

    def read(quoted: bool) -> tuple[Dialect, Grid]:
        dialect = Dialect(separator, quoted)
        return dialect, read_grid(name, (record for record, _ in dialect.records(text)), hints)

    try:
        return read(quoted=True)
    except csv.Error:
        if separator != "\t":
            raise
        return read(quoted=False)  # tab-separated text often treats a quote as any other sign

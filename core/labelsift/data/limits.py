"""The sizes past which input is refused. docs/data.md states them."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from labelsift.base.errors import InputError

GB = 10**9

# name -> the limit, and what to do about it
LIMITS = {
    "bytes": (2 * GB, "Split the file, or save it as Parquet."),
    "rows": (5_000_000, "Audit it in parts."),
    "columns": (20_000, "Leave out columns, or pass a sparse matrix."),
    "sparse columns": (100_000_000, "Hash the features into fewer columns."),
    "cells": (500_000_000, "Audit it in parts, or leave out columns."),
    "spreadsheet cells": (50_000_000, "Delete stray cells far from the table, or save it as CSV."),
    "classes": (10_000, "Check that this is the label column, or merge classes."),
    "rows times classes": (250_000_000, "Audit it in parts, or merge classes."),
    "pixels": (170_000_000, "Shrink that image or remove it."),
    "image bytes": (GB // 2, "Shrink that image or remove it."),
    "unpacked bytes": (20 * GB, "Unpack it yourself and open the folder."),
}


_TIGHTER: ContextVar[Mapping[str, int] | None] = ContextVar("tighter limits", default=None)


@contextmanager
def tightened(limits: Mapping[str, int]) -> Iterator[None]:
    """Lower limits for the work of this thread, as a shared server needs."""
    token = _TIGHTER.set(limits)
    try:
        yield
    finally:
        _TIGHTER.reset(token)


def check_limit(subject: str, count: int, what: str) -> None:
    limit, remedy = LIMITS[what]
    if what in (tighter := _TIGHTER.get() or {}):
        limit, remedy = (
            tighter[what],
            "That is this server's: labelsift on your own machine takes more.",
        )
    if count > limit:
        raise InputError(f"{subject} has {count:,} {what}, and the limit is {limit:,}. {remedy}")


def check_shape(name: str, n_rows: int, n_columns: int) -> None:
    check_limit(f"'{name}'", n_rows, "rows")
    check_limit(f"'{name}'", n_columns, "columns")
    check_limit(f"'{name}'", n_rows * n_columns, "cells")


def check_unpacked(name: str, archive: zipfile.ZipFile, what: str) -> None:
    """Judge an archive by its declared sizes; `zipfile` never reads past them."""
    check_limit(f"Unpacked, '{name}'", sum(entry.file_size for entry in archive.infolist()), what)

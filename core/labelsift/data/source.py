"""Whatever the user passed, opened: the cells, and the arrays or image files that go with them."""

import hashlib
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.errors import InputError, listed
from labelsift.base.memo import once
from labelsift.data import files
from labelsift.data.folders import Archive, Directory, Folder, table_of_images
from labelsift.data.formats import numpy_files
from labelsift.data.formats.table import Edits, Hints, Table, edited_cells
from labelsift.data.limits import check_limit, check_shape
from labelsift.data.pictures import IMAGE_SUFFIXES

LABEL_NAMES = ("label", "labels", "class", "target", "y", "category")


@dataclass(frozen=True, eq=False)
class Source:
    table: Table
    fingerprint: Callable[[], str]  # of the content; the same in every release
    X: Any = None  # an array or a sparse matrix, a row for each of the table's
    extras: dict[str, Any] | None = None  # what else an .npz holds, by `load`'s names
    read: Callable[[str], bytes] | None = None  # an image, by the path in a cell
    class_folders: Folder | None = None  # set where sub-folders gave the labels
    paths: tuple[Path, ...] = ()  # the files that were read, which nothing may overwrite


def open_source(data: Any, hints: Hints) -> Source:
    """Read a file or folder, or wrap what is in memory. Nothing is encoded yet."""
    if not files.is_file(data):
        return _in_memory(data)
    name, suffix = files.name_of(data), files.suffix_of(data)
    path = None if isinstance(data, files.Upload) else files.existing(data)
    paths = (path,) if path else ()
    if path and path.is_dir():
        return replace(_folder(name, Directory(path), hints), paths=paths)
    if suffix == ".zip":
        return replace(_folder(name, Archive(data), hints), paths=paths)
    raw = files.content_of(data)
    if suffix in numpy_files.SUFFIXES:
        return replace(_arrays(name, raw), paths=paths)
    read = Directory(path.parent).read if path else _nothing_beside_an_upload
    return Source(files.read_table(name, raw, hints), _hash_of(raw), read=read, paths=paths)


def usual_label(table: Table) -> Any:
    """The column that is named as label columns usually are, if there is one."""
    names = {str(name).strip().lower(): name for name in table.cells}
    return next((names[name] for name in LABEL_NAMES if name in names), None)


def likely_label(table: Table) -> Any:
    """A guess for the app to show: the usual name, or else the last column with few values."""
    if (usual := usual_label(table)) is not None:
        return usual
    sample = table.cells.iloc[:: len(table.cells) // 1000 + 1].astype("str")
    few = [name for name in sample if 2 <= sample[name].nunique() <= max(3, len(sample) / 5)]
    return (few or list(sample) or [None])[-1]


def _hash_of(raw: bytes) -> Callable[[], str]:
    return once(lambda: hashlib.sha256(raw).hexdigest())


def _nothing_beside_an_upload(path: str) -> bytes:
    raise InputError(
        "This table names image files, which did not come with it. Upload one zip that holds "
        "the table and its images, or leave that column out."
    )


def _folder(name: str, folder: Folder, hints: Hints) -> Source:
    """Class folders of images, or a zip of one table, with or without the images that it names."""
    paths = folder.paths()
    tables = [p for p in paths if p.lower().endswith(tuple(files.READERS.keys() - {".txt"}))]
    homes = {posixpath.dirname(p) for p in paths if p.lower().endswith(IMAGE_SUFFIXES)}
    if len(tables) == 1 and (len(homes) < 2 or hints.label not in (None, "label")):
        home, file = posixpath.split(tables[0])
        raw = folder.read(tables[0])
        table = files.read_table(file, raw, hints)
        return Source(table, _hash_of(raw), read=lambda p: folder.read(posixpath.join(home, p)))
    table = table_of_images(name, paths)
    return Source(table, str, read=folder.read, class_folders=folder)


def _arrays(name: str, raw: bytes) -> Source:
    arrays = numpy_files.read_arrays(name, raw)
    if arrays.keys() == {"X"} and arrays["X"].ndim == 1:
        arrays = {"labels": arrays["X"]}
    n_rows = max((array.shape[0] for array in arrays.values() if array.ndim), default=0)
    by_row = {key: a for key, a in arrays.items() if a.ndim and a.shape[0] == n_rows}
    cells = pd.DataFrame({k: a for k, a in by_row.items() if a.ndim == 1}, pd.RangeIndex(n_rows))
    wide = [key for key, array in by_row.items() if array.ndim > 1 and key != "pred_probs"]
    if len(wide) > 1 and "X" not in wide:
        raise InputError(f"'{name}' holds several matrices, {listed(wide)}. Name the features X.")
    X = _checked_matrix(by_row["X" if "X" in wide else wide[0]]) if wide else None
    classes = arrays.get("classes", arrays.get("class_names")) if "pred_probs" in arrays else None
    numbered = any(array.dtype.kind in "iu" for key, array in by_row.items() if "label" in key)
    extras = {"pred_probs": arrays.get("pred_probs"), "classes": None if numbered else classes}

    def rewrite(edits: Edits) -> bytes:
        edited = edited_cells(cells, edits)
        kept = {key: array[edited.index] for key, array in by_row.items()}
        labels = np.array(edited[edits.column].tolist())
        own = arrays[edits.column].dtype
        fits = (
            own.kind in "iuf"
            and labels.dtype.kind in "iuf"
            and (labels.astype(own) == labels).all()
        )
        return numpy_files.written(
            arrays | kept | {edits.column: labels.astype(own) if fits else labels}
        )

    table = Table(name, cells, ".npz", rewrite) if cells.shape[1] else Table(name, cells)
    return Source(table, _hash_of(raw), X, extras)


def _in_memory(data: Any) -> Source:
    if _is_sequence(data) and not isinstance(data, np.ndarray) and isinstance(data[0], dict):
        data = pd.DataFrame(data)
    elif isinstance(data, pd.Series) or (_is_sequence(data) and np.ndim(data[0]) == 0):
        column = data if isinstance(data, pd.Series) else pd.Series(data)
        default = "x" if column.dtype.kind in "biuf" else "text"
        data = column.to_frame(default if column.name is None else column.name)
    elif not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        data = data.to_pandas()
    elif _is_sequence(data) and np.asarray(data).dtype.kind in "OUS":
        data = pd.DataFrame(list(data))
    if isinstance(data, pd.DataFrame):
        if data.columns.has_duplicates:
            twice = data.columns[data.columns.duplicated()]
            raise InputError(f"Several columns are named {listed(twice)}. Rename them.")
        check_shape("the table", *data.shape)
        cells = data.copy()
        fingerprint = once(lambda: _hash_of(cells.to_csv(lineterminator="\n").encode())())
        return Source(Table("the table", cells), fingerprint, read=Directory(Path.cwd()).read)
    X = _checked_matrix(data)
    table = Table("the array", pd.DataFrame(index=pd.RangeIndex(X.shape[0])))
    return Source(table, once(partial(_hash_of_matrix, X)), X)


def _is_sequence(data: Any) -> bool:
    if isinstance(data, list | tuple):
        if (
            len({len(row) if isinstance(row, list | tuple | np.ndarray) else -1 for row in data})
            > 1
        ):
            raise InputError("The rows of X differ in length. Give each the same columns.")
        return len(data) > 0
    return isinstance(data, np.ndarray) and data.ndim > 0 and len(data) > 0


def _hash_of_matrix(X: Any) -> str:
    parts = [X] if isinstance(X, np.ndarray) else [X.data, X.indices, X.indptr]
    return hashlib.sha256(b"".join(part.astype("<f4").tobytes() for part in parts)).hexdigest()


def _checked_matrix(data: Any) -> Any:
    """A sparse matrix by rows, or a dense array of numbers with two to four axes."""
    if hasattr(data, "tocsr"):
        check_limit("X", data.shape[0], "rows")
        check_limit("X", data.shape[1], "sparse columns")
        X = data.tocsr(copy=True)
        X.check_format()
        X.sum_duplicates()
        if not np.isfinite(X.data).all():
            raise InputError("The sparse matrix holds NaN or infinity. Replace those values.")
        return X
    X = np.asarray(data.detach().cpu() if hasattr(data, "detach") else data)
    if X.dtype.kind not in "biuf" or not 2 <= X.ndim <= 4 or not X.size:
        raise InputError(
            f"X is {type(data).__name__} of shape {X.shape}. Pass a path, a DataFrame, a list of "
            "texts, or an array of numbers with one row for each label."
        )
    check_shape("X", len(X), X[0].size if X.ndim == 2 else 1)
    check_limit("X", X.size, "cells")
    return X

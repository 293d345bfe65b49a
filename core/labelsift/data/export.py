"""Write a data set again with edits, in its own format, and never over the source."""

import io
import os
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from labelsift.base.errors import InputError
from labelsift.data.folders import Folder, class_depth
from labelsift.data.formats.compose import composed
from labelsift.data.formats.table import Edits, edited_cells
from labelsift.data.source import Source


def own_suffix(source: Source) -> str:
    return ".zip" if source.class_folders else source.table.suffix or ".csv"


def edited_file(source: Source, edits: Edits, suffix: str) -> bytes:
    """The source's own format keeps every other cell as it came; any other is composed anew."""
    table = source.table
    if source.class_folders and suffix.lower() == ".zip":
        _zip(out := io.BytesIO(), source, source.class_folders, edits)
        return out.getvalue()
    if table.rewrite and suffix.lower() == table.suffix:
        return table.rewrite(edits)
    return composed(edited_cells(table.cells, edits), suffix)


def listing(frame: pd.DataFrame, suffix: str = ".csv") -> bytes:
    """A table of results as a file that starts with the row's number, and any name that it has."""
    columns = {} if "row" in frame else {"row": np.arange(len(frame))}
    if frame.index.name is not None and frame.index.name not in {"row", *frame}:
        columns[str(frame.index.name)] = frame.index.to_numpy()
    whole = pd.concat([pd.DataFrame(columns), frame.reset_index(drop=True)], axis=1)
    return composed(whole, suffix or ".csv")


def save_edited(source: Source, edits: Edits, path: str | os.PathLike[str]) -> Path:
    target, folder = safe_target(source, path), source.class_folders
    if folder is None or target.suffix.lower() not in ("", ".zip"):
        return save(source, target, edited_file(source, edits, target.suffix))
    if target.suffix:
        with target.open("wb") as out:
            _zip(out, source, folder, edits)
        return target
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"'{path}' exists already. Name a new folder.")
    for old, new in _moves(source, folder, edits):
        (target / new).parent.mkdir(parents=True, exist_ok=True)
        (target / new).write_bytes(folder.read(old))
    return target


def safe_target(source: Source, path: str | os.PathLike[str]) -> Path:
    target = Path(path).expanduser().resolve()
    for origin in source.paths:
        same = target.exists() and origin.exists() and target.samefile(origin)
        if same or (source.class_folders and target.is_relative_to(origin.resolve())):
            raise InputError(f"Writing '{path}' would change the source. Choose another place.")
    if not target.parent.is_dir():
        raise InputError(f"There is no folder '{target.parent}'. Create it, or choose another.")
    return target


def save(source: Source, path: str | os.PathLike[str], content: bytes) -> Path:
    """Write a whole file or none of it."""
    target = safe_target(source, path)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            Path(scratch, target.name).write_bytes(content)
            Path(scratch, target.name).replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write '{path}' ({error.strerror}). Close it if it is open, or choose another."
        ) from error
    return target


def _zip(out: io.BufferedIOBase, source: Source, folder: Folder, edits: Edits) -> None:
    with zipfile.ZipFile(out, "w") as archive:
        for old, new in _moves(source, folder, edits):
            archive.writestr(new, folder.read(old))


def _moves(source: Source, folder: Folder, edits: Edits) -> Iterator[tuple[str, str]]:
    """Each file that is kept, and its new path. No file takes the place of another."""
    images, paths = source.table.cells["path"].tolist(), folder.paths()
    depth, _ = class_depth(images)
    labels = {images[row]: str(value) for row, value in edits.values.items()}
    dropped, taken = {images[row] for row in edits.dropped}, {path.lower() for path in paths}
    for old in paths:
        if old in labels and old not in dropped:
            *folders, name = old.split("/")
            safe = "".join("_" if sign in '/\\:*?"<>|\0' else sign for sign in labels[old])
            folders[depth : depth + 1] = [safe.strip(". ") or "_"]
            new = PurePosixPath(*folders, name)
            while str(new).lower() in taken:
                new = new.with_stem(f"{new.stem}_")
            taken.add(str(new).lower())
            yield old, str(new)
        elif old not in dropped:
            yield old, old

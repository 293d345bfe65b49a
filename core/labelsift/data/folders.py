"""A folder or a zip of images, and the table that its sub-folders imply."""

import io
import os
import posixpath
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Protocol

import pandas as pd

from labelsift.base.errors import InputError, listed, reading
from labelsift.data.files import File, Upload, existing, name_of
from labelsift.data.formats.table import Table
from labelsift.data.limits import check_limit, check_unpacked
from labelsift.data.pictures import IMAGE_SUFFIXES

SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


class Folder(Protocol):
    """Files under one root. Paths are relative, with forward slashes."""

    def paths(self) -> list[str]: ...
    def read(self, path: str) -> bytes: ...


class Outside(InputError):
    """A path leads out of its folder."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"The path '{path[:200]}' leads outside the data's folder. Keep the images inside it, "
            "or name the folder that holds them (image_root=)."
        )


def _is_litter(path: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in path.split("/"))


@dataclass(frozen=True)
class Directory:
    root: Path

    def paths(self) -> list[str]:
        found: list[str] = []
        for folder, below, names in os.walk(self.root):
            below[:] = [name for name in below if not _is_litter(name)]
            found += (Path(folder, name).relative_to(self.root).as_posix() for name in names)
            check_limit(f"'{self.root.name}'", len(found), "rows")
        return sorted(path for path in found if not _is_litter(path))

    def read(self, path: str) -> bytes:
        target = (self.root / path.replace("\\", "/")).resolve()
        if not target.is_relative_to(self.root.resolve()):
            raise Outside(path)
        if not target.is_file():
            raise FileNotFoundError(path)
        check_limit(f"'{path}'", target.stat().st_size, "bytes")
        return target.read_bytes()


class Archive:
    """A zip, read in place: nothing is ever unpacked to disk."""

    def __init__(self, file: File) -> None:
        name, self._file = name_of(file), file if isinstance(file, Upload) else existing(file)
        with reading(name, "a zip"):
            source = io.BytesIO(file.content) if isinstance(file, Upload) else existing(file)
            self._zip = zipfile.ZipFile(source)
        check_unpacked(name, self._zip, "unpacked bytes")
        entries = [entry for entry in self._zip.infolist() if not entry.is_dir()]
        self._entries = {_inside(entry.filename): entry for entry in entries}
        if any(entry.flag_bits & 1 for entry in entries):
            raise InputError(f"'{name}' is locked with a password. Zip it again without one.")

    def __reduce__(self) -> tuple[type, tuple[File]]:
        return Archive, (self._file,)

    def paths(self) -> list[str]:
        return sorted(path for path in self._entries if not _is_litter(path))

    def read(self, path: str) -> bytes:
        entry = self._entries[_inside(path)]
        image = path.lower().endswith(IMAGE_SUFFIXES)
        check_limit(f"'{path}'", entry.file_size, "image bytes" if image else "bytes")
        return self._zip.read(entry)


def _inside(path: str) -> str:
    tidy = posixpath.normpath(path.replace("\\", "/"))
    if PureWindowsPath(path).anchor or tidy.split("/")[0] == "..":
        raise Outside(path)
    return tidy


def class_depth(paths: list[str]) -> tuple[int, bool]:
    """Which part of a path names the class, and whether the part before it names a split."""
    folders = [PurePosixPath(path).parts[:-1] for path in paths]
    depth = len(os.path.commonprefix(folders))
    if all(len(parts) <= depth for parts in folders):
        return max(0, depth - 1), False
    split = all(len(parts) > depth and parts[depth].lower() in SPLITS for parts in folders)
    return depth + split, split


def table_of_images(name: str, paths: list[str]) -> Table:
    """A row for each image. One that lies outside the class folders has a blank label."""
    images = [path for path in paths if path.lower().endswith(IMAGE_SUFFIXES)]
    if not images:
        raise InputError(
            f"'{name}' holds no images. Put them in one folder for each class, "
            f"with names that end in {listed(IMAGE_SUFFIXES, 20)}."
        )
    depth, split = class_depth(images)
    folders = [path.split("/")[:-1] for path in images]
    cells = pd.DataFrame(
        {"path": images, "label": ["".join(parts[depth : depth + 1]) for parts in folders]},
        index=pd.Index(images, name="file"),
    )
    if split:
        cells["split"] = [parts[depth - 1] for parts in folders]
    others = sorted({*paths} - {*images})
    notes = (f"Skipped files that are not images: {listed(others)}.",) if others else ()
    return Table(name, cells, untyped=True, notes=notes)

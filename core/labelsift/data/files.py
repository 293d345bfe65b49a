"""Files as they arrive, from a path or an upload, and the reader for each format."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from labelsift.base.errors import InputError, listed, reading
from labelsift.data.formats.delimited import read_delimited
from labelsift.data.formats.jsonlines import read_jsonlines
from labelsift.data.formats.parquet import read_parquet
from labelsift.data.formats.table import Hints, Table
from labelsift.data.formats.workbook import read_workbook
from labelsift.data.limits import check_limit

READERS: dict[str, Callable[[str, bytes, Hints], Table]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson"), read_jsonlines),
}
SUFFIXES = (*READERS, ".npy", ".npz", ".zip")


@dataclass(frozen=True)
class Upload:
    """A file that exists only in memory. Nothing that it names is looked up on disk."""

    name: str
    content: bytes = field(repr=False)


File = str | os.PathLike[str] | Upload


def is_file(thing: object) -> bool:
    return isinstance(thing, str | os.PathLike | Upload)


def name_of(file: File) -> str:
    return PurePath(file.name).name if isinstance(file, Upload) else existing(file).name


def suffix_of(file: File) -> str:
    return PurePath(name_of(file)).suffix.lower()


def existing(path: str | os.PathLike[str]) -> Path:
    found = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100  (links keep their name)
    if not os.path.exists(found):  # noqa: PTH110  (never raises, whatever the text)
        raise InputError(f"There is no file or folder '{str(path)[:200]}'. Check the path.")
    return found


def content_of(file: File) -> bytes:
    subject = f"'{name_of(file)}'"
    if isinstance(file, Upload):
        check_limit(subject, len(file.content), "bytes")
        return file.content
    path = existing(file)
    check_limit(subject, path.stat().st_size, "bytes")
    with reading(path.name, "a file"):
        return path.read_bytes()


def read_table(name: str, raw: bytes, hints: Hints) -> Table:
    reader = READERS.get(PurePath(name).suffix.lower())
    if reader is None:
        raise InputError(f"'{name}' is not a known format. Use one of {listed(SUFFIXES, 20)}.")
    if not raw:
        raise InputError(f"'{name}' is empty. Save or export it again.")
    return reader(name, raw, hints)

"""Labels, groups, splits, probabilities and embeddings: in a column, in a file, or in memory."""

import fnmatch
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import Mask
from labelsift.base.errors import InputError, listed
from labelsift.data import cells, files
from labelsift.data.dataset import matched
from labelsift.data.formats import numpy_files
from labelsift.data.formats.table import Hints, Table
from labelsift.data.labels import as_column
from labelsift.data.source import Source, usual_label
from labelsift.data.stored import mapped

TRAIN = re.compile(r"train(ing)?|0(\.0)?|false")
TEST = re.compile(r"test(ing)?|val(id(ation)?)?|dev|eval|hold-?out|1(\.0)?|true")


def names_in(names: Any) -> list[Any]:
    return [] if names is None else [names] if np.isscalar(names) else list(names)


def _are_names(given: Any) -> bool:
    return isinstance(given, str | list | tuple) and all(
        isinstance(n, str) for n in names_in(given)
    )


class Roles:
    """Finds each role's values, in a column or beside the table, and notes the columns taken."""

    def __init__(self, source: Source, indexed: bool) -> None:
        self.source, self.table, self.indexed = source, source.table, indexed
        self.taken: dict[Any, str] = {}
        self.paths: list[Path] = []

    @property
    def usual_label(self) -> Any:
        name = usual_label(self.table)
        return None if name in self.taken else name

    def label(self, labels: Any) -> tuple[Source, Any]:
        """The source, with a column added for labels that came beside it, and that column."""
        table = self.table
        if labels is None and (labels := self.usual_label) is None:
            if table.cells.shape[1] != 1:
                raise InputError(
                    f"Pass labels for '{table.name}', or name its label column. "
                    f"Its columns are {listed(table.cells.columns, 20) or 'unnamed'}."
                )
            labels = table.cells.columns[0]
        values = self.values(labels, "label")
        if named := [name for name, role in self.taken.items() if role == "label"]:
            return self.source, named[0]
        name = "label" if values.name is None else values.name
        same = (
            name in table.cells
            and name not in self.taken
            and table.cells[name].equals(values.set_axis(table.cells.index))
        )
        while name in table.cells and not same:
            name = f"{name}_given"
        self.taken[name] = "label"
        frame = table.cells.copy(deep=False)
        frame[name] = values.array.copy()
        self.table = replace(table, cells=frame, suffix="", rewrite=None)
        return replace(self.source, table=self.table), name

    def values(self, given: Any, role: str) -> Any:
        if given is None:
            return None
        if self._is_file(given):
            given = self._read(given, role)
            if isinstance(given, pd.DataFrame):
                given = given[usual_label(Table("", given)) or given.columns[-1]]
        elif np.isscalar(given):
            name = self.table.column(given, f"the {role}")
            if name in self.taken:
                raise InputError(f"Column '{name}' cannot be both {self.taken[name]} and {role}.")
            self.taken[name] = role
            return self.table.cells[name]
        column = as_column(given, f"{role}s")
        return matched(column, self.table.cells.index, f"{role}s", self.indexed)

    def matrix(self, given: Any, kind: str, chosen: dict[Any, str]) -> Any:
        """The matrix itself; or None, with its columns marked in `chosen`."""
        if given is None:
            return None
        if self._is_file(given):
            given = self._read(given, kind)
        elif _are_names(given):
            chosen |= dict.fromkeys(self._columns(given, kind), kind)
            return None
        return matched(given, self.table.cells.index, f"rows of {kind} values", self.indexed)

    def annotations(self, given: Any) -> Any:
        """A table of them: the data's own columns, a file's, or what was passed."""
        if self._is_file(given):
            return self._read(given, "annotations")
        if not _are_names(given):
            return given
        names = self._columns(given, "an annotator's labels")
        self.taken |= dict.fromkeys(names, "annotator")
        return self.table.cells[names]

    def _columns(self, patterns: Any, role: str) -> list[Any]:
        free, found = [str(name) for name in self.table.cells if name not in self.taken], []
        for pattern in names_in(patterns):
            matches = [] if self._is_column(pattern) else fnmatch.filter(free, pattern)
            found += [self.table.column(name, role) for name in matches or [pattern]]
        return found

    def _read(self, file: files.File, kind: str) -> Any:
        if not isinstance(file, files.Upload):
            self.paths.append(files.existing(file))
            if kind == "probability" and files.suffix_of(file) == ".npy":
                return mapped(file)
        return _read_matrix(file, kind)

    def _is_column(self, name: Any) -> bool:
        return isinstance(name, str) and name in self.table.cells

    def _is_file(self, given: Any) -> bool:
        if isinstance(given, str):
            return not self._is_column(given) and given.lower().endswith(files.SUFFIXES)
        return files.is_file(given)


def _read_matrix(file: files.File, kind: str) -> Any:
    """A file of labels, probabilities or embeddings: an array, or a table of its columns."""
    name, raw = files.name_of(file), files.content_of(file)
    if files.suffix_of(file) in numpy_files.SUFFIXES:
        arrays = numpy_files.read_arrays(name, raw)
        usual = {"probability": "pred_probs", "embedding": "X"}.get(
            kind, f"{kind}s".replace(" ", "_")
        )
        if usual not in arrays and len(arrays) > 1:
            raise InputError(f"'{name}' holds {listed(arrays)}. Name the one to use {usual}.")
        return arrays.get(usual, next(iter(arrays.values())))
    frame = files.read_table(name, raw, Hints()).cells
    if kind not in ("probability", "embedding"):
        return frame
    numbers = {key: next(iter(cells.read_numbers(frame[key]).readings.values())) for key in frame}
    counting = np.arange(len(frame))  # a saved row number
    return pd.DataFrame(
        {k: v for k, v in numbers.items() if not np.array_equal(v - v[0], counting)}
    )


def held_back(split: pd.Series) -> Mask:
    text = cells.tidy(split).str.lower()
    is_test = text.str.fullmatch(TEST.pattern).to_numpy()
    if strangers := sorted(set(text[~is_test & ~text.str.fullmatch(TRAIN.pattern)])):
        raise InputError(
            f"The split holds {listed(strangers)}. Mark each row 'train', 'validation' or 'test'."
        )
    if is_test.all():
        raise InputError("The split marks every row as test. Mark some of them 'train'.")
    return is_test

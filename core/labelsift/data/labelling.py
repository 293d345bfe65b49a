"""Where a data set's labels come from: a column, a list beside it, or its annotators."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import BLANK, Codes
from labelsift.base.errors import InputError
from labelsift.data import files
from labelsift.data.formats.table import Hints, Table
from labelsift.data.labels import Classes, as_column, check_classes, read_labels
from labelsift.data.roles import Roles
from labelsift.data.source import Source, open_source
from labelsift.data.votes import entries_of, holds_votes, majority


def opened(X: Any, labels: Any, annotations: Any, hints: Hints) -> tuple[Source, Any]:
    """The source, and the annotations. A table of nothing but votes gives a row for each item."""
    if X is not None:
        source = X if isinstance(X, Source) else open_source(X, hints)
        if annotations is not None or labels is not None or not holds_votes(source.table):
            return source, annotations
    elif labels is not None:
        return open_source(
            pd.DataFrame(index=as_column(labels, "labels").index), hints
        ), annotations
    elif annotations is not None:
        source = open_source(
            annotations if files.is_file(annotations) else pd.DataFrame(annotations), hints
        )
    else:
        raise InputError(
            "There is nothing to audit. Pass data and labels, or labels and pred_probs."
        )
    entries, index = entries_of(source.table.cells, None)
    table = Table(source.table.name, pd.DataFrame(index=index), untyped=source.table.untyped)
    return replace(source, table=table), entries.assign(row=index[entries["row"]])


@dataclass(frozen=True, eq=False)
class Labelling:
    source: Source  # with a column for the labels, if it had none
    column: Any
    codes: Codes
    classes: Classes
    entries: pd.DataFrame | None  # the annotators' votes
    notes: list[str]

    @classmethod
    def of(cls, roles: Roles, labels: Any, annotations: Any, merge: bool) -> "Labelling":
        entries, cells, pooled = None, roles.table.cells, []
        if annotations is not None:
            entries = entries_of(roles.annotations(annotations), cells)[0]
            if labels is None and roles.usual_label is None:
                labels = majority(entries, cells.index, merge)
                pooled = ["The labels are the annotators' majority vote."]
        source, column = roles.label(labels)
        what, how = (
            f"labels in column '{column}'",
            {"merge": merge, "untyped": source.table.untyped},
        )
        codes, classes, notes = read_labels(source.table.cells[column], what, **how)
        if entries is not None:  # a class may have votes, and no row
            said = read_labels(entries["label"], "annotations", **how)[1]
            before, classes = classes, classes.extended(said.names).sorted()
            codes = np.append(classes.coded(before.names), BLANK)[codes]
        check_classes(codes, classes, what)
        return cls(source, column, codes, classes, entries, notes + pooled)

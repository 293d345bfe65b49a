"""Which labels a corrected file changes, and who decided."""

import numpy as np
import pandas as pd

from labelsift.base.arrays import Codes, Mask
from labelsift.base.errors import InputError, check_choice
from labelsift.data.dataset import Dataset
from labelsift.data.formats.table import Edits
from labelsift.data.labels import Classes
from labelsift.detect.reviews import DROP, Answers

FIXES = ("reviewed", "relabel", "drop", "suggested")


def corrections(
    data: Dataset,
    classes: Classes,
    answers: Answers,
    flagged: Mask,
    no_class: Mask,
    suggested: Codes,
    fix: str,
) -> tuple[Edits, pd.DataFrame]:
    """The edits to the source's cells, and a record with a row for each."""
    check_choice("fix", fix, FIXES)
    if data.codes_before_noise is not None:
        raise InputError(
            "These labels hold injected noise, which must not enter a corrected file. "
            "Audit the data without noise to correct it."
        )
    typed = data.source.table.cells[data.label_column]
    by_model = flagged & ~answers.given & (fix != "reviewed")
    dropped = (fix == "drop") | ((fix == "suggested") & no_class)
    new = np.where(by_model, np.where(dropped, DROP, suggested), data.codes)
    new = np.where(answers.given, answers.codes, new)
    rows = np.flatnonzero((new == DROP) | ((new >= 0) & (new != classes.coded(typed))))
    kept = new[rows] != DROP
    values = {int(row): classes.spellings[new[row]] for row in rows[kept]}
    record = pd.DataFrame(
        {
            "row": rows,
            "old_label": typed.iloc[rows].to_numpy(object),
            "new_label": np.array([values.get(row) for row in rows.tolist()], "O"),
            "action": np.where(kept, "relabel", "drop"),
            "decided_by": np.select(
                [by_model[rows], answers.bulk[rows], answers.given[rows] | (not data.by_consensus)],
                ["model", "person, in bulk", "person"],
                "consensus",
            ),
        },
        index=data.index[rows],
    )
    return Edits(data.label_column, values, frozenset(rows[~kept].tolist())), record

"""`load`: anything with labels in, a `Dataset` out."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from labelsift.base.arrays import BLANK, Codes, Floats
from labelsift.base.device import find_device
from labelsift.base.errors import InputError, counted, listed
from labelsift.base.memo import once
from labelsift.base.progress import Progress, shown
from labelsift.data import cells, files
from labelsift.data.columns import Column, plan_columns
from labelsift.data.dataset import Dataset
from labelsift.data.encoders import IMAGE_ENCODER, TEXT_ENCODER, Encoding
from labelsift.data.features import Features
from labelsift.data.featurize import Encoded, as_pixels, featurize, stacked
from labelsift.data.folders import Directory
from labelsift.data.formats.table import Hints, Table
from labelsift.data.labelling import Labelling, opened
from labelsift.data.pictures import Pictures
from labelsift.data.probabilities import aligned
from labelsift.data.roles import Roles, held_back, names_in
from labelsift.data.source import Source, open_source
from labelsift.data.stored import MOST_HELD, Stored
from labelsift.data.trusted import verified
from labelsift.data.votes import Votes


def load(
    X: Any = None,
    labels: Any = None,
    *,
    ignore: Any = (),
    groups: Any = None,
    split: Any = None,
    true_labels: Any = None,
    trusted: Any = None,
    sensitive: Any = None,
    annotations: Any = None,
    pred_probs: Any = None,
    embeddings: Any = None,
    classes: Sequence[Any] | None = None,
    columns: Mapping[Any, str] | None = None,
    merge_labels: bool = True,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    text_encoder: str = TEXT_ENCODER,
    image_encoder: str = IMAGE_ENCODER,
    image_root: Any = None,
    cache: bool = True,
    device: str = "auto",
    progress: Progress | bool = True,
) -> Dataset:
    """Read a file, a folder of images, a DataFrame, an array or a list of texts.

    `labels`, `groups`, `split`, `true_labels`, `trusted` and `sensitive` take a column's name or a
    value a row. `annotations` takes a column for each annotator, or (row, annotator, label).
    `pred_probs` and `embeddings` take a matrix, a file, a list of columns or a pattern such as
    "p_*". `columns` overrules the guess of a column's kind. docs/data.md has the rest.
    """
    if X is None and files.is_file(labels):
        X, labels = labels, None
    hints = Hints(labels if isinstance(labels, str) else None, separator, header, sheet, encoding)
    source, annotations = opened(X, labels, annotations, hints)
    if image_root is not None:
        source = replace(source, read=Directory(files.existing(image_root)).read)
    extras = source.extras or {}
    pred_probs = extras.get("pred_probs") if pred_probs is None else pred_probs
    classes = extras.get("classes") if classes is None else classes
    split = (
        "split"
        if split is None and source.class_folders and "split" in source.table.cells
        else split
    )

    roles = Roles(source, indexed=isinstance(X, pd.DataFrame | pd.Series))
    labelling = Labelling.of(roles, labels, annotations, merge_labels)
    source, codes, known = labelling.source, labelling.codes, labelling.classes
    table, label_column, notes = source.table, labelling.column, labelling.notes
    groups, split = roles.values(groups, "group"), roles.values(split, "split")
    true_labels = roles.values(true_labels, "true label")
    trusted = roles.values(trusted, "trusted label")
    sensitive = roles.values(sensitive, "sensitive attribute")
    chosen = {table.column(name, "a feature"): kind for name, kind in (columns or {}).items()}
    chosen |= {table.column(name, "a column to ignore"): "ignore" for name in names_in(ignore)}
    pred_probs = roles.matrix(pred_probs, "probability", chosen)
    embeddings = roles.matrix(embeddings, "embedding", chosen)
    source = replace(source, paths=(*source.paths, *roles.paths))
    if source.class_folders:
        chosen["path"] = "image"

    with shown(progress) as report:
        report("Reading the columns", 0)
        rest = table.cells.drop(columns=list(roles.taken))
        labelled = (label_column, codes, known)
        plan = plan_columns(rest, labelled, chosen, decimal, table.layout.get("separator"))
        plan = _with_lone_text(plan) if source.X is None and embeddings is None else plan
        if pred_probs is None:
            pred_probs = _probability_columns(table, plan)
        probs = None
        if pred_probs is not None:
            codes, known, probs = aligned(codes, known, pred_probs, classes)
            if isinstance(probs, Stored) and len(codes) * len(known) <= MOST_HELD:
                probs = probs[:].copy()
        how = Encoding(str(text_encoder), str(image_encoder), find_device(device), cache, report)
        encoded = featurize(source, plan, _as_embeddings(embeddings), how)

    votes = None if labelling.entries is None else Votes.of(labelling.entries, known)
    if votes and encoded.X is None and probs is None:
        probs = votes.shares(len(codes), len(known)).astype(np.float32)
        votes = replace(votes, alone=True)
        notes.append("There are no features, so the annotators can only be judged by each other.")
    features = _features(source, plan, encoded, probs, groups, split, X)
    planned = {column.name: replace(column, numbers=None) for column in plan}
    planned |= {name: Column(name, role) for name, role in roles.taken.items()}
    data = Dataset(
        source,
        label_column,
        features,
        known,
        np.where(encoded.readable(len(codes)), codes, BLANK),
        has_features=encoded.X is not None,
        pred_probs=probs,
        true_codes=None if true_labels is None else known.coded(true_labels, "true labels"),
        trusted_codes=None if trusted is None else verified(trusted, codes, known),
        votes=votes,
        sensitive=None if sensitive is None else cells.numbered(sensitive, sort=True),
        pictures=encoded.pictures,
        plan=tuple(planned[name] for name in table.cells),
        notes=(*table.notes, *notes, *_notes(codes, plan, encoded, chosen)),
    )
    return _without_unreadable(data, encoded) if source.class_folders else data


def _with_lone_text(plan: list[Column]) -> list[Column]:
    """Where short text is all there is, it deserves the sentence encoder."""
    used = [column for column in plan if column.kind != "ignore"]
    if len(used) == 1 and used[0].kind == "short text" and used[0].reason != "as you chose":
        return [replace(c, kind="text", reason="free text") if c in used else c for c in plan]
    return plan


def _probability_columns(table: Table, plan: list[Column]) -> Any:
    marked = [column for column in plan if column.kind == "probability"]
    if len(marked) == 1 and marked[0].numbers is None:
        return stacked(table.cells[marked[0].name])
    return pd.DataFrame({column.name: column.numbers for column in marked}) if marked else None


def _as_embeddings(embeddings: Any) -> Floats | None:
    if embeddings is None:
        return None
    X = open_source(
        embeddings.to_numpy() if isinstance(embeddings, pd.DataFrame) else embeddings, Hints()
    ).X
    if not isinstance(X, np.ndarray) or np.isinf(X).any():
        raise InputError("The embeddings must be a dense matrix of finite numbers, a row a label.")
    return X.reshape(len(X), -1).astype(np.float32)


def _features(
    source: Source,
    plan: list[Column],
    encoded: Encoded,
    probs: Floats | None,
    groups: pd.Series | None,
    split: pd.Series | None,
    X: Any,
) -> Features:
    group_codes = None if groups is None else cells.numbered(groups)
    is_test = None if split is None else held_back(split)
    if encoded.X is None:
        if probs is None:
            left_out = [f"'{c.name}' ({c.reason})" for c in plan if c.kind == "ignore"]
            raise InputError(
                f"'{source.table.name}' has no usable features"
                + (f"; left out were {', '.join(left_out[:8])}" if left_out else "")
                + ". Add features, overrule a column's kind (columns=), or pass pred_probs."
            )
        if isinstance(probs, Stored):
            return Features.in_order(len(probs), is_test)
        return Features.of(
            np.sqrt(np.sort(probs.clip(0), axis=1)), None, is_test, copies_matter=False
        )

    if isinstance(probs, Stored):
        raise InputError(
            f"Probabilities of more than {MOST_HELD:,} cells are audited without features. Leave "
            "the features out."
        )

    @once
    def pixels() -> Any:
        if isinstance(source.X, np.ndarray):
            return as_pixels(source.X)
        return encoded.pictures and encoded.pictures.small(len(source.table.cells))

    raw = source.X
    if raw is None and isinstance(X, pd.DataFrame):
        raw = source.table.cells[
            [c.name for c in plan if c.reason != "as you chose" or c.kind != "ignore"]
        ]
    elif raw is None and isinstance(X, list | pd.Series | np.ndarray) and len(plan) == 1:
        raw = source.table.cells[plan[0].name]
    return Features.of(encoded.X, group_codes, is_test, raw=raw, pixels=pixels)


def _notes(
    codes: Codes, plan: list[Column], encoded: Encoded, chosen: Mapping[Any, str]
) -> list[str]:
    reasons: dict[str, list[Any]] = {}
    for column in plan:
        if column.kind == "ignore" and column.name not in chosen:
            reasons.setdefault(column.reason, []).append(column.name)
    notes = [f"Left out {listed(names)}: {reason}." for reason, names in reasons.items()]
    notes += [
        f"In '{c.name}', {c.reason}."
        for c in plan
        if c.kind == "date" and c.name not in chosen and c.reason
    ]
    if names := [c.name for c in plan if c.kind == "probability" and c.name not in chosen]:
        notes.append(f"Took {listed(names)} as a model's probabilities.")
    if blanks := int((codes < 0).sum()):
        notes.append(
            f"{counted(blanks, 'label is', 'labels are')} blank. Such rows get a suggestion and "
            "count in no figure."
        )
    if encoded.unreadable:
        notes.append(
            f"Skipped images that cannot be read: {listed(encoded.unreadable.values(), 20)}."
        )
    return notes


def _without_unreadable(data: Dataset, encoded: Encoded) -> Dataset:
    """Class folders have no rows to preserve, so a damaged file is simply not a row."""
    source, kept = data.source, encoded.readable(len(data))
    table = replace(source.table, cells=source.table.cells[kept])
    fingerprint = hashlib.sha256(b"".join(encoded.image_keys)).hexdigest()
    data = replace(data, source=replace(source, table=table, fingerprint=lambda: fingerprint))
    if kept.all() or encoded.X is None or source.read is None:
        return data
    pictures, features = Pictures.of_files(table.cells["path"].tolist(), source.read), data.features
    groups, is_test = (features.restored(a)[kept] for a in (features.groups, features.is_test))
    return replace(
        data,
        features=Features.of(
            encoded.X[kept],
            pd.factorize(groups)[0],
            is_test,
            pixels=once(lambda: pictures.small(len(table.cells))),
        ),
        codes=data.codes[kept],
        pred_probs=None if data.pred_probs is None else data.pred_probs[kept],
        true_codes=None if data.true_codes is None else data.true_codes[kept],
        trusted_codes=None if data.trusted_codes is None else data.trusted_codes[kept],
        votes=data.votes and data.votes.of_rows(np.flatnonzero(kept)),
        sensitive=None if data.sensitive is None else data.sensitive[kept],
        pictures=pictures,
    )

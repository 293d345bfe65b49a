"""What a hosted copy allows. These rules hold unless the command or a notebook started the app."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import joblib
import streamlit as st
import torch

from labelsift import InputError
from labelsift.base.device import use_threads
from labelsift.data.encoders import IMAGE_ENCODER, NGRAMS, PIXELS, TEXT_ENCODER
from labelsift.data.files import Upload
from labelsift.data.limits import tightened
from labelsift.data.roles import names_in
from labelsift.data.source import Source
from labelsift.launch import opening
from parts.queueing import Queue

MB = 10**6
UPLOAD_MB, JOB_MINUTES = 50, 10
LIMITS = {
    "bytes": UPLOAD_MB * MB,
    "rows": 50_000,
    "cells": 10_000_000,
    "spreadsheet cells": 5_000_000,
    "classes": 500,
    "rows times classes": 5_000_000,
    "pixels": 40_000_000,
    "image bytes": UPLOAD_MB * MB,
    "unpacked bytes": 500 * MB,
}
ENCODERS = {
    "text": {
        TEXT_ENCODER: "Multilingual MiniLM",
        "sentence-transformers/all-MiniLM-L6-v2": "English MiniLM (faster)",
        NGRAMS: "n-grams (no download)",
    },
    "image": {IMAGE_ENCODER: "DINOv2 small", PIXELS: "Pixels (no download)"},
}
COLUMN_OR_FILE = ("labels", "groups", "split", "true_labels", "trusted", "sensitive", "annotations")


def is_local() -> bool:
    return opening() is not None


def queue() -> Queue:
    return _queue(is_local())


@st.cache_resource(show_spinner=False)
def _queue(local: bool) -> Queue:
    if local:
        return Queue(8, 8, setting=partial(_setting, torch.get_num_threads(), {}))
    use_threads(1)  # the cores are shared between visitors, and not within a job
    at_once = max(2, joblib.cpu_count())
    return Queue(at_once, 1, seconds=60 * JOB_MINUTES, setting=partial(_setting, 1, LIMITS))


@contextmanager
def _setting(threads: int, limits: dict[str, int]) -> Iterator[None]:
    use_threads(threads)
    with joblib.parallel_config(backend="threading"), tightened(limits):
        yield


def n_jobs() -> int:
    return -1 if is_local() else 1


def check_options(options: dict[str, Any], source: Source) -> None:
    """The controls offer nothing else, but a browser can send anything."""
    for kind, offered in ENCODERS.items():
        if options.get(f"{kind}_encoder", next(iter(offered))) not in offered:
            raise InputError(f"This server offers only the {kind} encoders in its menu.")
    for value in (options.get(name) for name in COLUMN_OR_FILE):
        for name in [] if isinstance(value, Upload) else names_in(value):
            if name not in list(source.table.cells):
                raise InputError(f"There is no column '{name}'. Choose one from the menu.")

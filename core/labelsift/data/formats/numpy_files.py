"""NumPy's .npy and .npz files, and SciPy's sparse .npz. Nothing is ever unpickled."""

import io
import zipfile
from typing import Any

import numpy as np

from labelsift.base.errors import InputError, reading
from labelsift.data.limits import check_unpacked

SUFFIXES = (".npy", ".npz")


def read_arrays(name: str, raw: bytes) -> dict[str, Any]:
    """The file's arrays by name. A lone array or sparse matrix is named "X"."""
    with reading(name, "NumPy arrays"):
        if raw.startswith(b"PK"):
            check_unpacked(name, zipfile.ZipFile(io.BytesIO(raw)), "bytes")
        try:
            stored = np.load(io.BytesIO(raw), allow_pickle=False)
            arrays = {"X": stored} if isinstance(stored, np.ndarray) else dict(stored)
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise InputError(
                f"'{name}' holds pickled Python objects, which are unsafe to open. "
                "Save numbers or text instead, such as labels.astype(str)."
            ) from error
        if {"format", "shape", "data"} <= arrays.keys():
            from scipy import sparse

            return {"X": sparse.load_npz(io.BytesIO(raw))}
    return arrays


def written(arrays: dict[str, Any]) -> bytes:
    np.savez_compressed(out := io.BytesIO(), **arrays)
    return out.getvalue()

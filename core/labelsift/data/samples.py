"""Data sets that open offline. Their own labels count as the truth."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from labelsift.base.errors import check_choice
from labelsift.base.folders import app_folder
from labelsift.data.dataset import Dataset
from labelsift.data.load import load


@dataclass(frozen=True)
class Sample:
    title: str
    about: str


# Each is in assets/samples, under its name.
SAMPLES = {
    "digits": Sample("Handwritten digits", "1,797 images of 8 × 8 (Alpaydin and Kaynak, UCI)"),
    "fashion": Sample("Fashion-MNIST", "6,000 images of clothes (Zalando Research)"),
    "iris": Sample("Iris", "150 flowers, four measurements each (Fisher, Anderson)"),
    "blobs": Sample("Blobs", "800 generated points in four clouds"),
    "moons": Sample("Moons", "800 generated points in two arcs"),
}


def load_sample(name: str) -> Dataset:
    """One of "digits", "fashion", "iris", "blobs" and "moons", with no noise added."""
    check_choice("sample", name, SAMPLES)
    with np.load(app_folder() / "assets" / "samples" / f"{name}.npz") as stored:
        X, labels = stored["X"], stored["labels"]
        X = pd.DataFrame(X, columns=stored["columns"].tolist()) if "columns" in stored else X
    data = load(X, labels, true_labels=labels, progress=False)
    table = replace(data.source.table, name=name)
    return replace(data, source=replace(data.source, table=table, fingerprint=lambda: name))


@cache
def shared_sample(name: str) -> Dataset:
    """One copy for the app and the lessons, so that the work on its features is done once."""
    return load_sample(name)

"""Data sets that open offline. Their own labels count as the truth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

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
    make: Callable[[], tuple[Any, Any]]


def _digits() -> tuple[Any, Any]:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return digits.images, digits.target


def _iris() -> tuple[Any, Any]:
    from sklearn.datasets import load_iris

    iris = load_iris(as_frame=True)
    return iris.data, iris.target_names[iris.target]


def _fashion() -> tuple[Any, Any]:
    with np.load(app_folder() / "assets" / "samples" / "fashion_mnist.npz") as stored:
        return stored["X"], stored["labels"]


def _blobs() -> tuple[Any, Any]:
    from sklearn.datasets import make_blobs

    points, blob = make_blobs(
        800, centers=[(0, 2.6), (2.6, 0), (0, -2.6), (-2.6, 0)], cluster_std=0.85, random_state=0
    )
    names = np.array(["north", "east", "south", "west"])
    return pd.DataFrame(points.round(3), columns=["x1", "x2"]), names[blob]


def _moons() -> tuple[Any, Any]:
    from sklearn.datasets import make_moons

    points, moon = make_moons(800, noise=0.15, random_state=0)
    return pd.DataFrame(points.round(3), columns=["x1", "x2"]), np.array(["upper", "lower"])[moon]


SAMPLES = {
    "digits": Sample(
        "Handwritten digits", "1,797 images of 8 × 8 (Alpaydin and Kaynak, UCI)", _digits
    ),
    "fashion": Sample("Fashion-MNIST", "6,000 images of clothes (Zalando Research)", _fashion),
    "iris": Sample("Iris", "150 flowers, four measurements each (Fisher, Anderson)", _iris),
    "blobs": Sample("Blobs", "800 generated points in four clouds", _blobs),
    "moons": Sample("Moons", "800 generated points in two arcs", _moons),
}


def load_sample(name: str) -> Dataset:
    """One of "digits", "fashion", "iris", "blobs" and "moons", with no noise added."""
    check_choice("sample", name, SAMPLES)
    X, labels = SAMPLES[name].make()
    data = load(X, labels, true_labels=labels, progress=False)
    table = replace(data.source.table, name=name)
    return replace(data, source=replace(data.source, table=table, fingerprint=lambda: name))

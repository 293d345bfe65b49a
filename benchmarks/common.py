"""What the benchmarks share: their data, and timing two things side by side."""

import gzip
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def reference_data() -> Path:
    folder = os.environ.get("LABELSIFT_REFERENCE_DATA")
    if not folder:
        sys.exit("Skipped: set LABELSIFT_REFERENCE_DATA to the folder of reference data.")
    return Path(folder)


def fashion_mnist(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The first training images, from Debian's dataset-fashion-mnist or $FASHION_MNIST."""
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    if not folder.is_dir():
        sys.exit("Skipped: set FASHION_MNIST to the folder of Fashion-MNIST's .gz files.")
    images = gzip.decompress((folder / "train-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / "train-labels-idx1-ubyte.gz").read_bytes())
    X = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)[:n_rows]
    return X.astype(np.float32) / 255, np.frombuffer(labels, np.uint8, offset=8)[:n_rows]


def timed(
    work: Callable[..., Any], *arguments: Any, repeats: int = 3, **options: Any
) -> tuple[float, Any]:
    """The best of a few times, and the result."""
    times = []
    for _ in range(repeats):
        time.sleep(0.3)  # lets the other library's idle threads stop spinning
        start = time.perf_counter()
        result = work(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times), result

"""What the benchmarks share: their data, timing and memory, and tables for the docs."""

import gzip
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil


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


def markdown(head: Sequence[str], rows: Iterable[Sequence[object]], words: int = 1) -> str:
    """A table whose first columns hold words, and the others figures."""
    rule = ["---"] * words + ["--:"] * (len(head) - words)
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in [head, *rows]]
    return "\n".join([lines[0], f"|{'|'.join(rule)}|", *lines[1:]])


def seconds(value: float) -> str:
    return f"{value:.0f} s" if value >= 10 else f"{value:.2g} s"


def versus(ours: float, theirs: float) -> list[str]:
    return [seconds(ours), seconds(theirs), f"{theirs / ours:.1f}"]


def memory_of(process: psutil.Process) -> float:
    """In GB, with its children, and without mapped files, which the system can take back."""
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            used = each.memory_info()
            total += used.rss - getattr(used, "shared", 0)
    return total / 1e9


def in_own_process(*arguments: object, **settings: str) -> tuple[float, float, str]:
    """Run Python: seconds with its imports, the peak of `memory_of`, and what it printed."""
    start, peak = time.perf_counter(), 0.0
    command = [sys.executable, "-W", "ignore", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | settings) as run:
        while run.poll() is None:
            peak = max(peak, memory_of(run))
            time.sleep(0.05)
        assert run.returncode == 0
        return time.perf_counter() - start, peak, run.stdout.read()

"""Run a script of `scripts` in a process of its own, with arrays in and out.

UMAP and faiss each bring threads that can abort a process in which torch runs. Apart, they also
hold up nothing else, and can be stopped.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from labelsift.base.arrays import Array
from labelsift.base.errors import InputError


def run_apart(
    script: str, arrays: dict[str, Array], waiting: Callable[[float, float], None], remedy: str
) -> dict[str, Array]:
    """`waiting` is told the seconds so far, and the share done: a dot in the log is a percent."""
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), time.monotonic()
        for key, array in arrays.items():
            np.save(folder / key, array)
        (folder / "out").mkdir()
        command = [sys.executable, "-P", str(Path(__file__).with_name("scripts") / f"{script}.py")]
        with (folder / "dots").open("wb") as dots, (folder / "log").open("wb") as log:
            process = subprocess.Popen([*command, name], stdout=dots, stderr=log)
        try:
            while process.poll() is None:
                waiting(time.monotonic() - start, (folder / "dots").stat().st_size / 100)
                time.sleep(0.03)
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            last = (folder / "log").read_text(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"A step failed ({last or 'it was stopped'}). {remedy}")
        return {path.stem: np.load(path) for path in (folder / "out").iterdir()}

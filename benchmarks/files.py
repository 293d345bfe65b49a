"""From a raw file to flags: against a script with cleanlab, with encoders, and as the rows grow."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from common import reference_data, timed


def scripted(path: Path) -> np.ndarray:
    """The job as one would script it with pandas, scikit-learn and cleanlab."""
    from cleanlab.filter import find_label_issues
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import cross_val_predict

    frame = pd.read_csv(path)
    labels = pd.factorize(frame.pop("label"), sort=True)[0]
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(random_state=0)
    return find_label_issues(
        labels, cross_val_predict(model, frame, labels, method="predict_proba"), n_jobs=1
    )


def in_own_process(*arguments: object) -> tuple[float, float]:
    """Seconds, imports included, and the peak of memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def command(path: Path) -> tuple[float, float]:
    return in_own_process(Path(sys.executable).with_name("labelsift"), "audit", path, "--quiet")


def tables(folder: Path) -> None:
    import labelsift as ls

    for name in ("music_genre", "dry_bean", "letter", "adult"):
        frame = pd.read_parquet(reference_data() / "tables" / f"{name}.parquet")
        frame.drop(columns="true_label", errors="ignore").to_csv(
            path := folder / "a.csv", index=False
        )
        ours, theirs = (
            timed(ls.audit, path, progress=False, repeats=2)[0],
            timed(scripted, path, repeats=2)[0],
        )
        cold, their_cold = command(path)[0], in_own_process(__file__, path)[0]
        print(
            f"{name}: {ours:.2f} s against {theirs:.2f} s, ratio {theirs / ours:.1f}; as a command "
            f"{cold:.1f} s against {their_cold:.1f} s, ratio {their_cold / cold:.1f}"
        )


def growth(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for n_rows in (20_000, 200_000):
        labels = rng.integers(8, size=n_rows)
        frame = pd.DataFrame(
            rng.normal(size=(8, 45))[labels] / 2 + rng.normal(size=(n_rows, 45))
        ).round(4)
        for at in range(5):
            frame[f"kind {at}"] = rng.choice(list("abcdef"), n_rows)
        frame["label"] = np.where(rng.random(n_rows) < 0.1, rng.permutation(labels), labels)
        frame.add_prefix("x").rename(columns={"xlabel": "label"}).to_csv(
            folder / "a.csv", index=False
        )
        print("{:,} × 50: {:.1f} s, {:.2f} GB".format(n_rows, *command(folder / "a.csv")))


def encoders(folder: Path) -> None:
    import labelsift as ls

    os.environ["LABELSIFT_CACHE"] = str(folder)
    sources = {"text/trec_weak.parquet": {"ignore": "true_label"}, "images/cifar10n_2000.zip": {}}
    for name, options in sources.items():
        first, second = (
            timed(ls.audit, reference_data() / name, progress=False, repeats=1, **options)[0]
            for _ in "ab"
        )
        print(f"{name}: {first:.1f} s, and {second:.1f} s with nothing left to encode")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as scratch:
        parts = {"tables": tables, "growth": growth, "encoders": encoders}
        for word in sys.argv[1:] or parts:
            parts[word](Path(scratch)) if word in parts else scripted(Path(word))

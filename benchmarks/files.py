"""From a raw file to flags: against a script with cleanlab, with encoders, and as the rows grow."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from common import in_own_process, markdown, reference_data, seconds, timed, versus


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


def command(path: Path) -> tuple[float, float]:
    return in_own_process(Path(sys.executable).with_name("labelsift"), "audit", path, "--quiet")[:2]


def tables() -> str:
    import labelsift as ls

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in ("music_genre", "dry_bean", "letter", "adult"):
            frame = pd.read_parquet(reference_data() / "tables" / f"{name}.parquet")
            frame.drop(columns="true_label", errors="ignore").to_csv(
                path := Path(folder, "a.csv"), index=False
            )
            ours, theirs = (
                timed(ls.audit, path, progress=False, repeats=2)[0],
                timed(scripted, path, repeats=1)[0],
            )
            cold = in_own_process(__file__, path)[0] / command(path)[0]
            rows.append([f"{name}, {len(frame):,} rows", *versus(ours, theirs), f"{cold:.1f}"])
    return markdown(["Table", "Ours", "The script", "Ratio", "Ratio as a command"], rows)


def growth() -> str:
    rng, rows = np.random.default_rng(0), []
    for n_rows in (20_000, 200_000):
        labels = rng.integers(8, size=n_rows)
        frame = pd.DataFrame(rng.normal(size=(8, 45))[labels] / 2 + rng.normal(size=(n_rows, 45)))
        frame = frame.round(4).add_prefix("x")
        for at in range(5):
            frame[f"kind {at}"] = rng.choice(list("abcdef"), n_rows)
        frame["label"] = np.where(rng.random(n_rows) < 0.1, rng.permutation(labels), labels)
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(path := Path(folder, "a.csv"), index=False)
            took, peak = command(path)
        rows.append([f"{n_rows:,} × 50", seconds(took), f"{peak:.1f} GB"])
    return markdown(["A CSV file", "`labelsift audit`", "Memory"], rows)


def encoders() -> str:
    import labelsift as ls

    sources = {"text/trec_weak.parquet": {"ignore": "true_label"}, "images/cifar10n_2000.zip": {}}
    rows = []
    with tempfile.TemporaryDirectory() as os.environ["LABELSIFT_CACHE"]:
        for name, options in sources.items():
            path = reference_data() / name
            first, second = (
                timed(ls.audit, path, progress=False, repeats=1, **options)[0] for _ in "ab"
            )
            rows.append([path.name, seconds(first), seconds(second), f"{second / first:.0%}"])
    return markdown(["File", "First audit", "Again, with nothing to encode", "Share"], rows)


if __name__ == "__main__":
    scripted(Path(sys.argv[1]))

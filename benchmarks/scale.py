"""Up to a million rows, probabilities that stay on disk, and a GPU if there is one."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import torch

import labelsift as ls
from common import in_own_process, markdown, seconds, timed
from labelsift.base.device import device_name, find_device
from labelsift.data.neighbours import neighbours, principal


def made_up(n_rows: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ten classes of five clouds each, in twenty directions with a little noise in all."""
    rng = np.random.default_rng(0)
    cloud = rng.integers(50, size=n_rows)
    centres, turn = (rng.standard_normal(shape, np.float32) for shape in [(50, 20), (20, width)])
    X = rng.standard_normal((n_rows, width), np.float32)
    for part in np.array_split(np.arange(n_rows), 100):
        X[part] += (centres[cloud[part]] + rng.standard_normal((len(part), 20), np.float32)) @ turn
    return X, ls.inject_noise(cloud % 10, 0.2).labels, cloud % 10


def audited(n_rows: str) -> None:
    X, labels, truth = made_up(int(n_rows), 100)
    took, audit = timed(ls.audit, X, labels, repeats=1, progress=False, device="cpu")
    features, cpu = audit.data.features, torch.device("cpu")
    points, found = torch.from_numpy(principal(features, cpu)), neighbours(features, cpu).rows
    recall = [
        np.isin(found[row], (points @ points[row] - lengths).topk(33)[1][1:]).mean()
        for lengths in [torch.einsum("ij,ij->i", points, points) / 2]
        for row in range(100)
    ]
    start = time.perf_counter()
    audit.plot_map(circled=audit.clusters["positions"][1]).to_json()
    mistakes = np.mean(audit.finding.flagged != (labels != truth))
    print(json.dumps([took, np.mean(recall), mistakes, time.perf_counter() - start]))


def rows() -> str:
    found = []
    for n_rows in (100_000, 300_000, 1_000_000):
        _, peak, printed = in_own_process(__file__, "audited", n_rows)
        took, recall, mistakes, drawn = json.loads(printed)
        found.append(
            [
                f"{n_rows:,} × 100",
                seconds(took),
                f"{peak:.1f} GB",
                f"{recall:.0%}",
                f"{mistakes:.2%}",
                seconds(drawn),
            ]
        )
    return markdown(
        [
            "Rows × features",
            "Audit",
            "Memory",
            "Recall of neighbours",
            "Mistakes",
            "Clusters and map",
        ],
        found,
    )


def read_in_parts(folder: str) -> None:
    labels, path = np.load(f"{folder}/labels.npy"), f"{folder}/probs.npy"
    flags = timed(ls.find_issues, labels, path, repeats=1)[0]
    whole = timed(lambda: ls.audit(labels=labels, pred_probs=path).plot_joint(), repeats=1)[0]
    print(json.dumps([flags, whole]))


def mapped() -> str:
    (n_rows, n_classes), rng = (200_000, 5000), np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n_rows)
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "labels"), ls.inject_noise(truth, 0.2).labels)
        probs = np.lib.format.open_memmap(
            Path(folder, "probs.npy"), "w+", np.float32, (n_rows, n_classes)
        )
        for part in np.array_split(np.arange(n_rows), 200):
            own = rng.random((len(part), n_classes), np.float32) ** 8
            own[np.arange(len(part)), truth[part]] = rng.exponential(1000, len(part))
            probs[part] = own / own.sum(1, keepdims=True)
        probs.flush()
        _, peak, printed = in_own_process(__file__, "read_in_parts", folder)
    row = ["200,000 × 5,000, a file of 4 GB", *map(seconds, json.loads(printed)), f"{peak:.1f} GB"]
    return markdown(["Probabilities", "`find_issues`", "Audit and heatmap", "Memory"], [row])


def on_device(device: str) -> None:
    X, labels, truth = made_up(100_000, 384)
    first, _ = timed(ls.audit, X, labels, device=device, progress=False, repeats=1)
    later, audit = timed(ls.audit, X, labels, device=device, progress=False)
    print(json.dumps([first, later, np.mean(audit.table["flagged"] != (labels != truth))]))


def gpu() -> str:
    if (device := find_device()).type == "cpu":
        sys.exit("Skipped: there is no GPU.")
    found = {device_name(device): in_own_process(__file__, "on_device", "auto")}
    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):
        process.cpu_affinity(process.cpu_affinity()[:2])
    found["Two cores"] = in_own_process(__file__, "on_device", "cpu", OMP_NUM_THREADS="2")
    figures = {name: json.loads(printed) for name, (_, _, printed) in found.items()}
    slowest = figures["Two cores"][1]
    return markdown(
        ["An audit of 100,000 × 384", "The first", "A later one", "Ratio", "Mistakes"],
        [
            [name, seconds(first), seconds(later), f"{slowest / later:.1f}", f"{mistakes:.2%}"]
            for name, (first, later, mistakes) in figures.items()
        ],
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])

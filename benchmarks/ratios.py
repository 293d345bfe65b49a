"""Each kind of work beside its peer, in one run."""

import tempfile
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
import torch
from cleanlab.filter import find_label_issues
from scipy.special import softmax
from scipy.stats import gmean
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import trustworthiness
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

import labelsift as ls
from cases import encoded, table
from common import fashion_mnist, in_own_process, markdown, seconds, timed, versus
from labelsift.base.device import dots
from peer_threads import at_its_fastest

HEAD = ["Ours", "The peer", "Ratio"]
THEIR_RULES = [
    "predicted_neq_given",
    "confident_learning",
    "prune_by_class",
    "prune_by_noise_rate",
    "both",
]


def simulated(n_rows: int, n_classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Labels of which a fifth are wrong, a fair model's probabilities, and the truth."""
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n_rows)
    logits = 1.5 * rng.standard_normal((n_rows, n_classes), np.float32)
    logits[np.arange(n_rows), truth] += 2 + np.log(n_classes)
    return ls.inject_noise(truth, 0.2).labels, softmax(logits, axis=1), truth


def real(name: str, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    if name == "digits":
        X, labels = datasets.load_digits(return_X_y=True)
        return X / 16, labels
    if name == "Fashion-MNIST":
        return fashion_mnist(n_rows)
    labels = table("cifar10n_labels")["true_label"] if name == "cifar10n" else table(name)["label"]
    rows = np.random.default_rng(0).permutation(len(labels))[:n_rows]
    return encoded(name)[rows], pd.factorize(labels, sort=True)[0][rows]


def folded(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return cross_val_predict(LogisticRegression(), X, labels, method="predict_proba")


def flags() -> dict[str, str]:
    rows, ratios = [], []
    shapes = [*product((50_000, 1_000_000), (2, 10, 100)), (50_000, 1000), (200_000, 1000)]
    for shape in shapes:
        labels, probs, _ = simulated(*shape)
        ours, flagged = timed(ls.find_issues, labels, probs, repeats=4)
        theirs, expected = timed(find_label_issues, labels, probs, n_jobs=1, repeats=2)
        theirs = min(theirs, timed(find_label_issues, labels, probs, n_jobs=2, repeats=1)[0])
        rows.append(
            [
                "{:,} × {:,}".format(*shape),
                *versus(ours, theirs),
                f"{np.mean(flagged != expected):.1%}",
            ]
        )
        ratios.append(theirs / ours)
    rows.append(["Geometric mean", "", "", f"{gmean(ratios):.1f}", ""])
    whole = markdown(["Rows × classes", *HEAD, "Flags that differ"], rows)
    return {"flags": f"\n{whole}\n", "flags-headline": f"{gmean(ratios):.0f} times as fast"}


def linear() -> str:
    sets = {name: real(name, 10_000) for name in ("Fashion-MNIST", "letter", "dry_bean", "digits")}
    for name in ("breast_cancer", "iris"):
        X, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        sets[name] = scale(X), labels
    rows = []
    for name, (X, labels) in sets.items():
        ours, probs = timed(ls.out_of_sample_probs, X, labels, progress=False)
        with at_its_fastest(X, labels):
            theirs, expected = timed(folded, X, labels, repeats=1 if X.size > 10**6 else 3)
        losses = f"{log_loss(labels, probs):.3f} ({log_loss(labels, expected):.3f})"
        rows.append([f"{name}, {len(X):,} × {X.shape[1]}", *versus(ours, theirs), losses])
    return markdown(["Data", *HEAD, "Log loss (the peer's)"], rows)


def sweeps() -> str:
    def loop(X: np.ndarray, truth: np.ndarray) -> None:
        test, train = np.split(np.random.default_rng(0).permutation(len(X)), [len(X) // 4])
        for rate, seed in product(rates, range(3)):
            labels = ls.inject_noise(truth[train], rate, seed=seed).labels
            flagged = find_label_issues(labels, folded(X[train], labels), n_jobs=1)
            for kept in (slice(None), ~flagged):
                LogisticRegression().fit(X[train][kept], labels[kept]).score(X[test], truth[test])

    rates, rows = np.linspace(0, 0.4, 9).tolist(), []
    ls.noise_curves(*real("digits", 0), rates=[0.1], seeds=1, progress=False)
    for name, size in [("digits", 0), ("Fashion-MNIST", 2000)]:
        X, truth = real(name, size)
        with at_its_fastest(X, truth):
            theirs = timed(loop, X, truth, repeats=1)[0]
        for model in ("linear", "auto"):
            ours = timed(
                ls.noise_curves, X, truth, rates=rates, model=model, progress=False, repeats=1
            )[0]
            rows.append([f"{name}, {len(X):,} rows", f"`{model}`", *versus(ours, theirs)])
    return markdown(["Data", "`model`", *HEAD], rows, 2)


def pruning() -> str:
    def masks(labels: np.ndarray, probs: np.ndarray) -> Iterator[np.ndarray]:
        for rule, share in product(THEIR_RULES, np.linspace(0.05, 1, 20)):
            options = {"frac_noise": share} if rule in THEIR_RULES[2:] else {}
            yield find_label_issues(labels, probs, filter_by=rule, n_jobs=1, **options)

    def retrain(X: np.ndarray, labels: np.ndarray) -> None:
        test, train = np.split(np.arange(len(X)), [len(X) // 4])
        for mask in masks(labels[train], folded(X[train], labels[train])):
            LogisticRegression().fit(X[train[~mask]], labels[train[~mask]]).score(
                X[test], labels[test]
            )

    labels, probs, truth = simulated(50_000, 10)
    audit = ls.audit(labels=labels, pred_probs=probs, true_labels=truth, model="given")
    ours = timed(audit.prune_curves, retrain=False)[0]
    theirs = timed(
        lambda: [(m & (labels != truth)).sum() for m in masks(labels, probs)], repeats=1
    )[0]
    rows = [["Without retraining, 50,000 × 10", *versus(ours, theirs)]]
    for name, size in [("digits", 0), ("Fashion-MNIST", 2000)]:
        X, truth = real(name, size)
        labels = ls.inject_noise(truth, 0.2).labels
        audit = ls.audit(X, labels, model="linear", progress=False)
        ours = timed(audit.prune_curves, steps=20, progress=False, repeats=1)[0]
        with at_its_fastest(X, labels):
            theirs = timed(retrain, X, labels, repeats=1)[0]
        rows.append([f"With retraining, {name}, {len(X):,} rows", *versus(ours, theirs)])
    return markdown(["Curves", *HEAD], rows)


def datalab() -> str:
    from cleanlab import Datalab

    def theirs(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
        lab = Datalab({"label": labels}, label_name="label", verbosity=0)
        lab.find_issues(features=X.astype(float), issue_types={"label": {}})
        return lab.get_issues("label")["is_label_issue"].to_numpy()

    rows = []
    for name, size in [
        ("digits", 0),
        ("cifar10n", 12_500),
        ("letter", 20_000),
        ("Fashion-MNIST", 30_000),
    ]:
        X, truth = real(name, size)
        # Datalab fails where a row has more copies than it takes neighbours.
        distinct = np.sort(np.unique(X, axis=0, return_index=True)[1])
        X, truth = X[distinct], truth[distinct]
        labels = ls.inject_noise(truth, 0.2).labels
        ours, audit = timed(ls.audit, X, labels, progress=False, repeats=2)
        peer, flagged = timed(theirs, X, labels, repeats=2)
        mistakes = (np.sum(own != (labels != truth)) for own in (audit.table["flagged"], flagged))
        rows.append(
            [
                f"{name}, {len(X):,} × {X.shape[1]}",
                *versus(ours, peer),
                "{:,} ({:,})".format(*mistakes),
            ]
        )
    return markdown(["Data", *HEAD, "Mistakes (the peer's)"], rows)


OUR_MAP = """
import sys, time, numpy as np, labelsift as ls, torch
from labelsift.data.projection import project
X = np.load(sys.argv[1])
start = time.perf_counter()
data = ls.load(X, np.arange(len(X)) % 2)
project(data, "pca", torch.device("cpu"))
print(time.perf_counter() - start)
np.save(sys.argv[2], project(data, "umap", torch.device("cpu")))
"""
THEIR_MAP = (
    "import sys, numpy as np, umap; np.save(sys.argv[2], "
    "umap.UMAP().fit_transform(np.load(sys.argv[1])))"
)


def umap() -> str:
    """Each starts with an empty cache of numba's, as after an install."""
    X, found = real("cifar10n", 10_000)[0], []
    for code in (OUR_MAP, THEIR_MAP):
        with tempfile.TemporaryDirectory() as folder:
            np.save(given := f"{folder}/in.npy", X)
            took, _, printed = in_own_process(
                "-c", code, given, f"{folder}/out.npy", NUMBA_CACHE_DIR=folder
            )
            found.append(
                (took, trustworthiness(X[:3000], np.load(f"{folder}/out.npy")[:3000]), printed)
            )
    (ours, trust, pca), (theirs, their_trust, _) = found
    row = [
        "10,000 × 384",
        *versus(ours, theirs),
        f"{trust:.3f} ({their_trust:.3f})",
        seconds(float(pca)),
    ]
    return markdown(["Data", *HEAD, "Trustworthiness (the peer's)", "PCA"], [row])


def kernels() -> str:
    from labelsift.detect.confident import ConfidentLearning

    labels, probs, _ = simulated(100_000, 1000)
    limit = probs.nbytes / 1e9 / timed(torch.from_numpy(probs).sum)[0]
    scan = (
        probs.nbytes
        / 1e9
        / timed(lambda: ConfidentLearning(labels, probs, torch.device("cpu")).counts)[0]
    )

    def rate(product: object, *shape: int) -> float:
        first, second = torch.rand(shape[0], shape[1]), torch.rand(shape[2], shape[1])
        count = max(1, int(2e10 // np.prod(shape)))
        return (
            count
            * 2e-9
            * np.prod(shape)
            / timed(lambda: [product(first, second)[0, 0].item() for _ in range(count)])[0]
        )

    ours = rate(dots, 1024, 1385, 1385)
    best = max(ours, *(rate(product, 3072, 3072, 3072) for product in (dots, torch.mm)))
    rows = [
        [
            "The pass over 100,000 × 1,000 probabilities",
            f"{scan:.1f} GB/s",
            f"{limit:.1f} GB/s",
            f"{scan / limit:.0%}",
        ],
        [
            "The detector's products, 1,024 × 1,385 × 1,385",
            f"{ours:.0f} GFLOP/s",
            f"{best:.0f} GFLOP/s",
            f"{ours / best:.0%}",
        ],
    ]
    starts = [
        min(in_own_process("-c", code)[0] for _ in range(3))
        for code in ("import labelsift", "from labelsift.cli import main; main(['--help'])")
    ]
    instant = (
        "`import labelsift` takes {:.2f} s and `labelsift --help` {:.2f} s, with Python's start."
    )
    return (
        f"{markdown(['Kernel', 'Ours', 'The limit', 'Share'], rows)}\n\n{instant.format(*starts)}"
    )

"""Training beside scikit-learn and cleanlab: python benchmarks/training.py [speed|memorise|auto]"""

import hashlib
import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from sklearn.neural_network import MLPClassifier

import labelsift as ls
from cases import Case, with_features
from common import fashion_mnist, timed

KEEP = Path(__file__).parents[1] / "build" / "peers"


def speed() -> None:
    """At equal accuracy: the fewest epochs with which we reach what scikit-learn reaches."""
    X, labels = fashion_mnist(15_000)
    train, test = (X[:10_000], labels[:10_000]), (X[10_000:], labels[10_000:])
    ls.RobustClassifier("cross_entropy", epochs=1).fit(*train)
    ours, model = timed(ls.RobustClassifier("cross_entropy").fit, *train, repeats=1)
    print(f"ours at its defaults: {ours:.1f} s, accuracy {model.score(*test):.1%}")
    for options in ({}, {"early_stopping": True}):
        theirs, peer = timed(
            MLPClassifier((256,), random_state=0, **options).fit, *train, repeats=1
        )
        for epochs in (3, 5, 8, 12, 20, 30):
            model = ls.RobustClassifier("cross_entropy", hidden=(256,), epochs=epochs)
            if (ours := timed(model.fit, *train, repeats=1)[0]) and model.score(
                *test
            ) >= peer.score(*test):
                break
        print(
            f"MLPClassifier {options}: {theirs:.1f} s, {peer.score(*test):.1%}; ours with {epochs} "
            f"epochs: {ours:.1f} s, {model.score(*test):.1%}; ratio {theirs / ours:.1f}"
        )
    noisy = ls.inject_noise(ls.load_sample("digits"), 0.2).data
    print(f"five methods on digits: {timed(ls.compare, noisy, repeats=1, progress=False)[0]:.0f} s")


def memorise() -> None:
    """The Co-teaching paper's effect."""
    X, labels = fashion_mnist(13_333)
    data = ls.load(X, labels, true_labels=labels)
    for kind, rate in [("symmetric", 0.5), ("pair", 0.45)]:
        noisy = ls.inject_noise(data, rate, kind=kind).data
        options = {"methods": ["co_teaching"], "hidden": (512, 512), "epochs": 60, "seeds": 1}
        curves = ls.compare(noisy, progress=False, **options).curves
        print(
            kind, rate, curves.groupby("name")["accuracy"].agg(["first", "max", "last"]), sep="\n"
        )


def _kept(case: Case, name: str, accuracy: Callable[[], float]) -> float:
    """The peers take an hour in all, so their results are kept."""
    content = case.X.tobytes() + (case.truth if name == "mark" else case.labels).tobytes()
    path = KEEP / f"{name}-{hashlib.sha256(content).hexdigest()[:16]}.json"
    if not path.exists():
        KEEP.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(accuracy()))
    return json.loads(path.read_text())


def accuracies(case: Case) -> dict[str, float]:
    test, train = np.split(np.random.default_rng(0).permutation(len(case.X)), [len(case.X) // 4])

    def score(model: object, labels: np.ndarray = case.labels) -> float:
        model.fit(case.X[train], labels[train])
        return 100 * float(np.mean(model.predict(case.X[test]) == case.truth[test]))

    network = MLPClassifier((256,), random_state=0)
    cleaning = CleanLearning(network, seed=0, find_label_issues_kwargs={"n_jobs": 1})
    return {
        "mark": _kept(case, "mark", lambda: score(network, case.truth)),
        "cleanlab": _kept(case, "cleanlab", lambda: score(cleaning)),
        "plain": score(ls.RobustClassifier("cross_entropy")),
        "auto": score(ls.RobustClassifier()),
    }


def auto() -> None:
    """Test accuracy. The mark is scikit-learn's MLP on clean labels."""
    chosen = (case for case in with_features() if case.group != "instance")
    table = pd.DataFrame({(case.group, case.name): accuracies(case) for case in chosen}).T
    print(table.round(1).to_string(), table.groupby(level=0).mean().round(2), sep="\n\n")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        for part in sys.argv[1:] or ("speed", "memorise", "auto"):
            {"speed": speed, "memorise": memorise, "auto": auto}[part]()

"""Training beside scikit-learn and cleanlab."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from sklearn.neural_network import MLPClassifier

import labelsift as ls
from cases import Case, with_features
from common import fashion_mnist, markdown, seconds, timed, versus

KEEP = Path(__file__).parents[1] / "build" / "peers"


def network() -> str:
    """At equal accuracy: the fewest epochs with which we reach what scikit-learn reaches."""
    X, labels = fashion_mnist(15_000)
    train, test, rows = (X[:10_000], labels[:10_000]), (X[10_000:], labels[10_000:]), []
    ls.RobustClassifier("cross_entropy", epochs=1).fit(*train)
    for name, options in {
        "`MLPClassifier((256,))`": {},
        "The same, stopping early": {"early_stopping": True},
    }.items():
        theirs, peer = timed(
            MLPClassifier((256,), random_state=0, **options).fit, *train, repeats=1
        )
        for epochs in (3, 5, 8, 12, 20, 30):
            model = ls.RobustClassifier("cross_entropy", hidden=(256,), epochs=epochs)
            ours = timed(model.fit, *train, repeats=1)[0]
            if model.score(*test) >= peer.score(*test):
                break
        rows.append(
            [name, *versus(ours, theirs), f"{model.score(*test):.1%} ({peer.score(*test):.1%})"]
        )
    noisy = ls.inject_noise(ls.load_sample("digits"), 0.2).data
    took = seconds(timed(ls.compare, noisy, repeats=1, progress=False)[0])
    table = markdown(["Against", "Ours", "The peer", "Ratio", "Accuracy (the peer's)"], rows)
    return (
        f"{table}\n\nThe five usual methods and two references, with three seeds each, take "
        f"{took} on digits."
    )


def memorise() -> str:
    """The Co-teaching paper's effect."""
    X, labels = fashion_mnist(13_333)
    data, rows = ls.load(X, labels, true_labels=labels), []
    for kind, rate in [("symmetric", 0.5), ("pair", 0.45)]:
        noisy = ls.inject_noise(data, rate, kind=kind).data
        options = {"methods": ["co_teaching"], "hidden": (512, 512), "epochs": 60, "seeds": 1}
        curves = ls.compare(noisy, progress=False, **options).curves.groupby("name")["accuracy"]
        found = (
            curves.max()["Plain training"],
            *curves.last()[["Plain training", "Co-teaching", "Clean labels"]],
        )
        rows.append([f"{rate:.0%} {kind}", *(f"{100 * each:.1f}" for each in found)])
    return markdown(
        ["Noise", "Plain, at its best", "Plain, at the end", "Co-teaching", "Clean labels"], rows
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


def auto() -> dict[str, str]:
    """Test accuracy. The mark is scikit-learn's MLP on clean labels."""
    chosen = (case for case in with_features() if case.group != "instance")
    table = pd.DataFrame({(case.group, case.name): accuracies(case) for case in chosen}).T
    groups = table.groupby(level=0)
    rows = [
        [name, len(own), *own.mean().round(1), (own["cleanlab"] > own["auto"]).sum()]
        for name, own in groups
    ]
    head = [
        "Labels",
        "Cases",
        "The mark",
        "cleanlab",
        "Plain training",
        "`auto`",
        "Cases that cleanlab wins",
    ]
    headline = "{auto:.1f}%, against {cleanlab:.1f}%".format(**groups.mean().loc["injected"])
    return {"auto": f"\n{markdown(head, rows)}\n", "auto-headline": headline}

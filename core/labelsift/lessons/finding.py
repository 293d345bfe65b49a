"""Lessons on finding wrong labels: by hand, out of sample, and among hard rows."""

from functools import cache

import numpy as np
import plotly.graph_objects as go
import torch
from plotly.subplots import make_subplots

from labelsift.api import audit
from labelsift.base.arrays import Array, Floats
from labelsift.detect.confident import ConfidentLearning
from labelsift.detect.rank import self_confidence
from labelsift.figures.theme import ESTIMATE, RIVAL, faded, legend_below, styled
from labelsift.functions import find_issues, inject_noise, out_of_sample_probs
from labelsift.lessons.stage import Shown, draw_points, draw_rows, ring, split
from labelsift.result import Audit

STEPS = ("thresholds", "counting", "calibration", "pruning")
ANIMALS = np.array(["cat", "dog", "fox"])
# A model's view of twelve pictures, in percent. Four are labelled as each animal, in turn.
DOZEN = [
    *[(92, 5, 3), (84, 10, 6), (78, 12, 10), (0, 0, 0)],
    *[(6, 90, 4), (12, 82, 6), (14, 76, 10), (8, 18, 74)],
    *[(20, 22, 58), (24, 26, 50), (30, 26, 44), (40, 24, 36)],
]


def by_hand(step: str, doubt: int) -> Shown:
    """`doubt` is the percentage that the model gives to dog on row 4, which is labelled cat."""
    labels, probs = np.arange(12) // 4, np.array(DOZEN, np.float32)
    probs[3] = 95 - doubt, doubt, 5
    learning = ConfidentLearning(labels, probs / 100, torch.device("cpu"))
    confident, flagged = probs / 100 >= learning.thresholds - 1e-6, learning.flags()
    done = STEPS.index(step)
    matrix = learning.calibrated if done >= 2 else learning.counts
    title = [
        "The thresholds",
        "Confident rows, counted",
        "Scaled to four rows a label",
        "So many rows go",
    ][done]
    figure = make_subplots(
        1,
        2,
        subplot_titles=["The model's probabilities", title],
        column_widths=[0.6, 0.4],
        horizontal_spacing=0.14,
    )

    own = labels[:, None] == np.arange(3)
    marks = confident if done else own
    rows = [
        f"{'✕ ' * int(done == 3 and flagged[at])}{at + 1}: labelled {ANIMALS[label]}"
        for at, label in enumerate(labels)
    ]
    _table(
        figure,
        1,
        rows,
        marks,
        np.where(marks, "<b>[", "")
        + probs.astype(int).astype(str)
        + np.where(marks, "%]</b>", "%"),
    )
    if done:
        shown = matrix * (1 - np.eye(3, dtype=int) * (done == 3))
        _table(figure, 2, [f"labelled {name}" for name in ANIMALS], shown > 0, shown.astype(str))
    else:
        _table(
            figure,
            2,
            ["mean of [ ]"],
            np.ones((1, 3)),
            np.array([[f"{t:.0%}" for t in learning.thresholds]]),
        )
    facts = {
        name: f"{t:.0%}" for name, t in zip(ANIMALS.tolist(), learning.thresholds, strict=True)
    }
    for name, chosen in {"flagged": flagged, "disputed": probs.argmax(1) != labels}.items():
        facts[name] = ", ".join(str(at + 1) for at in np.flatnonzero(chosen)) or "none"
    facts |= {"counted": f"{learning.counts.sum()}", "wrong": f"{12 - learning.calibrated.trace()}"}
    return styled(figure, 480).update_xaxes(showgrid=False).update_yaxes(showgrid=False), facts


def _table(figure: go.Figure, column: int, rows: list[str], marked: Array, texts: Array) -> None:
    cells = go.Heatmap(
        z=marked.astype(int),
        x=ANIMALS,
        y=rows,
        text=texts.tolist(),
        texttemplate="%{text}",
        textfont={"size": 15},
        zmin=0,
        zmax=1,
        colorscale=[faded("#8C8C8C", 0.06), faded("#3D9BE0", 0.4)],
        showscale=False,
        hoverinfo="skip",
        xgap=3,
        ygap=3,
    )
    figure.add_trace(cells, 1, column).update_yaxes(
        autorange="reversed", fixedrange=True, col=column
    )
    if column == 2:
        figure.update_yaxes(domain=[1 - 0.14 * len(rows), 1], col=2)


def out_of_sample(epochs: int) -> Shown:
    from labelsift.methods.estimator import RobustClassifier

    X, truth, *_ = split("digits", 600)
    noise = inject_noise(truth, 0.2)
    model = RobustClassifier("cross_entropy", epochs=epochs, batch_size=75, progress=False)
    views = {"seen": model.fit(X, noise.labels).predict_proba(X), "unseen": _held_out()}
    titles = [
        f"A network that trained on these rows for {epochs} epochs",
        "Networks that never saw the row",
    ]
    figure, facts = make_subplots(1, 2, subplot_titles=titles, shared_yaxes=True), {}
    for column, (name, probs) in enumerate(views.items(), 1):
        own, flagged = self_confidence(noise.labels, probs), find_issues(noise.labels, probs)
        facts[name] = f"{(flagged & noise.flipped).sum()}"
        for wrong, label in enumerate(("right labels", "wrong labels")):
            chosen = own[noise.flipped == wrong]
            marker = {"color": RIVAL if wrong else ESTIMATE, "pattern_shape": "/" * wrong}
            figure.add_bar(
                x=np.arange(10) / 10 + 0.05,
                y=np.histogram(chosen, 10, (0, 1))[0] / len(chosen),
                marker=marker,
                name=label,
                legendgroup=label,
                showlegend=column == 1,
                hovertemplate="%{y:.0%}",
                row=1,
                col=column,
            )
    figure.update_xaxes(title="probability of the given label", tickformat=".0%").update_yaxes(
        tickformat=".0%", range=[0, 1.02]
    )
    figure.update_yaxes(title="share of the rows", col=1)
    return legend_below(styled(figure, 420)), facts | {"wrong": f"{noise.flipped.sum()}"}


@cache
def _held_out() -> Floats:
    X, truth, *_ = split("digits", 600)
    return out_of_sample_probs(
        X, inject_noise(truth, 0.2).labels, model="mlp", folds=3, progress=False
    )


@cache
def _clouds(gap: int) -> tuple[Floats, Audit, Audit]:
    truth = np.arange(500) % 2
    X = np.random.default_rng(0).normal(size=(500, 2)) + np.outer(truth, [gap, 0])
    plain = audit(
        X, inject_noise(truth, 0.05).labels, true_labels=truth, model="knn", progress=False
    )
    return X, plain, audit(plain.data, progress=False)


def hard(gap: int, reviews: int) -> Shown:
    X, plain, ours = _clouds(gap)
    labels, truth = ours.data.codes, np.arange(len(X)) % 2
    for _ in range(reviews // 25):
        ours = ours.with_reviews({row: truth[row] for row in ours.next_to_review(25)})
    titles = ["Confident learning", "labelsift" + f", after {reviews} reviews" * bool(reviews)]
    figure, facts = (
        make_subplots(1, 2, subplot_titles=titles, horizontal_spacing=0.03),
        dict[str, str](),
    )
    for column, (name, own) in enumerate({"plain": plain, "ours": ours}.items(), 1):
        flagged, wrong = own.finding.flagged, labels != truth
        draw_rows(figure, X, labels, column, 6)
        draw_points(
            figure,
            X,
            wrong,
            "truly wrong",
            {"symbol": "x-thin", "size": 9, "line": {"color": "#8C8C8C", "width": 2}},
            column,
        )
        draw_points(figure, X, flagged, "flagged", ring(16), column)
        facts |= {
            f"{name}_found": f"{(flagged & wrong).sum()}",
            f"{name}_false": f"{(flagged & ~wrong).sum()}",
        }
    figure.update_xaxes(visible=False).update_yaxes(visible=False)
    rate = ours.noise_rate
    return legend_below(styled(figure, 440)), facts | {
        "range": f"{rate.low:.0%} to {rate.high:.0%}"
    }

"""Lessons on noise itself: what it does to a boundary, its kinds, and how much is too much."""

from functools import cache

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from labelsift.api import audit
from labelsift.base.arrays import Codes, Floats
from labelsift.base.device import tensor
from labelsift.base.run import Run
from labelsift.data.samples import shared_sample
from labelsift.figures.theme import (
    ESTIMATE,
    RIVAL,
    TRUE_LINE,
    class_colour,
    faded,
    legend_below,
    styled,
)
from labelsift.functions import inject_noise
from labelsift.lessons.stage import Shown, draw_points, draw_rows, ring, split
from labelsift.models.loop import Examples, Objective, Schedule, logits, train
from labelsift.models.networks import linear, new_network

POINTS = 120
ADDED = (0, 1, 2, 5, 10, 20, 50)


def boundary(rate: int, neighbours: int, flips: tuple[int, ...] = ()) -> Shown:
    from sklearn.neighbors import KNeighborsClassifier

    from labelsift.methods.estimator import RobustClassifier

    X, truth, test, answers = split("moons", POINTS)
    labels = inject_noise(truth, rate / 100).labels ^ np.isin(np.arange(POINTS), flips)
    xs, ys = (np.linspace(own.min() - 0.2, own.max() + 0.2, 70) for own in X.T)
    grid = np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2)
    titles = ["Trained on the labels as they are", "Trained after labelsift has mended them"]
    figure, facts = make_subplots(1, 2, subplot_titles=titles, horizontal_spacing=0.03), {}
    for column, method in enumerate(("cross_entropy", "auto"), 1):
        model = RobustClassifier(method, KNeighborsClassifier(neighbours), progress=False).fit(
            X, labels
        )
        facts["mended" if column > 1 else "plain"] = f"{model.score(test, answers):.0%}"
        grounds = {"x": xs, "y": ys, "showscale": False, "hoverinfo": "skip"}
        guesses = model.predict(grid).reshape(len(ys), -1).astype(np.int8)
        shades = [faded(class_colour(code), 0.2) for code in range(2)]
        figure.add_heatmap(
            z=guesses,
            zmin=0,
            zmax=1,
            colorscale=shades,
            zsmooth="best",
            row=1,
            col=column,
            **grounds,
        )
        edge = {"start": 0.5, "end": 0.5, "size": 1, "coloring": "none"}
        figure.add_contour(
            z=guesses,
            contours=edge,
            line_color="#8C8C8C",
            showlegend=False,
            row=1,
            col=column,
            **grounds,
        )
        draw_points(figure, X, labels != truth, "wrong label", ring(21), column)
        draw_rows(figure, X, labels, column, 11)
    figure.update_xaxes(visible=False, fixedrange=True, range=xs[[0, -1]]).update_yaxes(
        visible=False, fixedrange=True, range=ys[[0, -1]]
    )
    return legend_below(styled(figure, 440)), facts | {"wrong": f"{(labels != truth).sum()}"}


def kinds(kind: str, rate: int) -> Shown:
    noise = inject_noise(
        shared_sample("digits"), rate / 100, kind=kind, sparsity=0.6 * (kind == "sparse")
    )
    found = audit(noise.data, progress=False)
    moves = noise.transition.to_numpy()
    strays = moves * (1 - np.eye(len(moves)))
    assert found.score is not None
    facts = {
        "cells": f"{(strays > 0).sum()}",
        "largest": f"{strays.max():.0%}",
        "outvoted": f"{(strays.max(1) >= moves.diagonal()).sum()}",
        "estimate": f"{found.noise_rate.value:.0%}",
        "mistakes": f"{found.score.mistakes:,.0f}",
    }
    return found.plot_joint(values="rates", diagonal=True), facts


def _accuracy(X: Floats, labels: Codes) -> float:
    """Of a linear model that gets 300 steps, with batches that grow with the rows."""
    run, (*_, test, answers) = Run.of(device="cpu"), split("digits", 1200)
    own = (X, labels, np.ones(len(X)), np.arange(len(X)))
    examples = Examples(*(tensor(values, run.device) for values in own))
    network = new_network(linear, examples.X.shape[1:], 10, run)
    train(network, examples, Objective(), Schedule(30, -(-len(X) // 10), 0.02), run)
    return float(np.mean(logits(network, tensor(test, run.device)).argmax(1).numpy() == answers))


@cache
def _diluted(clean: int, added: int) -> tuple[float, float]:
    """With random labels added to the clean rows, and with them in their place."""
    (X, truth, *_), rng = split("digits", 1200), np.random.default_rng(0)
    rows = np.append(np.arange(clean), rng.integers(len(X), size=clean * added))
    labels = np.append(truth[:clean], rng.integers(10, size=clean * added))
    replaced = np.where(
        np.arange(clean) < clean / (1 + added), truth[:clean], rng.integers(10, size=clean)
    )
    return _accuracy(X[rows], labels), _accuracy(X[:clean], replaced)


def massive(added: int, clean: int) -> Shown:
    curves = np.array([_diluted(clean, each) for each in ADDED])
    figure, at = go.Figure(), ADDED.index(added)
    looks = {
        "random labels are added": (ESTIMATE, "circle"),
        "they replace right ones, in that ratio": (RIVAL, "square"),
    }
    for curve, (name, (colour, symbol)) in zip(curves.T, looks.items(), strict=True):
        marker = {
            "symbol": symbol,
            "size": [18 if each == added else 8 for each in ADDED],
            "opacity": 1,
        }
        figure.add_scatter(
            x=list(map(str, ADDED)),
            y=curve,
            name=name,
            line={"color": colour, "width": 3},
            marker=marker,
            hovertemplate="%{y:.0%}",
        )
    figure.add_scatter(
        x=[str(ADDED[0]), str(ADDED[-1])], y=[0.1, 0.1], name="chance", mode="lines", line=TRUE_LINE
    )
    figure.update_xaxes(title="random labels for each right one", type="category")
    figure.update_yaxes(title="test accuracy", tickformat=".0%", range=[0, 1.02])
    facts = {
        "accuracy": curves[at, 0],
        "replaced": curves[at, 1],
        "without": curves[0, 0],
        "wrong": 0.9 * added / (1 + added),
    }
    return legend_below(styled(figure, 420)), {
        name: f"{value:.0%}" for name, value in facts.items()
    }

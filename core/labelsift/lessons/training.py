"""Lessons on training: how a network memorises, and how two keep each other from it."""

from functools import cache

import numpy as np
import torch
from plotly.subplots import make_subplots
from torch import Tensor, nn

from labelsift.base.arrays import BLANK, Floats, Mask
from labelsift.base.device import generator
from labelsift.base.run import Run
from labelsift.data.samples import shared_sample
from labelsift.figures.theme import ESTIMATE, PALETTE, RIVAL, TRUE_LINE, legend_below, styled
from labelsift.functions import inject_noise
from labelsift.lessons.stage import RED, Shown, draw_points, split
from labelsift.methods.fitting import build_method, fit_method
from labelsift.methods.margins import uphill
from labelsift.methods.predictors import Inputs, Network, Predictor
from labelsift.methods.trainer import Recipe, Trainer

ROWS, EPOCHS = 400, 60
WATCHED = (1, 2, 3, 5, 8, 12, 16, 20, 25, 30, 40, 50, 60)  # epochs


def critical_share(network: nn.Module, X: Tensor, box: float = 0.2) -> float:
    """Arpit et al. 2017: the share of rows that a noisy climb within a small box reclassifies."""
    guess, random = network(X).argmax(1), generator(0)
    move, critical = torch.zeros_like(X), torch.zeros(len(X), dtype=torch.bool)
    for _ in range(4):
        step = uphill(network, X + move, guess).sign() + 0.2 * torch.randn(
            X.shape, generator=random
        )
        move = (move + box / 3 * step).clamp(-box, box)
        critical |= network(X + move).argmax(1) != guess
    return float(critical.float().mean())


@cache
def _watched(method: str, rate: int) -> tuple[Mask, dict[str, Floats]]:
    """Which labels are wrong, and how things stand at each watched epoch."""
    X, truth, test, answers = split("digits", ROWS)
    noise, seen = inject_noise(truth, rate / 100), list[dict[str, object]]()
    own, held = (Inputs(rows, torch.from_numpy(rows)) for rows in (X, test))
    recipe = Recipe(epochs=EPOCHS, noise_rate=rate / 100)
    trainer = Trainer(
        own,
        noise.labels,
        np.full(ROWS, BLANK),
        10,
        recipe,
        Run.of(device="cpu"),
        lambda: (shared_sample("digits"), np.arange(0)),
    )
    running = build_method(method, {}, trainer)

    def watch(done: float, loss: float, predictor: Predictor) -> None:
        if round(done * EPOCHS) in WATCHED and isinstance(predictor, Network):
            probs = predictor.probs(own).numpy()
            seen.append(
                {
                    "loss": -np.log(probs[np.arange(ROWS), noise.labels] + 1e-6),
                    "fitted": probs.argmax(1) == noise.labels,
                    "kept": np.ones(ROWS, bool)
                    if running.chosen is None
                    else running.chosen.numpy().copy(),
                    "test": np.mean(predictor.probs(held).argmax(1).numpy() == answers),
                    "critical": critical_share(predictor.module, held.X[:200]),
                }
            )

    trainer.watch = watch
    fit_method(running)
    return noise.flipped, {name: np.array([each[name] for each in seen]) for name in seen[0]}


def memorisation(rate: int) -> Shown:
    wrong, seen = _watched("cross_entropy", rate)
    calm = _watched("cross_entropy", 0)[1]["critical"]
    right, memorised = (seen["fitted"][:, rows].mean(1) for rows in (~wrong, wrong))
    titles = ["What the network gets right", "Test rows close to a boundary"]
    figure = make_subplots(1, 2, subplot_titles=titles, column_widths=[0.6, 0.4])
    curves: list[tuple[int, str, Floats, dict, str]] = [
        (1, "right labels fitted", right, {"color": ESTIMATE}, "circle"),
        (1, "wrong labels fitted", memorised, {"color": RIVAL}, "x"),
        (1, "test accuracy", seen["test"], {"color": PALETTE[2]}, "square"),
        (2, "critical sample ratio", seen["critical"], {"color": PALETTE[3]}, "diamond"),
        (2, "the same without noise", calm, TRUE_LINE, "diamond-open"),
    ]
    for column, name, values, line, symbol in curves:
        figure.add_scatter(
            x=WATCHED,
            y=values,
            name=name,
            line=line | {"width": 3},
            marker={"symbol": symbol, "size": 8},
            hovertemplate="%{y:.0%}",
            row=1,
            col=column,
        )
    figure.update_xaxes(title="epoch", type="log", tickvals=[1, 2, 5, 10, 20, 50]).update_yaxes(
        tickformat=".0%", range=[0, 1.03]
    )
    best = int(seen["test"].argmax())
    facts = {
        "memorised": memorised[-1],
        "early": memorised[best],
        "best": seen["test"][best],
        "last": seen["test"][-1],
        "critical": seen["critical"][-1],
        "calm": calm[-1],
    }
    return legend_below(styled(figure, 440)), {
        name: f"{value:.0%}" for name, value in facts.items()
    } | {"epoch": f"{WATCHED[best]}"}


def small_loss(epoch: int, rate: int) -> Shown:
    titles, at = ["Plain training", "Co-teaching"], WATCHED.index(epoch)
    figure, facts = (
        make_subplots(1, 2, subplot_titles=titles, shared_yaxes=True, horizontal_spacing=0.03),
        {},
    )
    for column, (name, method) in enumerate(
        {"plain": "cross_entropy", "peers": "co_teaching"}.items(), 1
    ):
        wrong, seen = _watched(method, rate)
        places, kept = np.column_stack([np.arange(ROWS), seen["loss"][at]]), seen["kept"][at] > 0
        draw_points(figure, places, ~wrong, "right label", {"color": ESTIMATE, "size": 6}, column)
        draw_points(
            figure, places, wrong, "wrong label", {"color": RIVAL, "symbol": "x", "size": 8}, column
        )
        draw_points(
            figure,
            places,
            ~kept,
            "left out in this epoch",
            {"symbol": "circle-open", "size": 14, "color": RED},
            column,
        )
        facts[name], facts[f"{name}_purity"] = (
            f"{seen['test'][at]:.0%}",
            f"{np.mean(~wrong[kept]):.0%}",
        )
    figure.update_traces(selector={"name": "left out in this epoch"}, showlegend=True, col=2)
    figure.update_xaxes(title="row").update_yaxes(range=[-0.4, 14.4]).update_yaxes(
        title="loss on the given label", col=1
    )
    return legend_below(styled(figure, 440)), facts

"""A small network that turns signals into the chance that a label is wrong.

It was fitted once, by tools/fit_judge.py, on simulated audits whose truth is known. So its answer
is the chance under that simulation's mix of data and noise. It learns nothing from a user's data.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, silu

from labelsift.base.arrays import Floats
from labelsift.detect.signals import Signals

Weights = Mapping[str, Tensor]
REACH = 5  # standard deviations; a signal further from anything simulated is cut off there
CHANNEL = 0.285  # the channel's own say, which keeps the order of rows that the network finds alike
FEW = 150  # rows, on which a channel can explain away any single error
DOUBT = 2.9  # log odds, added in so far as the disagreement is put down to overlap


def forward(weights: Weights, rows: Tensor, summary: Tensor) -> tuple[Tensor, Tensor]:
    """The log odds that each row is wrong, and two shares for the data set.

    They are the least noise over the disagreement, and the chance that the classes merely overlap
    as plain clouds do.
    """

    def layer(name: str, inputs: Tensor) -> Tensor:
        return linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def standard(name: str, inputs: Tensor) -> Tensor:
        return ((inputs - weights[f"{name}.mean"]) / weights[f"{name}.std"]).clamp(-REACH, REACH)

    context = layer("context", silu(layer("summary", standard("summary", summary)))).tanh()
    rows = standard("rows", rows)
    hidden = silu(
        layer("hidden", silu(layer("rows", rows) + layer("shift", context)[..., None, :]))
    )
    slopes = layer("slopes", context)[..., None]
    log_odds = layer("out", hidden) + rows @ slopes
    return log_odds[..., 0], layer("shares", context).sigmoid()


@cache
def _weights(source: str) -> dict[str, Tensor]:
    with files(__package__).joinpath(f"judge_{source}.npz").open("rb") as file:
        return {name: torch.from_numpy(values) for name, values in np.load(file).items()}


def judge(signals: Signals) -> tuple[Floats, float]:
    """The chance that each judged row is wrong, and the least noise rate that is plausible."""
    weights = {name: w.to(signals.rows) for name, w in _weights(signals.source).items()}
    parts = [forward(weights, rows, signals.summary) for rows in signals.rows.split(1 << 14)]
    say = CHANNEL * max(0.0, 1 - FEW / len(signals.rows))
    log_odds = torch.cat([odds for odds, _ in parts]).lerp(signals.log_odds, say)
    (least, plain), differ = parts[0][1].tolist(), max(signals.disagreement, 1e-3)
    # Errors that follow a pattern look like overlap, so not all that seems overlap is.
    overlap = max(0.0, 1 - 1.38 * float(log_odds.sigmoid().mean()) / differ)
    log_odds += overlap * (1 - plain) * (DOUBT if signals.beliefs.shape[1] > 2 else DOUBT / 4)
    p_wrong = log_odds.clamp(-20, 14).sigmoid().cpu().numpy()
    rate = float(p_wrong.mean())
    return p_wrong, max(0.885 * least * differ, (1 - plain) * (0.1 + 0.5 * rate) * rate)

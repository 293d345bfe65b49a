"""Make the judge's weights: python tools/fit_judge.py (about half an hour on two cores).

It needs Fashion-MNIST, as the benchmarks do. None of the reference data is used.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from labelsift.detect import judge
from simulate import OVERLAPPING, WORLDS, Case, simulate

STEPS = 4000
CAUTION = 3.0  # how much more it matters to leave plain overlap alone
LEAST = 0.06  # the quantile of the noise rate that the range starts at


def _start(rows: Tensor, summary: Tensor) -> dict[str, Tensor]:
    width, context, hidden = rows.shape[-1], 16, 48
    shapes = {
        "summary": (summary.shape[-1], 64),
        "context": (64, context),
        "rows": (width, hidden),
        "shift": (context, hidden),
        "hidden": (hidden, hidden),
        "out": (hidden, 1),
        "slopes": (context, width),
        "shares": (context, 2),
    }
    layers = nn.ModuleDict({name: nn.Linear(*shape) for name, shape in shapes.items()})
    weights: dict[str, Tensor] = dict(layers.named_parameters())
    weights["slopes.weight"].data *= 0.1
    for name, inputs in [("rows", rows.flatten(0, 1)), ("summary", summary)]:
        weights |= {f"{name}.mean": inputs.mean(0), f"{name}.std": inputs.std(0) + 1e-3}
    return weights


def fit(cases: list[Case], seed: int = 0) -> dict[str, Tensor]:
    torch.manual_seed(seed)
    rows, summary, shares, wrong, rate, disagreement = (
        torch.tensor(np.array([getattr(case, name) for case in cases]), dtype=torch.float32)
        for name in ("rows", "summary", "weights", "wrong", "rate", "disagreement")
    )
    # A mistake matters more where there are few to make.
    shares = shares / (disagreement[:, None] + 0.03)
    plain = torch.tensor([float(case.mishap == "overlap") for case in cases])
    shares *= 1 + (CAUTION - 1) * plain[:, None]
    weights = _start(rows, summary)
    learnt = [values for values in weights.values() if values.requires_grad]
    optimiser = torch.optim.AdamW(learnt, weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=STEPS)
    for _ in range(STEPS):
        batch, some = torch.randint(len(cases), (128,)), slice(int(torch.randint(3, ())), None, 3)
        # Blurring the summary keeps the network from knowing a simulated data set by it.
        blur = 0.15 * weights["summary.std"] * torch.randn_like(summary[batch])
        log_odds, about = judge.forward(weights, rows[batch, some], summary[batch] + blur)
        loss = nn.functional.binary_cross_entropy_with_logits(
            log_odds, wrong[batch, some], shares[batch, some], reduction="sum"
        )
        short = (rate[batch] - about[:, 0] * disagreement[batch]) / (disagreement[batch] + 0.03)
        loss = 3 * loss + 2 * torch.maximum(LEAST * short, (LEAST - 1) * short).sum()
        loss += 0.3 * nn.functional.binary_cross_entropy(
            about[:, 1], plain[batch], 1 + CAUTION * plain[batch], reduction="sum"
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return {name: values.detach() for name, values in weights.items()}


def save(cases: list[Case]) -> None:
    for source in ("features", "probabilities"):
        weights: dict[str, Any] = fit([case for case in cases if case.source == source])
        np.savez(Path(judge.__file__).with_name(f"judge_{source}.npz"), **weights)


if __name__ == "__main__":
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        save([case for found in pool.map(simulate, range(WORLDS + OVERLAPPING)) for case in found])

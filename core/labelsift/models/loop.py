"""The one training loop. A way of training is an `Objective` plugged into it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from labelsift.base.arrays import chunks
from labelsift.base.device import generator
from labelsift.base.run import Run


@dataclass(frozen=True)
class Examples:
    X: Tensor
    labels: Tensor
    weights: Tensor
    rows: Tensor  # stable numbers, for objectives that keep something for each row

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Tensor) -> "Examples":
        return Examples(
            *(v.index_select(0, chosen) for v in (self.X, self.labels, self.weights, self.rows))
        )


@dataclass(frozen=True)
class Schedule:
    """The budget, and the settings of AdamW."""

    epochs: int
    batch_size: int = 128
    learning_rate: float = 3e-3
    weight_decay: float = 0.05


class Objective:
    """Weighted cross-entropy. Subclasses change the loss, or act between steps and epochs."""

    done = 0.0  # the share of the run that is over

    def loss(self, network: nn.Module, batch: Examples) -> Tensor | None:
        """None skips the step."""
        return (self.row_losses(network(batch.X), batch) * batch.weights).mean()

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        return cross_entropy(logits, batch.labels)

    def batches(self, order: Tensor, size: int) -> Sequence[Tensor]:
        """One epoch's batches, from the rows in random order."""
        return order.tensor_split(math.ceil(len(order) / size))

    def rate(self) -> float:
        """A factor on the learning rate: a brief warm-up, and then a cosine."""
        return min(1, self.done / 0.03) * (1 + math.cos(math.pi * self.done)) / 2

    def parameters(self) -> list[Tensor]:
        """What is learnt beside the network, without weight decay."""
        return []

    def before_epoch(self, network: nn.Module, epoch: int) -> None:
        """`done` already says how far the run is."""

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        """Return False to stop."""
        return True


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """For each row, against a class number or a distribution over the classes."""
    return nn.functional.cross_entropy(logits, targets, reduction="none")


class EarlyStopping(Objective):
    """Remembers the weights that did best on held-out rows, from before wrong labels are learnt."""

    def __init__(self, held_out: Examples, patience: int) -> None:
        self.held_out, self.patience = held_out, patience
        self.best_loss, self.best_epoch = math.inf, 0
        self.best_state: dict[str, Tensor] = {}

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        loss = float(
            nn.functional.cross_entropy(logits(network, self.held_out.X), self.held_out.labels)
        )
        if loss < self.best_loss:
            self.best_loss, self.best_epoch = loss, epoch
            self.best_state = {name: value.clone() for name, value in network.state_dict().items()}
        return epoch - self.best_epoch < self.patience


def train(
    network: nn.Module,
    examples: Examples,
    objective: Objective,
    schedule: Schedule,
    run: Run,
    on_epoch: Callable[[float, float], None] = lambda done, loss: None,
) -> None:
    learnt = [values for values in network.parameters() if values.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": learnt},
        {"params": objective.parameters(), "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)
    random = generator(run.seed)
    for epoch in range(schedule.epochs):
        objective.done = epoch / schedule.epochs
        objective.before_epoch(network, epoch)
        network.train()
        order = torch.randperm(len(examples), generator=random).to(run.device)
        batches, losses = objective.batches(order, schedule.batch_size), []
        for at, chosen in enumerate(batches):
            objective.done = (epoch + (at + 0.5) / len(batches)) / schedule.epochs
            run.progress("Training a network", objective.done)
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * objective.rate()
            if (loss := objective.loss(network, examples[chosen])) is not None:
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                losses.append(loss.detach())
        go_on = objective.after_epoch(network, epoch)
        on_epoch((epoch + 1) / schedule.epochs, float(sum(losses) / len(losses)) if losses else 0)
        if not go_on:
            break


@torch.no_grad()
def logits(network: nn.Module, X: Tensor) -> Tensor:
    network.eval()
    return torch.cat([network(X[part]) for part in chunks(len(X), X[0].numel(), 1 << 19)])

"""The one training loop. A way of training is an `Objective` plugged into it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from labelsift.base.arrays import chunks
from labelsift.base.device import generator, repeatable_convolutions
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


class _AdamW:
    """torch's functional form. Its class takes a second to import, and slows a small step."""

    def __init__(self, parameters: Iterable[Tensor], decay: float) -> None:
        self._decay = decay
        self._state = [
            (p, torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(())) for p in parameters
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Uses up the gradients."""
        moved = [(p, p.grad, *state) for p, *state in self._state if p.grad is not None]
        if moved:
            values, slopes, means, squares, steps = map(list, zip(*moved, strict=True))
            fixed: dict[str, Any] = {
                "beta1": 0.9,
                "beta2": 0.999,
                "eps": 1e-8,
                "amsgrad": False,
                "maximize": False,
            }
            adamw(
                values,
                slopes,
                means,
                squares,
                [],
                steps,
                fused=True,
                lr=rate,
                weight_decay=self._decay,
                **fixed,
            )
            for parameter in values:
                parameter.grad = None


@repeatable_convolutions()
def train(
    network: nn.Module,
    examples: Examples,
    objective: Objective,
    schedule: Schedule,
    run: Run,
    on_epoch: Callable[[float, float], None] = lambda done, loss: None,
) -> None:
    optimisers = [
        _AdamW(network.parameters(), schedule.weight_decay),
        _AdamW(objective.parameters(), 0),
    ]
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
            if (loss := objective.loss(network, examples[chosen])) is not None:
                loss.backward()
                for optimiser in optimisers:
                    optimiser.step(schedule.learning_rate * objective.rate())
                losses.append(loss.detach())
        go_on = objective.after_epoch(network, epoch)
        on_epoch((epoch + 1) / schedule.epochs, float(sum(losses) / len(losses)) if losses else 0)
        if not go_on:
            break


@torch.no_grad()
def logits(network: nn.Module, X: Tensor) -> Tensor:
    network.eval()
    return torch.cat([network(X[part]) for part in chunks(len(X), X[0].numel(), 1 << 19)])

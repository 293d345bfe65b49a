"""The one training loop. A way of training is an `Objective` plugged into it."""

import math
from dataclasses import dataclass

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
            self.X[chosen], self.labels[chosen], self.weights[chosen], self.rows[chosen]
        )


@dataclass(frozen=True)
class Schedule:
    """AdamW, with a rate that warms up briefly and then falls along a cosine."""

    epochs: int
    batch_size: int = 128
    learning_rate: float = 3e-3
    weight_decay: float = 0.05


class Objective:
    """Weighted cross-entropy. Subclasses change the loss, or act between epochs."""

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        losses = nn.functional.cross_entropy(network(batch.X), batch.labels, reduction="none")
        return (losses * batch.weights).mean()

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        """Return False to stop."""
        return True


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
    network: nn.Module, examples: Examples, objective: Objective, schedule: Schedule, run: Run
) -> None:
    optimiser = torch.optim.AdamW(
        network.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    random, n_batches = generator(run.seed), math.ceil(len(examples) / schedule.batch_size)
    for epoch in range(schedule.epochs):
        network.train()
        order = torch.randperm(len(examples), generator=random).to(run.device)
        for at, chosen in enumerate(order.tensor_split(n_batches)):
            done = (epoch + (at + 0.5) / n_batches) / schedule.epochs
            run.progress("Training a network", done)
            shape = min(1, done / 0.03) * (1 + math.cos(math.pi * done)) / 2
            optimiser.param_groups[0]["lr"] = schedule.learning_rate * shape
            optimiser.zero_grad()
            objective.loss(network, examples[chosen]).backward()
            optimiser.step()
        if not objective.after_epoch(network, epoch):
            break


@torch.no_grad()
def logits(network: nn.Module, X: Tensor) -> Tensor:
    network.eval()
    return torch.cat([network(X[part]) for part in chunks(len(X), X[0].numel(), 1 << 19)])

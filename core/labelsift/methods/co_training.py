"""Co-training: two views of the columns label rows for each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from labelsift.methods.method import Method, at_labels, choice, share, smallest
from labelsift.methods.predictors import Predictor
from labelsift.models.loop import Examples, logits


class Views(nn.Module):
    """A network for each view. They predict the product of their probabilities."""

    masks: Tensor

    def __init__(self, networks: list[nn.Module], first: Tensor) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)
        self.register_buffer("masks", torch.stack([first, ~first]))

    def forward(self, X: Tensor) -> Tensor:
        return self.each(X).sum(0)

    def each(self, X: Tensor) -> Tensor:
        pairs = zip(self.networks, self.masks, strict=True)
        return torch.stack([network(X * mask).log_softmax(1) for network, mask in pairs])


@dataclass(eq=False)
class CoTraining(Method):
    views: str = choice("how the columns are split in two", "random", "halves")
    warm_up: float = share(0.15, "share of the run on the labelled rows alone")
    admitted: float = share(0.8, "share of the unlabelled rows that gets a label in the end")

    def start(self) -> None:
        trainer, own = self.trainer, self.trainer.examples
        X = own.X if trainer.unlabelled is None else torch.cat([own.X, trainer.unlabelled])
        rows = torch.arange(len(X), device=X.device)
        labels = nn.functional.pad(own.labels, (0, len(X) - len(own)))
        self.rows = Examples(X, labels, torch.ones_like(rows).float(), rows)
        believed = at_labels(trainer.beliefs, own.labels) > 0.5
        self.labelled = nn.functional.pad(believed | ~believed.any(), (0, len(X) - len(own)))
        self.pool, self.prior = int((~self.labelled).sum()), trainer.beliefs.mean(0)
        self.corrected, self.chosen = labels[: len(own)], self.labelled[: len(own)]

    def network(self) -> nn.Module:
        row = self.rows.X[0]
        places = torch.arange(row.numel(), device=row.device)
        places = self.trainer.uniform(len(places)).argsort() if self.views == "random" else places
        first = (places < len(places) / 2).view(row.shape)
        return Views([self.trainer.new_network(), self.trainer.new_network()], first)

    def fit(self) -> Predictor:
        self.start()
        return self.trainer.train(self.network(), self, self.rows)

    @torch.no_grad()
    def before_epoch(self, network: Any, epoch: int) -> None:
        """Each view labels the rows that it is surest of, in the proportions of the classes."""
        waiting = (~self.labelled).nonzero()[:, 0]
        due = self.admitted * self.ramp(self.warm_up, 0.7) * self.pool - self.pool + len(waiting)
        if due < max(1, 0.1 * self.pool):
            return
        for own, mask in zip(network.networks, network.masks, strict=True):
            sure, guess = logits(own, self.rows.X[waiting] * mask).softmax(1).max(1)
            for label in guess.unique():
                alike = guess == label
                picks = waiting[alike][smallest(-sure[alike], float(due * self.prior[label]) / 2)]
                picks = picks[~self.labelled[picks]]
                self.rows.labels[picks], self.labelled[picks] = label, True

    def batches(self, order: Tensor, size: int) -> Sequence[Tensor]:
        return super().batches(order[self.labelled[order]], size)

    def loss(self, network: Any, batch: Examples) -> Tensor:
        return -at_labels(network.each(batch.X), batch.labels).mean(1).sum()

"""Sample choosing by two networks, each of which guards the other."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from labelsift.methods.method import Method, at_labels, mean_of, setting, share, smallest
from labelsift.methods.predictors import Peers
from labelsift.models.loop import Examples


class TwoNetworks(Method):
    """Logits are (2, rows, K), and losses (2, rows)."""

    def network(self) -> nn.Module:
        return Peers([self.trainer.new_network(), self.trainer.new_network()])

    def loss(self, network: Any, batch: Examples) -> Tensor | None:
        logits = network.each(batch.X)
        losses = -at_labels(logits.log_softmax(2), batch.labels)
        return self.pair_loss(losses, logits[0].argmax(1) != logits[1].argmax(1), batch)

    def pair_loss(self, losses: Tensor, disagree: Tensor, batch: Examples) -> Tensor | None:
        return (losses * batch.weights).mean(1).sum()


@dataclass(eq=False)
class Decoupling(TwoNetworks):
    warm_up: float = share(0.1, "share of the run on all rows")

    def pair_loss(self, losses: Tensor, disagree: Tensor, batch: Examples) -> Tensor | None:
        if self.done < self.warm_up:
            # Each warms up on its own half of the batch, or the two would hardly differ.
            return mean_of(losses, torch.stack([batch.rows % 2 == 0, batch.rows % 2 == 1]))
        self.choose(batch.rows, disagree)
        if not disagree.any():
            return None  # momentum and weight decay would still move the weights
        return (losses * disagree).sum() / disagree.sum().clamp(min=0.1 * len(batch))


@dataclass(eq=False)
class CoTeaching(TwoNetworks):
    ramp_up: float = share(0.1, "share of the run over which the forget rate rises")

    def start(self) -> None:
        self.forget = self.trainer.noise_rate

    def pair_loss(self, losses: Tensor, disagree: Tensor, batch: Examples) -> Tensor | None:
        return self.exchange(losses, torch.ones_like(disagree), batch)

    def exchange(self, losses: Tensor, among: Tensor, batch: Examples) -> Tensor:
        """Each network learns from the rows on which the other's loss is smallest."""
        keep = 1 - self.forget * self.ramp(0, self.ramp_up)
        picks = smallest(losses.where(among, torch.inf), keep * int(among.sum()))
        self.choose(batch.rows, picks[0])
        return mean_of(losses, self.emphasis(picks) * batch.weights)

    def emphasis(self, picks: Tensor) -> Tensor:
        return picks.flip(0)


@dataclass(eq=False)
class CoMining(CoTeaching):
    mu: float = setting(1.0, "further weight of a row that both networks keep")

    def emphasis(self, picks: Tensor) -> Tensor:
        return picks.flip(0) + self.mu * picks.all(0)


@dataclass(eq=False)
class CoTeachingPlus(CoTeaching):
    warm_up: float = share(0.3, "share of the run with plain Co-teaching")

    def pair_loss(self, losses: Tensor, disagree: Tensor, batch: Examples) -> Tensor | None:
        if self.done < self.warm_up:
            return super().pair_loss(losses, disagree, batch)
        if not disagree.any():
            self.choose(batch.rows, disagree)
            return None
        # As in Decoupling, a few rows must not take a step as long as a whole batch would.
        few = (disagree.sum() / len(batch)).clamp(max=1)
        return few * self.exchange(losses, disagree, batch)

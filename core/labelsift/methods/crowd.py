"""Learning from each annotator's own labels."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from labelsift.base.arrays import rank_within
from labelsift.methods.method import Method, mean_of, setting, share
from labelsift.models.loop import Examples, cross_entropy


@dataclass(eq=False)
class CrowdLayer(Method):
    warm_up: float = share(0.05, "share of the run on each row's one label")
    pace: float = setting(3.0, "of the annotators' layers, against the network's")

    def start(self) -> None:
        trainer, votes = self.trainer, self.trainer.votes
        assert votes is not None
        places = rank_within(votes.rows, votes.annotators)
        # For each row, who voted and for what; -1 fills the places that are left.
        self.ballots = trainer.examples.labels.new_full(
            (len(trainer.given), int(places.max()) + 1, 2), -1
        )
        for side, values in enumerate((votes.annotators, votes.codes)):
            self.ballots[trainer.tensor(votes.rows), trainer.tensor(places), side] = trainer.tensor(
                values
            )
        self.eye = torch.eye(trainer.n_classes, device=trainer.run.device)
        self.moves = self.eye.new_zeros(len(votes.names), *self.eye.shape, requires_grad=True)

    def parameters(self) -> list[Tensor]:
        return [self.moves]

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        self.transition = (self.eye + self.pace * self.moves.detach()).softmax(2).mean(0)
        return True

    def loss(self, network: nn.Module, batch: Examples) -> Tensor | None:
        if self.done < self.warm_up:
            return super().loss(network, batch)
        rows, places = (self.ballots[batch.rows, :, 0] >= 0).nonzero().T
        if not len(rows):
            return None
        who, said = self.ballots[batch.rows[rows], places].T
        probs = network(batch.X).softmax(1)[rows]
        # Unlike indexing, an embedding sums its gradient in one order on every device.
        moves = nn.functional.embedding(who, self.moves.flatten(1)).unflatten(1, self.eye.shape)
        scores = probs + self.pace * (probs[:, None] @ moves)[:, 0]
        return mean_of(cross_entropy(scores, said), batch.weights[rows])

"""Prototypes and codes: the classifier learns from groups of rows, or about groups of classes."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from labelsift.methods.cleannet import centres_of
from labelsift.methods.method import Method, hidden_width, setting, with_hidden
from labelsift.methods.weighting import Bags
from labelsift.models.loop import Examples, cross_entropy


@dataclass(eq=False)
class MetaCleaner(Bags):
    size: int = setting(4, "rows in a prototype", 1, 32)

    def network(self) -> nn.Module:
        network = super().network()
        width = hidden_width(network, self.trainer.inputs.X)
        self.weigher = self.trainer.helper(width + 1, 32, 1)
        self.weights = self.scores = torch.ones_like(self.trainer.examples.weights)
        return network

    def parameters(self) -> list[Tensor]:
        return list(self.weigher.parameters())

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        logits, hidden = (
            v.reshape(-1, self.size, v[0].numel()) for v in with_hidden(network, batch.X)
        )
        hidden = nn.functional.normalize(hidden.detach(), dim=2)
        apart = hidden - hidden.mean(1, keepdim=True)
        far = apart.norm(dim=2, keepdim=True)
        far = far / (far.mean(1, keepdim=True) + 1e-6) - 1
        scores = self.weigher(torch.cat([apart, 10 * far], 2)).sigmoid() + 1e-3
        shares = scores / scores.sum(1, keepdim=True)
        self.scores[batch.rows[:: self.size]] = self.size * shares.detach()[:, 0, 0]
        # The last layer is linear, so the prototype's logits are the same blend of the rows'.
        return cross_entropy((shares * logits).sum(1), batch.labels[:: self.size]).mean()


class Coded(nn.Module):
    """A head for each partition of the classes in two. `codes` is (partitions, K), of 0 and 1."""

    codes: Tensor

    def __init__(self, body: nn.Module, heads: nn.Module, codes: Tensor) -> None:
        super().__init__()
        self.body, self.heads = body, heads
        self.register_buffer("codes", codes)

    def forward(self, X: Tensor) -> Tensor:
        """Each class's log probability by the heads, which repeat each other about that often."""
        sides, log = self.heads(with_hidden(self.body, X)[1].flatten(1)), nn.functional.logsigmoid
        repeats = max(1, len(self.codes) / 8)
        return (log(sides) @ self.codes + log(-sides) @ (1 - self.codes)) / repeats


@dataclass(eq=False)
class Combinatorial(Method):
    partitions: int = setting(100, "of the classes in two groups", 1, 2000)

    def codes(self) -> Tensor:
        """Classes that lie near each other, in a few random columns, share a group."""
        trainer, examples = self.trainer, self.trainer.examples
        members = nn.functional.normalize(trainer.one_hot(examples.labels).T, p=1)
        means, codes = members @ examples.X.flatten(1), []
        for _ in range(self.partitions):
            columns = trainer.uniform(means.shape[1]).argsort()[
                : max(2, round(means.shape[1] ** 0.5))
            ]
            seen = means[:, columns]
            centres = centres_of(seen[trainer.uniform(len(seen)).argsort()], 2)
            codes.append(torch.cdist(seen, centres).argmin(1).float())
        found = torch.stack(codes)
        twins = (torch.cdist(found.T, found.T, p=1) <= 0.1 * len(found)).sum(1) > 1
        return torch.cat([found, torch.eye(len(means)).to(found)[twins]])

    def network(self) -> nn.Module:
        body, codes = super().network(), self.codes()
        width = hidden_width(body, self.trainer.inputs.X)
        return Coded(body, self.trainer.helper(width, len(codes)), codes)

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        return -logits.gather(1, batch.labels[:, None])[:, 0]

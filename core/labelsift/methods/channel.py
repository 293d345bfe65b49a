"""The noisy channel: the network predicts the true class, and a matrix turns that into labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from labelsift.base.device import tensor
from labelsift.methods.curricula import density
from labelsift.methods.method import Method, choice, hidden_width, share, with_hidden
from labelsift.models.loop import Examples, cross_entropy, logits
from labelsift.noise.matrices import shares_of


def forward_losses(scores: Tensor, log_channel: Tensor) -> Tensor:
    """−log Σ_i p_i T[i, y], given log T[·, y] for each row."""
    return -(scores.log_softmax(1) + log_channel).logsumexp(1)


def by_rows(counts: Tensor) -> Tensor:
    return tensor(shares_of(counts.cpu().numpy()), counts.device)


class Corrected(Method):
    """The forward loss, with a matrix that stays fixed."""

    def use(self, transition: Tensor) -> None:
        self.transition, self.log_channel = transition, (transition.T + 1e-7).log()

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        return forward_losses(logits, self.log_channel[batch.labels])


@dataclass(eq=False)
class Forward(Corrected):
    estimate: str = choice("where the matrix comes from", "detector", "anchors")

    def start(self) -> None:
        counts = self.trainer.joint if self.estimate == "detector" else self._anchors()
        self.use(by_rows(counts))

    def _anchors(self) -> Tensor:
        """For each class, the probabilities of a row that is nearly the surest of it."""
        probs, labels = self.trainer.cross_fit(3)[0], self.trainer.examples.labels
        places = (0.3 * labels.bincount(minlength=probs.shape[1])).clamp(max=0.03 * len(probs))
        ranked = probs.argsort(0, descending=True)
        return probs[ranked.gather(0, places.long()[None])[0]]


@dataclass(eq=False)
class Backward(Forward):
    conditioning: float = share(0.0, "share of the identity that is mixed into the matrix")

    def use(self, transition: Tensor) -> None:
        eye = torch.eye(len(transition))
        mixed = self.conditioning * eye + (1 - self.conditioning) * transition.cpu()
        self.transition, self.inverse = (
            transition,
            torch.linalg.pinv(mixed, rtol=0.02).to(transition),
        )

    def terms(self, logits: Tensor, batch: Examples) -> Tensor:
        """(T⁻¹)[y, j] × −log p_j. Summed over j, it is an unbiased estimate of the clean loss."""
        return self.inverse[batch.labels] * -logits.log_softmax(1).clamp(min=-16)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        # No class's clean loss can be negative. Where its estimate is, the network has overfitted.
        return self.terms(network(batch.X), batch).mean(0).abs().sum()


class Glc(Corrected):
    def start(self) -> None:
        trainer, trusted = self.trainer, self.trainer.trusted
        probs = trainer.learn(~trusted, share=0.25).probs(trainer.inputs)
        self.use(self.from_trusted(probs[trusted], trainer.examples.labels[trusted]))

    def from_trusted(self, probs: Tensor, truth: Tensor) -> Tensor:
        return by_rows(self.trainer.one_hot(truth).T @ probs)

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        plain = Method.row_losses(self, logits, batch)
        return plain.where(self.trainer.trusted[batch.rows], super().row_losses(logits, batch))


@dataclass(eq=False)
class NoiseAdaptation(Method):
    form: str = choice("whether the matrix depends on the row", "simple", "complex")
    warm_up: float = share(0.07, "share of the run before the layer is added")
    pace: float = share(0.1, "of the layer's learning; at 1 it drifts to the identity")

    def network(self) -> nn.Module:
        network, n_classes = super().network(), self.trainer.n_classes
        X = self.trainer.inputs.X
        self.bias = X.new_zeros(n_classes, n_classes, requires_grad=True)
        width = hidden_width(network, X) if self.form == "complex" else 0
        self.slopes = X.new_zeros(width, n_classes**2, requires_grad=True)
        return network

    def parameters(self) -> list[Tensor]:
        return [self.bias, self.slopes] if self.form == "complex" else [self.bias]

    def before_epoch(self, network: nn.Module, epoch: int) -> None:
        if self.transition is None and self.done >= self.warm_up:
            examples, one_hot = self.trainer.examples, self.trainer.one_hot
            guesses = logits(network, examples.X).argmax(1)
            counts = one_hot(guesses).T @ one_hot(examples.labels)
            self.transition = by_rows(counts + 1 / len(counts) + torch.eye(len(counts)).to(counts))
            self.first = self.transition.log()

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        if self.transition is not None:
            self.transition = (self.first + self.pace * self.bias.detach()).softmax(1)
        return True

    def loss(self, network: nn.Module, batch: Examples) -> Tensor | None:
        if self.transition is None:
            return super().loss(network, batch)
        scores, hidden = with_hidden(network, batch.X)
        layer = self.bias[None]
        if self.form == "complex":
            # Scaled down, or the layer would learn each row's label before the network its class.
            moves = hidden.flatten(1) @ self.slopes / len(self.slopes)
            layer = layer + moves.view(-1, *self.bias.shape)
        channel = (self.first + self.pace * layer).log_softmax(2).expand(len(batch), -1, -1)
        own = channel[torch.arange(len(batch)), :, batch.labels]
        return forward_losses(scores, own).mean()


@dataclass(eq=False)
class WeblyTwoStage(Method):
    first_stage: float = share(0.25, "share of the run on the easy rows alone")

    def start(self) -> None:
        examples = self.trainer.examples
        self.easy = self.trainer.trusted.clone()
        self.relation: Tensor | None = None
        for label in examples.labels.unique():
            own = examples.labels == label
            crowded = density(examples.X[own].flatten(1))
            self.easy[own] |= crowded >= crowded.median()

    def before_epoch(self, network: nn.Module, epoch: int) -> None:
        if self.relation is None and self.done >= self.first_stage:
            examples = self.trainer.examples
            counts = self.trainer.one_hot(examples.labels).T @ logits(network, examples.X).softmax(
                1
            )
            top = counts.topk(min(5, len(counts)))
            self.relation = by_rows(torch.zeros_like(counts).scatter(1, top.indices, top.values))
            self.transition = by_rows(counts.T)

    def batches(self, order: Tensor, size: int) -> Sequence[Tensor]:
        self.chosen = self.easy | (self.relation is not None)
        return super().batches(order[self.chosen[order]], size)

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        targets = batch.labels if self.relation is None else self.relation[batch.labels]
        return cross_entropy(logits, targets)

"""Label cleansing: the network's own view replaces a part of each label."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from labelsift.methods.method import Method, at_labels, entropy, mean_of, setting, share, smallest
from labelsift.methods.predictors import Predictor
from labelsift.models.loop import Examples, cross_entropy


@dataclass(eq=False)
class BootstrapSoft(Method):
    beta: float = share(0.95, "weight of the given label")

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        # The gradient must flow through the target, or this is cross-entropy with a lower rate.
        return self.beta * cross_entropy(logits, batch.labels) + (1 - self.beta) * entropy(logits)


@dataclass(eq=False)
class BootstrapHard(Method):
    beta: float = share(0.8, "weight of the given label")

    def row_losses(self, logits: Tensor, batch: Examples) -> Tensor:
        given, own = cross_entropy(logits, batch.labels), cross_entropy(logits, logits.argmax(1))
        return self.beta * given + (1 - self.beta) * own


@dataclass(eq=False)
class Pencil(Method):
    alpha: float = setting(0.1, "pull towards the given label, times K; from 1 no label can flip")
    beta: float = setting(0.4, "weight of the entropy")
    travel: float = setting(200.0, "the label step, summed over the epochs in which labels move")
    warm_up: float = share(0.12, "share of the run with cross-entropy")
    freeze: float = share(0.6, "share of the run after which the labels stay fixed")

    def start(self) -> None:
        self.corrected = self.trainer.examples.labels.clone()
        self.label_logits = 10 * self.trainer.one_hot(self.corrected)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor | None:
        if self.done < self.warm_up:
            return super().loss(network, batch)
        logits, log_q = network(batch.X), self.label_logits[batch.rows].log_softmax(1)
        p, q = logits.softmax(1), log_q.exp()
        divergence = -entropy(logits) - (p * log_q).sum(1)  # KL(p ‖ q)
        if self.done >= self.freeze:
            return divergence.mean()
        gradient = q - p.detach() + self.alpha * (q - self.trainer.one_hot(batch.labels))
        epochs = (self.freeze - self.warm_up) * self.trainer.schedule.epochs
        self.label_logits[batch.rows] -= min(self.travel / epochs, 10) * gradient
        self.corrected = self.label_logits.argmax(1)
        compatibility = -at_labels(log_q, batch.labels)
        return (divergence + self.alpha * compatibility + self.beta * entropy(logits)).mean()


@dataclass(eq=False)
class Selfie(Method):
    warm_up: float = share(0.15, "share of the run with cross-entropy")
    history: float = share(0.1, "share of the run for which predictions are remembered")
    epsilon: float = share(0.05, "the most uncertainty with which a row is relabelled")
    restarts: int = setting(1, "further runs, which keep the new labels", 0, 10)

    def fit(self) -> Predictor:
        self.labels = self.corrected = self.trainer.examples.labels.clone()
        self.refurbished = torch.zeros_like(self.trainer.trusted)
        self.noise = self.trainer.noise_rate
        for _ in range(self.restarts):
            self.start()
            self.trainer.prepare(self.network(), self, 1)
            self.noise = min(self.noise, 1 - float(self.refurbished.float().mean()))
        return super().fit()

    def start(self) -> None:
        self.guesses: list[Tensor] = []
        self.latest = self.labels.clone()

    def after_epoch(self, network: nn.Module, epoch: int) -> bool:
        length = max(2, round(self.history * self.trainer.schedule.epochs))
        self.guesses = [*self.guesses[1 - length :], self.latest.clone()]
        if len(self.guesses) == length and self.done >= self.warm_up:
            shares = sum(map(self.trainer.one_hot, self.guesses), torch.tensor(0.0)) / length
            uncertainty = torch.special.entr(shares).sum(1) / math.log(shares.shape[1])
            steady = uncertainty <= self.epsilon
            self.labels[steady] = shares.argmax(1)[steady]
            self.refurbished |= steady
        return True

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        logits = network(batch.X)
        self.latest[batch.rows] = logits.argmax(1)
        losses = cross_entropy(logits, self.labels[batch.rows])
        if self.done < self.warm_up:
            return losses.mean()
        clean = smallest(cross_entropy(logits, batch.labels), (1 - self.noise) * len(batch) + 0.99)
        self.choose(batch.rows, used := clean | self.refurbished[batch.rows])
        return mean_of(losses, used)

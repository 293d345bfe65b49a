"""Meta learning: a teacher shapes what the network learns from the labels."""

import copy
import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.func import functional_call

from labelsift.methods.method import Method, SoftTargets, setting, share
from labelsift.models.loop import Examples, cross_entropy


@dataclass(eq=False)
class Mlnt(Method):
    sets: int = setting(2, "synthetic label sets for each batch", 1, 50)
    inner_rate: float = setting(0.2, "length of the trial step")
    weight: float = setting(4.0, "of the meta loss")
    memory: float = share(0.25, "share of the run that the teacher's weights average over")

    def network(self) -> nn.Module:
        network = super().network()
        self.teacher = copy.deepcopy(network).eval().requires_grad_(False)
        return network

    def synthetic_labels(self, batch: Examples) -> Tensor:
        """(sets, rows): half of the rows take the label of one of their ten nearest."""
        X = batch.X.flatten(1)
        near = torch.cdist(X, X).topk(min(11, len(X)), largest=False)[1][:, min(1, len(X) - 1) :]
        picks = (self.trainer.uniform(len(X), self.sets) * near.shape[1]).long()
        swapped = self.trainer.uniform(self.sets, len(X)) < 0.5
        return batch.labels[near.gather(1, picks).T].where(swapped, batch.labels)

    @torch.no_grad()
    def _follow(self, network: nn.Module, batch: Examples) -> None:
        steps = self.trainer.schedule.epochs * len(self.trainer.examples) / len(batch)
        speed = 1 / max(1, steps * min(self.memory, self.done / 2))
        pairs = zip(self.teacher.state_dict().values(), network.state_dict().values(), strict=True)
        for slow, fast in pairs:
            slow.copy_(slow.lerp(fast, speed) if slow.is_floating_point() else fast)

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        self._follow(network, batch)
        logits = network(batch.X)
        loss = cross_entropy(logits, batch.labels).mean()
        if not self.weight or self.done < 0.05:
            return loss
        eta = self.weight * math.exp(-5 * (1 - self.ramp(0.05, 0.2)) ** 2)
        target = self.teacher(batch.X).softmax(1)
        learnt = {name: p for name, p in network.named_parameters() if p.requires_grad}
        for labels in self.synthetic_labels(batch):
            trial = cross_entropy(logits, labels).mean()
            slopes = torch.autograd.grad(
                trial, [*learnt.values()], retain_graph=True, materialize_grads=True
            )
            moved = {
                name: learnt[name] - self.inner_rate * slope
                for name, slope in zip(learnt, slopes, strict=True)
            }
            after = functional_call(network, moved, batch.X).log_softmax(1)
            loss = loss + eta / self.sets * nn.functional.kl_div(
                after, target, reduction="batchmean"
            )
        return loss


@dataclass(eq=False)
class Distillation(SoftTargets):
    balance: float = setting(-1.0, "weight of the given label; below 0 it is estimated", -1, 1)

    def start(self) -> None:
        trainer = self.trainer
        weight = self._estimated() if self.balance < 0 else self.balance
        taught = trainer.learn(trainer.trusted, share=1).probs(trainer.inputs)
        given = trainer.one_hot(trainer.examples.labels)
        self.targets = given.where(trainer.trusted[:, None], taught.lerp(given, weight))
        self.corrected = self.targets.argmax(1)

    def _estimated(self) -> float:
        """By how far a teacher and the labels each miss trusted rows that it never saw."""
        trainer = self.trainer
        held = trainer.trusted & (trainer.uniform(len(trainer.given)) < 0.3)
        truth = trainer.one_hot(trainer.examples.labels[held])
        by_labels = float(
            (trainer.one_hot(trainer.tensor(trainer.given)[held]) - truth).square().sum()
        )
        if held.sum() < 10 or not by_labels:
            return 0.5
        taught = trainer.learn(trainer.trusted & ~held, share=1).probs(trainer.inputs)
        by_teacher = float((taught[held] - truth).square().sum())
        return by_teacher / (by_teacher + by_labels)

"""CleanNet: a row is weighted by its likeness to what its class is learnt to look like."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from labelsift.methods.method import Method, mean_of, setting
from labelsift.methods.predictors import Predictor
from labelsift.models.loop import Examples
from labelsift.models.networks import new_network

MARGIN = 0.1


class Encoders(nn.Module):
    def __init__(self, shape: torch.Size, code: int) -> None:
        super().__init__()

        def layers(*widths: int) -> nn.Module:
            pairs = zip(widths, widths[1:], strict=False)  # noqa: RUF007
            return nn.Sequential(*(each for p in pairs for each in (nn.Linear(*p), nn.Tanh())))

        self.member, self.pooled = layers(shape[0], 128), layers(128, code)
        self.attention = nn.Sequential(layers(128, 64), nn.Linear(64, 1))
        self.query, self.decoder = layers(shape[0], 128, code), layers(code, 128, shape[0])

    def classes(self, references: Tensor) -> Tensor:
        """One code for each class, from (K, centres, d). The centres' order does not matter."""
        members = self.member(references)
        return self.pooled((self.attention(members).softmax(1) * members).sum(1))


def centres_of(X: Tensor, count: int) -> Tensor:
    """k-means. A class of fewer rows repeats them."""
    centres = X[torch.arange(count) * len(X) // count]
    for _ in range(5):
        members = nn.functional.one_hot(torch.cdist(X, centres).argmin(1), count).float().T
        centres = (members @ X + 1e-3 * centres) / (members.sum(1, keepdim=True) + 1e-3)
    return centres


@dataclass(eq=False)
class CleanNet(Method):
    centres: int = setting(16, "that stand for each class", 1, 256)
    wrong_weight: float = setting(5.0, "weight of a label that is known to be wrong")

    def fit(self) -> Predictor:
        trainer, examples = self.trainer, self.trainer.examples
        X = nn.functional.normalize(examples.X.flatten(1) - examples.X.flatten(1).mean(0))
        self.rows = replace(examples, X=X)
        owners = [X[examples.labels == code] for code in range(trainer.n_classes)]
        self.references = torch.stack(
            [centres_of(o if len(o) else X, self.centres) for o in owners]
        )
        self.verified = trainer.trusted.nonzero()[:, 0]
        self.given = trainer.tensor(trainer.given)
        encoders: Any = new_network(Encoders, X.shape[1:], 64, trainer.run)
        trainer.prepare(encoders, self, 0.3, self.rows)
        with torch.no_grad():
            likeness = self.likeness(encoders, X)[0].gather(1, examples.labels[:, None])[:, 0]
        self.weights = likeness.clamp(min=0).where(~trainer.trusted, 1) * (likeness >= MARGIN)
        self.chosen = self.weights > 0
        return trainer.learn(self.weights)

    def likeness(self, encoders: Any, X: Tensor) -> tuple[Tensor, Tensor]:
        """The cosine of each row with each class, and the error of rebuilding the row."""
        codes, unit = encoders.query(X), nn.functional.normalize
        error = (encoders.decoder(codes) - X).square().sum(1)
        return unit(codes) @ unit(encoders.classes(self.references)).T, error

    def loss(self, network: nn.Module, batch: Examples) -> Tensor:
        drawn = self.trainer.drawn(self.verified, len(batch))
        known = self.rows[drawn]
        cosines, error = self.likeness(network, torch.cat([known.X, batch.X]))
        checked, unchecked = cosines.split(len(batch))
        right = self.trainer.one_hot(known.labels)
        # A true label rules out every other class, and the label that was given most of all.
        wrong = (1 - right) * (1 / right.shape[1] + self.trainer.one_hot(self.given[drawn]))
        supervised = right * (1 - checked) + self.wrong_weight * wrong * (checked - MARGIN).relu()
        own = unchecked.gather(1, batch.labels[:, None])[:, 0]
        return supervised.sum(1).mean() + 0.1 * (mean_of(1 - own, own >= MARGIN) + error.mean())

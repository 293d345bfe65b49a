"""A noisy channel: a hidden true class, and a matrix of flips from it to the given label.

P(true = j | row) is a softmax of weighted evidence. P(given = i | true = j) is 1 − flip[j] for
i = j, and else flip[j] × destination[j, i]. Both are fitted to the given labels alone.
Matrices of rows are (K, n) here, which keeps the long axis innermost.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from labelsift.base.device import summed_by
from labelsift.models.lbfgs import Evaluation, dot, minimise

FITTED_CELLS = 200_000  # rows times classes that the weights are fitted on
FEWEST_FITTED = 3000


def class_probabilities(evidence: list[Tensor], labels: Tensor, lean: float) -> Tensor:
    """P(true class | row) before its label is seen, from (K, n) scores. Blank labels are -1.

    Noise and class overlap can fit the labels equally well. `lean` breaks the tie towards noise:
    it is the log likelihood that calling one more label flipped may cost.
    """
    n_classes = len(evidence[0])
    rows = (labels >= 0).nonzero()[:, 0][: max(FEWEST_FITTED, FITTED_CELLS // n_classes)]
    scores, given = torch.stack([score[:, rows] for score in evidence]), labels[rows]
    scores -= scores.mean(1, keepdim=True)
    flips = Flips(given, _hard(scores[0]))
    fit = _Fit(scores, given, flips)
    for steps in (10, 10, 20):
        probs = fit.improve(flips.destinations, lean, steps)
        flips = Flips(given, flips.posterior(probs, fit.flip))
    weights, bias = fit.weights()
    logits = bias[:, None] + sum(w * score for w, score in zip(weights, evidence, strict=True))
    return softmax(logits)


def posterior(probs: Tensor, labels: Tensor, rounds: int = 4) -> Tensor:
    """P(true class | row, given label), with the flips estimated from these very rows."""
    known = labels >= 0
    given, own = labels[known], probs if known.all() else probs[:, known]
    found = own
    for _ in range(rounds):
        flips = Flips(given, found)
        found = flips.posterior(own, flips.rates)
    return found if known.all() else probs.masked_scatter(known, found)


def doubt(beliefs: Tensor, labels: Tensor) -> Tensor:
    """The belief in any class but the label, summed so that small values keep their precision."""
    return beliefs.scatter(0, labels.clamp(min=0)[None], 0).sum(0).clamp_(max=1)


def _hard(scores: Tensor) -> Tensor:
    top = (scores == scores.amax(0)).float()
    return top / top.sum(0)


def softmax(logits: Tensor) -> Tensor:
    """With a floor, since arithmetic on vanishing numbers is very slow."""
    probs = (logits - logits.amax(0)).clamp_(min=-25).exp_()
    return probs.div_(probs.sum(0))


class Flips:
    """How often each class flips, and where to, from soft counts of the true classes."""

    def __init__(self, given: Tensor, beliefs: Tensor) -> None:
        n_classes = len(beliefs)
        counts = summed_by(beliefs, given, n_classes)
        self.given, self.sizes = given, counts.sum(1)
        counts.fill_diagonal_(0)
        flipped = counts.sum(1)
        overall = (flipped.sum() + 0.5) / (len(given) + 1)
        self.rates = (flipped + 10 * overall) / (self.sizes + 10)
        # A row's own count is left out, or a lone error would vouch for its own kind.
        prior = _concentration(counts)
        shares = (counts.index_select(1, given) - beliefs).clamp_(min=0).add_(prior)
        shares /= (flipped[:, None] - beliefs).clamp_(min=0).add_(prior * (n_classes - 1))
        self.destinations = shares.scatter_(0, given[None], 0)

    def posterior(self, probs: Tensor, rates: Tensor) -> Tensor:
        joint = _channel(self.destinations, rates, self.given).mul_(probs)
        return joint.div_(joint.sum(0))


def _channel(destinations: Tensor, rates: Tensor, given: Tensor) -> Tensor:
    """P(this row's label | each true class)."""
    return (destinations * rates[:, None]).scatter_(0, given[None], 1 - rates[given][None])


def _concentration(counts: Tensor) -> float:
    """The Dirichlet prior under which the counts are likeliest: large if flips spread evenly."""
    choices = torch.logspace(-2, 1.5, 8, device=counts.device)[:, None]
    cells, total = counts[counts > 0.01], choices * (len(counts) - 1)
    evidence = ((cells + choices).lgamma() - choices.lgamma()).sum(1)
    evidence -= ((counts.sum(1) + total).lgamma() - total.lgamma()).sum(1)
    return float(choices[evidence.argmax()])


class _Fit:
    """The evidence's weights, a bias for each class, and flip rates around a common one."""

    def __init__(self, scores: Tensor, given: Tensor, flips: Flips) -> None:
        n_scores, n_classes, n_rows = scores.shape
        self._flat, self._given = scores.flatten(1), given
        self._parts = [n_scores, n_classes, 1, n_classes]
        # Scores resemble one another; whitening them lets the optimiser take long steps.
        gram = (self._flat @ self._flat.T / n_rows).cpu()
        gram += torch.diag(2e-3 * gram.diagonal() + 1e-5)
        factor = torch.linalg.cholesky(gram, upper=True)
        self._turn = torch.linalg.inv(factor).to(scores)
        odds = flips.rates.clamp(0.01, 0.6).logit()
        first = factor[:, 0].to(scores) * 3 / float(gram[0, 0]) ** 0.5
        self._point = torch.cat([first, 0 * odds, odds.mean()[None], (odds - odds.mean()) / 2])[
            None
        ]
        self._penalty = self._by_part(0.05, 1.0, 0.02, 1.0)
        sizes = flips.sizes
        self._scale = 1 / (
            self._penalty + self._by_part(0.03 * n_rows, 0.1 * sizes, 0.1 * n_rows, 0.1 * sizes)
        )

    def _by_part(self, *values: float | Tensor) -> Tensor:
        pairs = zip(values, self._parts, strict=True)
        return torch.cat([value * self._flat.new_ones(size) for value, size in pairs])

    def weights(self) -> tuple[Tensor, Tensor]:
        weights, bias, _, _ = self._point[0].split(self._parts)
        return self._turn @ weights, bias

    @property
    def flip(self) -> Tensor:
        return self._model(self._point)[1]

    def _model(self, point: Tensor) -> tuple[Tensor, Tensor]:
        weights, bias, common, own = point[0].split(self._parts)
        logits = (self._turn @ weights @ self._flat).view(len(bias), -1).add_(bias[:, None])
        return softmax(logits), (common + own).clamp(-12, 3).sigmoid()

    def improve(self, destinations: Tensor, lean: float, steps: int) -> Tensor:
        """Maximise the likelihood of the given labels, and return the class probabilities."""
        given = self._given
        pull = lean * given.bincount(minlength=len(destinations))

        def evaluate(point: Tensor) -> Evaluation:
            probs, flip = self._model(point)
            joint = _channel(destinations, flip, given).mul_(probs)
            likelihood = joint.sum(0)

            def gradient() -> Tensor:
                beliefs = joint.div_(likelihood)
                sizes = beliefs.sum(1)
                kept = summed_by(beliefs.gather(0, given[None])[0], given, len(sizes))
                rates = kept - sizes * (1 - flip) - pull * flip * (1 - flip)
                errors = probs.sub_(beliefs)
                weights = self._flat @ errors.flatten() @ self._turn
                return (
                    torch.cat([weights, errors.sum(1), rates.sum()[None], rates])
                    + self._penalty * point
                )

            loss = -likelihood.log().sum() + pull @ (1 - flip)
            return loss + dot(point, self._penalty * point) / 2, gradient

        def line(origin: Tensor, direction: Tensor) -> Callable[[Tensor], Evaluation]:
            return lambda length: evaluate(origin + length * direction)

        self._point = minimise(line, self._point, lambda g: g * self._scale, steps, 2e-5)
        return self._model(self._point)[0]

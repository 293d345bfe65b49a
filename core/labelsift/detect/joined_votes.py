"""labelsift's consensus: the votes, joined with the detector's evidence on each row.

An annotator's confusions are shrunk towards the crowd's, scaled by their own rate of error. No
vote vouches for itself, and no row's own votes are in its evidence.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from labelsift.base.arrays import Floats, Rows
from labelsift.base.device import tensor
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.data.votes import Votes
from labelsift.detect.evidence import smoothers
from labelsift.detect.pooling import confusions, normalised, summed
from labelsift.models.lbfgs import Evaluation, dot, minimise

ROUNDS, STEPS = 4, 3  # of the evidence, and within each of the annotators
STRENGTH = 20  # labels of one class, after which an annotator's own record outweighs the crowd's
SHARED = 0.1  # how far annotators who err on one row pick the same wrong class
FITTED_ROWS = 6000


def likelihoods(votes: Votes, beliefs: Floats) -> Floats:
    """log P(this vote | each true class), (votes, K), from the annotator's other votes."""
    own, n_classes = beliefs[votes.rows], beliefs.shape[1]
    who, said, eye = votes.annotators, votes.codes, np.eye(n_classes)
    counts = confusions(votes, own)
    sizes, errors = counts.sum(1), counts * (1 - eye)
    pooled = errors.sum(0) + (1 - eye) * 2 / n_classes
    usual = pooled.sum(0) / (sizes.sum(0) + 4)  # the crowd's rate of error on each class

    made = errors.sum((1, 2))[who] - (1 - own[np.arange(len(own)), said])
    due = (sizes @ usual)[who] - own @ usual
    spare = 6 * usual.mean()
    rates = (usual * ((made + spare) / (due + spare))[:, None]).clip(1e-3, 1 - 0.5 / n_classes)
    expected = np.where(eye[said], 1 - rates, rates * (pooled / pooled.sum(0))[said])
    return np.log((counts[who, said] - own + STRENGTH * expected) / (sizes[who] - own + STRENGTH))


def joined(data: Dataset, votes: Votes, run: Run) -> tuple[Floats, Floats]:
    """The beliefs for each row, and for each vote the same without that vote."""
    n_rows, n_classes = len(data), len(data.classes)
    sizes = np.bincount(votes.rows, minlength=n_rows)
    beliefs, evidence = votes.shares(n_rows, n_classes), _evidence(data, votes, run.part(0, 0.6))
    temper = 1 / (1 + SHARED * (1 - 1 / (n_classes - 1)) * (sizes.clip(1, 3) - 1))[:, None]
    for at in range(ROUNDS):
        run.progress("Weighing the annotators", 0.6 + 0.4 * at / ROUNDS)
        for step in range(STEPS):
            logs = likelihoods(votes, beliefs)
            by_votes = temper * summed(logs, votes.rows, n_rows)
            if not step:
                sharp = beliefs**2 / np.square(beliefs).sum(1, keepdims=True)
                prior = _prior(evidence(sharp), by_votes, data, sizes, run)
            beliefs = normalised(prior + by_votes)
    return beliefs, normalised((prior + by_votes)[votes.rows] - temper[votes.rows] * logs)


def _evidence(data: Dataset, votes: Votes, run: Run) -> Callable[[Floats], list[Tensor]]:
    """From beliefs to scores for each row, (n, K) each, that rest on the other rows alone."""
    features, given = data.features, []
    if data.pred_probs is not None and not votes.alone:
        probs = tensor(data.pred_probs, run.device).clamp(min=0)
        given = [probs, (probs + 1e-3).log() / 4]
    if not data.has_features:
        return lambda _: given
    teaches = np.isin(features.order, votes.rows) & ~features.is_test
    built, back = smoothers(features, teaches, run), tensor(np.argsort(features.order), run.device)

    def scores(beliefs: Floats) -> list[Tensor]:
        targets = tensor(beliefs[features.order] * teaches[:, None], run.device)
        smooth = [smoother(targets)[back] for smoother in built]
        overall = torch.stack(smooth).mean(0).clamp(min=0)
        return [*smooth, overall.sqrt(), (overall + 0.02).log() / 4, *given]

    return scores


def _prior(scores: list[Tensor], logs: Floats, data: Dataset, sizes: Rows, run: Run) -> Floats:
    """Logits of the true class: the weighted scores under which the votes are likeliest."""
    order = data.features.order
    rows = order[sizes[order] > 0][:FITTED_ROWS]
    fits = tensor(normalised(logs[rows]).T, run.device) + 1e-4
    n_classes, chosen = len(fits), tensor(rows, run.device)
    terms = torch.stack([0 * fits, *(score[chosen].T for score in scores)])
    terms = (terms - terms.mean(1, keepdim=True)).flatten(1)
    gram = (terms @ terms.T).cpu() * 0.3 / n_classes
    inverse = torch.block_diag(
        torch.linalg.inv(gram + 0.1 * torch.eye(len(gram))),
        torch.eye(n_classes) / (1 + 0.3 * len(rows) / n_classes),
    ).to(fits)
    penalty = torch.cat([terms.new_full((len(terms),), 0.05), terms.new_full((n_classes,), 10.0)])

    def evaluate(point: Tensor) -> Evaluation:
        weights, bias = point[0].split([len(terms), n_classes])
        probs = ((weights @ terms).view_as(fits) + bias[:, None]).softmax(0)
        likelihood = (probs * fits).sum(0)

        def gradient() -> Tensor:
            errors = probs - probs * fits / likelihood
            return torch.cat([terms @ errors.flatten(), errors.sum(1)]) + penalty * point

        return dot(point, penalty * point) / 2 - likelihood.log().sum(), gradient

    start = terms.new_zeros(1, len(penalty))
    point = minimise(
        lambda at, way: lambda length: evaluate(at + length * way),
        start,
        lambda g: g @ inverse,
        25,
        1e-4,
    )[0]
    logits = sum(
        (w * score for w, score in zip(point[1:], scores, strict=False)), point[-n_classes:]
    )
    return logits.cpu().numpy()

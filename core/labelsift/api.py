"""The calls that do a whole job."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from labelsift.base.errors import InputError
from labelsift.base.progress import Progress, shown
from labelsift.base.run import Run, checked_seed
from labelsift.compared import Comparison, Detectors
from labelsift.data.dataset import Dataset
from labelsift.detect.detector import Detector
from labelsift.experiments.arena import Arena
from labelsift.experiments.detectors import contest, usual_detectors
from labelsift.experiments.entries import USUAL, entries_for
from labelsift.experiments.noise_sweep import RATES, sweep
from labelsift.figures import class_sizes
from labelsift.functions import as_dataset
from labelsift.methods.trainer import Recipe
from labelsift.noise.inject import NoiseKind
from labelsift.pooled import Consensus
from labelsift.result import Audit


def audit(
    X: Any = None,
    labels: Any = None,
    *,
    model: Any = "auto",
    rule: str | None = None,
    frac_noise: float = 1.0,
    folds: int = 5,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | bool = True,
    **options: Any,
) -> Audit:
    """Find the wrong labels in a file, a folder, a DataFrame, an array, texts or a Dataset.

    "auto" is the default detector, and "aum", "simifeat" and "o2u" are others. Any other
    `model` flags by confident learning, with `rule`, `frac_noise` and `folds`:
    "linear", "mlp", "knn", "trees", "cnn", a scikit-learn classifier,
    or "given" for `pred_probs`. Other options, `pred_probs` among them, are those of `load`.
    """
    with shown(progress) as report:
        run = Run.of(seed, device, report)
        data = as_dataset(X, labels, options, run)
        return Audit.of(data, Detector.of(data, model, rule, frac_noise, folds), run)


def noise_curves(
    X: Any = None,
    labels: Any = None,
    *,
    rates: Sequence[float] = RATES,
    seeds: int | Sequence[int] = 3,
    kind: Any = "symmetric",
    sparsity: float = 0.0,
    model: Any = "auto",
    n_jobs: int = -1,
    device: str = "auto",
    progress: Progress | bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Inject each rate of noise, audit, prune and retrain: one row for each rate, seed and model.

    `kind` is a kind's name, a class map or a matrix. `model` may be a list, to compare several.
    Without true labels, `true_rate`, `precision` and `recall` count the injected flips alone.
    """
    chosen = _seeds(seeds)
    if not len(rates):
        raise InputError("Noise curves need at least one rate.")
    with shown(progress) as report:
        run = Run.of(0, device, report, n_jobs)
        data = as_dataset(X, labels, options, run)
        detectors = [
            Detector.of(data, each) for each in (model if isinstance(model, list) else [model])
        ]
        return pd.DataFrame(
            sweep(data, NoiseKind.of(kind, sparsity=sparsity), rates, chosen, detectors, run)
        )


def compare(
    X: Any = None,
    labels: Any = None,
    *,
    methods: Sequence[Any] = USUAL,
    model: Any = "mlp",
    hidden: tuple[int, ...] = Recipe.hidden,
    epochs: int | None = None,
    seeds: int | Sequence[int] = 3,
    offer_trusted: bool = False,
    keep: str | Path | None = None,
    n_jobs: int = -1,
    device: str = "auto",
    progress: Progress | bool = True,
    **options: Any,
) -> Comparison:
    """Train by each method on one split, with the same model, budget and seeds.

    A method is a name in `METHODS`, with any settings as in "gce:q=0.5". X may be an Audit, whose
    reviews then serve as trusted or scored rows. Those that can do without trusted rows get them
    only with `offer_trusted`. Finished runs are stored in the folder `keep`, and found there again.
    """
    reviewed, X = (X.answers.verified, X.data) if isinstance(X, Audit) else (None, X)
    with shown(progress) as report:
        run = Run.of(0, device, report, n_jobs)
        recipe = Recipe(model, hidden, epochs)
        arena = Arena.of(as_dataset(X, labels, options, run), recipe, reviewed, device)
        entries = entries_for(
            arena, [methods] if isinstance(methods, str) else methods, offer_trusted
        )
        comparison = Comparison(arena, entries, _seeds(seeds))
        comparison.complete(run, None if keep is None else Path(keep))
        return comparison


def compare_detectors(
    X: Any = None,
    labels: Any = None,
    *,
    detectors: Sequence[Any] | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    device: str = "auto",
    progress: Progress | bool = True,
    **options: Any,
) -> Detectors:
    """Run each of these, named as `model` is in `audit`; by default one of each kind."""
    with shown(progress) as report:
        run = Run.of(seed, device, report, n_jobs)
        data = as_dataset(X, labels, options, run)
        chosen = [Detector.of(data, each) for each in detectors or usual_detectors(data)]
        return Detectors(*contest(data, chosen, run))


def consensus(
    X: Any = None,
    annotations: Any = None,
    *,
    method: str = "labelsift",
    seed: int = 0,
    device: str = "auto",
    progress: Progress | bool = True,
    **options: Any,
) -> Consensus:
    """One label for each row from several annotators', and how good each annotator is.

    `method` is "labelsift", "majority", "dawid_skene" or "crowdlab". X is anything that `load`
    takes, or a table of (row, annotator, label) alone. Other options are those of `load`.
    """
    options |= {} if annotations is None else {"annotations": annotations}
    with shown(progress) as report:
        run = Run.of(seed, device, report)
        return Consensus.of(as_dataset(X, options.pop("labels", None), options, run), method, run)


def plot_class_sizes(data: Dataset) -> go.Figure:
    return class_sizes.plot_class_sizes(data.class_sizes)


def _seeds(seeds: int | Sequence[int]) -> list[int]:
    chosen = [checked_seed(seed) for seed in (range(seeds) if isinstance(seeds, int) else seeds)]
    if not chosen:
        raise InputError("There must be at least one seed.")
    return list(dict.fromkeys(chosen))

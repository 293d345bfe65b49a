"""One split, one model and one budget, on which any method can be run and watched."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from labelsift.base.arrays import BLANK, Array, Codes, Floats, Rows
from labelsift.base.errors import counted
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.data.votes import Votes
from labelsift.detect.default import detect
from labelsift.detect.evidence import smoothers
from labelsift.experiments.holdout import Holdout
from labelsift.methods.catalogue import BASELINE, METHODS
from labelsift.methods.fitting import build_method, check_recipe, fit_method
from labelsift.methods.inputs import Scaling
from labelsift.methods.predictors import Inputs, Predictor, confidence
from labelsift.methods.trainer import Recipe, Trainer
from labelsift.models.classifiers import input_for, is_classifier, taken
from labelsift.models.predict import check_features
from labelsift.noise.crowd import simulate_annotators

SIMULATED = 0.1  # of the training rows are trusted, where the truth is known
POINTS = 20  # on a curve
WATCHED = 2000  # rows of each kind that a curve is measured on
CURVES = ("progress", "accuracy", "memorised", "purity")


@dataclass(frozen=True)
class Entry:
    """A line of the leaderboard."""

    method: str
    settings: tuple[tuple[str, Any], ...] = ()
    trusted: bool = False  # it is given the trusted rows
    clean: bool = False  # it is given every true label, to show what can be reached

    @property
    def is_reference(self) -> bool:
        return self.method == BASELINE

    @property
    def name(self) -> str:
        if self.clean:
            return "Clean labels"
        notes = [f"{name} = {value}" for name, value in self.settings]
        notes += ["trusted rows"] * self.trusted
        notes += ["annotators"] * ("annotations" in METHODS[self.method].needs)
        return METHODS[self.method].title + (f" ({', '.join(notes)})" if notes else "")


@dataclass(frozen=True, eq=False)
class Result:
    seconds: float
    curve: Floats  # a row for each point, and a column for each of CURVES
    guesses: Codes  # for every row of the data
    confidence: Floats


@dataclass(frozen=True, eq=False)
class Arena:
    data: Dataset
    recipe: Recipe
    holdout: Holdout
    verified: Codes  # true classes from a column or from reviews: trusted or scored, never both
    device: str

    @classmethod
    def of(
        cls, data: Dataset, recipe: Recipe, reviewed: Codes | None = None, device: str = "auto"
    ) -> "Arena":
        check_recipe(recipe)
        check_features(data.has_features)
        known = np.full(len(data), BLANK)
        for codes in (reviewed if data.true_codes is None else None, data.trusted_codes):
            if codes is not None:
                known = np.where((codes >= 0) & (codes < len(data.classes)), codes, known)
        return cls(data, recipe, Holdout.of(data, known), known, device)

    @cached_property
    def rows(self) -> Rows:
        """The training rows, in an order that the file's does not change."""
        problem = self.holdout.training.problem
        return problem.rows[problem.labels >= 0]

    @cached_property
    def scored(self) -> Rows:
        order = self.data.features.order
        return order[self.holdout.answers[order] >= 0]

    @cached_property
    def trusted(self) -> Codes:
        """For each training row."""
        truth = self.data.truth
        if not self.is_simulated or truth is None:
            return self.verified[self.rows]
        true = truth[self.rows]
        known = (true >= 0) & (true < len(self.data.classes))
        drawn = np.random.default_rng(0).permutation(len(true)) < max(1, SIMULATED * len(true))
        return np.where(known & drawn, true, BLANK)

    @property
    def is_simulated(self) -> bool:
        return self.data.truth is not None and not (self.verified >= 0).any()

    @property
    def about_trusted(self) -> str:
        count = counted(int((self.trusted >= 0).sum()), "training row")
        if self.is_simulated:
            return f"Trusted rows are simulated: {count}, drawn at random, get their true label."
        return f"{count} are trusted, from reviews or a column. None of them is scored."

    @property
    def about_accuracy(self) -> str:
        rows = counted(len(self.scored), "held-out row")
        if self.data.true_codes is not None:
            return f"Accuracy is measured after the last epoch, on the true labels of {rows}."
        checked = int((self.verified[self.scored] >= 0).sum())
        return (
            f"This data has no true labels, so accuracy is agreement with the labels of {rows}"
            + f", {checked:,} of them verified" * bool(checked)
            + ". Random errors lower every method alike, and the order still holds. Errors that "
            "follow a pattern reward the methods that repeat them."
        )

    @cached_property
    def key(self) -> str:
        """Names all that a result depends on, apart from its entry and its seed."""
        arrays = [self.data.features.keys, self.data.codes, self.holdout.answers, self.trusted]
        arrays += [] if self.sensitive is None else [self.sensitive]
        arrays += [votes.rows, votes.annotators, votes.codes] if (votes := self.data.votes) else []
        about = repr((self.recipe, self.data.digest)).encode()
        return hashlib.sha256(about + b"".join(a.tobytes() for a in arrays)).hexdigest()

    @cached_property
    def inputs(self) -> Inputs:
        """Every row, in the data's order."""
        data, model = self.data, self.recipe.model
        features, X = data.features, data.X
        if model == "cnn" and (pixels := features.pixels()) is not None:
            X = pixels
        elif not isinstance(model, str) and isinstance(features.raw, np.ndarray):
            X = features.raw
        scaled = Scaling.of(X[self.rows], model, scaled=True)(X, Run.of(0, self.device).device)
        if not is_classifier(model):
            return Inputs(X, scaled)
        return Inputs(taken(input_for(model, features), np.argsort(features.order)), scaled)

    @cached_property
    def votes(self) -> Votes | None:
        """On the training rows. For want of any, they are simulated where the truth is known."""
        data = self.data
        if data.votes is None and data.true_codes is not None:
            data = simulate_annotators(data)
        return data.votes and data.votes.of_rows(self.rows)

    @cached_property
    def sensitive(self) -> Codes | None:
        """For every row. Simulated likewise: two groups, of which one has more of some classes."""
        data = self.data
        if data.sensitive is not None or data.true_codes is None:
            return data.sensitive
        draws = data.features.restored(data.features.group_draws(1))
        return (draws < 0.35 + 0.3 * (data.true_codes % 2)).astype(np.int64)

    @cached_property
    def beliefs(self) -> Floats:
        """The training rows' true classes, or for want of them the detector's view. For curves."""
        rows, truth = self.rows[:WATCHED], self.data.truth
        if truth is None:
            return detect(self.holdout.training, Run.of(0, self.device)).beliefs[rows]
        return truth[rows, None] == np.arange(len(self.data.classes))

    def portable(self) -> "Arena":
        data = self.data.portable(pixels=self.recipe.model == "cnn")
        training = replace(data, codes=self.holdout.training.codes)
        return replace(self, data=data, holdout=replace(self.holdout, training=training))

    def run(
        self, entry: Entry, run: Run, on_point: Callable[[Array], None] = lambda point: None
    ) -> Result:
        """The time leaves out the curves, and the work on the features that all methods share."""
        training, rows, truth = self.holdout.training, self.rows, self.data.truth
        if entry.clean and truth is not None:
            known = (truth >= 0) & (truth < len(training.classes)) & (training.codes >= 0)
            training = replace(training, codes=np.where(known, truth, training.codes))
        smoothers(training.features, training.problem.taught >= 0, run.part(0, 0))
        verified = self.trusted if entry.trusted else np.full(len(rows), BLANK)
        beliefs, given = self.beliefs, self.data.codes[rows[:WATCHED]]
        wrong = beliefs.sum(1) - beliefs[np.arange(len(given)), given]
        seen, tested = self.inputs[rows[:WATCHED]], self.inputs[self.scored[:WATCHED]]
        trainer = Trainer(
            self.inputs[rows],
            training.codes[rows],
            verified,
            len(training.classes),
            self.recipe,
            run,
            lambda: (training, rows),
            votes=self.votes if "annotations" in METHODS[entry.method].needs else None,
            sensitive=None if self.sensitive is None else self.sensitive[rows],
            unlabelled=self.inputs[
                np.flatnonzero((self.data.codes < 0) & (self.holdout.answers < 0))
            ].X,
        )
        method, paused = build_method(entry.method, dict(entry.settings), trainer), []
        curve: list[Array] = []

        def watch(done: float, loss: float, predictor: Predictor) -> None:
            if done * POINTS < len(curve) + 0.999 and done < 1:
                return
            start = time.perf_counter()
            right = _guesses(predictor, tested) == self.holdout.answers[self.scored[:WATCHED]]
            memorised = _share(_guesses(predictor, seen) == given, wrong)
            used = trainer.examples.labels if method.corrected is None else method.corrected
            pure = beliefs[np.arange(len(given)), used[:WATCHED].cpu().numpy()]
            picks = method.chosen if method.chosen is not None else method.weights
            picks = trainer.examples.weights if picks is None else picks
            purity = _share(pure, picks[:WATCHED].cpu().numpy() * beliefs.any(1))
            curve.append(np.array([done, right.mean(), memorised, purity]))
            on_point(curve[-1])
            paused.append(time.perf_counter() - start)

        trainer.watch, start = watch, time.perf_counter()
        predictor = fit_method(method)
        seconds = time.perf_counter() - start - sum(paused)
        guesses, sure = _guesses(predictor, self.inputs), confidence(predictor, self.inputs)
        return Result(seconds, np.array(curve), guesses.astype(np.int16), sure.cpu().numpy())


def _guesses(predictor: Predictor, inputs: Inputs) -> Codes:
    return predictor.probs(inputs).argmax(1).cpu().numpy()


def _share(values: Array, weights: Array) -> float:
    return float(np.average(values, weights=weights)) if weights.sum() > 0 else np.nan

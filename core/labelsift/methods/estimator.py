"""Every method behind one scikit-learn classifier."""

import copy
from collections.abc import Mapping
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from labelsift.base.arrays import BLANK, Array, Floats
from labelsift.base.device import tensor
from labelsift.base.errors import InputError
from labelsift.base.progress import Progress, shown
from labelsift.base.run import Run
from labelsift.data import encode
from labelsift.data.dataset import Dataset
from labelsift.data.labels import Classes
from labelsift.methods.fitting import build_method, check_recipe, fit_method
from labelsift.methods.inputs import Columns, Scaling
from labelsift.methods.method import Method
from labelsift.methods.predictors import Inputs, Predictor, confidence
from labelsift.methods.taught import Taught
from labelsift.methods.trainer import Recipe, Trainer
from labelsift.models.predict import check_features
from labelsift.noise.matrices import class_matrix

MOST_DENSE = 10**8  # cells of a sparse matrix that are made dense


class RobustClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that trains through wrong labels, by any method of `METHODS`.

    `model` is "mlp", "linear", "cnn" or a `torch.nn.Module` that gives logits; a method that
    `wraps` also takes a scikit-learn classifier. `settings` are the method's own. `epochs` and
    `batch_size` follow the size of the data, and `noise_rate` is estimated, unless they are given.

    What the method learnt is in `transition_`, `weights_`, `chosen_` and `corrected_labels_`, each
    None if it learns no such thing, and in `history_`.
    """

    def __init__(
        self,
        method: str = "auto",
        model: Any = "mlp",
        *,
        settings: Mapping[str, Any] | None = None,
        hidden: tuple[int, ...] = Recipe.hidden,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = Recipe.learning_rate,
        weight_decay: float = Recipe.weight_decay,
        noise_rate: float | None = None,
        device: str = "auto",
        progress: Progress | bool = True,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.model = model
        self.settings = settings
        self.hidden = hidden
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.noise_rate = noise_rate
        self.device = device
        self.progress = progress
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        trusted: Any = None,
        annotations: Any = None,
        sensitive: Any = None,
        unlabelled: Any = None,
    ) -> Self:
        """X may be a Dataset, which brings its labels and the rest.

        `trusted` is a mask or the positions of rows whose label is right, a true label or None
        for each row, or {position: true label}. `annotations` is as for `load`; without y, their
        majority is the label. `sensitive` is each row's group. `unlabelled` are further rows.
        """
        recipe = Recipe(**{name: getattr(self, name) for name in Recipe.__dataclass_fields__})
        check_recipe(recipe)
        data = X.with_labels(y) if isinstance(X, Dataset) and y is not None else X
        raw, numbers = self._read(data, fitting=True)
        taught = Taught.of(data, y, len(numbers), trusted, annotations, sensitive)
        self.classes_, classes, given = taught.names, taught.classes, taught.given
        rows, history = np.flatnonzero(given >= 0), []

        @cache
        def dataset() -> tuple[Dataset, Array]:
            whole = (
                data
                if isinstance(data, Dataset)
                else Dataset.of_numbers(numbers, given, len(classes))
            )
            return whole.hiding(given < 0), rows

        with shown(self.progress) as report:
            seed = int(check_random_state(self.random_state).randint(2**20))
            run = Run.of(seed, self.device, report)
            only_text = self._columns is not None and set(self._columns.levels) == {()}
            scaled = only_text or self._keys is not None
            self._scaling = Scaling.of(numbers[rows], self.model, scaled)
            inputs = Inputs(raw, self._scaling(numbers, run.device))
            spare = inputs.X[tensor(taught.blank, run.device)]
            if unlabelled is not None:
                spare = torch.cat([spare, self._inputs(unlabelled, run.device).X])
            trainer = Trainer(
                inputs if len(rows) == len(given) else inputs[rows],
                given[rows],
                taught.known[rows],
                len(classes),
                recipe,
                run,
                dataset,
                votes=taught.votes and taught.votes.of_rows(rows),
                sensitive=None if taught.sensitive is None else taught.sensitive[rows],
                unlabelled=spare,
            )
            trainer.watch = lambda done, loss, _: history.append((done, loss))
            method = build_method(self.method, self.settings or {}, trainer)
            self.predictor_ = fit_method(method)
        self.history_ = pd.DataFrame(history, columns=["progress", "loss"])
        self._keep(method, classes, rows, len(given))
        return self

    def _keep(self, method: Method, classes: Classes, rows: Array, n_rows: int) -> None:
        def by_row(values: torch.Tensor | None, rest: Any) -> Any:
            if values is None:
                return None
            everywhere = np.full(n_rows, rest)
            everywhere[rows] = values.cpu().numpy()
            return everywhere

        moves, corrected = method.transition, by_row(method.corrected, BLANK)
        self.transition_ = (
            None if moves is None else class_matrix(moves.cpu().numpy(), classes, "true")
        )
        self.weights_, self.chosen_ = by_row(method.weights, 0.0), by_row(method.chosen, False)
        self.corrected_labels_ = None if corrected is None else classes.named(corrected)
        self.noise_rate_ = vars(method.trainer).get("noise_rate")
        self.predictor_.to(torch.device("cpu"))  # so that a pickle opens on any machine

    def _read(self, X: Any, fitting: bool) -> tuple[Any, Array]:
        """The rows for a scikit-learn classifier, and as dense numbers."""
        if fitting:
            self._keys: Any = None
            self._columns: Columns | None = None
            self._projection: Any = None
        if isinstance(X, Dataset):
            X = self._unpacked(X, fitting)
        elif self._keys is not None:
            raise InputError(ENCODED)
        raw = X
        if isinstance(X, pd.Series) or (isinstance(X, list) and X and isinstance(X[0], str)):
            raw = pd.Series(X)
            X = raw.to_frame("text")
        mixed = isinstance(X, pd.DataFrame) and any(d.kind not in "biuf" for d in X.dtypes)
        if mixed if fitting else self._columns:
            validate_data(self, X := pd.DataFrame(X), reset=fitting, skip_check_array=True)
            self._columns = self._columns or Columns.of(X)
            numbers = self._columns(X)
            return raw if hasattr(self.model, "steps") else numbers, numbers
        options = {"accept_sparse": "csr", "ensure_all_finite": False, "allow_nd": True}
        X = validate_data(self, X, reset=fitting, dtype=[np.float32, np.float64], **options)
        flat = X.reshape(len(X), -1) if X.ndim > 2 else X
        return raw if isinstance(raw, pd.DataFrame) else flat, self._dense(X, fitting)

    def _unpacked(self, data: Dataset, fitting: bool) -> Any:
        """An array as it was loaded; anything else as it was encoded, which new rows cannot be."""
        features = data.features
        check_features(data.has_features)
        if isinstance(features.raw, np.ndarray) and len(data.plan) <= 1:
            return features.raw
        if not fitting and not np.array_equal(self._keys, features.keys):
            raise InputError(ENCODED)
        self._keys = features.keys
        pixels = features.pixels() if self.model == "cnn" else None
        return data.X if pixels is None else pixels

    def _dense(self, X: Any, fitting: bool) -> Array:
        if not sparse.issparse(X):
            return X
        if fitting and (X.shape[1] > encode.WIDEST or X.shape[0] * X.shape[1] > MOST_DENSE):
            from sklearn.decomposition import TruncatedSVD

            width = min(encode.REDUCED, *X.shape)
            self._projection = TruncatedSVD(width, n_iter=2, random_state=0).fit(X)
        return X.toarray() if self._projection is None else self._projection.transform(X)

    def _inputs(self, X: Any, device: torch.device) -> Inputs:
        raw, numbers = self._read(X, fitting=False)
        return Inputs(raw, self._scaling(numbers, device))

    def _ready(self, X: Any) -> tuple[Predictor, Inputs]:
        check_is_fitted(self)
        device = Run.of(device=self.device).device
        predictor = self.predictor_ if device.type == "cpu" else copy.deepcopy(self.predictor_)
        predictor.to(device)
        return predictor, self._inputs(X, device)

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of the true classes, in the order of `classes_`."""
        predictor, inputs = self._ready(X)
        return predictor.probs(inputs).cpu().numpy()

    def confidence(self, X: Any) -> Floats:
        """The highest probability. For "rejection" it is the rejector's: below 0.5 it abstains."""
        return confidence(*self._ready(X)).cpu().numpy()

    def predict(self, X: Any) -> Array:
        probs = self.predict_proba(X)
        return self.classes_[probs.argmax(1)]


ENCODED = (
    "This classifier was fitted on a Dataset's encoded features, so it predicts that Dataset's "
    "rows alone. Load new rows with it, with blank labels; or fit on a DataFrame or an array."
)

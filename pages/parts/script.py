"""The current view as Python: a few lines for each chart, and a notebook of them all."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from labelsift.data.dataset import Dataset
from labelsift.data.files import Upload
from labelsift.detect.review_files import Review
from labelsift.experiments.entries import USUAL
from labelsift.experiments.noise_sweep import reachable_rates
from parts.settings import NOTEBOOK, OWN, Settings, noise_kind, other_model

USUALLY = {"model": "auto", "seed": 0, "kind": "symmetric", "values": "counts", "diagonal": False}
USUALLY |= {"max_classes": 20, "colour": "given", "offer_trusted": False, "bulk": False}


class Name(str):
    """Code, and not text."""


def literal(value: Any) -> str:
    if isinstance(value, Name):
        return value
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(literal, value))}]"
    value = value.name if isinstance(value, Upload) else value
    return repr(value if type(value) in (bool, int, float, type(None)) else str(value))


def call(function: str, *arguments: Any, **options: Any) -> str:
    """An option that is None, or at its default, is left out.

    >>> call("f", Name("data"), "it's", seed=0, rate=0.2)
    'f(data, "it\\'s", rate=0.2)'
    """
    named = (
        f"{k}={literal(v)}" for k, v in options.items() if v is not None and v != USUALLY.get(k)
    )
    return f"{function}({', '.join([*map(literal, arguments), *named])})"


@dataclass(frozen=True)
class Script:
    """Holds no state of Streamlit's, so a download can use it later."""

    chosen: Settings
    data: Dataset
    options: dict[str, Any] | None  # of `load`, with the file as X; None for a notebook's data
    reviews: tuple[Review, ...] = ()
    most_inline: int = 200  # more reviews than this are read from their file

    def whole(self, code: str) -> str:
        """The code, below the lines that it needs."""
        return "\n".join(["import labelsift as ls", "", *self._needed(code), code])

    def _needed(self, code: str) -> list[str]:
        lines, wanted = [], _names(code)
        for name, line in reversed(self._definitions()):
            if name in wanted:
                lines.append(f"{name} = {line}")
                wanted |= _names(line)
        return lines[::-1]

    def _definitions(self) -> list[tuple[str, str]]:
        chosen, data, seed = self.chosen, Name("data"), self.chosen.seed
        lines = [("data", self._loading())]
        crowd = Name("data" if self.data.votes else "crowd")
        if not self.data.votes:
            lines.append(("crowd", call("ls.simulate_annotators", data, **chosen.crowd_options)))
        method = None if chosen.pool == "labelsift" else chosen.pool
        lines.append(("pooled", call("ls.consensus", crowd, method=method, seed=seed)))
        if chosen.pools(self.data):
            lines.append(("labelled", "pooled.data"))
        noisy = self._labelled
        if chosen.rate:
            lines.append(
                (
                    "noisy",
                    call("ls.inject_noise", noisy, chosen.rate / 100, **self._noise(), seed=seed)
                    + ".data",
                )
            )
            noisy = Name("noisy")
        for name, model in [("audit", chosen.model), ("other", other_model(chosen, self.data))]:
            lines.append((name, call("ls.audit", noisy, model=self._model(model), seed=seed)))
            lines += [(name, line) for line in self._reviewing(name)]
        return lines

    @property
    def _labelled(self) -> Name:
        return Name("labelled" if self.chosen.pools(self.data) else "data")

    def _loading(self) -> str:
        if self.chosen.data != OWN:
            return call("ls.load_sample", self.chosen.data)
        if self.options is None:
            return "opened.data  # opened is the audit that you called open_app on"
        options = dict(self.options)
        return call("ls.load", options.pop("X"), **options)

    def _model(self, model: str) -> str:
        return Name("opened.detector.model") if model == NOTEBOOK else model

    def _noise(self) -> dict[str, Any]:
        kind = noise_kind(self.chosen, self.data)
        if kind.matrix is not None:
            return {
                "kind": [
                    [
                        Name(cell) if re.fullmatch(r"(0|[1-9]\d*)(\.\d*)?", cell) else cell
                        for cell in row
                    ]
                    for row in kind.matrix
                ]
            }
        return {
            "kind": kind.class_map or kind.name,
            "sparsity": kind.sparsity if kind.name == "sparse" else None,
        }

    def _reviewing(self, name: str) -> Iterable[str]:
        if len(self.reviews) > self.most_inline:
            path = f"{PurePath(self.data.name).stem}-reviews.json"
            yield call(f"{name}.load_reviews", path) + "  # from Save answers, under Export"
            return
        for bulk in (False, True):
            if own := [review for review in self.reviews if review.bulk == bulk]:
                keys = self.data.index[[review.row for review in own]].tolist()
                labels = {key: r.label for key, r in zip(keys, own, strict=True) if not r.drop}
                dropped = [key for key in keys if key not in labels]
                yield call(f"{name}.with_reviews", labels, drop=dropped or None, bulk=bulk)

    @property
    def _beside(self) -> Name | None:
        return Name("other") if self.chosen.compare else None

    def joint(self) -> str:
        view = self.chosen
        return call(
            "audit.plot_joint",
            values=view.values,
            diagonal=view.diagonal,
            max_classes=view.classes,
            beside=self._beside,
        )

    def curves(self, rates: list[float]) -> str:
        view, models = (
            self.chosen,
            [self._model(self.chosen.model), other_model(self.chosen, self.data)],
        )
        seeds = range(view.seed, view.seed + view.seeds) if view.seed else view.seeds
        model = models if view.compare else models[0]
        curves = call(
            "ls.noise_curves",
            self._labelled,
            rates=rates,
            seeds=seeds,
            **self._noise(),
            model=model,
        )
        return f"curves = {curves}\nls.plot_noise_curves(curves)"

    def class_noise(self) -> str:
        return call("audit.plot_class_noise", beside=self._beside)

    def map(self, method: str, cluster: int | None = None, of: str = "audit") -> str:
        circled = cluster and Name(f"audit.clusters['positions'][{cluster}]")
        return call(f"{of}.plot_map", method=method, colour=self.chosen.colour, circled=circled)

    def prune(self, model: Any, of: str = "audit") -> str:
        if model is None:
            return f"{of}.plot_prune(retrain=False)"
        return call(f"{of}.plot_prune", model=model if isinstance(model, str) else None)

    def detectors(self) -> str:
        return call("ls.compare_detectors", Name("audit.data"), seed=self.chosen.seed) + ".plot()"

    def methods(self, plot: str) -> str:
        view = self.chosen
        methods = None if view.methods.split() == list(USUAL) else view.method_words
        comparison = call(
            "ls.compare",
            Name("audit"),
            methods=methods,
            model=None if view.network == "mlp" else view.network,
            epochs=view.epochs or None,
            seeds=range(view.seed, view.seed + view.repeats) if view.seed else view.repeats,
            offer_trusted=view.offer,
        )
        return f"comparison = {comparison}\ncomparison.{plot}()"

    def notebook(self) -> str:
        import nbformat
        from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

        view, data = self.chosen, self.data
        rates = reachable_rates(
            data, noise_kind(view, data), range(view.seed, view.seed + view.seeds)
        )
        retrained = "" if view.retrain == "auto" else f"model={view.retrain!r}"
        parts = {
            "The audit": ["audit"],
            "Which classes get confused": [self.joint(), self.class_noise()],
            "As the noise grows": [self.curves(rates)],
            "Where the suspects lie": [self.map(view.projection)],
            "What pruning would do": [f"audit.plot_prune({retrained})"],
            "Detectors side by side": [self.detectors()] * view.detectors,
            "Ways of training": [self.methods("plot_curves"), "comparison"] * data.has_features,
            "The annotators": ["pooled", "pooled.plot_annotators()"]
            * bool(data.votes or view.crowd),
        }
        needs = self._needed("\n".join(code for own in parts.values() for code in own))
        beside = " Keep your file beside this notebook." * (view.data == OWN)
        cells = [
            new_markdown_cell(
                f"# An exploration in labelsift\n\nRun all cells to draw it again.{beside}"
            )
        ]
        cells.append(new_code_cell("\n".join(["import labelsift as ls", "", *needs])))
        for title, own in parts.items():
            cells += [new_markdown_cell(f"## {title}")] * bool(own) + list(map(new_code_cell, own))
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        return nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel}))


def _names(code: str) -> set[str]:
    """The variables that the code may read."""
    return set(re.findall(r"(?<![\w.'\"])[a-z]+", code))

"""Which detector to run, and running it."""

from dataclasses import dataclass
from typing import Any

from labelsift.base.errors import InputError, check_choice
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.detect.by_confident_learning import Rules
from labelsift.detect.by_score import SCORERS, Scorer, scored
from labelsift.detect.confident import DEFAULT_RULE, RULES
from labelsift.detect.default import detect
from labelsift.detect.finding import Finding
from labelsift.models.predict import MODELS, check_features, each_out_of_sample, quick_model

DETECTORS = ("auto", *MODELS, "given", *SCORERS)


@dataclass(frozen=True)
class Detector:
    """The default detector, one of `SCORERS`, or confident learning on any other model."""

    model: Any = "auto"
    rule: str = DEFAULT_RULE
    frac_noise: float = 1.0
    folds: int = 5

    @classmethod
    def of(
        cls,
        data: Dataset,
        model: Any,
        rule: str | None = None,
        frac_noise: float = 1.0,
        folds: int = 5,
    ) -> "Detector":
        if isinstance(model, str):
            check_choice("model", model, DETECTORS)
        check_choice("rule", rule or DEFAULT_RULE, RULES)
        if model == "auto" and (rule is not None or frac_noise != 1 or data.is_vast):
            model = plain_model(data)  # a rule asks for confident learning, and so does that size
        return cls(model, rule or DEFAULT_RULE, frac_noise, folds)

    @property
    def is_default(self) -> bool:
        return self.model == "auto"

    @property
    def scorer(self) -> Scorer | None:
        return SCORERS.get(self.model) if isinstance(self.model, str) else None

    @property
    def own_model(self) -> Any:
        """The model that confident learning runs on, if this detector names one."""
        return None if self.is_default or self.scorer else self.model

    @property
    def name(self) -> str:
        if self.own_model is None:
            return self.scorer.title if self.scorer else "labelsift"
        model = self.model if isinstance(self.model, str) else type(self.model).__name__
        return f"confident learning ({model})"

    def rules(self, data: Dataset, run: Run) -> Rules:
        """Confident learning on this detector's model, or for want of one on a plain one."""
        return self._rules([data], run)[0]

    def _rules(self, sets: list[Dataset], run: Run) -> list[Rules]:
        model = plain_model(sets[0]) if self.own_model is None else self.model
        if model != "given":
            found = each_out_of_sample([data.problem for data in sets], model, self.folds, run)
            pairs = zip(sets, found, strict=True)
            return [Rules(data, data.problem.by_class(probs), run.device) for data, probs in pairs]
        if (given := sets[0].pred_probs) is None:
            raise InputError(
                "The model 'given' needs probabilities. Pass pred_probs, or choose another."
            )
        return [Rules(data, given, run.device) for data in sets]

    def find(self, data: Dataset, run: Run) -> Finding:
        return self.find_each([data], run)[0]

    def find_each(self, sets: list[Dataset], run: Run) -> list[Finding]:
        """For several sets of labels on the same features."""
        if self.is_default:
            return [detect(data, run.step(at, len(sets))) for at, data in enumerate(sets)]
        if self.scorer:
            check_features(sets[0].has_features)
        found = [
            rules.finding(self.rule, self.frac_noise, self.model == "given")
            for rules in self._rules(sets, run.part(0, 0.2) if self.scorer else run)
        ]
        if not (scorer := self.scorer):
            return found
        return [
            scored(data, scorer, found[at], run.part(0.2, 1).step(at, len(sets)))
            for at, data in enumerate(sets)
        ]


def plain_model(data: Dataset) -> str:
    """What confident learning runs on when nobody has chosen."""
    return quick_model(data.problem) if data.pred_probs is None else "given"

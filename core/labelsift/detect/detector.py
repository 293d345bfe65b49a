"""Which detector to run, and running it."""

from dataclasses import dataclass
from typing import Any

from labelsift.base.errors import InputError, check_choice
from labelsift.base.run import Run
from labelsift.data.dataset import Dataset
from labelsift.detect.by_confident_learning import Rules
from labelsift.detect.confident import DEFAULT_RULE, RULES
from labelsift.detect.default import detect
from labelsift.detect.finding import Finding
from labelsift.models.predict import MODELS, out_of_sample, quick_model

DETECTORS = ("auto", *MODELS, "given")


@dataclass(frozen=True)
class Detector:
    """ "auto" is the default detector. Any other model means confident learning on that model."""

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
        if model == "auto" and (rule is not None or frac_noise != 1):
            model = plain_model(data)  # a rule asks for confident learning
        return cls(model, rule or DEFAULT_RULE, frac_noise, folds)

    @property
    def is_default(self) -> bool:
        return self.model == "auto"

    @property
    def name(self) -> str:
        model = self.model if isinstance(self.model, str) else type(self.model).__name__
        return "labelsift" if self.is_default else f"confident learning ({model})"

    def rules(self, data: Dataset, run: Run) -> Rules:
        """Confident learning on this detector's model; for the default, on a plain one."""
        model, problem = plain_model(data) if self.is_default else self.model, data.problem
        if model != "given":
            return Rules(
                data, problem.by_class(out_of_sample(problem, model, self.folds, run)), run.device
            )
        if data.pred_probs is None:
            raise InputError(
                "The model 'given' needs probabilities. Pass pred_probs, or choose another."
            )
        return Rules(data, data.pred_probs, run.device)

    def find(self, data: Dataset, run: Run) -> Finding:
        if self.is_default:
            return detect(data, run)
        return self.rules(data, run).finding(self.rule, self.frac_noise, self.model == "given")


def plain_model(data: Dataset) -> str:
    """What confident learning runs on when nobody has chosen."""
    return quick_model(data.problem) if data.pred_probs is None else "given"

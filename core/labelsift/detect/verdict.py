"""How far to believe the flags, in plain words."""

from dataclasses import dataclass

import numpy as np

from labelsift.base.arrays import Mask
from labelsift.base.errors import counted, listed
from labelsift.base.panel import panel
from labelsift.data.dataset import Dataset
from labelsift.detect.finding import Finding

HEADLINES = {
    "strong": "The flags are likely to be right.",
    "fair": "Most flags should be right, but check them before you act.",
    "weak": "Take the flags as hints only.",
    "none": "These labels cannot be judged from this data.",
}


@dataclass(frozen=True)
class Verdict:
    trust: str  # "strong", "fair", "weak" or "none"
    headline: str
    reasons: tuple[str, ...]
    advice: str

    def __repr__(self) -> str:
        return " ".join([self.headline, *self.reasons, self.advice])

    def _repr_html_(self) -> str:
        return panel(self.headline, [*self.reasons, self.advice])


def verdict(data: Dataset, finding: Finding, calibrated: bool) -> Verdict:
    """`calibrated` is False for the other detectors, which take hard rows for wrong ones."""
    diagnosis, rate = finding.diagnosis, finding.rate
    source = "features" if data.has_features else "probabilities"
    if diagnosis.memorised and not (data.has_features and calibrated):
        reason = (
            "The probabilities look memorised: they agree with nearly every label, as those of a "
            "model that trained on these rows do. Such a model repeats the errors too."
        )
        advice = "Pass out-of-sample probabilities, from cross-validation, or the features."
        return Verdict("none", HEADLINES["none"], (reason,), advice)
    if not diagnosis.learnable:
        flags = "any flag is a guess" if finding.flagged.any() else "nothing is flagged"
        reason = (
            f"The {source} do not predict the labels, so {flags}. That does not make them right."
        )
        advice = "Check the label column, add features or rows, or review a random sample."
        return Verdict("none", HEADLINES["none"], (reason, *_limits(data, finding)), advice)

    flagged = finding.p_wrong[finding.flagged]
    sure = flagged.mean() if len(flagged) else 0.0
    explained = rate.value / max(diagnosis.disagreement, 1e-9)
    trust = "strong" if sure > 0.9 and explained > 0.7 else "fair" if sure > 0.75 else "weak"
    reasons = [
        f"The model would choose another class for {diagnosis.disagreement:.1%} of the rows."
    ]
    if not calibrated:
        trust = "fair" if diagnosis.signal > 0.5 else "weak"
        reasons.append(
            "This detector counts a hard row as a wrong one, so it flags too many where "
            "classes overlap."
        )
    elif diagnosis.signal < 0.4:
        trust = "weak"
        reasons.append(
            f"The {source} predict the labels poorly, so heavy noise and overlapping classes "
            "look alike."
        )
    elif explained < 0.7:
        reasons.append("Much of that looks like hard rows and not wrong ones, and is not flagged.")
    if diagnosis.memorised:
        reasons.append("The probabilities look memorised, so only the features were used.")
    headline = (
        HEADLINES[trust]
        if len(flagged)
        else "The model sees no clear errors, which does not prove the labels right."
    )
    advice = "Errors that follow a rule are invisible to any model: spot-check about 30 rows."
    if rate.spot_checks:
        advice = (
            f"The range rests on {counted(rate.spot_checks, 'spot check')}; more would narrow it."
        )
    return Verdict(
        trust if len(flagged) else "fair", headline, (*reasons, *_limits(data, finding)), advice
    )


def _limits(data: Dataset, finding: Finding) -> list[str]:
    diagnosis, names = finding.diagnosis, data.classes.names

    def named(classes: Mask) -> str:
        return listed([names[code] for code in np.flatnonzero(classes)])

    causes = [
        (diagnosis.too_small, "Too small to judge: {}. Add rows, or review them all."),
        (
            diagnosis.never_predicted,
            "The model never gives {} a chance, so it cannot judge those rows.",
        ),
        (
            diagnosis.unpredictable,
            "Nothing sets {} apart from the rest, so the model cannot judge those rows.",
        ),
    ]
    return [text.format(named(classes)) for classes, text in causes if classes.any()] + [
        f"'{names[first]}' and '{names[second]}' cannot be told apart. Merge them, or add "
        "features that separate them."
        for first, second in diagnosis.twins[:5]
    ]

"""A person's answers: what they do to a finding, and which rows to ask about next."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch

from labelsift.base.arrays import BLANK, Codes, Mask, Rows
from labelsift.base.errors import check_choice
from labelsift.data.dataset import Dataset
from labelsift.detect.finding import Finding, doubts, expected_counts
from labelsift.detect.learner import learn
from labelsift.detect.spot_check import SpotCheck, reviewed_rate

ORDERS = ("teach", "suspect", "spot_check")
DROP = -2


@dataclass(frozen=True)
class Answer:
    code: int  # a class, which may be one that the reviewer added; or DROP
    bulk: bool = False  # nobody checked this row on its own


@dataclass(frozen=True)
class Answers:
    """Answers as arrays over all rows."""

    codes: Codes  # BLANK where there is none
    bulk: Mask

    @classmethod
    def of(cls, answers: Mapping[int, Answer], n_rows: int) -> "Answers":
        codes, bulk = np.full(n_rows, BLANK), np.zeros(n_rows, bool)
        codes[list(answers)] = [answer.code for answer in answers.values()]
        bulk[list(answers)] = [answer.bulk for answer in answers.values()]
        return cls(codes, bulk)

    @property
    def given(self) -> Mask:
        return self.codes != BLANK

    @property
    def dropped(self) -> Mask:
        return self.codes == DROP

    @property
    def checked(self) -> Mask:
        return (self.codes >= 0) & ~self.bulk

    @property
    def verified(self) -> Codes:
        """The class of each row that a person has checked; BLANK for the others."""
        return np.where(self.checked, self.codes, BLANK)


def reviewed(
    data: Dataset,
    finding: Finding,
    answers: Answers,
    check: SpotCheck,
    teach: bool,
    device: torch.device,
) -> Finding:
    """The finding in the light of the answers. A person has the last word on their own rows."""
    labels, n_classes = data.codes, len(data.classes)
    evidence = answers.checked & (labels >= 0)
    if evidence.any():
        rows = data.problem.rows[evidence[data.problem.rows]]
        beliefs, unseen, flagged = finding.beliefs, finding.p_wrong.copy(), finding.flagged
        if teach:
            lesson = learn(data, finding, rows, answers.codes[rows], device)
            beliefs, unseen[rows] = lesson.beliefs, lesson.unseen
        p_wrong = doubts(labels, beliefs) if teach else finding.p_wrong.copy()
        if teach:
            blind = finding.diagnosis.unjudged[labels] | (not finding.diagnosis.learnable)
            flagged = (p_wrong > 0.5) & ~(blind & (len(rows) < 30))
        p_wrong[rows] = answers.codes[rows] != labels[rows]
        among = rows[answers.codes[rows] < n_classes]
        if not data.is_vast:
            beliefs = beliefs.copy()
            beliefs[among] = np.arange(n_classes) == answers.codes[among, None]
        counts = expected_counts(labels, beliefs) if teach else finding.counts
        rate = reviewed_rate(finding.rate, check, p_wrong, evidence, unseen)
        finding = replace(
            finding, beliefs=beliefs, p_wrong=p_wrong, flagged=flagged, counts=counts, rate=rate
        )
    changed = (answers.codes >= 0) & (labels >= 0) & (answers.codes != labels)
    return replace(finding, flagged=np.where(answers.given, changed, finding.flagged))


def queue(
    data: Dataset, finding: Finding, answers: Answers, check: SpotCheck, order: str, count: int
) -> Rows:
    """Rows that have no answer yet.

    "teach" takes turns between the spot check and the rows that the detector is least sure of.
    """
    check_choice("order", order, ORDERS)
    # A bulk answer leaves a row in the spot check: skipping all such rows would bias it.
    random = check.queue[~(answers.checked | answers.dropped)[check.queue]]
    if order == "spot_check":
        return random[:count]
    rows = check.queue[~answers.given[check.queue]]
    if order == "suspect":
        return rows[np.argsort(-finding.p_wrong[rows], kind="stable")[:count]]
    # The queue's random order spreads the picks over every region that is in doubt.
    doubtful = np.argsort(np.abs(finding.p_wrong[rows] - 0.5), kind="stable")[
        : max(count, len(rows) // 25)
    ]
    picks = [rows[np.sort(doubtful)][:count], random[~answers.given[random]][:count]]
    turns = np.argsort(
        np.concatenate([np.arange(len(picks[0])) * 1.5, np.arange(len(picks[1]))]), kind="stable"
    )
    return np.array(list(dict.fromkeys(np.concatenate(picks)[turns].tolist()))[:count], np.int64)


@dataclass(frozen=True)
class Outlook:
    """What further reviews would bring."""

    errors_left: int  # among the rows without an answer
    low: int
    high: int
    next_yield: float  # the share of errors expected among the next 20 most suspect rows
    advice: str

    def __repr__(self) -> str:
        return (
            f"About {self.errors_left:,} errors are left ({self.low:,} to {self.high:,}). "
            f"{self.advice}"
        )


def outlook(data: Dataset, finding: Finding, answers: Answers) -> Outlook:
    labelled, rate = data.codes >= 0, finding.rate
    waiting = np.sort(finding.p_wrong[labelled & ~answers.given])[::-1]
    settled = finding.p_wrong[labelled & answers.given].sum()
    left = (
        int(np.clip(round(r * labelled.sum() - settled), 0, len(waiting)))
        for r in (rate.value, rate.low, rate.high)
    )
    next_yield = float(waiting[:20].mean()) if len(waiting) else 0.0
    if not len(waiting):
        advice = "Every row has an answer."
    elif not rate.spot_checks:
        advice = "Spot-check about 30 rows before you stop: some errors are invisible to the model."
    elif next_yield < 0.1:
        advice = "You can stop: fewer than one in ten of the most suspect rows is still wrong."
    else:
        advice = (
            f"Go on: about {round(20 * next_yield)} of the next 20 most suspect rows are wrong."
        )
    return Outlook(next(left), next(left), next(left), next_yield, advice)

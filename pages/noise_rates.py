"""How do estimates, detection and accuracy change as noise grows?"""

from typing import Any

import pandas as pd
import streamlit as st

import labelsift as ls
from labelsift.base.run import Run
from labelsift.experiments.noise_sweep import reachable_rates, sweep
from parts import audits, hosting, jobs, settings, text, views
from parts.queueing import Job
from parts.settings import control

data, chosen = audits.dataset(), settings.current()
kind, n_jobs = settings.noise_kind(chosen, data), hosting.n_jobs()
models = [chosen.model, *[settings.other_model(chosen, data)] * chosen.compare]
detectors = list(map(audits.detector, models))


def work(job: Job[None]) -> None:
    seeds = range(chosen.seed, chosen.seed + chosen.seeds)
    rates = reachable_rates(data, kind, seeds)
    for record in sweep(
        data, kind, rates, seeds, detectors, Run.of(progress=job.report, n_jobs=n_jobs)
    ):
        job.partial.append(record)


def answer(records: list[Any]) -> str:
    curves = pd.DataFrame(records)
    own = (
        curves[curves["detector"] == curves["detector"][0]].groupby("rate").mean(numeric_only=True)
    )
    last = own.iloc[-1]
    sentence = (
        f"With {own.index[-1]:.0%} noise injected, the estimate is {last['estimated_rate']:.0%}"
    )
    if not data.has_features:
        return f"{sentence}."
    return (
        f"{sentence}, and pruning takes accuracy from {last['accuracy_noisy']:.1%} to "
        f"{last['accuracy_cleaned']:.1%}."
    )


def curves() -> None:
    if records := list(job.partial):
        alt = "Estimated noise, accuracy, precision and recall against injected noise"
        script, rates = audits.script(), sorted({record["rate"] for record in records})
        code = script.whole(script.curves(rates)) if finished else ""
        views.chart(
            lambda: ls.plot_noise_curves(pd.DataFrame(records)), "curves", alt, code, key, wide=True
        )


key = (audits.data_key(chosen), *models, chosen.noise, chosen.seed, chosen.seeds)
job = jobs.start("sweep", key, work, patience=0.4, long=True)
finished = job.succeeded
text.lead(answer(job.partial) if finished else "How does the audit hold up as the noise grows?")
if jobs.ready("sweep", job, curves):
    if not finished:
        st.rerun()
    curves()
held_out = "Accuracy is measured on held-out rows that get no noise. " * data.has_features
st.caption(
    f"{held_out}Lines are means over the seeds, and a band runs from the lowest to the highest."
)
if data.true_codes is None:
    st.caption(
        "This data has no true labels. So the true share, precision and recall count the injected "
        "flips alone, and accuracy is agreement with the given labels."
    )
st.slider("Seeds", 1, 10, width=260, **control("seeds"))

text.heading(
    f"How noisy each label is, with {chosen.rate}% injected"
    if chosen.rate
    else "How noisy each label is"
)
audit, other, alt = audits.main(), audits.beside(), "Estimated share of wrong labels in each class"
code = (script := audits.script(audit)).whole(script.class_noise())
views.chart(
    lambda: audit.plot_class_noise(beside=other), "class_noise", alt, code, audits.basis(audit)
)
if len(data.classes) > 30:
    st.caption(f"The 30 noisiest of {len(data.classes):,} classes.")

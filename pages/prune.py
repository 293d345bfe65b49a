"""How much should I remove, and does it help?"""

from dataclasses import replace

import streamlit as st

import labelsift as ls
from labelsift.experiments.holdout import retrained_model
from labelsift.figures.prune import plot_prune
from labelsift.result import Audit
from parts import audits, hosting, jobs, settings, sidebar, text, views
from parts.settings import control


def trade_offs(audit: Audit, kind: str, model: str | None) -> None:
    key, retrained = audits.basis(audit), None
    curves = jobs.result(
        kind, key, lambda job: audit.prune_curves(retrain=False, progress=job.report)
    )
    head, status = st.container(), st.container()
    if model is not None:
        job = jobs.start(
            f"{kind}_retrained",
            (key, repr(model)),
            lambda job: audit.prune_curves(model=model, progress=job.report),
            0.8,
            long=True,
        )
        with status:
            if jobs.ready(f"{kind}_retrained", job):
                curves, retrained = job.value, model
    rows = round(curves.recommended * (audit.data.codes >= 0).sum())
    advice = (
        f"Prune the most suspect {curves.recommended:.1%}, which is {rows:,} rows."
        if rows
        else "Prune nothing."
    )
    with head:
        if kind == "prune":
            text.lead(advice)
        else:
            text.heading(f"By {audit.detector.name}: {advice}")
        st.write(curves.reason)
    script, alt = audits.script(audit), "Gains and costs of pruning against the fraction pruned"
    code = script.whole(script.prune(retrained, "audit" if kind == "prune" else "other"))
    views.chart(lambda: plot_prune(curves), kind, alt, code, key, wide=True)


def detectors(audit: Audit) -> None:
    chosen, n_jobs = settings.current(), hosting.n_jobs()
    key = audits.key(replace(chosen, model="auto"))
    found = jobs.result(
        "detectors",
        key,
        lambda job: ls.compare_detectors(
            audit.data, seed=chosen.seed, n_jobs=n_jobs, progress=job.report
        ),
        long=True,
    )
    text.heading(found.answer)
    script, alt = audits.script(), "Precision against recall, for each detector"
    views.chart(found.plot, "contest", alt, script.whole(script.detectors()), key)
    st.caption("A marker is where that detector stops flagging.")
    shares = dict.fromkeys(("precision", "recall", "average precision"), "{:.1%}")
    table = found.table.rename(columns={"average_precision": "average precision"})
    st.dataframe(table.style.format(shares | {"seconds": "{:.1f}"}, na_rep=""))


audit, other = audits.main(), audits.beside()
models = sidebar.models_for(audit.data)
if settings.current().retrain not in models:
    settings.change(retrain="auto")
usual = retrained_model(audit.data, audit.detector) if models else None
model = usual if settings.current().retrain == "auto" else settings.current().retrain
trade_offs(audit, "prune", model)
st.caption(
    "The upright line is the recommendation. Each rule of confident learning ends, at its "
    "marker, where it would stop."
)
views.truth_note(audit)
if audit.data.truth is None:
    st.caption(
        "This data has no true labels, so the dotted curves are estimates: what the chances of "
        "being wrong lead one to expect."
    )
if usual is None:
    st.caption("Accuracy after retraining needs features, and this data has only probabilities.")
else:
    if audit.data.true_codes is None:
        st.caption(
            "The held-out labels are noisy too. Agreement with them understates the true accuracy, "
            "and rewards a model for repeating any errors that follow a pattern."
        )
    titles = {
        "auto": f"automatic ({sidebar.MODELS.get(str(usual), type(usual).__name__)})"
    } | sidebar.MODELS
    st.selectbox(
        "Model to retrain",
        ["auto", *models],
        format_func=titles.__getitem__,
        width=280,
        **control("retrain"),
    )
if other:
    trade_offs(other, "prune_beside", model)
if st.toggle("Compare all detectors on these labels", **control("detectors")):
    detectors(audit)

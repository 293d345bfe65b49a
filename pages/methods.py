"""Which way of training copes best?"""

from dataclasses import replace
from pathlib import PurePath

import streamlit as st

from labelsift.base.run import Run
from labelsift.compared import Comparison
from labelsift.data import export
from labelsift.experiments.arena import Arena
from labelsift.experiments.entries import entries_for
from labelsift.methods.trainer import NETWORKS, Recipe
from parts import audits, hosting, jobs, method_picker, settings, sidebar, text, views
from parts.settings import control

audit = audits.main()
networks = [name for name in NETWORKS if name != "cnn" or audit.data.pictures]
if settings.current().network not in networks:
    settings.change(network="mlp")
chosen, head = settings.current(), st.container()

method_picker.menu()
with st.container(horizontal=True, vertical_alignment="bottom"):
    st.selectbox(
        "Network", networks, format_func=sidebar.MODELS.__getitem__, width=130, **control("network")
    )
    st.number_input("Epochs (0: automatic)", 0, 500, step=10, width=170, **control("epochs"))
    st.number_input("Seeds", 1, 10, width=130, **control("repeats"))
    with st.popover("Which should I try?"):
        method_picker.guide()
    with st.popover("All methods and settings"):
        st.toggle("Offer trusted rows to methods that can do without", **control("offer"))
        method_picker.families()

recipe, reviewed = Recipe(chosen.network, epochs=chosen.epochs or None), audit.answers.verified
key = audits.key(replace(chosen, model="auto")), recipe, hash(reviewed.tobytes())
kept = jobs.store("comparison").get(
    key, lambda: Comparison(Arena.of(audit.data, recipe, reviewed), [], [])
)
entries = entries_for(kept.arena, method_picker.chosen().items(), chosen.offer)
comparison = replace(kept, entries=entries, seeds=range(chosen.seed, chosen.seed + chosen.repeats))


def chart(plot: str, alt: str, wide: bool = False) -> None:
    code = script.whole(script.methods(plot)) if finished else ""
    views.chart(getattr(comparison, plot), plot, alt, code, asked, wide=wide)


def results() -> None:
    if len(comparison.curves):
        alt = "Accuracy, memorised noise and purity of each method as training runs"
        chart("plot_curves", alt, wide=True)
    if len(comparison.leaderboard):
        narrow = comparison.for_reading.shape[1] <= 5
        left, right = (
            st.columns([3, 2], gap="medium") if narrow else (st.container(), st.container())
        )
        wide = {"method": st.column_config.Column(width=240)}
        left.dataframe(
            comparison.for_reading, hide_index=True, height="content", column_config=wide
        )
        with right:
            chart("plot_leaderboard", "Final accuracy of each method")
        if any(entry.method == "rejection" for entry in entries):
            text.heading("What abstaining gains")
            chart("plot_coverage", "Accuracy against the share of rows that get an answer")
    for name, why in comparison.failed.items():
        text.failure(why, f"{name} did not run")


asked, script, n_jobs = (
    (kept.arena, tuple(entries), comparison.seeds),
    audits.script(audit),
    hosting.n_jobs(),
)
job = jobs.start(
    "comparison",
    asked,
    lambda job: comparison.complete(Run.of(progress=job.report, n_jobs=n_jobs)),
    patience=0.4,
    long=True,
)
finished = job.succeeded
with head:
    text.lead(comparison.answer if finished else "Which way of training copes best?")
if jobs.ready("comparison", job, results, again="Resume"):
    if not finished:
        st.rerun()
    results()
st.caption(
    " ".join(comparison.notes)
    + " Methods tie when their gap is within two standard errors, over rows and seeds."
)

if len(board := comparison.leaderboard) and (finished or jobs.stopped(job)):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Predictions for every row, by", board.dropna(subset="rank").index, width=340
        )
        stem = PurePath(audit.data.name).stem
        views.download(
            "Predictions",
            lambda: export.listing(comparison.predictions(name)),
            f"{stem}-predictions.csv",
        )

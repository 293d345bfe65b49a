"""Which way of training copes best?"""

from dataclasses import replace
from pathlib import PurePath

import streamlit as st

from labelsift.base.memo import Memo
from labelsift.base.run import Run
from labelsift.compared import Comparison
from labelsift.data import export
from labelsift.experiments.arena import Arena
from labelsift.experiments.comparison import entries_for
from labelsift.methods.trainer import NETWORKS, Recipe
from parts import audits, jobs, method_picker, settings, sidebar, text, views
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
kept = st.session_state.setdefault("comparisons", Memo(4)).get(
    key, lambda: Comparison(Arena.of(audit.data, recipe, reviewed), [], [])
)
entries = entries_for(kept.arena, method_picker.chosen().items(), chosen.offer)
comparison = replace(kept, entries=entries, seeds=range(chosen.seed, chosen.seed + chosen.repeats))


def results() -> None:
    if len(comparison.curves):
        alt = "Accuracy, memorised noise and purity of each method as training runs"
        views.chart(comparison.plot_curves(), "training", alt)
    if len(comparison.leaderboard):
        left, right = st.columns([3, 2], gap="medium", vertical_alignment="bottom")
        wide = {"method": st.column_config.Column(width=240)}
        left.dataframe(
            comparison.for_reading, hide_index=True, height="content", column_config=wide
        )
        with right:
            views.chart(comparison.plot_leaderboard(), "board", "Final accuracy of each method")
    for name, why in comparison.failed.items():
        text.failure(why, f"{name} did not run")


job = jobs.start(
    "comparison",
    (key, tuple(entries), comparison.seeds),
    lambda job: comparison.complete(Run.of(progress=job.report)),
    patience=0.4,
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

if len(board := comparison.leaderboard) and (finished or job.cancelled.is_set()):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Predictions for every row, by", board.dropna(subset="rank").index, width=340
        )
        st.download_button(
            "Predictions",
            lambda: export.listing(comparison.predictions(name)),
            f"{PurePath(audit.data.name).stem}-predictions.csv",
            on_click="ignore",
            icon=":material/download:",
        )

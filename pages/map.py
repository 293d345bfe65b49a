"""Where do the suspected errors cluster?"""

from functools import partial

import numpy as np
import streamlit as st

from labelsift.base.errors import counted
from labelsift.data.projection import project
from labelsift.figures.row_map import MOST_POINTS
from parts import audits, jobs, settings, text, views, workspace
from parts.settings import control

COLOURS = {"given": "Given label", "suggested": "Suggested label", "suspicion": "Suspicion"}


def lassoed(key: str) -> None:
    points = st.session_state[key].selection.points
    rows = np.unique([point["customdata"] for point in points if "customdata" in point])
    st.session_state["lasso"] = audits.key(), rows.astype(int)


audit, other, chosen = audits.main(), audits.beside(), settings.current()
data, clusters = audit.data, audit.clusters
if len(clusters):
    text.lead(
        f"The flagged rows form {counted(len(clusters), 'cluster')}. The largest: "
        f"{clusters['description'][1]}."
    )
else:
    text.lead("No row is flagged, so there is nothing to cluster.")

flat = data.has_features and data.features.X.shape[1] <= 2
with st.container(horizontal=True, gap="medium"):
    st.segmented_control(
        "Colour by", COLOURS, format_func=COLOURS.__getitem__, required=True, **control("colour")
    )
    if not flat:
        st.segmented_control(
            "Projection",
            ["pca", "umap"],
            format_func=str.upper,
            required=True,
            **control("projection"),
        )
method, status = "pca", st.container()
if chosen.projection == "umap" and not flat:
    job = jobs.start(
        "umap",
        workspace.data_key(),
        lambda job: project(data, "umap", audit.run.device, job.report),
        0.1,
        long=True,
    )
    with status:
        if job.error:
            text.failure(str(job.error))
        elif jobs.ready("umap", job):
            method = "umap"

number = chosen.cluster if chosen.cluster in clusters.index else 1
members = clusters["positions"][number] if len(clusters) else None
shown = [audit, other] if other else [audit]
for at, (column, each) in enumerate(zip(st.columns(len(shown)), shown, strict=True)):
    with column:
        if other:
            text.heading(f"{each.detector.name}: {len(each.suspects):,} flagged")
        circled = None if at or members is None else members
        script, key = audits.script(audit), f"map_{at}"
        views.chart(
            partial(each.plot_map, method=method, colour=chosen.colour, circled=circled),
            key,
            "Map of the rows, with flagged ones drawn larger",
            script.whole(
                script.map(method, None if circled is None else number, "other" if at else "audit")
            ),
            audits.basis(audit),
            on_select=partial(lassoed, key),
            selection_mode=("lasso", "box"),
        )
st.caption(
    ("" if flat else f"Showing {method.upper()}. ")
    + "Large points are flagged, and red rings mark the cluster chosen below. Drag around points "
    "to list their rows."
    + f" Drawn: the worst suspects and a sample, {MOST_POINTS:,} of {len(data):,} rows."
    * (len(data) > MOST_POINTS)
)

owner, lasso = st.session_state.get("lasso", (None, []))
if owner == audits.key() and len(lasso):
    text.heading(
        f"In the lasso: {counted(len(lasso), 'row')}, {audit.finding.flagged[lasso].sum():,} "
        "flagged"
    )
    views.rows(audit, audit.by_suspicion(lasso), "lasso", "the rows in the lasso")
if members is not None:
    text.heading("Clusters of flagged rows")
    settings.change(cluster=number)
    describe = clusters["description"].to_dict()
    st.selectbox(
        "Cluster",
        describe,
        format_func=lambda at: f"No. {at}: {describe[at]}",
        label_visibility="collapsed",
        width=560,
        **control("cluster"),
    )
    views.rows(audit, members, "cluster", describe[number])
    with st.expander("All clusters"):
        table = clusters[["description", "rows", "p_wrong"]].astype({"description": "str"})
        st.dataframe(
            table,
            column_config={
                "p_wrong": st.column_config.NumberColumn("chance wrong", format="percent")
            },
        )

"""The corrected file, the record of changes, the report, and the reviews themselves."""

from pathlib import PurePath

import streamlit as st

import labelsift as ls
from labelsift.base.errors import counted
from labelsift.data import export
from labelsift.detect import review_files
from labelsift.result import Audit
from parts import audits, jobs, reviewer, settings, tabs, text, views, visitor
from parts.settings import control

FIXES = {
    "reviewed": "Apply my answers only",
    "relabel": "Also relabel the flagged rows",
    "drop": "Also drop the flagged rows",
    "suggested": "Also relabel them, but drop those of no class",
}


def draw() -> None:
    audit, chosen = audits.without_noise(), settings.current()
    changes, stem = audit.changes(chosen.fix), PurePath(audit.data.name).stem
    dropped = int((changes["action"] == "drop").sum())
    text.lead(
        f"The corrected file changes {counted(len(changes) - dropped, 'label')} and drops "
        f"{counted(dropped, 'row')}."
    )
    if chosen.is_simulated:
        note = (
            "These files come from the audit without the injected noise, and from answers "
            "given with the noise at 0%."
        )
        text.box("Injected labels never enter a corrected file", [note], "caution")
    if audit.data.by_consensus:
        st.caption(
            "Every choice starts from the annotators' consensus, in place of the label column."
        )
    fixes = [
        fix for fix in FIXES if fix != "suggested" or chosen.fix == fix or audit.no_class.any()
    ]
    st.radio(
        "What to correct", fixes, format_func=FIXES.__getitem__, horizontal=True, **control("fix")
    )

    source = audit.data.source
    suffix = export.own_suffix(source)
    key = audit.data.digest, audits.basis(audit), chosen.fix
    job = jobs.start("export", key, lambda _: audit.corrected_file(chosen.fix), shared=False)
    if isinstance(job.error, ls.InputError):
        text.failure(str(job.error), f"The corrected file cannot be written as {suffix}")
    ready = not isinstance(job.error, ls.InputError) and jobs.ready("export", job)
    with st.container(horizontal=True):
        if ready:
            views.download("Corrected file", job.value, f"{stem}-corrected{suffix}", type="primary")
        if source.class_folders or job.error:
            other = ".xlsx" if suffix == ".csv" else ".csv"
            label = "Manifest" if source.class_folders else f"Corrected table as {other}"
            views.download(
                label, lambda: audit.corrected_file(chosen.fix, other), f"{stem}-corrected{other}"
            )
        views.download("Record of changes", lambda: export.listing(changes), f"{stem}-changes.csv")
        views.download(
            "Every row with its flag", lambda: export.listing(audit.table), f"{stem}-issues.csv"
        )
        views.download("Report", audit.report, f"{stem}-report.html")
    if len(changes):
        shown = changes.head(1000).astype({"old_label": "str", "new_label": "str"})
        st.dataframe(shown, hide_index=changes.index.name is None, height=280, placeholder="")
    _reviews(audits.main(), stem)


def _reviews(audit: Audit, stem: str) -> None:
    text.heading(f"Your answers: {len(audit.answered):,}")

    def take(_: str, content: bytes) -> None:
        try:
            reviewer.record(visitor.store(audit.data), review_files.parsed(audit.data, content))
        except ls.InputError as error:
            st.session_state["reviews_error"] = str(error)

    content = review_files.written(audit.data, audit.records)
    views.download("Save answers", content, f"{stem}-reviews.json", disabled=not audit.answered)
    tabs.uploader("Load saved answers", ["json"], "reviews_file", take, width=480)
    if message := st.session_state.pop("reviews_error", None):
        text.failure(message, "The answers were not loaded")

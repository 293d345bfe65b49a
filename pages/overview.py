"""How noisy is this, can I believe it, which rows are worst, and what next?"""

import math

import streamlit as st

from labelsift.result import Audit
from parts import audits, settings, text, views


def figures(audit: Audit) -> None:
    rate, score = audit.noise_rate, audit.score
    columns = st.columns([1.3, 1, 1, 1])

    def show(at: int, name: str, value: str, note: str) -> None:
        columns[at].metric(name, value, note, delta_color="off", delta_arrow="off", border=True)

    show(0, rate.name, f"{rate.value:.1%}", f"between {rate.low:.1%} and {rate.high:.1%}")
    show(1, "Flagged rows", f"{len(audit.suspects):,}", f"{len(audit.answered):,} rows reviewed")
    if score is None:
        return
    known = "Truly wrong" if audit.data.true_codes is not None else "Injected flips"
    found = "none to find" if math.isnan(score.recall) else f"{score.recall:.0%} of them flagged"
    precision = "–" if math.isnan(score.precision) else f"{score.precision:.0%}"
    show(2, known, f"{score.true_rate:.1%}", found)
    show(3, "Flags that are right", precision, f"{score.mistakes:,.0f} mistakes in all")


audit, other = audits.main(), audits.beside()
verdict, rate = audit.verdict, settings.current().rate
text.lead(audit.answer)
if rate:
    st.caption(
        f"{rate}% of the labels were flipped on purpose. Move the slider in the sidebar to "
        "change that."
    )
if audit.data.by_consensus:
    simulated = " simulated" * bool(audit.data.votes and audit.data.votes.simulated)
    st.caption(f"The labels are the consensus of the{simulated} annotators.")
for each in filter(None, (audit, other)):
    if other:
        text.heading(each.detector.name)
    figures(each)
views.truth_note(audit)
doubtful = verdict.trust in ("weak", "none")
text.box(
    verdict.headline, [" ".join(verdict.reasons), verdict.advice], "caution" if doubtful else ""
)

with st.container(horizontal=True, vertical_alignment="center"):
    checked = audit.noise_rate.spot_checks >= 25
    if st.button(
        "Spot-check 30 rows", type="secondary" if checked else "primary", icon=":material/casino:"
    ):
        views.open_review("spot_check")
    if st.button("Export a corrected file", icon=":material/download:"):
        settings.change(step="export")
        st.switch_page("review.py")
    st.page_link("joint.py", label="See which classes get confused", icon=":material/grid_on:")
if audit.data.notes:
    with st.expander(f"How the data was read ({len(audit.data.notes)})"):
        text.box("", audit.data.notes)

if len(audit.suspects):
    text.heading("The flagged rows, worst first")
    views.rows(audit, audit.suspects, "worst", "the flagged rows")
elif verdict.trust != "none":
    text.heading("The most doubtful rows, none of them flagged")
    views.rows(audit, audit.queue(views.PER_PAGE, "suspect"), "worst", "the most doubtful rows")

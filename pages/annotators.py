"""Who labels well?"""

from pathlib import PurePath

import streamlit as st

from labelsift.data import export
from parts import audits, settings, text, views, workspace
from parts.settings import OWN, control

data, head = workspace.dataset(), st.container()
assert data is not None
if not data.votes:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for name in ("experts", "guessers", "confusers"):
            st.number_input(name.title(), 0, 50, width=135, **control(name))
        st.number_input("Labels a row", 1, 10, width=135, **control("per_row"))
        st.toggle(
            "Use their consensus on the other pages",
            on_change=settings.change,
            kwargs={"rate": 0},
            **control("crowd"),
        )
with head:
    pooled, script, chosen = audits.pooled(), audits.script(), settings.current()
    text.lead(pooled.answer)
    if not data.votes:
        st.caption(
            "This data has one label a row, so these annotators are simulated. "
            + "Name your annotators' columns, or add their file, on the Data page."
            * (chosen.data == OWN)
        )

board, basis = pooled.annotators, audits.pooled_key(chosen)
if errors := pooled.errors:
    st.write(
        f"Against the true labels, the consensus has **{errors['consensus']:,}** errors, and the "
        f"majority vote **{errors['majority']:,}**."
    )
alt = "Each annotator's accuracy with its interval, the best first"
views.chart(
    pooled.plot_annotators, "annotators", alt, script.whole("pooled.plot_annotators()"), basis
)

text.heading("One annotator's confusions")
settings.change(annotator=min(chosen.annotator, len(board)))
titles = {
    place: f"No. {place}, '{row.Index}': {row.accuracy:.0%} right, {row.labels:,} labels"
    for place, row in enumerate(board.itertuples(), 1)
}
place = st.selectbox(
    "Annotator",
    titles,
    format_func=titles.__getitem__,
    label_visibility="collapsed",
    width=460,
    **control("annotator"),
)
name = board.index.tolist()[place - 1]
code = script.whole(f"pooled.plot_confusion({str(name)!r})")
alt = "Heatmap of this annotator's labels against the true classes"
views.chart(lambda: pooled.plot_confusion(name), "confusion", alt, code, basis, wide=True)

text.heading("The rows that most need another opinion")
st.html(pooled.rows_html(pooled.unsettled(12)))
stem = PurePath(data.name).stem
with st.container(horizontal=True):
    views.download("Consensus", lambda: export.listing(pooled.table), f"{stem}-consensus.csv")
    views.download(
        "Annotators", lambda: export.composed(board.reset_index(), ".csv"), f"{stem}-annotators.csv"
    )
    views.download(
        "Rows to ask about",
        lambda: export.listing(
            pooled.table.assign(row=range(len(data))).iloc[pooled.unsettled(500)]
        ),
        f"{stem}-to-label.csv",
    )

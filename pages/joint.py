"""Which classes get confused? A click on a cell lists its rows."""

from functools import partial

import numpy as np
import streamlit as st

from labelsift.base.errors import counted
from labelsift.figures.joint import MOST_CLASSES
from parts import audits, settings, text, views
from parts.settings import control

VALUES = {"counts": "Counts", "joint": "Share of all rows", "rates": "Noise rates"}
ABOUT = {
    "counts": "Each cell counts rows.",
    "joint": "Each cell is a percentage of all rows.",
    "rates": "Each cell is the percentage of a true class that got this label.",
}


def clicked() -> None:
    if points := st.session_state["heatmap"].selection.points:
        _, given, true = points[0]["customdata"]
        settings.change(cell=f"{given}-{true}")


audit, other, chosen = audits.main(), audits.beside(), settings.current()
counts, names = audit.finding.counts, audit.classes.names
errors = counts - np.diag(counts.diagonal())
given, true = divmod(int(errors.argmax()), len(counts))
if audit.verdict.trust == "none":
    text.lead(audit.answer)
    text.box("", audit.verdict.reasons, "caution")
elif errors.any():
    text.lead(
        f"The commonest confusion: about {counted(errors.max(), 'row')} labelled {names[given]} "
        f"should be {names[true]}."
    )
else:
    text.lead("The model sees no class that is confused with another.")

with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    st.segmented_control(
        "Show",
        VALUES,
        format_func=VALUES.__getitem__,
        required=True,
        label_visibility="collapsed",
        **control("values"),
    )
    st.toggle("Show the diagonal", **control("diagonal"))
    if len(counts) > MOST_CLASSES:
        st.slider(
            f"Most confused classes to show, of {len(counts):,}",
            2,
            100,
            width=320,
            **control("classes"),
        )
asked = [int(code) for code in chosen.cell.split("-") if code]
if asked and max(asked) < len(counts):
    given, true = asked
draw = partial(
    audit.plot_joint,
    values=chosen.values,
    diagonal=chosen.diagonal,
    max_classes=chosen.classes,
    beside=other,
    outlined=(given, true),
)
alt, script = "Heatmap of given labels against estimated true classes", audits.script(audit)
code, basis = script.whole(script.joint()), (audits.basis(audit), given, true)
views.chart(
    draw, "heatmap", alt, code, basis, wide=True, on_select=clicked, selection_mode="points"
)
st.caption(f"{ABOUT[chosen.values]} Click one to see its rows, or choose it below.")
views.truth_note(audit)

worst = np.argwhere(errors)[np.argsort(-errors[errors > 0], kind="stable")[:200]].tolist()
cells = {
    f"{a}-{b}": f"labelled {names[a]}, estimated to be {names[b]}: {counts[a, b]:,}"
    for a, b in [(given, true), *worst]
}
key = f"cell_{given}_{true}"
st.selectbox(
    "Cell",
    cells,
    0,
    cells.__getitem__,
    key,
    on_change=lambda: settings.change(cell=st.session_state[key]),
    width=460,
    label_visibility="collapsed",
)
rows = audit.cell_rows(given, true)
what = f"rows labelled {names[given]} that are estimated to be {names[true]}"
text.heading(f"Rows labelled {names[given]} that are estimated to be {names[true]}: {len(rows):,}")
if len(rows) and given != true:
    st.caption(
        "These are the likeliest. Sure enough to be flagged: "
        f"{audit.finding.flagged[rows].sum():,}."
    )
views.rows(audit, rows, "cell", what)

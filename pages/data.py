"""What did I load, and how was it read?"""

import streamlit as st

from labelsift.base.errors import counted
from labelsift.base.panel import gallery
from labelsift.data.dataset import Dataset
from labelsift.figures.class_sizes import plot_class_sizes
from parts import audits, jobs, reading, settings, text, views, workspace
from parts.settings import OWN


def duplicates(data: Dataset) -> None:
    copies = jobs.store("chart").get(("copies", workspace.data_key()), lambda: data.duplicates)
    if copies.empty:
        st.caption("No two rows have identical features.")
        return
    conflicts = copies[copies["conflict"]]
    text.heading(
        f"{len(copies):,} rows have an identical copy, and {len(conflicts):,} of them disagree "
        "with a copy's label"
    )
    grouped = data.features.groups.max() <= data.features.copies.max()
    st.caption(
        "Copies never predict each other."
        if grouped
        else "With so few patterns, rows coincide by chance, so each counts as evidence."
    )
    shown = copies.sort_values("conflict", ascending=False, kind="stable").head(1000)
    cells = data.source.table.cells.iloc[shown["row"], :12].astype("str").add_prefix(" ")
    table = (
        shown[["set", "row", "conflict"]].reset_index(drop=True).join(cells.reset_index(drop=True))
    )
    st.dataframe(table, hide_index=True, height=260)


space, data = workspace.current(), workspace.dataset()
own = settings.current().data == OWN
if data:
    sizes = data.class_sizes
    text.lead(
        f"{data.name} has {counted(len(data), 'row')} in "
        f"{counted(int((sizes > 0).sum()), 'class', 'classes')}."
    )
else:
    text.lead("Open a file to audit it.")
reading.opener()

if (request := space.request) and (own or request is not space.loaded):
    source = request.seen[0] if request.seen else None
    if source and not source.class_folders:
        reading.roles(request, source)
    with st.expander(
        "How the file is read, encoders, a model's own output, annotations",
        expanded=bool(space.job and space.job.error),
    ):
        reading.details(request, source)
    if request is space.loaded:
        st.page_link("overview.py", label="**See the audit**", icon=":material/arrow_forward:")
if data is None:
    st.stop()

if data.notes:
    text.box("What was noticed", data.notes)
left, right = st.columns(2, gap="medium")
with left:
    text.heading("Classes")
    code, alt = (
        audits.script().whole("ls.plot_class_sizes(data)"),
        "The number of rows in each class",
    )
    views.chart(lambda: plot_class_sizes(sizes), "sizes", alt, code, workspace.data_key())
with right:
    text.heading("Columns")
    if own and space.loaded and len(data.plan) > 1:
        reading.kinds(space.loaded, data.columns)
        st.caption("Double-click a kind to change it.")
    elif len(data.plan) > 1:
        st.dataframe(data.columns, hide_index=True)
    made = f"The detector sees {counted(data.features.X.shape[1], 'feature')} for each row."
    st.caption(
        made if data.has_features else "There are no features, only a model's probabilities."
    )

text.heading("The first rows")
if data.pictures:
    first = range(min(10, len(data)))
    pictures = [data.pictures.data_url(row) for row in first]
    st.html(gallery(zip(pictures, map(str, data.classes.named(data.codes[first])), strict=True)))
else:
    st.dataframe(
        data.source.table.cells.iloc[:100, :100].astype("str").rename(columns=str),
        height=260,
        placeholder="",
    )
duplicates(data)

"""Controls that open a file and overrule each guess about it."""

from typing import Any

import pandas as pd
import streamlit as st

from labelsift.data.columns import KINDS
from labelsift.data.files import SUFFIXES, Upload
from labelsift.data.source import Source
from labelsift.data.votes import holds_votes
from parts import hosting, tabs, workspace
from parts.workspace import Request

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
ENCODINGS = [
    "utf-8",
    "utf-16",
    "cp1250",
    "cp1251",
    "cp1252",
    "cp932",
    "gb18030",
    "big5",
    "cp949",
    "mac-roman",
]
ROLES = {
    "groups": ("Group", "Rows with one value, such as one patient, never predict each other."),
    "split": ("Train/test split", "No model learns from the test rows."),
    "true_labels": ("True labels", "Used only to score the flags."),
    "trusted": ("Trusted rows", "Verified labels, or yes and no. Some training methods use them."),
    "sensitive": ("Sensitive attribute", "Groups that the fair method should treat alike."),
}


def opener() -> None:
    def opened(file: Any) -> None:
        if file:
            workspace.ask_for(Request(file))

    about = "Open a table, NumPy arrays, or a zip of images in class folders"
    tabs.uploader(about, list(SUFFIXES), "upload", lambda *file: opened(Upload(*file)))
    if not hosting.is_local():
        st.caption(tabs.PROMISE)
    else:
        st.text_input(
            "Or the full path of a file or folder on this machine",
            key="path",
            on_change=lambda: opened(st.session_state["path"].strip().strip("\"'")),
        )


def _tied(request: Request, option: str) -> dict[str, Any]:
    """The arguments that make a widget reload the data with its value for that option."""
    key = f"{option}_{request.key}"
    return {
        "key": key,
        "on_change": lambda: workspace.ask_for(request.changed(**{option: st.session_state[key]})),
    }


def _pick(request: Request, option: str, label: str, options: Any, value: Any, **more: Any) -> None:
    titles = options if isinstance(options, dict) else {each: str(each) for each in options}
    titles = titles if value is None or value in titles else {value: str(value)} | titles
    index = None if value is None else list(titles).index(value)
    st.selectbox(
        label, titles, index, lambda each: titles.get(each, each), **_tied(request, option), **more
    )


def roles(request: Request, source: Source) -> None:
    names = list(source.table.cells)
    if holds_votes(source.table) and request.label is None:
        st.caption(
            "This table has a line for each vote. To use features too, open their file, and "
            "add this one under it."
        )
        return
    with st.grid(4, min_column_width=190):
        if names:
            _pick(
                request,
                "labels",
                "Label column",
                names,
                request.label,
                placeholder="the majority vote",
            )
        else:
            _file(request, "labels", "A file of labels")
        free = {None: "none"} | {name: str(name) for name in names if name != request.label}
        for option, (label, about) in ROLES.items():
            _pick(
                request,
                option,
                label,
                free,
                request.options.get(option),
                help=about,
                placeholder="none",
            )
        _annotators(request, names)


def _annotators(request: Request, names: list[Any]) -> None:
    held, key = request.options.get("annotations"), f"annotations_{request.key}"

    def chosen() -> None:
        if len(columns := st.session_state[key]) != 1:  # one is not yet a crowd
            label = {"labels": None} if request.label in columns else {}
            workspace.ask_for(request.changed(annotations=columns or None, **label))

    st.multiselect(
        "Annotators",
        names,
        held if isinstance(held, list) else [],
        str,
        key,
        on_change=chosen,
        placeholder="none",
        help=(
            "Two or more columns, one for each. A file of (row, annotator, label) can be added "
            "below."
        ),
    )


def kinds(request: Request, columns: pd.DataFrame) -> None:
    """The plan of the columns, in which a kind can be changed."""
    features, key = columns[columns["treated_as"].isin(KINDS)], f"kinds_{request.key}"

    def edited() -> None:
        rows = st.session_state[key]["edited_rows"].items()
        chosen = {features["column"].iloc[int(at)]: cells["treated_as"] for at, cells in rows}
        ignore = [name for name in request.options.get("ignore", []) if name not in chosen]
        workspace.ask_for(
            request.changed(columns=request.options.get("columns", {}) | chosen, ignore=ignore)
        )

    kind = st.column_config.SelectboxColumn("treated as", options=KINDS, required=True)
    st.data_editor(
        features.astype({"column": "str"}),
        key=key,
        on_change=edited,
        hide_index=True,
        disabled=["column", "why"],
        column_config={"treated_as": kind},
    )


def _file(request: Request, option: str, label: str) -> None:
    def take(name: str, content: bytes) -> None:
        workspace.ask_for(request.changed(**{option: Upload(name, content)}))

    held = isinstance(request.options.get(option), Upload)
    with st.container():
        kinds = [suffix for suffix in SUFFIXES if suffix != ".zip"]
        tabs.uploader(label + " (one is in use)" * held, kinds, f"file_{option}", take)
        if held:
            st.button(
                "Remove it",
                key=f"remove_{option}",
                on_click=workspace.ask_for,
                args=(request.changed(**{option: None}),),
            )


def details(request: Request, source: Source | None) -> None:
    layout, chosen = source.table.layout if source else {}, request.options
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if source is None or "separator" in layout:
            _pick(
                request,
                "separator",
                "Separator",
                SEPARATORS,
                chosen.get("separator", layout.get("separator")),
                placeholder="find it",
            )
            _pick(
                request,
                "encoding",
                "Encoding",
                ENCODINGS,
                chosen.get("encoding", layout.get("encoding")),
                placeholder="find it",
            )
        if source and "sheet" in layout:
            _pick(request, "sheet", "Sheet", source.table.sheets, layout["sheet"])
        if source is None or "header" in layout:
            line = chosen.get("header", layout.get("header"))
            st.number_input(
                "Header line (0 for none)",
                0,
                200,
                line,
                placeholder="find it",
                **_tied(request, "header"),
            )
            _pick(
                request,
                "decimal",
                "Decimal mark",
                {".": "point", ",": "comma"},
                chosen.get("decimal"),
                placeholder="find it",
            )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for kind, options in hosting.ENCODERS.items():
            option, own = f"{kind}_encoder", hosting.is_local()
            about = "Or type a model's name on the hub, or its folder." if own else None
            _pick(
                request,
                option,
                f"{kind.title()} encoder",
                options,
                chosen.get(option, next(iter(options))),
                accept_new_options=own,
                help=about,
            )
        st.toggle(
            "Merge spellings such as Cat and cat",
            chosen.get("merge_labels", True),
            **_tied(request, "merge_labels"),
        )
    with st.grid(3, min_column_width=260):
        _file(request, "pred_probs", "A model's out-of-sample probabilities")
        _file(request, "embeddings", "Embeddings")
        _file(request, "annotations", "Annotations: row, annotator and label")
    if chosen.get("pred_probs") is not None or (
        source and (source.extras or {}).get("pred_probs") is not None
    ):
        key = f"classes_{request.key}"

        def named() -> None:
            names = [name.strip() for name in st.session_state[key].split(",") if name.strip()]
            workspace.ask_for(request.changed(classes=names or None))

        order = ", ".join(chosen.get("classes", []))
        st.text_input(
            "The class of each column of probabilities, with commas between",
            order,
            key=key,
            on_change=named,
        )

"""Controls that open a file and overrule each guess about it."""

from typing import Any

import pandas as pd
import streamlit as st

from labelsift.data.columns import KINDS
from labelsift.data.encoders import IMAGE_ENCODER, NGRAMS, PIXELS, TEXT_ENCODER
from labelsift.data.files import SUFFIXES, Upload
from labelsift.data.source import Source
from parts import visitor, workspace
from parts.workspace import Request

ENCODERS = {
    "text": {
        TEXT_ENCODER: "Multilingual MiniLM",
        "sentence-transformers/all-MiniLM-L6-v2": "English MiniLM (faster)",
        NGRAMS: "n-grams (no download)",
    },
    "image": {IMAGE_ENCODER: "DINOv2 small", PIXELS: "Pixels (no download)"},
}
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
}


def _upload(key: str) -> Upload | None:
    file = st.session_state[key]
    return file and Upload(file.name, file.getvalue())


def opener() -> None:
    def opened(file: Any) -> None:
        if file:
            workspace.ask_for(Request(file))

    st.file_uploader(
        "Open a table, NumPy arrays, or a zip of images in class folders",
        list(SUFFIXES),
        key="upload",
        on_change=lambda: opened(_upload("upload")),
    )
    if visitor.is_local():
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
    names, columns = list(source.table.cells), st.columns(1 + len(ROLES))
    with columns[0]:
        if names:
            _pick(request, "labels", "Label column", names, request.label)
        else:
            _file(request, "labels", "A file of labels")
    for column, (option, (label, about)) in zip(columns[1:], ROLES.items(), strict=True):
        with column:
            free = {None: "none"} | {name: str(name) for name in names if name != request.label}
            _pick(
                request,
                option,
                label,
                free,
                request.options.get(option),
                help=about,
                placeholder="none",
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
    key = f"file_{option}"
    held = request.options.get(option)
    st.file_uploader(
        label + " (one is in use)" * (held is not None),
        [suffix for suffix in SUFFIXES if suffix != ".zip"],
        key=key,
        on_change=lambda: workspace.ask_for(request.changed(**{option: _upload(key)})),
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
        for kind, options in ENCODERS.items():
            option, own = f"{kind}_encoder", visitor.is_local()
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
    left, right = st.columns(2)
    with left:
        _file(request, "pred_probs", "A model's out-of-sample probabilities")
    with right:
        _file(request, "embeddings", "Embeddings")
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

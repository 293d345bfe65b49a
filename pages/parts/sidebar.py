"""The sidebar: the data set, the model, and the noise to inject."""

from dataclasses import replace
from pathlib import PurePath

import streamlit as st

from labelsift.base.device import device_name, find_device
from labelsift.data.dataset import Dataset
from labelsift.data.samples import SAMPLES
from labelsift.detect.annotators import POOLS
from labelsift.detect.by_score import SCORERS
from labelsift.detect.review_store import ReviewStore
from parts import audits, settings, tabs, views, visitor, workspace
from parts.settings import NOTEBOOK, OWN, control

MODELS = {
    "linear": "linear",
    "mlp": "MLP",
    "knn": "neighbours",
    "trees": "boosted trees",
    "cnn": "CNN",
}
DETECTORS = {"auto": "labelsift (default)", "given": "Confident learning: your model"} | {
    name: f"Confident learning: {title}" for name, title in MODELS.items()
}
DETECTORS |= {name: own.title[0].upper() + own.title[1:] for name, own in SCORERS.items()}
DETECTORS[NOTEBOOK] = "As in the notebook"
POOLED = {name: title for name, (title, _) in POOLS.items()} | {
    "given": "None: the labels as loaded"
}
KINDS = {
    "symmetric": "To any other class",
    "pair": "To the next class",
    "class_map": "Between chosen classes",
    "sparse": "Uneven and sparse",
    "instance": "Depending on the row",
    "matrix": "By my own matrix",
    "open_set": "From outside the classes",
}


def models_for(data: Dataset | None) -> list[str]:
    if data is None or not data.has_features:
        return []
    return [name for name in MODELS if name != "cnn" or data.pictures]


def draw(on_annotators: bool) -> None:
    space = workspace.current()
    titles = {name: sample.title for name, sample in SAMPLES.items()}
    if space.data or settings.current().data == OWN:
        titles[OWN] = space.data.name if space.data else "Your own data"
    with st.sidebar:
        st.header("labelsift", anchor=False)
        name = st.selectbox(
            "Data set",
            titles,
            format_func=titles.__getitem__,
            on_change=lambda: workspace.choose(st.session_state["data"]),
            **control("data"),
        )
        st.caption(
            SAMPLES[name].about if name != OWN else "A link to this view does not carry the data."
        )
        st.page_link("data.py", label="Open your own data", icon=":material/upload:")
        if data := workspace.dataset():
            if data.votes or settings.current().crowd or on_annotators:
                _consensus(data)
            _model(data)
            _noise(data)
            _notebook(data)
        st.caption(f"Running on {device_name(find_device())}")


def _notebook(data: Dataset) -> None:
    script, latest, owner = audits.script(), tabs.current().jobs, visitor.owner()

    def notebook() -> str:
        """With the answers as they stand at the click."""
        job = latest["audit"][1] if "audit" in latest else None
        reviews = ReviewStore(job.value.data, owner).reviews() if job and job.succeeded else ()
        return replace(script, reviews=reviews, most_inline=len(reviews)).notebook()

    views.download(
        "All this as a notebook", notebook, f"{PurePath(data.name).stem}.ipynb", type="tertiary"
    )


def _consensus(data: Dataset) -> None:
    options = [name for name in POOLED if name != "given" or data.votes]
    if settings.current().consensus not in options:
        settings.change(consensus="labelsift")
    st.selectbox(
        "Consensus of the annotators",
        options,
        format_func=POOLED.__getitem__,
        **control("consensus"),
    )


def _model(data: Dataset) -> None:
    options = ["auto", *["given"] * (data.pred_probs is not None), *models_for(data)]
    options += [*SCORERS] * data.has_features + [NOTEBOOK] * bool(workspace.current().handed)
    if settings.current().model not in options:
        settings.change(model="auto")
    model = st.selectbox("Model", options, format_func=DETECTORS.__getitem__, **control("model"))
    other = "confident learning" if model == "auto" else "labelsift"
    st.toggle(f"Show {other} beside it", **control("compare"))


def _noise(data: Dataset) -> None:
    st.slider(
        "Noise to inject",
        0,
        settings.MOST_RATE,
        format="%d%%",
        help="Flips this share of the labels on purpose. They never enter a corrected file.",
        **control("rate"),
    )
    unfit = {"instance": not data.has_features, "open_set": len(data.classes) < 3}
    kinds = [kind for kind in KINDS if not unfit.get(kind)]
    if settings.current().kind not in kinds:
        settings.change(kind="symmetric")
    kind = st.selectbox("Where flips go", kinds, format_func=KINDS.__getitem__, **control("kind"))
    if kind == "sparse":
        st.slider("Pairs that are never confused", 0, 100, format="%d%%", **control("sparsity"))
    elif kind == "class_map":
        _class_map(data)
    elif kind == "matrix":
        _matrix(len(data.classes))
    st.number_input("Seed", 0, 9999, **control("seed"))


def _class_map(data: Dataset) -> None:
    names, pairs = data.classes.names, settings.flips_of(settings.current(), data)
    reach = range(min(len(names), 40))
    options = dict.fromkeys([*pairs, *((a, b) for a in reach for b in reach if a != b)])
    key = f"pairs_{workspace.data_key()}_{pairs}"

    def chosen() -> None:
        settings.change(flips=",".join(f"{a}-{b}" for a, b in dict(st.session_state[key]).items()))

    st.multiselect(
        "Flips", options, pairs, lambda p: f"{names[p[0]]} → {names[p[1]]}", key, on_change=chosen
    )


def _matrix(n_classes: int) -> None:
    if not settings.current().matrix and n_classes <= 40:
        row = ["8", *["1"] * min(2, n_classes - 1), *["0"] * (n_classes - 3)]
        settings.change(
            matrix="\n".join(" ".join(row[-at:] + row[:-at]) for at in range(n_classes))
        )
    about = "A line for each true class and a number for each given class, both in sorted order."
    st.text_area("Matrix", help=about, max_chars=4000, height="content", **control("matrix"))

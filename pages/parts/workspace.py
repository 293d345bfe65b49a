"""The data that is open. A new file replaces it only once that file has loaded."""

import uuid
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

import labelsift as ls
from labelsift.base.memo import Memo
from labelsift.data.dataset import Dataset
from labelsift.data.formats.table import Hints
from labelsift.data.samples import shared_sample
from labelsift.data.source import Source, likely_label, open_source, usual_label
from labelsift.data.votes import holds_votes
from labelsift.detect.detector import Detector
from labelsift.handover import received
from labelsift.launch import opening
from labelsift.result import Audit
from parts import hosting, jobs, settings, tabs, text
from parts.queueing import Job
from parts.settings import NOTEBOOK, OWN

LAYOUT = ("separator", "header", "sheet", "encoding")


@dataclass(frozen=True, eq=False)
class Request:
    """A file, and the options of `load` to read it with."""

    file: Any
    options: dict[str, Any] = field(default_factory=dict)
    sources: Memo = field(default_factory=lambda: Memo(1))
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    seen: list[Source] = field(default_factory=list)  # the table, once it has been read

    def changed(self, **options: Any) -> "Request":
        chosen = {name: v for name, v in (self.options | options).items() if v is not None}
        return Request(self.file, chosen, self.sources, seen=self.seen)

    @property
    def label(self) -> Any:
        """The label column; None where the annotators' majority is the label."""
        if "labels" in self.options or not self.seen:
            return self.options.get("labels")
        table = self.seen[0].table
        if (given := self.options.get("annotations")) is None:
            return None if holds_votes(table) else likely_label(table)
        usual = usual_label(table)
        return None if isinstance(given, list) and usual in given else usual

    def load(self, job: Job[Dataset], local: bool) -> Dataset:
        job.report("Reading the file", 0)
        layout = [self.options.get(name) for name in LAYOUT]
        hint = self.options.get("labels")
        hints = Hints(hint if isinstance(hint, str) else None, *layout)
        self.seen[:] = [self.sources.get(tuple(layout), lambda: open_source(self.file, hints))]
        options = self.options | {"labels": self.label}
        if not local:
            hosting.check_options(options, self.seen[0])
        return ls.load(self.seen[0], cache=local, progress=job.report, **options)


@dataclass
class Workspace:
    request: Request | None = None  # the latest, which may be loading or have failed
    loaded: Request | None = None
    data: Dataset | None = None
    job: Job[Dataset] | None = None
    handed: Audit | None = None  # by a notebook


@st.cache_resource
def _last_opened() -> list[Workspace]:
    """On one's own machine, a reload or a new tab finds the data still open."""
    return []


def current() -> Workspace:
    private = tabs.current().private
    if "workspace" not in private:
        private["workspace"] = _first()
    return private["workspace"]


def _first() -> Workspace:
    options, query = opening(), st.session_state["arrived_with"]
    if options and not query:
        settings.change(data=OWN, rate=0)
    if options and "handed_over" in options:
        if not _last_opened():
            handed = received(options["handed_over"])
            _last_opened().append(Workspace(data=handed.data, handed=handed))
        if (handed := _last_opened()[0].handed) and not query:
            settings.change(consensus="given" if handed.data.votes else "labelsift")
            finder = handed.detector
            listed = isinstance(finder.model, str) and finder == Detector(finder.model)
            settings.change(
                model=finder.model if listed else NOTEBOOK, seed=handed.run.seed % 10_000
            )
    if options is not None and _last_opened():
        return replace(_last_opened()[0])
    if options and settings.current().data == OWN:
        return Workspace(Request(options.pop("X"), options))
    return Workspace()


def ask_for(request: Request | None) -> None:
    """Start to load a file; None goes back to the data that is open."""
    space = current()
    if space.job and request is None:
        tabs.current().queue.release(space.job, tabs.current().name)
    space.request, space.job = request or space.loaded, None
    if request is None and space.data is None and settings.current().data == OWN:
        choose("digits")


def choose(data: str) -> None:
    """Turn to a data set, and reset what only made sense for the last one."""
    rate = 0 if data == OWN else settings.SAMPLE_RATE
    settings.change(
        data=data, rate=rate, flips="", matrix="", cell="", cluster=1, order="teach", crowd=False
    )
    tabs.current().stop("load")


def advance() -> None:
    space = current()
    if (request := space.request) is None or request is space.loaded:
        return
    local, tab = hosting.is_local(), tabs.current()
    size = len(getattr(request.file, "content", b""))
    tab.held = max(tab.held, size)
    space.job = jobs.start(
        "load", request.key, lambda job: request.load(job, local), long=size > 200_000, shared=False
    )
    if not space.job.succeeded:
        return
    data = space.job.value
    kernel = 6000 * min(len(data), 20_000)
    size = 3 * size + 4 * data.features.X.nbytes + kernel
    tab.stop()
    tab.private.pop("stores", None)
    if not tabs.has_room(size):
        ask_for(None)
        raise ls.InputError(
            "This server holds as many uploads as it can. Try again later, or run labelsift on "
            "your own machine."
        )
    space.loaded, space.data, space.job, space.handed, tab.held = request, data, None, None, size
    linked = st.session_state["arrived_with"].pop("data", None) == OWN == settings.current().data
    if not linked:  # a link's settings wait for its file
        choose(OWN)
    if local:
        _last_opened()[:] = [replace(space)]


def announce(on_data_page: bool) -> bool:
    """Show how a load is going. Returns whether the page has anything to work with."""
    space, missing = current(), dataset() is None
    if space.job and space.job.error and not isinstance(space.job.error, ls.InputError):
        error = space.job.error
        ask_for(None)
        raise error
    if space.job and space.job.error:
        kept = "" if missing else " The data that was open still is."
        text.failure(f"{space.job.error}{kept}", "The file was not loaded")
        st.button("Dismiss", on_click=ask_for, args=(None,))
    elif space.job and jobs.ready("load", space.job):
        st.rerun()
    elif missing and not space.job:
        text.box(
            "Your data is not open",
            [
                "Data does not travel with a link, and a hosted copy does not keep it through a "
                "reload. Open the same file on the Data page, and the reviews that you gave return."
            ],
        )
    if missing and not on_data_page:
        st.page_link("data.py", label="Go to Data", icon=":material/table:")
    return on_data_page or not missing


def dataset() -> Dataset | None:
    """Without injected noise."""
    name = settings.current().data
    return current().data if name == OWN else shared_sample(name)


def data_key() -> str:
    name, loaded = settings.current().data, current().loaded
    return loaded.key if name == OWN and loaded else name

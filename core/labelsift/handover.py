"""Open the app on an audit that lives in a notebook, and take the answers back."""

import subprocess
import tempfile
import uuid
import weakref
import webbrowser
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import cloudpickle

from labelsift.base.errors import InputError
from labelsift.detect.outcome import Outcome
from labelsift.detect.review_store import ReviewStore
from labelsift.launch import answers, start


class OpenApp:
    """The app runs until `close`, or until Python ends."""

    def __init__(self, audit: Outcome, browser: bool, port: int | None) -> None:
        self._audit, self._store = replace(audit, answered={}), ReviewStore(audit.data)
        batch = uuid.uuid4().hex
        self._store.add({f"{batch}-{at}": review for at, review in enumerate(audit.records)})
        folder = tempfile.TemporaryDirectory()  # which only this user can read
        path, log = Path(folder.name, "audit"), Path(folder.name, "log")
        path.write_bytes(cloudpickle.dumps(self._audit))
        with log.open("wb") as out:
            self._server, self.url = start({"handed_over": str(path)}, port, out)
        self.close = weakref.finalize(OpenApp, _stop, self._server, folder)
        if not answers(self._server, self.url):
            reason = log.read_text(errors="replace").strip().rpartition("\n")[2]
            self.close()
            raise InputError(f"The app did not start ({reason}). Try another port.")
        if browser:
            webbrowser.open(self.url)

    @property
    def audit(self) -> Any:
        """The audit, with every answer given so far."""
        return self._audit.with_records(self._store.reviews())

    def __repr__(self) -> str:
        return f"labelsift at {self.url}. Its answers are in .audit, and .close() stops it."

    def _repr_html_(self) -> str:
        link = f'<a href="{escape(self.url)}" target="_blank">{escape(self.url)}</a>'
        return escape(repr(self)).replace(escape(self.url), link)


def _stop(server: subprocess.Popen[bytes], folder: tempfile.TemporaryDirectory[str]) -> None:
    server.terminate()
    server.wait()
    folder.cleanup()


def received(path: str) -> Any:
    """In the app: the audit that `OpenApp` wrote. The path comes from the launch alone."""
    return cloudpickle.loads(Path(path).read_bytes())

"""Run the app's pages without a browser."""

import ast
import base64
import json

import numpy as np
from streamlit.testing.v1 import AppTest

from labelsift.base.folders import app_folder

QUICK = {"seeds": "1", "projection": "pca", "repeats": "1", "epochs": "3"}


def finished(app):
    """Run again for as long as the page waits for a job, as the browser does."""
    while app.run().get("progress"):
        for _, job in list(app.session_state["tab"].jobs.values()):
            job.finished.wait()
    assert not app.exception
    return app


def opened(page="overview", **query):
    app = AppTest.from_file(app_folder() / "pages" / "_shell.py", default_timeout=120)
    app.query_params.update(QUICK | query)
    return finished(app.run().switch_page(f"{page}.py"))


def words(app):
    return " ".join(element.proto.body for element in app.get("html"))


def with_file(name, content, app=None, place=0):
    app = app or opened("data", data="iris")
    app.file_uploader[place].set_value((name, content, "application/octet-stream"))
    return finished(app)


def workspace_of(app):
    return app.session_state["tab"].private["workspace"]


def last_value(code, names):
    """Run code as a notebook runs a cell."""
    *body, last = ast.parse(code).body
    exec(compile(ast.Module(body, []), "cell", "exec"), names)
    return (
        eval(ast.unparse(last), names)
        if isinstance(last, ast.Expr)
        else exec(ast.unparse(last), names)
    )


def numbers_of(spec):
    """All that a chart's traces hold along their axes."""
    values = []
    for trace in json.loads(spec)["data"]:
        for own in filter(None, map(trace.get, "xyz")):
            if isinstance(own, dict):
                own = np.frombuffer(base64.b64decode(own["bdata"]), own["dtype"])
            values += [v for v in np.ravel(own).tolist() if isinstance(v, int | float)]
    return values

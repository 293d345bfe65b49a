import re
import runpy
import shlex

import nbformat
import pytest
from nbclient import NotebookClient

from chromium import ROOT
from labelsift.cli import main
from labelsift.data.limits import LIMITS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_examples_run_and_the_links_lead_somewhere(path, pets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pets.to_csv("pets.csv", index=False)
    text, names = path.read_text("utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
    for command in re.findall(r"^labelsift ((?:audit|compare) pets.csv.*)", text, re.MULTILINE):
        assert main(shlex.split(command, comments=True)) == 0
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (path.parent / link).exists(), link


def test_every_limit_is_stated():
    text = (ROOT / "docs" / "data.md").read_text("utf-8")
    assert [name for name, (limit, _) in LIMITS.items() if f"{limit:,}" not in text] == []


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("assets/notebooks/*.ipynb")), ids=lambda p: p.name
)
def test_the_notebook_draws_its_charts(path, tmp_path):
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("application/vnd.plotly.v1+json" in data for data in shown) >= (
        4 if "own_file" in path.name else 3
    )
    assert any("labels look wrong" in data.get("text/html", "") for data in shown)


def test_the_page_of_methods_is_current():
    tool = runpy.run_path(ROOT / "tools" / "methods_page.py")
    assert tool["PAGE"].read_text("utf-8") == tool["page"]()

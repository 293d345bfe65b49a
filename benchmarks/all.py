"""Measure again, and rewrite the figures in the docs: python benchmarks/all.py [NAME ...]

A figure stands between <!-- NAME --> and <!-- end -->. Each part runs in a process of its own.
"""

import importlib
import re
import subprocess
import sys
import warnings
from pathlib import Path

ROOT = Path(__file__).parents[1]
PARTS = {
    "ratios": "flags linear sweeps pruning datalab umap kernels",
    "scale": "rows mapped gpu",
    "files": "tables growth encoders",
    "browser": "start uploads",
    "visitors": "load",
    "detector": "detector",
    "rivals": "detectors outsiders annotators",
    "training": "auto memorise network",
    "methods": "methods",
}
HOMES = {name: module for module, names in PARTS.items() for name in names.split()}


def measure(name: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        found = getattr(importlib.import_module(HOMES[name]), name)()
    for block, text in (found if isinstance(found, dict) else {name: f"\n{found}\n"}).items():
        print(f"{block}: {text}", flush=True)
        marked = re.compile(rf"(?<=<!-- {block} -->).*?(?=<!-- end -->)", re.DOTALL)
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            if match := marked.search(old := page.read_text("utf-8")):
                page.write_text(old[: match.start()] + text + old[match.end() :], "utf-8")


if __name__ == "__main__":
    asked = sys.argv[1:] or list(HOMES)
    if set(asked) - set(HOMES):
        sys.exit(f"Choose from: {' '.join(HOMES)}")
    if len(asked) == 1:
        measure(asked[0])
    else:
        sys.exit(max(subprocess.call([sys.executable, __file__, name]) for name in asked))

"""The app in Chromium: the first chart, the noise slider, and each raw file to a corrected one."""

import io
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Page, expect

from common import markdown, reference_data, seconds

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from chromium import (
    HOSTED,
    LOCAL,
    choose,
    chromium,
    download,
    go_to,
    lead,
    new_tab,
    serving,
    upload,
)

DRAWN = "JSON.stringify(document.querySelector('.js-plotly-plot')?.data?.[0].z)"
LONG = 900_000


def start() -> str:
    with chromium() as browser:
        page, began = new_tab(browser), time.perf_counter()
        with serving(HOSTED) as address:
            up = time.perf_counter()
            page.goto(f"{address}/joint?rate=30")
            expect(lead(page)).to_be_attached()
            answered = time.perf_counter() - up
            page.wait_for_function(DRAWN)
            first, times = time.perf_counter() - up, []
            for _ in range(9):
                time.sleep(1)
                before, moved = page.evaluate(DRAWN), time.perf_counter()
                page.get_by_role("slider").first.press("ArrowRight")
                page.wait_for_function(f"before => ({DRAWN} ?? before) !== before", arg=before)
                times.append(time.perf_counter() - moved)
    steps = {
        "From the command until the server answers": up - began,
        "From then, until a new browser shows a link's answer": answered,
        "And until it has loaded Plotly and drawn the chart": first,
        "From a move of the noise slider to the new heatmap": np.median(times),
    }
    return markdown(["", ""], [[step, seconds(took)] for step, took in steps.items()])


def wrong_labels(path: Path) -> pd.Series | None:
    if path.suffix == ".zip":
        truth = pd.read_parquet(path.with_name("cifar10n_labels.parquet"))["true_label"]
        files = [Path(name) for name in sorted(zipfile.ZipFile(path).namelist()) if "." in name]
        return pd.Series([file.parent.name != truth[int(file.stem)] for file in files])
    frame = pd.read_parquet(path)
    return frame["label"] != frame["true_label"] if "true_label" in frame else None


def file_to_file(page: Page, address: str, path: Path) -> list[str]:
    wrong = wrong_labels(path)
    page.goto(f"{address}/data")
    began = time.perf_counter()
    upload(page, path)
    expect(lead(page)).to_contain_text(f"{path.name} has", timeout=LONG)
    if wrong is not None and path.suffix != ".zip":
        choose(page, "True labels", "true_label")
        expect(page.get_by_text("Left out 'true_label'")).to_have_count(0)
    go_to(page, "Overview")
    page.get_by_role("button", name="Export a corrected file").click()
    page.get_by_text("Also relabel the flagged rows").click()
    page.wait_for_url("**fix=relabel**")
    download(page, "Corrected file")
    took = time.perf_counter() - began
    flagged = pd.read_csv(io.BytesIO(download(page, "Every row with its flag")))["flagged"]
    precision = "unknown" if wrong is None or not flagged.any() else f"{wrong[flagged].mean():.0%}"
    print(
        row := [path.name, f"{len(flagged):,}", seconds(took), f"{flagged.sum():,}", precision],
        flush=True,
    )
    return row


def uploads() -> str:
    kinds, rows = ("tables/*", "text/*", "images/*.zip"), []
    sources = (path for kind in kinds for path in sorted(reference_data().glob(kind)))
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving(LOCAL, LABELSIFT_HOME=scratch, LABELSIFT_CACHE=scratch) as served,
        chromium() as browser,
    ):
        for source in (path for path in sources if "annotations" not in path.name):
            rows.append(file_to_file(tab := new_tab(browser), served, source))
            tab.context.close()
    return markdown(["File", "Rows", "Time", "Flagged", "Of those, wrong"], rows)

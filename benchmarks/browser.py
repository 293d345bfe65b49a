"""The app in Chromium: the first chart, the noise slider, and each raw file to a corrected one."""

import io
import os
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Page, expect

from common import reference_data

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from chromium import LOCAL, choose, chromium, download, go_to, lead, new_tab, serving, upload

DRAWN = "JSON.stringify(document.querySelector('.js-plotly-plot')?.data?.[0].z)"
LONG = 900_000


def slider(page: Page, address: str) -> None:
    start = time.perf_counter()
    page.goto(f"{address}/joint")
    page.wait_for_function(DRAWN)
    print(f"first chart on a cold server: {time.perf_counter() - start:.1f} s")
    times = []
    for _ in range(9):
        before, start = page.evaluate(DRAWN), time.perf_counter()
        page.get_by_role("slider").first.press("ArrowRight")
        page.wait_for_function(f"before => ({DRAWN} ?? before) !== before", arg=before)
        times.append(time.perf_counter() - start)
        time.sleep(0.5)
    print(f"slider to heatmap: median {np.median(times):.2f} s, longest {max(times):.2f} s")


def wrong_labels(path: Path) -> pd.Series | None:
    if path.suffix == ".zip":
        truth = pd.read_parquet(path.with_name("cifar10n_labels.parquet"))["true_label"]
        files = [Path(name) for name in sorted(zipfile.ZipFile(path).namelist()) if "." in name]
        return pd.Series([file.parent.name != truth[int(file.stem)] for file in files])
    frame = pd.read_parquet(path)
    return frame["label"] != frame["true_label"] if "true_label" in frame else None


def file_to_file(page: Page, address: str, path: Path) -> None:
    wrong = wrong_labels(path)
    page.goto(f"{address}/data")
    start = time.perf_counter()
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
    seconds = time.perf_counter() - start
    flagged = pd.read_csv(io.BytesIO(download(page, "Every row with its flag")))["flagged"]
    precision = "" if wrong is None or not flagged.any() else f"{wrong[flagged].mean():.0%}"
    print(f"| {path.name} | {len(flagged):,} | {seconds:.0f} s | {flagged.sum():,} | {precision} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"LABELSIFT_HOME": scratch, "LABELSIFT_CACHE": scratch}
        with serving(LOCAL) as served, chromium() as browser:
            slider(new_tab(browser), served)
            for kind in sys.argv[1:] or ("tables/*", "text/*", "images/*.zip"):
                for source in sorted(reference_data().glob(kind)):
                    if "annotations" not in source.name:
                        file_to_file(tab := new_tab(browser), served, source)
                        tab.context.close()

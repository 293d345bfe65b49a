import io
import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import labelsift as ls
from chromium import (
    HOSTED,
    LOCAL,
    PROGRAM,
    chromium,
    download,
    go_to,
    lead,
    new_tab,
    serving,
    settled,
    upload,
)

pytestmark = pytest.mark.skipif(not PROGRAM, reason="no Chromium on PATH or in $CHROMIUM")

PAGES = {
    "": "labels look wrong",
    "data": "1,797 rows in 10 classes",
    "joint": "The commonest confusion",
    "noise-rates": "With 50% noise injected",
    "map": "The flagged rows form",
    "prune": "Prune the most suspect",
    "review": "errors are left",
    "methods": "for plain training",
    "annotators": "Of 10 annotators",
    "learn": "What noise does",
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("local"))
    with serving(LOCAL, LABELSIFT_HOME=folder, LABELSIFT_CACHE=folder) as address:
        yield address


@pytest.fixture
def page(browser):
    tab, outside = new_tab(browser), []
    tab.on("request", lambda r: re.match(r"https?://(?!127\.0\.0\.1)", r.url) and outside.append(r))
    yield tab
    tab.context.close()
    assert not outside


@pytest.fixture
def pets_file(pets, tmp_path, request):
    """Its title makes it a data set of its own, without the answers of other tests."""
    path = tmp_path / "pets.csv"
    path.write_text(
        f"{request.node.name}\n" + pets.to_csv(index=False, sep=";", decimal=","), "utf-8"
    )
    return path


def open_file(page, address, path):
    page.goto(f"{address}/data")
    upload(page, path)
    expect(lead(page)).to_contain_text(f"{path.name} has")
    settled(page)


def press(page, keys):
    expect(page.locator(".desk .claim")).to_be_visible()
    for key in keys:
        page.keyboard.press(key)


@pytest.mark.parametrize("first", ["noise-rates", "learn"])
def test_deep_links_on_a_cold_server(page, first):
    """The first visit is the one that Streamlit's own discovery of pages could take over."""
    with serving(HOSTED) as address:
        for path in dict.fromkeys([first, *PAGES] if first == "learn" else [first]):
            page.goto(f"{address}/{path}?seeds=1&projection=pca&repeats=1&methods=auto&guess=1")
            expect(lead(page)).to_contain_text(PAGES[path])
            shown = {"": ".ls-card img", "review": ".desk img"}.get(path, ".js-plotly-plot")
            expect(page.locator(shown).first).to_be_visible()
            expect(page.locator(".failure, [role=dialog]")).to_have_count(0)


def test_a_click_on_a_cell_lists_its_rows(page, local, digits_audit):
    page.goto(f"{local}/joint")
    cell = page.locator(".scatterlayer .trace").first.locator(".point").nth(9 * 4 + 6)
    expect(cell).to_be_attached()
    settled(page)
    box = cell.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=50)
    count = int(digits_audit.joint.loc[4, 7])
    expect(page.get_by_text(f"labelled 4 that are estimated to be 7: {count}")).to_be_visible()
    expect(page.locator(".ls-card")).to_have_count(count)
    page.get_by_role("button", name="Review these rows").click()
    expect(page.locator(".desk .note")).to_contain_text(f"{count} of {count} to go")


def test_a_lasso_lists_its_rows(page, local):
    page.goto(f"{local}/map?data=blobs")
    area = page.locator(".nsewdrag")
    expect(area).to_be_attached()
    settled(page)
    box = area.bounding_box()
    corners = [
        (box["x"] + x * box["width"], box["y"] + y * box["height"])
        for x, y in [(0.3, 0.03), (0.7, 0.03), (0.7, 0.3), (0.3, 0.3)]
    ]
    page.mouse.move(*corners[-1])
    page.mouse.down()
    for corner in corners:
        page.mouse.move(*corner, steps=6)
    page.mouse.up()
    expect(page.get_by_text(re.compile(r"In the lasso: 1\d\d rows"))).to_be_visible()
    expect(page.locator(".ls-rows")).to_have_count(2)  # the lasso's list, and the cluster's
    settled(page)
    truths = page.locator(".ls-rows").first.locator("td i").all_inner_texts()
    assert max(map(truths.count, truths)) > 0.8 * len(truths)


def test_from_a_messy_file_to_the_same_file_as_python(page, local, pets_file):
    open_file(page, local, pets_file)
    go_to(page, "Overview")
    audit = ls.audit(pets_file, "species")
    expect(lead(page)).to_have_text(audit.answer)
    page.get_by_role("button", name="Export a corrected file").click()
    page.get_by_text("Also relabel the flagged rows").click()
    expect(lead(page)).to_contain_text("changes 10 labels")
    assert download(page, "Corrected file") == audit.corrected_file("relabel")
    assert len(pd.read_csv(io.BytesIO(download(page, "Record of changes")))) == 10


def test_quick_answers_last_through_a_reload_two_tabs_and_a_restart(page, pets_file):
    with serving(LOCAL, pets_file, "--label", "species") as address:
        page.goto(f"{address}/review")
        press(page, "kkadsakuk")
        page.reload()
        expect(lead(page)).to_contain_text("after 6 answers")
        second = page.context.new_page()
        second.goto(f"{address}/review?data=own&order=suspect")
        press(second, ["c", *"wolf", "Enter"])
        expect(lead(second)).to_contain_text("after 7 answers")
    with serving(LOCAL, pets_file, "--label", "species") as address:
        page.goto(f"{address}/review?data=own&step=export")
        expect(page.get_by_text("Your answers: 7")).to_be_visible()
        answers = json.loads(download(page, "Save answers"))["answers"]
    assert sum(answer["drop"] for answer in answers) == 1
    assert answers[-1]["label"] == "wolf"


def test_the_grid_by_keyboard(page, local):
    page.goto(f"{local}/review?layout=grid&order=suspect&seed=3")
    expect(page.locator(".tile")).to_have_count(18)
    for key in ("ArrowDown", "a", "d"):
        page.keyboard.press(key)
    expect(page.locator(".tile").nth(6)).to_contain_text("now ")
    expect(page.locator(".tile").nth(7)).to_contain_text("dropped")
    expect(lead(page)).to_contain_text("after 2 answers")


def test_hosted_answers_belong_to_one_browser(page, browser):
    with serving(HOSTED) as address:
        page.goto(f"{address}/review?data=iris")
        press(page, "kak")
        page.reload()
        expect(lead(page)).to_contain_text("after 3 answers")
        page.evaluate("() => { WebSocket.prototype.send = () => {} }")  # the line goes dead
        press(page, "kk")
        page.reload()
        expect(lead(page)).to_contain_text("after 5 answers")
        stranger = new_tab(browser)
        stranger.goto(f"{address}/review?data=iris")
        press(stranger, "k")
        expect(lead(stranger)).to_contain_text("after 1 answer.")
        go_to(stranger, "Data")
        expect(stranger.get_by_text("full path")).to_have_count(0)
        stranger.context.close()


def test_users_text_stays_text(page, local, pets, tmp_path):
    nasty = "![x](http://example.invalid/a.png)<img src=http://example.invalid/b.png>**$x$**"
    pets.rename(columns={"coat": nasty}).replace({"cat": nasty, "red": nasty}).to_csv(
        tmp_path / "a.csv", index=False
    )
    open_file(page, local, tmp_path / "a.csv")
    for title in ("Overview", "Confusions", "Map", "Review and export"):
        go_to(page, title)
        expect(page.get_by_text(nasty).first).to_be_visible()
    report = ls.audit(tmp_path / "a.csv", "species").save_report(tmp_path / "report.html")
    page.goto(report.as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    expect(page.get_by_text(nasty).first).to_be_visible()


def test_long_work_survives_a_page_switch_and_can_be_cancelled(page, local):
    page.goto(f"{local}/methods?data=moons&methods=dividemix+mlnt&epochs=500&repeats=10")  # an hour
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    go_to(page, "Data")
    go_to(page, "Methods")
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    page.get_by_role("button", name="Cancel").first.press("Enter")
    expect(page.get_by_text("Cancelled before it finished")).to_be_visible()


def test_a_click_flips_a_label_in_the_first_lesson(page, local):
    page.goto(f"{local}/learn?guess=2&dials=rate-0")
    expect(page.get_by_text("With 0 of the labels")).to_be_visible()
    point = page.locator(".scatterlayer .point").first
    expect(point).to_be_attached()
    settled(page)
    box = point.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=50)
    expect(page.get_by_text("With 1 of the labels")).to_be_visible()
    assert "clicks=" in page.url

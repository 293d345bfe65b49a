import cloudpickle
import pytest
from playwright.sync_api import expect

import labelsift as ls
from chromium import PROGRAM, chromium, go_to, lead, new_tab
from support import swatches, zipped

NASTY = "<script>cat</script>"


def results(data):
    audit = ls.audit(data)
    yield from (data, audit, audit.explain(0), ls.inject_noise(data, 0.1))
    yield ls.consensus(ls.simulate_annotators(data))
    yield from (
        audit.verdict,
        audit.noise_model,
        audit.prune_curves(retrain=False),
        ls.METHODS["glc"],
    )
    yield ls.compare(data, methods="gce", epochs=2, seeds=1)
    yield ls.compare_detectors(data, detectors=["auto", "knn"])


def test_every_result_shows_itself_and_text_stays_text(pets):
    pages = [
        result._repr_html_() for result in results(ls.load(pets.replace("cat", NASTY), "species"))
    ]
    assert all("<b>" in page and NASTY not in page for page in pages)
    assert all("&lt;script&gt;cat" in page and "length" in page for page in pages[:5])


def test_rows_show_as_pictures(noisy_digits):
    for result, _ in zip(results(noisy_digits), range(5), strict=False):
        assert 'src="data:image/png' in result._repr_html_()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl", ".zip"])
def test_any_audit_can_be_handed_over(suffix, pets, tmp_path):
    path = tmp_path / f"a{suffix}"
    if suffix == ".zip":
        path.write_bytes(zipped(swatches()))
    else:
        ls.audit(pets.rename(columns={"species": "label"})).save_corrected(path)
    audit = ls.audit(path, image_encoder="pixels")
    copy = cloudpickle.loads(cloudpickle.dumps(audit))
    assert copy.data.digest == audit.data.digest
    assert copy.corrected("relabel").equals(audit.corrected("relabel"))
    assert len(copy.corrected_file("drop")) == pytest.approx(
        len(audit.corrected_file("drop")), 0.01
    )


@pytest.mark.skipif(not PROGRAM, reason="no Chromium on PATH or in $CHROMIUM")
def test_answers_in_the_app_come_back_to_the_notebook(pets):
    pets.index = pets.index.map("pet {}".format)
    audit = ls.audit(pets, "species", rule="both").with_reviews({"pet 1": "dog"})
    app = audit.open_app(browser=False)
    try:
        with chromium() as browser:
            (page := new_tab(browser)).goto(app.url)
            expect(lead(page)).to_have_text(audit.answer)
            go_to(page, "Review and export")
            expect(page.locator(".desk .claim")).to_be_visible()
            page.keyboard.press("d")
            expect(lead(page)).to_contain_text("after 2 answers")
    finally:
        app.close()
    assert app.audit.corrected().index.symmetric_difference(
        pets.index
    ).tolist() == audit.next_to_review(1)

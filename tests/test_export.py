import io
import re

import openpyxl
import pandas as pd
import pytest

import labelsift as ls
from labelsift.data.export import listing
from support import PET_ERRORS

NASTY = '<img src=x onerror="alert(1)"></script>$x$'


def test_only_reviews_apply_by_default(pets):
    audit = ls.audit(pets, "species")
    pd.testing.assert_frame_equal(audit.corrected(), pets)
    reviewed = audit.with_reviews({0: "dog", 1: "fox"}, drop=[2])
    record = reviewed.changes("relabel")
    assert record["row"].tolist() == [1, 2, *PET_ERRORS[1:]]
    assert record.loc[1].tolist() == [1, "dog", "fox", "relabel", "person"]
    assert record.loc[15].tolist() == [15, "fox", "cat", "relabel", "model"]
    assert reviewed.corrected("drop").index.tolist() == [
        r for r in range(150) if r not in [2, *PET_ERRORS[1:]]
    ]


def test_the_input_is_not_changed_and_keeps_its_types(pets):
    frame = pets.astype({"species": "category"})
    before = frame.copy()
    corrected = ls.audit(frame, "species").with_reviews({1: "wolf"}).corrected("relabel")
    pd.testing.assert_frame_equal(frame, before)
    assert corrected["species"].dtype == "category"
    assert corrected["species"][:2].tolist() == ["cat", "wolf"]


def test_injected_labels_never_enter_a_corrected_file(pets):
    audit = ls.audit(ls.inject_noise(ls.load(pets, "species"), 0.2).data)
    with pytest.raises(ls.InputError, match="injected"):
        audit.corrected("relabel")


def test_the_source_is_never_overwritten(pets, tmp_path):
    pets.to_csv(source := tmp_path / "a.csv", index=False)
    (tmp_path / "hard.csv").hardlink_to(source)
    (tmp_path / "soft.csv").symlink_to(source)
    audit, before = ls.audit(source, "species"), source.read_bytes()
    for name in ("a.csv", "hard.csv", "soft.csv"):
        for save in (audit.save_corrected, audit.save_report, audit.save_reviews):
            with pytest.raises(ls.InputError, match="source"):
                save(tmp_path / name)
    assert source.read_bytes() == before


def test_files_that_we_compose_hold_no_formula(pets):
    frame = pets.assign(
        species=pets["species"].replace({"cat": "=cmd()", "dog": "-1.5", "fox": "@x"}),
        length=-pets["length"],
    )
    audit = ls.audit(frame, "species")
    assert set(pd.read_csv(io.BytesIO(listing(audit.table)))["given"]) == {"'=cmd()", "-1.5", "'@x"}
    assert pd.read_csv(io.BytesIO(audit.corrected_file()))["length"].equals(frame["length"])
    sheet = openpyxl.load_workbook(io.BytesIO(audit.corrected_file(suffix=".xlsx"))).active
    assert {(cell.value, cell.data_type) for cell in sheet["D"][1:]} == {
        ("=cmd()", "s"),
        ("-1.5", "s"),
        ("@x", "s"),
    }


def test_users_text_stays_text(pets):
    frame = pets.rename(columns={"coat": NASTY}).replace({"cat": NASTY, "red": NASTY})
    audit = ls.audit(frame, "species")
    for page in (audit.report(), audit._repr_html_()):
        assert "<img src=x" not in page
        assert "&lt;img src=x" in page
    assert audit.plot_joint().layout.xaxis.ticktext[0].startswith("&lt;img")
    assert not re.search(r"<(script|link)[^>]+(src|href)=\"http", audit.report())

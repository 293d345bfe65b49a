import csv
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labelsift as ls
from labelsift.data.files import Upload
from support import PET_ERRORS, flagged, zipped


def text_of(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def german(frame):
    return text_of(frame, sep=";", decimal=",")


def workbook(frame, **options):
    frame.to_excel(out := io.BytesIO(), index=False, **options)
    return out.getvalue()


SAVED = {
    "plain.csv": lambda f: text_of(f).encode(),
    "tabs.tsv": lambda f: text_of(f, sep="\t").encode(),
    "decimal_commas.csv": lambda f: german(f).encode(),
    "quoted_commas.csv": lambda f: text_of(f, decimal=",").encode(),
    "thousands.csv": lambda f: text_of(f.assign(weight=f["weight"].map("{:,.2f}".format))).encode(),
    "byte_order_mark.CSV": lambda f: text_of(f).encode("utf-8-sig"),
    "unicode.txt": lambda f: text_of(f, sep="\t").replace("\n", "\r\n").encode("utf-16"),
    "big_end.csv": lambda f: ("\ufeff" + text_of(f)).encode("utf-16-be"),
    "windows.csv": lambda f: german(f).replace("\n", "\r\n").encode("cp1252"),
    "old_mac.csv": lambda f: text_of(f).replace("\n", "\r").encode(),
    "title.csv": lambda f: ("Pets, 2024\n\n" + text_of(f)).encode(),
    "padded_title.csv": lambda f: ("sep=;\nPets;;;\n;;;\n" + german(f) + ";;;\n;;;\n").encode(),
    "empty_rows.csv": lambda f: text_of(f).replace("fox\n", "fox\n\n  \n,,,\n").encode(),
    "spaces.csv": lambda f: text_of(f, quoting=csv.QUOTE_NONNUMERIC).replace(",", ", ").encode(),
    "units_and_total.csv": lambda f: (
        text_of(f).replace("\n", "\ncm,g,,\n", 1) + "Total,99.5,,\n"
    ).encode(),
    "joined.csv": lambda f: (text_of(f[:70]) + text_of(f[70:])).encode(),
    "sheet.xlsx": workbook,
    "offset_sheet.xlsx": lambda f: workbook(f, startrow=3, startcol=2),
    "table.parquet": lambda f: f.to_parquet(),
    "lines.jsonl": lambda f: f.to_json(orient="records", lines=True).encode(),
    "one_table.zip": lambda f: zipped({"export/pets.csv": text_of(f), "__MACOSX/._pets.csv": "x"}),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(pets, name):
    audit = ls.audit(Upload(name, SAVED[name](pets)), "species")
    pd.testing.assert_frame_equal(audit.table, ls.audit(pets, "species").table)
    assert flagged(audit) == PET_ERRORS


@pytest.mark.parametrize("fix", ["relabel", "drop"])
@pytest.mark.parametrize("name", [name for name in SAVED if not name.endswith(".zip")])
def test_the_corrected_file_is_the_same_format(pets, name, fix):
    audit = ls.audit(Upload(name, SAVED[name](pets)), "species")
    right = (
        pets.assign(species=["cat", "dog", "fox"] * 50)
        if fix == "relabel"
        else pets.drop(PET_ERRORS)
    )
    written = audit.corrected_file(fix)
    again, expected = (
        ls.load(Upload(name, raw), "species") for raw in (written, SAVED[name](right))
    )
    assert (
        again.source.table.cells.to_numpy().tolist()
        == expected.source.table.cells.to_numpy().tolist()
    )
    if audit.data.source.table.untyped and name not in ("empty_rows.csv", "joined.csv"):
        assert written == SAVED[name](right)


CELLS = st.text(st.sampled_from(list("ab =+-@'\",;\n0.7é猫<")), max_size=8)


@given(
    st.lists(CELLS, min_size=8, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_is_read_and_written_back_is_unchanged(notes, separator, quoting, line_end):
    def saved(labels):
        rows = [("note", "label", "x"), *zip(notes, labels, np.arange(8) + 0.5, strict=True)]
        csv.writer(
            out := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=line_end
        ).writerows(rows)
        return out.getvalue().encode("utf-8-sig")

    audit = ls.audit(Upload("a.csv", saved("aaaabbbb")), "label", ignore="note")
    assert audit.corrected()["note"].tolist() == notes
    assert audit.corrected_file() == saved("aaaabbbb")
    assert audit.with_reviews({2: 'n"e,w;'}).corrected_file() == saved([*"aa", 'n"e,w;', *"abbbb"])


def test_cells_stay_as_typed(pets):
    frame = pets.assign(
        id=[f"{at:03}" for at in range(150)], species=pets["species"].replace("cat", "NA")
    )
    audit = ls.audit(Upload("a.csv", text_of(frame).encode()), "species")
    assert audit.data.classes.names == ("NA", "dog", "fox")
    assert audit.corrected("relabel")["id"].tolist() == frame["id"].tolist()


def test_numbered_labels_are_numbers_in_any_format(pets):
    frame = pets.assign(species=pets["species"].map({"cat": 2.0, "dog": 10.0, "fox": 1.0}))
    audit = ls.audit(Upload("a.csv", text_of(frame).encode()), "species")
    assert audit.joint.index.tolist() == [1, 2, 10]
    assert audit.with_reviews({1: 2}).corrected()["species"][1] == "2.0"


def test_a_file_without_a_header(pets):
    assert (
        flagged(ls.audit(Upload("a.csv", text_of(pets, header=False).encode()), "column 4"))
        == PET_ERRORS
    )


def test_an_ambiguous_number_is_asked_about(pets):
    weights = [f"{round(weight):,}" for weight in pets["weight"]]
    file = Upload(
        "a.csv",
        text_of(
            pets.assign(length=pets["length"].round().astype(int), weight=weights), sep=";"
        ).encode(),
    )
    with pytest.raises(ls.InputError, match=r"column 'weight'.*decimal"):
        ls.audit(file, "species")
    assert flagged(ls.audit(file, "species", decimal=".")) == PET_ERRORS


def test_a_workbook_keeps_its_other_sheets_formulas_and_text(pets):
    book = openpyxl.load_workbook(io.BytesIO(workbook(pets.assign(code="007"))))
    book.active["F1"], book.active["F2"] = "double", "=A2*2"
    book.active["B3"].font = openpyxl.styles.Font(bold=True)
    book.create_sheet("Read me", 0)["A1"] = "notes"
    book.save(raw := io.BytesIO())
    audit = ls.audit(Upload("a.xlsx", raw.getvalue()), "species").with_reviews({1: "=1+1"})
    written = openpyxl.load_workbook(io.BytesIO(audit.corrected_file("relabel")))
    sheet = written["Sheet1"]
    assert written["Read me"]["A1"].value == "notes"
    assert [sheet[cell].value for cell in ("D2", "D3", "E2", "F2")] == [
        "cat",
        "=1+1",
        "007",
        "=A2*2",
    ]
    assert sheet["D3"].data_type == "s"
    assert sheet["B3"].font.bold


def test_parquet_keeps_its_schema_and_index(pets):
    frame = pets.astype({"species": "category", "length": "float32"}).set_axis(
        [f"r{at}" for at in range(150)]
    )
    raw = frame.to_parquet()
    audit = ls.audit(Upload("a.parquet", raw), "species").with_reviews({"r1": "wolf"}, drop=["r2"])
    written = io.BytesIO(audit.corrected_file())
    assert pq.read_schema(written).equals(pq.read_schema(io.BytesIO(raw)), check_metadata=True)
    assert pd.read_parquet(written)["species"][:3].to_dict() == {
        "r0": "dog",
        "r1": "wolf",
        "r3": "cat",
    }


def test_json_lines_change_one_value():
    lines = [
        f'{{"m": {{"label": 1}},"x":{at}.10 , "label":"{"ab"[at % 2]}"}}\n' for at in range(6)
    ] + ['{"x": 9.5}\n']
    audit = ls.audit(Upload("a.jsonl", "".join(lines).encode()), ignore="m").with_reviews(
        {0: "b", 6: "a"}
    )
    written = audit.corrected_file().decode().splitlines(keepends=True)
    assert written[:6] == [lines[0].replace('"a"', '"b"'), *lines[1:6]]
    assert json.loads(written[6]) == {"x": 9.5, "label": "a"}


def test_numpy_files(pets, tmp_path):
    X, labels = pets[["length", "weight"]].to_numpy(), pets["species"].to_numpy(str)
    np.savez(tmp_path / "a.npz", X=X, y=labels)
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", labels)
    assert flagged(ls.audit(tmp_path / "X.npy", tmp_path / "y.npy")) == PET_ERRORS
    written = np.load(ls.audit(tmp_path / "a.npz").save_corrected(tmp_path / "b.npz", "drop"))
    assert written["X"].tolist() == np.delete(X, PET_ERRORS, 0).tolist()
    np.save(tmp_path / "y.npy", labels.astype(object))
    with pytest.raises(ls.InputError, match="pickled"):
        ls.audit(tmp_path / "X.npy", tmp_path / "y.npy")


@pytest.mark.parametrize(
    ("name", "raw", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"x,label\n", "no rows"),
        ("a.csv", b"x,label\n1,a\n2,a\n3,b,c\n4,b\n", "Line 4 .* 3 cells"),
        ("a.csv", b'x,label\n1,a\n"2,a\n3,b\n', "opens on line 3"),
        ("a.csv", b"label,x,label\na,1,a\nb,2,b\n", "Two columns"),
        ("a.csv", bytes(range(256)) * 9, "cannot be read"),
        ("a.xlsx", b"x,label\n1,a\n", "cannot be read as a spreadsheet"),
        ("a.parquet", b"PAR1 cut short", "cannot be read as Parquet"),
        ("a.jsonl", b'{"label": 1}\n{"label"\n', "Line 2"),
        ("a.zip", b"PK", "cannot be read as a zip"),
        ("a.pkl", b"anything", "not a known format"),
    ],
)
def test_a_broken_file_names_its_fault(name, raw, message):
    with pytest.raises(ls.InputError, match=message):
        ls.audit(Upload(name, raw), "label")

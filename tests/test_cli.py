import json
import subprocess
import sys

import pandas as pd
import pytest

import labelsift as ls
from labelsift.cli import main
from support import PET_ERRORS


@pytest.fixture
def audit(pets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pets.replace("fox", "füchse").to_csv(
        "pets.csv", index=False, sep=";", decimal=",", encoding="utf-16"
    )
    return lambda options: main(["audit", "pets.csv", "--label", "species", *options.split()])


def test_it_writes_what_python_gives(audit, tmp_path):
    assert (
        audit("--out issues.csv --corrected fixed.csv --fix drop --changes log.csv --report r.html")
        == 0
    )
    expected = ls.audit("pets.csv", "species")
    pd.testing.assert_frame_equal(
        pd.read_csv("issues.csv"), expected.table.reset_index(names="row")
    )
    assert (tmp_path / "fixed.csv").read_bytes() == expected.corrected_file("drop")
    assert pd.read_csv("log.csv")["row"].tolist() == PET_ERRORS
    assert expected.answer in (tmp_path / "r.html").read_text("utf-8")


def test_json_and_the_noise_gate(audit, capsys):
    assert audit("--json --max-noise 0.02") == 1
    printed = capsys.readouterr()
    assert json.loads(printed.out)["flagged"] == 10
    assert "--max-noise is 2.0%" in printed.err
    assert audit("--max-noise 0.1") == 0
    assert audit("--max-noise 0.1 --ignore length weight") == 1  # cannot be judged


def test_saved_reviews_are_applied(audit):
    ls.audit("pets.csv", "species").with_reviews({1: "cat"}).save_reviews("r.json")
    assert audit("--reviews r.json --changes log.csv") == 0
    assert pd.read_csv("log.csv")["row"].tolist() == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--ignore colour", "no column 'colour'"),
        ("--model magic", "no model 'magic'"),
        ("--out pets.csv", "source"),
        ("--out no/a.csv", "no folder"),
        ("--out a.doc", "'.doc'"),
    ],
)
def test_bad_input_exits_with_2(audit, capsys, options, message):
    assert audit(options) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import labelsift.cli", "torch pandas streamlit"),
        (
            "import labelsift as ls; ls.find_issues, ls.out_of_sample_probs",
            "streamlit plotly umap sklearn",
        ),
    ],
)
def test_imports_stay_light(code, absent):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not set(absent.split()) & set(loaded.split())

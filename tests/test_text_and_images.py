import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import labelsift as ls
from labelsift.data import encoders
from labelsift.data.files import Upload
from support import flagged, spread, swatch, swatches, zipped

MISFILED = ["dark/0.png", "light/20.png"]
TOPICS = {
    "German": (
        ["Der Zug fährt", "Der Bus hält", "Die Bahn kommt"],
        ["Die Suppe kocht", "Der Kuchen backt", "Das Brot duftet"],
        "heute um {} Uhr",
    ),
    "Chinese": (
        ["火车出发了", "公交车到站了", "地铁来了"],
        ["汤煮好了", "蛋糕烤好了", "面包很香"],
        "{}",
    ),
}


def sentences(language):
    *topics, ending = TOPICS[language]
    texts = [
        f"{start} {ending.format(hour)}"
        for topic in topics
        for start in topic
        for hour in range(12)
    ]
    return texts, ["food"] + ["travel"] * 35 + ["food"] * 36


@pytest.mark.parametrize("encoder", ["ngrams", encoders.TEXT_ENCODER])
@pytest.mark.parametrize("language", TOPICS)
def test_text_in_other_languages(language, encoder):
    assert flagged(ls.audit(*sentences(language), text_encoder=encoder)) == [0]


def test_a_second_run_encodes_nothing(monkeypatch):
    texts, labels = sentences("German")
    first = ls.load(texts, labels)
    monkeypatch.delattr(encoders, "_pretrained")
    assert np.array_equal(ls.load(texts[::-1], labels[::-1]).X[::-1], first.X)


def test_an_encoder_in_a_folder():
    from huggingface_hub import snapshot_download

    folder = snapshot_download(encoders.TEXT_ENCODER, allow_patterns=["*.json", "*.safetensors"])
    assert flagged(ls.audit(*sentences("German"), text_encoder=folder)) == [0]


def test_an_encoder_that_fails_names_the_offline_choice(tmp_path):
    with pytest.raises(ls.InputError, match=r"could not be downloaded or loaded.*'ngrams'"):
        ls.load(*sentences("German"), text_encoder=tmp_path)
    with pytest.raises(ls.InputError, match="'pixels'"):
        ls.load(Upload("a.zip", zipped(swatches())), image_encoder=tmp_path)


def test_the_pretrained_backbone(tmp_path):
    audit = ls.audit(spread(swatches(), tmp_path))
    assert flagged(audit) == MISFILED
    assert audit._repr_html_().count("data:image/png") >= 2


def test_folders_as_people_zip_them(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    files = swatches() | {
        "dark/grey.png": swatch((30, 30, 30), 1, (50, 31), "L"),
        "dark/palette.GIF": swatch((20, 20, 60), 2, mode="P", kind="gif"),
        "light/alpha.png": swatch((200, 200, 150), 3, mode="RGBA"),
        "light/more/turned.jpg": swatch((200, 200, 150), 4, (60, 30), "CMYK", "jpeg", exif=turned),
        "light/cut.png": swatch((200, 200, 150), 5)[:200],
        "dark/empty.jpg": b"",
        "dark/.DS_Store": b"x",
    }
    wrapped = {f"photos/{name}": raw for name, raw in files.items()} | {
        "__MACOSX/photos/dark/._1.png": b"x"
    }
    for source in (Upload("a.zip", zipped(wrapped)), spread(wrapped, tmp_path)):
        audit = ls.audit(source, image_encoder="pixels")
        assert audit.data.class_sizes.to_dict() == {"dark": 22, "light": 22}
        assert flagged(audit) == [f"photos/{name}" for name in MISFILED]
        assert "'photos/dark/empty.jpg', 'photos/light/cut.png'" in audit.data.notes[-1]
        row = audit.table.index.get_loc("photos/light/more/turned.jpg")
        assert audit.data.pictures.image(row, 100).size == (30, 60)


def test_train_and_test_folders_are_a_split():
    files = {
        f"{'train' if at % 4 else 'test'}/{name}": raw
        for at, (name, raw) in enumerate(swatches().items())
    }
    data = ls.load(Upload("a.zip", zipped(files)), image_encoder="pixels")
    assert (data.classes.names, data.features.is_test.sum()) == (("dark", "light"), 10)


def test_a_corrected_folder_zip_or_manifest(tmp_path):
    files = swatches() | {"light/0.png": swatch((200, 200, 150), 99)}
    source = spread(files, tmp_path / "photos")
    audit = ls.audit(source, image_encoder="pixels").with_reviews(
        {"dark/1.png": "../up"}, drop=["dark/2.png"]
    )
    folder = audit.save_corrected(tmp_path / "fixed", "relabel")
    written = {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.png")
    }
    for old, new in {
        "dark/0.png": "light/0_.png",
        "light/20.png": "dark/20.png",
        "dark/1.png": "_up/1.png",
    }.items():
        files[new] = files.pop(old)
    del files["dark/2.png"]
    assert written == files
    assert sorted(
        zipfile.ZipFile(audit.save_corrected(tmp_path / "a.zip", "relabel")).namelist()
    ) == sorted(files)
    manifest = pd.read_csv(audit.save_corrected(tmp_path / "a.csv", "relabel"))
    assert manifest.iloc[0].tolist() == ["dark/0.png", "light"]
    for taken in (source / "inside", source, folder):
        with pytest.raises(ls.InputError):
            audit.save_corrected(taken)


def table_of(paths):
    return (
        pd.DataFrame({"file": paths, "shade": ["dark"] * 20 + ["light"] * 20})
        .to_csv(index=False)
        .encode()
    )


def test_a_table_of_paths(tmp_path):
    paths = [*swatches()]
    paths[5], paths[6] = "dark/gone.png", "dark\\6.png"
    files = swatches() | {"list.csv": table_of(paths)}
    for source in (spread(files, tmp_path) / "list.csv", Upload("a.zip", zipped(files))):
        audit = ls.audit(source, "shade", image_encoder="pixels")
        assert flagged(audit) == [0, 20]
        assert "'dark/gone.png'" in audit.data.notes[-1]
        assert audit.corrected_file() == files["list.csv"]


@pytest.mark.parametrize("path", ["../secret.png", "{outside}", "link.png"])
def test_no_path_leaves_its_folder(tmp_path, path):
    (outside := tmp_path / "secret.png").write_bytes(swatch((0, 0, 0), 0))
    table = table_of([path.format(outside=outside), *list(swatches())[1:]])
    folder = spread(swatches() | {"list.csv": table}, tmp_path / "data")
    (folder / "link.png").symlink_to(outside)
    with pytest.raises(ls.InputError, match="outside"):
        ls.load(folder / "list.csv", "shade", image_encoder="pixels")
    with pytest.raises(ls.InputError, match="did not come with it"):
        ls.load(Upload("list.csv", table), "shade", image_encoder="pixels")


@pytest.mark.parametrize("entry", ["../a/1.png", "/tmp/a/1.png", "C:\\a\\1.png", "a/../../1.png"])
def test_no_archive_entry_leaves_its_folder(entry):
    with pytest.raises(ls.InputError, match="outside"):
        ls.load(Upload("a.zip", zipped(swatches() | {entry: b""})), image_encoder="pixels")


def test_sixteen_bit_images_keep_their_contrast():
    from labelsift.data.pictures import decoded

    Image.fromarray(np.arange(0, 64_000, 1000, np.uint16).reshape(8, 8)).save(
        raw := io.BytesIO(), "png"
    )
    assert len(np.unique(decoded(raw.getvalue(), 8))) == 64

"""Small data sets, and ways to look at results."""

import io
import zipfile

import numpy as np
from PIL import Image
from scipy.special import softmax

PET_ERRORS = list(range(0, 150, 15))


def flagged(audit):
    return audit.table.index[audit.table["flagged"]].tolist()


def clouds(n_rows=600, n_classes=3, apart=6.0, seed=0):
    """Gaussian classes whose centres lie `apart` standard deviations from each other."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_rows, max(n_classes, 4)))
    X[np.arange(n_rows), truth] += apart / 2**0.5
    return X, truth


def model_output(n_rows=600, n_classes=3, seed=0):
    """Labels of which every tenth is wrong, a good model's probabilities, and the truth."""
    X, truth = clouds(n_rows, n_classes, seed=seed)
    labels = np.where(np.arange(n_rows) % 10 == 0, (truth + 1) % n_classes, truth)
    return labels, softmax(X[:, :n_classes], axis=1), truth


def swatch(colour, seed, size=(24, 24), mode="RGB", kind="png", **options):
    grain = np.random.default_rng(seed).integers(0, 50, (*size[::-1], 3))
    image = Image.fromarray((np.array(colour) + grain).astype(np.uint8))
    image.convert(mode).save(out := io.BytesIO(), kind, **options)
    return out.getvalue()


def swatches():
    """Dark and light pictures in class folders. dark/0.png and light/20.png are misfiled."""
    return {
        f"{'dark' if at < 20 else 'light'}/{at}.png": swatch(
            (20, 20, 60) if (at < 20) == (at % 20 > 0) else (200, 200, 150), at
        )
        for at in range(40)
    }


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def spread(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder

"""Text and images as vectors: through a pretrained model, or by a choice that needs no download."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image

from labelsift.base.arrays import Floats
from labelsift.base.errors import InputError
from labelsift.base.progress import Progress
from labelsift.data import cells, encode
from labelsift.data.limits import check_limit
from labelsift.data.pictures import decoded, opened
from labelsift.data.vector_cache import vector_cache

TEXT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
IMAGE_ENCODER = "facebook/dinov2-small"
NGRAMS, PIXELS = "ngrams", "pixels"
MOST_TOKENS = 256
BATCH = 32


@dataclass(frozen=True)
class Encoding:
    """How to encode."""

    text: str
    image: str
    device: torch.device
    cache: bool
    progress: Progress


def ngram_vectors(column: pd.Series, width: int = 256) -> Floats:
    """TF-IDF of runs of two to four characters, which suits any script, reduced by SVD."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    copies, texts = pd.factorize(cells.tidy(column).str[:2000], sort=True)
    counter = TfidfVectorizer(
        analyzer="char_wb",
        ngram_range=(2, 4),
        sublinear_tf=True,
        max_features=30_000,
        dtype=np.float32,
    )
    return normalize(encode.reduced(counter.fit_transform(texts + " ."), width))[copies]


def text_vectors(column: pd.Series, how: Encoding) -> Floats:
    if how.text == NGRAMS:
        how.progress("Counting n-grams", 0)
        return ngram_vectors(column)
    copies, distinct = pd.factorize(cells.tidy(column), sort=True)
    texts = [text[: 20 * MOST_TOKENS] for text in distinct]
    loaded = cache(lambda: _pretrained(how.text, "text", how))

    def run(batch: list[int]) -> dict[int, Floats]:
        model, tokenizer = loaded()
        tokens = tokenizer(
            [texts[at] for at in batch],
            padding=True,
            truncation=True,
            max_length=min(MOST_TOKENS, tokenizer.model_max_length),
            return_tensors="pt",
        ).to(how.device)
        states = model(**tokens).last_hidden_state.float()
        return dict(
            zip(batch, _unit((states * tokens.attention_mask[..., None]).sum(1)), strict=True)
        )

    keys = [hashlib.sha256(text.encode(errors="replace")).digest() for text in texts]
    by_length = {keys[at]: at for at in sorted(range(len(texts)), key=lambda at: -len(texts[at]))}
    found = _cached(_identity(how.text), by_length, run, "Encoding text", how)
    return np.array([found[key] for key in keys], np.float32)[copies]


def image_vectors(
    paths: Sequence[str], read: Callable[[str], bytes], how: Encoding
) -> tuple[Floats, list[bytes]]:
    """A vector for each image, NaN where it cannot be read, and a hash of each file."""
    keys, sides = [], []
    for at, path in enumerate(paths):
        how.progress("Reading images", at / len(paths))
        key, side = _inspected(path, read)
        keys.append(key)
        sides += [side] * bool(side)
    # Small pictures gain nothing from being blown up to 224 pixels, which takes four times as long.
    side = 32 if how.image == PIXELS else 112 if sides and np.median(sides) <= 112 else 224
    loaded = cache(lambda: _pretrained(how.image, "image", how))

    def run(batch: list[int]) -> dict[int, Floats]:
        squares = {at: _square(paths[at], read, side) for at in batch}
        whole = {at: square for at, square in squares.items() if square is not None}
        if how.image == PIXELS or not whole:
            return {at: square.ravel().astype(np.float16) for at, square in whole.items()}
        model, settings = loaded()
        mean, std = (torch.tensor(settings[name]) for name in ("image_mean", "image_std"))
        pixels = ((torch.from_numpy(np.stack([*whole.values()])) - mean) / std).permute(0, 3, 1, 2)
        states = _backbone(model, pixels.to(how.device))
        return dict(zip(whole, _unit(states.float()), strict=True))

    wanted = {key: at for at, key in enumerate(keys) if key}
    found = _cached(f"{_identity(how.image)}@{side}", wanted, run, "Encoding images", how)
    if not found:
        raise InputError(
            f"None of the images can be read, starting with '{paths[0]}'. Check that the paths "
            "are relative to the table's folder, or name their folder (image_root=)."
        )
    gap = np.full(len(next(iter(found.values()))), np.nan)
    return np.array([found.get(key, gap) for key in keys], np.float32), keys


def _inspected(path: str, read: Callable[[str], bytes]) -> tuple[bytes, int]:
    """The file's hash and shorter side, from its header; empty and 0 if it is no image."""
    try:
        raw = read(path)
        width, height = opened(raw).size
    except Image.DecompressionBombError:
        width, height = 2 * (Image.MAX_IMAGE_PIXELS or 0), 1
    except InputError:
        raise
    except Exception:
        return b"", 0
    check_limit(f"'{path}'", width * height, "pixels")
    return hashlib.sha256(raw).digest(), min(width, height)


def _square(path: str, read: Callable[[str], bytes], side: int) -> Floats | None:
    try:
        image = decoded(read(path), side).resize((side, side), Image.Resampling.BICUBIC)
    except Exception:  # Pillow raises many kinds on a damaged file
        return None
    return np.asarray(image, np.float32) / 255


def _backbone(model: Any, pixels: torch.Tensor) -> torch.Tensor:
    """The class token of a transformer, or the mean feature map of a convolutional network."""
    extra = {"interpolate_pos_encoding": True} if model.config.model_type == "vit" else {}
    states = model(pixel_values=pixels, **extra).last_hidden_state
    return states[:, 0] if states.ndim == 3 else states.mean((2, 3))


def _unit(states: torch.Tensor) -> Floats:
    return torch.nn.functional.normalize(states).half().cpu().numpy()


def _cached(
    identity: str,
    wanted: dict[bytes, int],
    run: Callable[[list[int]], dict[int, Floats]],
    stage: str,
    how: Encoding,
) -> dict[bytes, Floats]:
    """Encode what the cache lacks. Each batch is stored at once, so a stopped run resumes."""
    with vector_cache(identity, how.cache) as stored, torch.inference_mode():
        found = stored.find(wanted)
        missing = {at: key for key, at in wanted.items() if key not in found}
        places = list(missing)
        for start in range(0, len(places), BATCH):
            how.progress(stage, start / len(places))
            new = {missing[at]: vector for at, vector in run(places[start : start + BATCH]).items()}
            stored.add(new)
            found |= new
    return found


def _identity(name: str) -> str:
    """A model's name; for a folder, also the state of its files."""
    folder = Path(name).expanduser()
    if name == PIXELS or not folder.is_dir():
        return name
    state = sorted((p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in folder.glob("*.*"))
    return hashlib.sha256(repr((folder.resolve(), state)).encode()).hexdigest()


def _pretrained(name: str, kind: str, how: Encoding) -> tuple[Any, Any]:
    """The model, and its tokenizer or its image settings. Weights are never unpickled."""
    how.progress(f"Loading the {kind} encoder (its first use downloads it)", 0)
    import transformers

    place = str(Path(name).expanduser()) if name.startswith("~") else name
    try:
        model = transformers.AutoModel.from_pretrained(place, use_safetensors=True)
        if kind == "text":
            helper = transformers.AutoTokenizer.from_pretrained(place)
        else:
            settings = transformers.utils.cached_file(place, "preprocessor_config.json")
            helper = json.loads(Path(settings).read_bytes())
    except Exception as error:
        offline = NGRAMS if kind == "text" else PIXELS
        raise InputError(
            f"The {kind} encoder '{name}' could not be downloaded or loaded "
            f"({str(error).partition(chr(10))[0][:160]}). Check the name and the connection, name "
            f"a folder that holds the model, or choose '{offline}', which needs no download "
            f"({kind}_encoder='{offline}')."
        ) from error
    return model.to(how.device, _fastest_type(how.device)).eval(), helper


def _fastest_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the processor has it, which encodes about three times as fast."""
    abilities = torch.cpu.get_capabilities()
    native = device.type == "cpu" and (abilities.get("avx512_bf16") or abilities.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32

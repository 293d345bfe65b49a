"""The pictures behind the rows, whether files or arrays of pixels."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageOps

from labelsift.base.arrays import Array
from labelsift.base.memo import Memo

IMAGE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".bmp",
    ".webp",
    ".tif",
    ".tiff",
    ".avif",
    ".ppm",
)
FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "AVIF", "PPM")


def opened(raw: bytes) -> Image.Image:
    """The image's header. No format that runs another program is tried."""
    return Image.open(io.BytesIO(raw), formats=FORMATS)


def decoded(raw: bytes, side: int) -> Image.Image:
    """Upright and in RGB, whatever its mode; a JPEG is decoded only as far as `side` needs."""
    image = opened(raw)
    image.draft("RGB", (side, side))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_bytes_of(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _bytes_of(pixels: Array) -> Array:
    values = np.nan_to_num(pixels.astype(np.float32))
    return ((values - values.min()) * (255 / (np.ptp(values) or 1))).astype(np.uint8)


@dataclass(frozen=True)
class Pictures:
    image: Callable[[int, int], Image.Image]  # of a row, at least about that many pixels wide
    _thumbnails: Memo = field(default_factory=lambda: Memo(2000))

    @classmethod
    def of_pixels(cls, pixels: Array) -> "Pictures":
        """From (n, height, width, channels)."""

        def image(row: int, side: int) -> Image.Image:
            values = _bytes_of(pixels[row])
            return Image.fromarray(values[..., :3] if values.shape[-1] >= 3 else values[..., 0])

        return cls(image)

    @classmethod
    def of_files(cls, paths: Sequence[str], read: Callable[[str], bytes]) -> "Pictures":
        def image(row: int, side: int) -> Image.Image:
            try:
                return decoded(read(paths[row]), side)
            except Exception:  # damaged or gone: the data set's notes name it
                return Image.new("RGB", (8, 8), "grey")

        return cls(image)

    def data_url(self, row: int, side: int = 160) -> str:
        return self._thumbnails.get((row, side), lambda: self._thumbnail(row, side))

    def _thumbnail(self, row: int, side: int) -> str:
        image = self.image(row, side)
        image.thumbnail((side, side))
        kind = "png" if max(image.size) <= 64 else "jpeg"
        image.save(out := io.BytesIO(), kind)
        return f"data:image/{kind};base64,{base64.b64encode(out.getvalue()).decode()}"

    def small(self, n_rows: int, side: int = 32) -> Array:
        """Every picture as (n, side, side, 3)."""
        return np.stack(
            [np.asarray(self.image(r, side).resize((side, side))) for r in range(n_rows)]
        )

"""Bytes to the picture that a viewer shows, and pictures to thumbnails."""

import base64
import io

import numpy as np
from PIL import Image, ImageOps


def decode(content: bytes, size: int) -> Image.Image:
    """An upright RGB picture on white. JPEGs may come back smaller, though never under `size` pixels."""
    image: Image.Image = Image.open(io.BytesIO(content))
    image.draft(None, (size, size))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def square(image: Image.Image, size: int) -> Image.Image:
    """The central square, resized: what a backbone sees."""
    return ImageOps.fit(image, (size, size), Image.Resampling.BICUBIC)


def data_uri(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", quality=70, method=0)
    return "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode("ascii")

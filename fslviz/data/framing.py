"""How a picture of any shape becomes the squares that a network sees."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageOps

# Saved models name their preprocessing by these words, so the words and their meanings must not change.
WHOLE = "upright, on white, toned to its range, squeezed to 3:2 and tiles beyond, bicubic"
"""The framing for a frozen backbone, whose features are averaged over the tiles. Nothing is cropped away."""
ONE_SQUARE = "upright, on white, toned to its range, squeezed, bicubic"
"""The framing for a network that fslviz trains, which takes one square of each picture."""
TILED = "upright, on white, toned to its range, central square to 3:2 and tiles beyond, bicubic"
"""The form of `WHOLE` for saved models that crop.

The demo's bundled features use it too, as its pictures are square.
"""
SQUEEZED = "upright, on white, toned to its range, central square to 3:2 and squeezed beyond, bicubic"
"""The form of `ONE_SQUARE` for saved models that crop."""
CENTRAL_SQUARE = "upright, on white, central square, bicubic"
"""The framing of models from fslviz 0.1."""
STEPS = WHOLE, ONE_SQUARE, TILED, SQUEEZED, CENTRAL_SQUARE

FULL_SIZE = 10**6  # Asking for so many pixels gets a picture as large as it is.
_LONGEST_IN_ONE_SQUARE = 1.55  # 3:2 and some rounding
_MOST_TILES = 9
_TILE_SLACK = 1.1  # A tile is squeezed by this much rather than two more added.
_BICUBIC = Image.Resampling.BICUBIC


def squares(
    image: Image.Image, size: int, steps: str, resampling: Image.Resampling = _BICUBIC
) -> list[Image.Image]:
    """Return the squares of `size` pixels that a network sees of a picture. Only `WHOLE` and `TILED` give several."""
    if callable(own := image.info.get("squares")):  # A PNG may have text under any name.
        return [_fitted(square, size) for square in own(steps)]
    if steps not in (WHOLE, ONE_SQUARE) and callable(alone := image.info.get("toned_alone")):
        image = alone(steps != CENTRAL_SQUARE)
    if steps == CENTRAL_SQUARE:
        return [_fitted(image, size)]
    short, long = sorted(image.size)
    if long <= _LONGEST_IN_ONE_SQUARE * short:
        return [
            _fitted(image, size)
            if steps in (TILED, SQUEEZED)
            else _without_info(image.resize((size, size), resampling))
        ]
    # An odd number, so that one tile has the middle.
    count = (
        1 if steps in (SQUEEZED, ONE_SQUARE) else min(_MOST_TILES, math.ceil(long / short / _TILE_SLACK) | 1)
    )
    length = max(short, long / count)
    spans = [(start, min(long, start + length)) for start in np.linspace(0, long - length, count)]
    boxes = [(a, 0, b, short) if image.width == long else (0, a, short, b) for a, b in spans]
    return [_without_info(image.resize((size, size), resampling, box)) for box in boxes]


def thumbnail(image: Image.Image, size: int) -> Image.Image:
    """Return a square thumbnail for display, which shows the whole picture padded with white."""
    long = max(image.size)
    width, height = (max(1, round(size * side / long)) for side in image.size)
    return _without_info(ImageOps.pad(image.resize((width, height), _BICUBIC), (size, size), color="white"))


def changed_by_square(
    image: Image.Image, size: int, change: Callable[[Image.Image], Image.Image]
) -> Image.Image:
    """Apply `change` to a picture's thumbnail, and arrange that the result's `squares` are each changed too."""
    changed = change(thumbnail(image, size))
    if image.width != image.height or "toned_alone" in image.info:  # Otherwise every framing agrees.
        changed.info["squares"] = lambda steps: map(change, squares(image, size, steps))
        changed.info["shape"] = image.size
    return changed


def unpadded(image: Image.Image) -> Image.Image:
    """Cut off the margins that `changed_by_square` gave a picture that is not square."""
    if not isinstance(shape := image.info.get("shape"), tuple):
        return image
    width, height = (max(1, round(image.width * side / max(shape))) for side in shape)
    return _without_info(ImageOps.fit(image, (width, height), _BICUBIC))


def _fitted(image: Image.Image, size: int) -> Image.Image:
    return _without_info(ImageOps.fit(image, (size, size), _BICUBIC))


def _without_info(image: Image.Image) -> Image.Image:
    """Clear the image's `info`. Pillow copies it along, which would keep a full-sized picture in memory."""
    image.info = {}
    return image

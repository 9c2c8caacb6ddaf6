"""Finding a picture that was saved again or resized, without merging two that only look alike.

A perceptual hash names the candidates. It is blind to colour and to small details, which is all that tells
some icons apart, so each pair is then compared pixel by pixel.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import imagehash
import numpy as np
import pandas as pd
from PIL import Image
from scipy.ndimage import gaussian_filter

from fslviz.data.files import Files
from fslviz.data.findings import cached_rows
from fslviz.data.images import decode
from fslviz.errors import FslvizError
from fslviz.progress import progress

APPEARANCE_PIXELS = 64  # the least that `appearance` needs
_GRID = 6  # squares a side, whose mean colours rule out most candidates without opening a file
_MOST_BITS_APART, _MOST_GRID_GAP = 16, 16  # of 64, and of 255
_MOST_CANDIDATES = 3  # for one picture, or frames of a still video would be compared pair by pair
_COMPARED_PIXELS = 128
# Brightness may differ by these shares of a picture's own contrast, so that faint pictures stay apart too.
_MOST_LOCAL_GAP, _MOST_MEAN_GAP = 0.2, 0.15
_MOST_COLOUR_GAP = 12  # of 255


def appearance(image: Image.Image) -> bytes:
    """Eight bytes of perceptual hash, then the grid's colours."""
    grid = image.resize((_GRID, _GRID), Image.Resampling.BILINEAR)
    return np.packbits(imagehash.phash(image).hash).tobytes() + grid.tobytes()


def same_picture(first: Image.Image, second: Image.Image) -> bool:
    """Compared at the smaller one's size, through a blur that hides compression and resampling."""
    smaller = min(first.size, second.size)
    scale = min(1, _COMPARED_PIXELS / max(smaller))
    size = max(1, round(smaller[0] * scale)), max(1, round(smaller[1] * scale))
    one, other = (
        np.asarray(image.resize(size, Image.Resampling.LANCZOS).convert("YCbCr"), np.float32)
        for image in (first, second)
    )
    brightness = gaussian_filter(one[..., 0], 1.2)
    gap = np.abs(brightness - gaussian_filter(other[..., 0], 1.2))
    colour_gap = np.abs(gaussian_filter(one[..., 1:] - other[..., 1:], (3, 3, 0)))
    return bool(
        gap.max() <= _MOST_LOCAL_GAP * np.ptp(brightness)
        and np.sqrt(np.square(gap).mean()) <= _MOST_MEAN_GAP * brightness.std()
        and colour_gap.max() <= _MOST_COLOUR_GAP
    )


def with_copies_marked(files: Files, images: pd.DataFrame) -> pd.DataFrame:
    """`appearance` gives way to `original`: the digest of the largest copy of each picture.

    Copies are sought within a class. Across classes, the labels say that a slight difference matters.
    """
    different = images.sort_values(["side", "name"], ascending=[False, True]).drop_duplicates("digest")
    names = dict(zip(different["digest"], different["name"], strict=True))
    originals: dict[str, str] = {}

    @lru_cache(64)
    def picture(digest: str) -> Image.Image:
        image = decode(files.read(names[digest]), 2 * _COMPARED_PIXELS)
        image.thumbnail((4 * _COMPARED_PIXELS,) * 2, Image.Resampling.LANCZOS)
        return image

    with cached_rows("copies", files.location) as verdicts:

        def same(first: str, second: str) -> bool:
            if (pair := first + second) not in verdicts:
                try:
                    verdicts[pair] = [same_picture(picture(first), picture(second))]
                except FslvizError:  # The file has just changed, which its next use will report.
                    return False
            return verdicts[pair][0]

        with progress("Looking for copies", len(different), "image") as advance:
            for _, group in different.groupby("label"):
                for digest, original in _originals(list(group["digest"]), list(group["appearance"]), same):
                    originals[digest] = original
                    advance(1)
    return images.drop(columns="appearance").assign(original=images["digest"].map(originals))


def _originals(
    digests: list[str], appearances: list[bytes], same: Callable[[str, str], bool]
) -> Iterator[tuple[str, str]]:
    """Each picture is compared with earlier originals alone, so that no chain of small changes joins two."""
    table = np.frombuffer(b"".join(appearances), np.uint8).reshape(len(digests), -1)
    hashes, grids = table[:, :8].copy().view(np.uint64).ravel(), table[:, 8:].astype(np.int16)
    is_original = np.zeros(len(digests), bool)
    for row, digest in enumerate(digests):
        near = np.flatnonzero(
            (np.bitwise_count(hashes[:row] ^ hashes[row]) <= _MOST_BITS_APART) & is_original[:row]
        )
        gaps = np.abs(grids[near] - grids[row])
        order = np.argsort(gaps.sum(1), kind="stable")
        candidates = near[order][gaps[order].max(1, initial=0) <= _MOST_GRID_GAP][:_MOST_CANDIDATES]
        original = next((digests[other] for other in candidates if same(digests[other], digest)), digest)
        is_original[row] = original == digest
        yield digest, original

"""Find pictures that were saved again, resized, mirrored or turned, without merging two that only look alike.

Thumbnails name the candidates. They are blind to colour and to small details, which is all that tells some icons or
the frames of a fixed camera apart, so each pair is then compared pixel by pixel.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import pandas as pd
from PIL import Image
from scipy.fft import dctn
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter
from scipy.spatial import KDTree

from fslviz.data.files import Files
from fslviz.data.findings import cached_rows
from fslviz.data.images import decode
from fslviz.errors import FslvizError
from fslviz.progress import progress
from fslviz.storage import key_of

APPEARANCE_PIXELS = 64  # the least picture size that `appearance` needs
# The side of a thumbnail in pixels, and the DCT frequencies kept along each side.
_THUMBNAIL, _FREQUENCIES = 16, 6
_MOST_CANDIDATES = 3  # for one picture, or frames of a still video would be compared pair by pair
_COMPARED_PIXELS = 128, 768  # The first size is quick, and already tells most pairs apart.
# Compression moves brightness by a few levels of 255 anywhere, and resampling moves it further at an edge.
_NOISE, _SHARE_OF_AN_EDGE, _TIMES_THE_USUAL = 6, 0.25, 8
_MOST_MEAN_GAP = 0.15  # as a share of the picture's own contrast, so that faint pictures stay apart too
_MOST_COLOUR_GAP = 12  # of 255
_TURNS = range(8)  # 0 leaves a picture as it is. The others are its quarter turns and their mirror images.


def appearance(image: Image.Image) -> bytes:
    """Return a small grey thumbnail as bytes, by which candidate copies are found."""
    return image.convert("L").resize((_THUMBNAIL,) * 2, Image.Resampling.BILINEAR).tobytes()


def same_picture(first: Image.Image, second: Image.Image) -> bool:
    """Return whether two pictures are copies, compared at the smaller size and blurred to hide compression."""
    smaller = min(first.size, second.size)
    for scale in sorted({min(1, pixels / max(smaller)) for pixels in _COMPARED_PIXELS}):
        size = max(1, round(smaller[0] * scale)), max(1, round(smaller[1] * scale))
        one, other = (
            np.asarray(image.resize(size, Image.Resampling.LANCZOS).convert("YCbCr"), np.float32)
            for image in (first, second)
        )
        brightness = [gaussian_filter(each[..., 0], 1.2) for each in (one, other)]
        gap = np.abs(brightness[0] - brightness[1])
        if (mean_gap := np.sqrt(np.square(gap).mean())) > _MOST_MEAN_GAP * brightness[0].std():
            return False
        # A crude resizing turns fine texture into noise all over the picture.
        noise = _NOISE if first.size == second.size else _NOISE + _TIMES_THE_USUAL * mean_gap
        if gap.max() > noise and _differs_somewhere(
            gap, noise, np.minimum(*(_contrast(each, 5) for each in brightness))
        ):
            return False
        if np.abs(gaussian_filter(one[..., 1:] - other[..., 1:], (3, 3, 0))).max() > _MOST_COLOUR_GAP:
            return False
    return True


def with_copies_marked(files: Files, images: pd.DataFrame) -> pd.DataFrame:
    """Mark the copies among the images, by replacing the column `appearance` with `original` and `turned`.

    `original` is the digest of the largest copy of each picture. `turned` is shared by pictures that are mirrored or
    turned copies of each other, and is otherwise blank. Copies are sought within a class. Across classes, the labels
    say that a slight difference matters.
    """
    different = images.sort_values(["side", "name"], ascending=[False, True]).drop_duplicates("digest")
    names = dict(zip(different["digest"], different["name"], strict=True))

    @lru_cache(64)
    def picture(digest: str) -> Image.Image:
        image = decode(files.read(names[digest]), _COMPARED_PIXELS[-1] // 2)
        image.thumbnail((2 * _COMPARED_PIXELS[-1],) * 2, Image.Resampling.LANCZOS)
        return image

    with cached_rows("copies", files.location) as known:

        def same(first: str, second: str, turn: int) -> bool:
            if (pair := f"{first[:16]}{second[:16]}{turn}") not in known:
                try:
                    turned = Image.fromarray(_turned(np.asarray(picture(second)), turn))
                    known[pair] = [same_picture(picture(first), turned)]
                except FslvizError:  # The file has just changed, which its next use will report.
                    return False
            return known[pair][0]

        matches: dict[str, tuple[str, int]] = {}
        with progress("Looking for copies", len(different), "image") as advance:
            for label, rows in different.groupby("label"):
                digests, found = list(rows["digest"]), []
                if known.get(place := f"class {label}", [None])[0] != key_of(digests):
                    for match in _matches(digests, list(rows["appearance"]), same):
                        found.append(match)
                        advance(1)
                    known[place] = [key_of(digests), found]
                matches |= {
                    digest: (digests[row], turn)
                    for digest, (row, turn) in zip(digests, known[place][1], strict=True)
                }
    table = pd.DataFrame(
        [(each, *match) for each, match in matches.items()], columns=["digest", "first", "turn"]
    )
    table = table.set_index("digest", drop=False)
    original = table.groupby(["first", "turn"])["digest"].transform("first")
    turned = table["first"].where(table.groupby("first")["turn"].transform("max") > 0, "")
    return images.drop(columns="appearance").assign(
        original=images["digest"].map(original), turned=images["digest"].map(turned)
    )


def _matches(
    digests: list[str], appearances: list[bytes], same: Callable[[str, str, int], bool]
) -> Iterator[tuple[int, int]]:
    """For each picture, yield the place of the first that it repeats, or its own, and the turn that leads there.

    A picture is compared only with those that repeat none, so that no chain of small changes joins two.
    """
    thumbnails = np.frombuffer(b"".join(appearances), np.uint8).reshape(len(digests), _THUMBNAIL, _THUMBNAIL)
    signatures, firsts = _signatures(thumbnails), list[int]()
    step = max(256, len(digests) // 32)
    for start in range(0, len(digests), step):
        earlier, block = np.array(firsts, dtype=int), signatures[start : start + step]
        near = np.empty((len(block), 0), dtype=int)
        if len(earlier):  # The search may be rough, since a copy is far nearer than any other picture.
            ranks = range(1, min(_MOST_CANDIDATES, len(earlier)) + 1)
            near = earlier[KDTree(signatures[earlier]).query(block, ranks, eps=2)[1]]
        for row in range(start, start + len(block)):
            rivals = np.concatenate([near[row - start], np.array(firsts[len(earlier) :], dtype=int)])
            distances = np.square(signatures[rivals] - signatures[row]).sum(1)
            order = np.argsort(distances, kind="stable")[:_MOST_CANDIDATES]
            # Signatures that lie further apart than this come from thumbnails that cannot be alike.
            within = distances[order] <= (_THUMBNAIL * (_NOISE + _MOST_MEAN_GAP * thumbnails[row].std())) ** 2
            candidates = _alike(thumbnails, rivals[order[within]], row)
            match = next(
                (each for each in candidates if same(digests[each[0]], digests[row], each[1])), (row, 0)
            )
            if match[0] == row:
                firsts.append(row)
            yield match


def _signatures(thumbnails: np.ndarray) -> np.ndarray:
    """Return the magnitudes of the thumbnails' low DCT frequencies, which mirroring and turning do not change."""
    sizes = np.abs(dctn(thumbnails.astype(np.float32), axes=(1, 2), norm="ortho"))[
        :, :_FREQUENCIES, :_FREQUENCIES
    ]
    upper = np.triu(np.ones((_FREQUENCIES,) * 2, dtype=bool))
    return np.where(upper, np.maximum(sizes, sizes.mT), np.minimum(sizes, sizes.mT)).reshape(len(sizes), -1)


def _alike(thumbnails: np.ndarray, rivals: np.ndarray, row: int) -> list[tuple[int, int]]:
    """Return the (rival, turn) pairs whose thumbnails could show this picture, with the likeliest first."""
    if not len(rivals):
        return []
    own = thumbnails[row].astype(np.float32)
    turned, tolerance = (
        np.stack([_turned(each, turn) for turn in _TURNS])
        for each in (own, _NOISE + _SHARE_OF_AN_EDGE * _contrast(own, 3))
    )
    gaps = np.abs(thumbnails[rivals, None] - turned)  # (rivals, turns, side, side)
    places, turns = np.nonzero((gaps <= tolerance).all((2, 3)))
    order = np.argsort(gaps[places, turns].mean((1, 2)) + 0.5 * (turns > 0), kind="stable")[:_MOST_CANDIDATES]
    return list(zip(rivals[places[order]].tolist(), turns[order].tolist(), strict=True))


def _differs_somewhere(gap: np.ndarray, noise: float, contrast: np.ndarray) -> bool:
    """Return whether two pictures differ in some place by more than resampling explains.

    A resampled copy is a little off at every edge, whereas a frame with an animal in it is off in one place.
    """
    usual = (gap * contrast).sum() / max(1, np.square(contrast).sum())
    return bool((gap > noise + _TIMES_THE_USUAL * usual * contrast).any())


def _contrast(brightness: np.ndarray, window: int) -> np.ndarray:
    return maximum_filter(brightness, window) - minimum_filter(brightness, window)


def _turned(pixels: np.ndarray, turn: int) -> np.ndarray:
    return np.rot90(pixels[:, ::-1] if turn >= 4 else pixels, turn)

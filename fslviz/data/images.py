"""Decode bytes into the picture that a viewer would show, and encode pictures as data URIs."""

import base64
import io
import math
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps

from fslviz.data import scientific
from fslviz.data.scientific import Bands, Scales
from fslviz.errors import FslvizError

MAX_PIXELS = 170_000_000
SMALL_PICTURE = 160  # data sets whose pictures are no larger than this are worked on at 128 px
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF", "PPM")
EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".heic", ".heif", ".avif", ".ppm", ".pgm"),
)

_HUGE, _SIDE_OF_HUGE, _BAND = 30_000_000, 2_000, 1_024  # pixels
_one_huge_at_a_time = ThreadPoolExecutor(1)  # One thread, because glibc keeps each thread's freed memory.
_shared: ContextVar[list[tuple[object, Image.Image]] | None] = ContextVar("decoded", default=None)

pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit


def is_image(name: str) -> bool:
    return name.lower().endswith(EXTENSIONS)


def pixels_in(content: bytes, size: int | None = None) -> int:
    """Count a picture's pixels from its header, or those that would be decoded for `size`. Return 0 if unreadable."""
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if size:
            image.draft(None, (size, size))
        return math.prod(image.size)
    except Exception:  # as in `decode_with_side`
        return 0


def decode(content: bytes, size: int, scales: Scales | None = None) -> Image.Image:
    """Decode an upright RGB picture on white. JPEGs and huge pictures may be reduced, but not below `size` pixels.

    A picture of more than 8 bits is mapped to 8 by the data set's `scales`, or else by its own range.
    """
    if (shared := _shared.get()) is None:
        return decode_with_side(content, size, scales)[0]
    key = pixels_in(content, size), content
    if all(key != earlier for earlier, _ in shared):
        shared.append((key, decode_with_side(content, size, scales)[0]))
    return next(image for earlier, image in shared if key == earlier)


@contextmanager
def decoding_once() -> Iterator[None]:
    """Within this context, calls of `decode` that would give the same picture share one decoding."""
    token = _shared.set([])
    try:
        yield
    finally:
        _shared.reset(token)


def could_be_picture(content: bytes) -> bool:
    return bool(content) and (pixels_in(content) > 0 or content.startswith(scientific.TIFF_SIGNATURES))


def decode_with_side(content: bytes, size: int, scales: Scales | None = None) -> tuple[Image.Image, int]:
    """Return the decoded picture and its shorter side at full size. Raise FslvizError if it cannot be decoded."""
    if pixels_in(content) > _HUGE or len(content) > _HUGE:
        return _one_huge_at_a_time.submit(_decoded, content, size, scales or {}).result()
    return _decoded(content, size, scales or {})


def _decoded(content: bytes, size: int, scales: Scales) -> tuple[Image.Image, int]:
    try:
        if bands := scientific.read_deep(content, MAX_PIXELS):
            shape = bands.values.shape[:2]
            return _toned(bands.thinned(_shrinking(shape, size)), scales), min(shape)
        image = _opened(content)
        side = min(image.size)
        image.draft(None, (size, size))
        ImageOps.exif_transpose(image, in_place=True)
        step = _shrinking(image.size, size)
        if image.mode.startswith("I") or image.mode == "F":
            return _toned(Bands.of(np.asarray(image)).thinned(step), scales), side
        image = _as_viewed(image)
        return image.reduce(step) if step > 1 else image, side
    except Image.DecompressionBombError as error:
        raise FslvizError(f"more than the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except Image.UnidentifiedImageError as error:
        raise FslvizError("not a readable image" if content else "an empty file") from error
    except Exception as error:  # Each decoder has its own ways to fail on a damaged file.
        raise FslvizError(f"a damaged image ({' '.join(str(error).split())})") from error


def _shrinking(shape: tuple[int, ...], size: int) -> int:
    """Return the factor by which a huge picture is reduced on decoding, since many may be in memory together."""
    return max(1, min(shape) // max(size, _SIDE_OF_HUGE)) if math.prod(shape) > _HUGE else 1


def _opened(content: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(content), formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image


def _toned(bands: Bands, scales: Scales) -> Image.Image:
    """Map bands to an 8-bit picture.

    Its `info` has `depth` for the survey, and `toned_alone` for the models that earlier releases trained.
    """

    def alone(own: Bands, stretch: bool = True) -> Image.Image:
        scale = [scientific.scale_for(own.kind, low, high, stretch) for low, high in own.ranges()]
        return _as_viewed(Image.fromarray(own.toned(scale)))

    image = (
        _as_viewed(Image.fromarray(bands.toned(scales[bands.kind]))) if bands.kind in scales else alone(bands)
    )
    image.info["depth"] = lambda: [bands.kind, bands.ranges()]
    image.info["toned_alone"] = lambda stretch: alone(bands.first_three(), stretch)
    return image


def further_frames(content: bytes) -> bool:
    """Return whether a file holds more than one frame, as an animation or a TIFF of several pages does."""
    with suppress(Exception):  # as in `decode_with_side`
        image = Image.open(io.BytesIO(content), formats=("TIFF", "GIF", "PNG", "WEBP"))
        return bool(getattr(image, "is_animated", False))
    return False


def _as_viewed(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        image = (
            ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
            or image
        )
    if image.has_transparency_data:
        image, above = Image.new("RGB", image.size, "white"), image
        for top in range(0, image.height, _BAND):  # so that a huge one is never held three times
            band = above.crop((0, top, image.width, min(image.height, top + _BAND))).convert("RGBA")
            image.paste(Image.alpha_composite(Image.new("RGBA", band.size, "white"), band), (0, top))
        return image
    return image.convert("RGB")


def data_uri(image: Image.Image, quality: int = 70, lossless: bool = False) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", quality=quality, lossless=lossless, method=0)
    return _webp_uri(buffer.getvalue())


def _webp_uri(content: bytes) -> str:
    return "data:image/webp;base64," + base64.b64encode(content).decode("ascii")


@dataclass(frozen=True, eq=False, repr=False)
class SmallWebPs:
    """A reader of pictures that are square and small already, and so are their own thumbnails."""

    contents: list[bytes]

    def __call__(self, row: int, size: int) -> Image.Image:
        return decode(self.contents[row], size)

    def thumbnail(self, row: int) -> str:
        return _webp_uri(self.contents[row])

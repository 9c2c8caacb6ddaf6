"""Bytes to the picture that a viewer shows, and pictures to thumbnails."""

import base64
import io
import math
import warnings
from dataclasses import dataclass

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps

from fslviz.data import scientific
from fslviz.errors import FslvizError

MAX_PIXELS = 170_000_000
SMALL_PICTURE = 160  # data sets whose pictures are no larger than this are worked on at 128 px
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF", "PPM")
EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".heic", ".heif", ".avif", ".ppm", ".pgm"),
)

pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit


def is_image(name: str) -> bool:
    return name.lower().endswith(EXTENSIONS)


def pixels_in(content: bytes) -> int:
    """By its header alone. Zero for what `decode` would refuse there."""
    try:
        return math.prod(Image.open(io.BytesIO(content), formats=FORMATS).size)
    except Exception:  # as in `decode_with_side`
        return 0


def decode(content: bytes, size: int) -> Image.Image:
    """An upright RGB picture on white. JPEGs may come back smaller, though never under `size` pixels."""
    return decode_with_side(content, size)[0]


def could_be_picture(content: bytes) -> bool:
    return bool(content) and (pixels_in(content) > 0 or content.startswith(scientific.TIFF_SIGNATURES))


def decode_with_side(content: bytes, size: int) -> tuple[Image.Image, int]:
    """Also the shorter side at full size. Raises FslvizError with the reason if there is no picture."""
    try:
        if (values := scientific.read_deep(content, MAX_PIXELS)) is not None:
            image = _toned(values)
            return image, min(image.size)
        image = _opened(content)
        side = min(image.size)
        image.draft(None, (size, size))
        ImageOps.exif_transpose(image, in_place=True)
        deep = image.mode.startswith("I") or image.mode == "F"
        return _toned(np.asarray(image)) if deep else _as_viewed(image), side
    except Image.DecompressionBombError as error:
        raise FslvizError(f"more than the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except Image.UnidentifiedImageError as error:
        raise FslvizError("not a readable image" if content else "an empty file") from error
    except Exception as error:  # Each decoder has its own ways to fail on a damaged file.
        raise FslvizError(f"a damaged image ({' '.join(str(error).split())})") from error


def _opened(content: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(content), formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image


def _toned(values: np.ndarray) -> Image.Image:
    """Models of format version 1 saw the type's whole range. If that differs, `info["unstretched"]` has it."""
    levels, unstretched = scientific.to_eight_bits(values)
    image = _as_viewed(Image.fromarray(levels))
    if unstretched is not None:
        image.info["unstretched"] = _as_viewed(Image.fromarray(unstretched))
    return image


def _as_viewed(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        image = (
            ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
            or image
        )
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def data_uri(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", quality=70, method=0)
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

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from fslviz.data import images
from fslviz.data.images import decode
from fslviz.errors import FslvizError

# Four flat quarters: a turn, a flip or a wrong channel order all show.
COLOURS = np.array([[[200, 40, 40], [40, 160, 40]], [[40, 40, 200], [255, 255, 255]]], dtype=np.uint8)
PICTURE = Image.fromarray(COLOURS.repeat(32, 0).repeat(48, 1))


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def quarters(content):
    image = decode(content, 64)
    assert (image.mode, image.size) == ("RGB", (96, 64))
    return np.asarray(image)[16::32, 24::48].astype(int)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("RGB", kind) for kind in ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF")]
    + [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG")],
)
def test_every_format_gives_the_same_picture(mode, kind):
    image = PICTURE.quantize() if mode == "P" else PICTURE.convert(mode)
    np.testing.assert_allclose(quarters(saved(image, kind)), COLOURS, atol=6)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
def test_exif_rotation_is_applied_once(kind):
    exif = Image.Exif()
    exif[0x0112] = 6  # turn a quarter clockwise to view
    sideways = PICTURE.transpose(Image.Transpose.ROTATE_90)
    np.testing.assert_allclose(quarters(saved(sideways, kind, exif=exif.tobytes())), COLOURS, atol=6)


@pytest.mark.parametrize(
    ("mode", "kind"), [("RGBA", "PNG"), ("RGBA", "WEBP"), ("RGBA", "GIF"), ("LA", "PNG")]
)
def test_transparency_is_white(mode, kind):
    pixels = np.asarray(PICTURE.convert("RGBA")).copy()
    pixels[32:, 48:] = 0
    found = quarters(saved(Image.fromarray(pixels).convert(mode), kind))
    assert found[1, 1].min() > 250 and found[1, 0].min() < 100


@pytest.mark.parametrize(
    ("dtype", "white", "kind"),
    [
        ("uint8", 255, "PNG"),
        ("uint16", 65535, "PNG"),
        ("uint16", 65535, "TIFF"),
        (">u2", 65535, "TIFF"),
        ("float32", 1, "TIFF"),
        ("float32", 1.004, "TIFF"),
    ],
)
def test_grey_of_any_depth(dtype, white, kind):
    shades = np.array([[0, 0.25], [0.5, 1]])
    image = Image.fromarray((shades * white).astype(dtype).repeat(32, 0).repeat(48, 1))
    np.testing.assert_allclose(quarters(saved(image, kind))[..., 0], 255 * shades, atol=1)


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "empty"), (b"<html>", "not a readable"), (saved(PICTURE, "JPEG")[:-150], "damaged")],
)
def test_a_broken_image_says_how(content, reason):
    with pytest.raises(FslvizError, match=reason):
        decode(content, 8)


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 96 * 64 - 1)
    with pytest.raises(FslvizError, match="limit"):
        decode(saved(PICTURE, "PNG"), 8)


def tiff(values, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, values.repeat(32, 0).repeat(48, 1), **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [
        ("uint16", 0, 4095),
        ("uint16", 1800, 2200),
        ("int16", -1000, 3000),
        ("int32", -5, 70_000),
        ("float32", -3.5, 2.5),
        ("float32", 0, 1e-4),
        ("float64", 250, 320),
        ("float16", 0, 1),
    ],
)
def test_measurements_run_from_black_at_the_least_to_white_at_the_greatest(dtype, black, white):
    shades = np.array([[0, 0.25], [0.5, 1]])
    content = tiff((black + shades * (white - black)).astype(dtype))
    np.testing.assert_allclose(quarters(content)[..., 0], 255 * shades, atol=1)


def test_twelve_bit_colour_keeps_its_hues():
    values = (COLOURS - 40).astype(np.uint16) * 19
    expected = (COLOURS - 40) * (255 / 215)
    np.testing.assert_allclose(quarters(tiff(values, photometric="rgb", compression="lzw")), expected, atol=1)
    np.testing.assert_allclose(
        quarters(imagecodecs.png_encode(values.repeat(32, 0).repeat(48, 1))), expected, atol=1
    )


def test_a_hot_pixel_or_missing_values_do_not_flatten_the_rest():
    values = np.array([[0, 100], [200, 400]], np.float32).repeat(32, 0).repeat(48, 1)
    values[0, :3] = 60_000, np.nan, -3.4e38
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, values)
    np.testing.assert_allclose(quarters(buffer.getvalue())[..., 0], [[0, 64], [128, 255]], atol=1)

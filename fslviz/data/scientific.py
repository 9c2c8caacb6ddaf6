"""Pictures of more than 8 bits, from microscopes, scanners and satellites, toned as ImageJ would show them."""

import io
import logging

import numpy as np
from PIL import Image

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_OVERSHOOT = 0.1  # of a range. Resampling leaves some values outside it.
_OUTLIERS = 0.35  # percent, as in ImageJ's automatic contrast
_MOST_SAMPLED = 250_000  # values
# For each TIFF orientation: whether rows and columns swap, and then the steps along each.
_TURNS = {
    2: (0, 1, -1),
    3: (0, -1, -1),
    4: (0, -1, 1),
    5: (1, 1, 1),
    6: (1, 1, -1),
    7: (1, -1, -1),
    8: (1, -1, 1),
}

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # A damaged file is reported once, by us.


def read_deep(content: bytes, most_pixels: int) -> np.ndarray | None:
    """(height, width) or (height, width, channels) of what Pillow would cut to 8 bits or refuse; else None."""
    if content.startswith(TIFF_SIGNATURES):
        return _read_tiff(content, most_pixels)
    # In a PNG's header: width and height, the bit depth, and a colour type that is zero for plain grey.
    if content.startswith(_PNG_SIGNATURE) and content[24:25] == b"\x10" and content[25:26] != b"\0":
        import imagecodecs

        if int.from_bytes(content[16:20]) * int.from_bytes(content[20:24]) > most_pixels:
            raise Image.DecompressionBombError
        return imagecodecs.png_decode(content)
    return None


def to_eight_bits(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Values that fill most of a usual range keep their tones. Others are stretched from least to greatest.

    Also returns, for a stretched picture, the tones that it has in the usual range.
    """
    values = values.reshape(*values.shape[:2], -1)
    opacity, values = (values[..., -1:], values[..., :-1]) if values.shape[2] in (2, 4) else (None, values)
    sample = values.ravel()[:: 6 * (values.size // (6 * _MOST_SAMPLED)) + 1].astype(float)
    sample = sample[np.isfinite(sample)] if np.isfinite(sample).any() else np.zeros(1)
    low, high = sample.min(), sample.max()
    tops = (65_535,) if values.dtype.str.endswith("u2") else (1, 255, 65_535)
    white = next((top for top in tops if high <= 1.5 * top), high)
    if high > low:
        # A hot pixel, or a map's "no data", must not flatten all the rest.
        kept = sample[sample > low] if low <= -9_999 and (sample > low / 2).any() else sample
        inner = np.percentile(kept, [_OUTLIERS / 2, 100 - _OUTLIERS / 2])
        low, high = inner if 0 < np.ptp(inner) < np.ptp(kept) / 2 else (kept.min(), kept.max())

    def toned(black: float, white: float) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            shares = np.subtract(values, black, dtype=np.result_type(values.dtype, np.float32)) / (
                white - black
            )
        levels = (255 * np.nan_to_num(shares, copy=False).clip(0, 1)).round().astype(np.uint8)
        if opacity is not None:
            opaque = np.iinfo(opacity.dtype).max if opacity.dtype.kind in "iu" else 1
            levels = np.dstack(
                [levels, (255 * np.nan_to_num(opacity / opaque).clip(0, 1)).round().astype(np.uint8)]
            )
        return levels[..., 0] if levels.shape[2] == 1 else levels

    slack = _OVERSHOOT * white if values.dtype.kind == "f" else 0
    fits = low >= -slack and high <= white + slack
    if high == low or (fits and high - low > white / 2):
        return toned(0, white), None
    return toned(low, high), toned(0, white)


def _read_tiff(content: bytes, most_pixels: int) -> np.ndarray | None:
    """The first page. Of more than three bands, the first three."""
    import tifffile

    with tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages.first
        grey, inverted, colour = (tifffile.PHOTOMETRIC[name] for name in ("MINISBLACK", "MINISWHITE", "RGB"))
        if (
            page.dtype is None
            or page.dtype.str[1:] in ("u1", "b1")
            or page.photometric not in (grey, inverted, colour)
        ):
            return None
        if page.imagewidth * page.imagelength > most_pixels or page.size > 4 * most_pixels:
            raise Image.DecompressionBombError
        # (planes, depth, height, width, samples), in which either planes or samples is 1
        stored = page.asarray().reshape(page.shaped)[:, 0]
        values = np.moveaxis(stored, 0, -1).reshape(*stored.shape[1:3], -1)
        has_alpha = page.extrasamples[:1] in ((1,), (2,)) and values.shape[2] in (2, 4)
        if not has_alpha:
            values = (
                values[..., :3]
                if values.shape[2] != 2
                else np.pad(values, ((0, 0), (0, 0), (0, 1)), "minimum")
            )
        if page.photometric == inverted:
            values = values.max() - values + values.min()
        swapped, down, across = _TURNS.get(page.tags.valueof("Orientation", 1), (0, 1, 1))
    return (values.swapaxes(0, 1) if swapped else values)[::down, ::across]

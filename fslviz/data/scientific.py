"""Convert pictures of more than 8 bits or of several bands, as from microscopes and satellites, to 8-bit colour."""

import io
import logging
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_OVERSHOOT = 0.1  # of a range. Resampling leaves some values outside it.
_OUTLIERS = 0.35  # percent, as in ImageJ's automatic contrast
_ODD_PICTURES = 1  # percent at each end, which do not widen a data set's scale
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

Scales = dict[str, list[list[float]]]
"""For each kind of picture, the values that become black and white, for all colours or for each band."""

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # A damaged file is reported once, by us.


@dataclass(frozen=True)
class Bands:
    values: np.ndarray  # (height, width, bands)
    opacity: np.ndarray | None = None
    are_colours: bool = True  # grey or RGB, which share one scale. Other bands each have their own.
    on_first_page: int = 3  # bands

    @classmethod
    def of(cls, values: np.ndarray) -> "Bands":
        """Make bands from grey or RGB values, with or without opacity."""
        values = values.reshape(*values.shape[:2], -1)
        return cls(values[..., :-1], values[..., -1:]) if values.shape[2] in (2, 4) else cls(values)

    @property
    def kind(self) -> str:
        """The data type and any number of bands, in words. Pictures of one kind share a scale."""
        bands = "" if self.are_colours else f" with {self.values.shape[2]} bands"
        return f"{self.values.dtype.name} pictures{bands}"

    def thinned(self, step: int) -> "Bands":
        return replace(
            self,
            values=self.values[::step, ::step],
            opacity=None if self.opacity is None else self.opacity[::step, ::step],
        )

    def first_three(self) -> "Bands":
        """Return at most the first three bands, which are what the models of earlier releases saw."""
        values = self.values[..., : min(3, self.on_first_page)]
        return Bands(np.pad(values, ((0, 0), (0, 0), (0, values.shape[2] == 2)), "minimum"), self.opacity)

    def ranges(self) -> list[list[float]]:
        """Return the least and the greatest value, of all the colours together or of each band."""
        return [
            _range_of(each)
            for each in ([self.values] if self.are_colours else np.moveaxis(self.values, 2, 0))
        ]

    def toned(self, ranges: list[list[float]]) -> np.ndarray:
        """Return 8-bit grey or RGB, with any opacity. Bands are shared out in order among red, green and blue."""
        black, white = np.array(ranges, np.result_type(self.values.dtype, np.float32)).T
        with np.errstate(over="ignore", invalid="ignore"):
            shares = np.nan_to_num((self.values - black) / (white - black), copy=False).clip(0, 1)
        layers = [shares] if shares.shape[2] in (1, 3) else [as_colours(shares)]
        if self.opacity is not None:
            opaque = np.iinfo(self.opacity.dtype).max if self.opacity.dtype.kind in "iu" else 1
            layers.append(np.nan_to_num(self.opacity / opaque).clip(0, 1))
        levels = np.dstack([(255 * each).round().astype(np.uint8) for each in layers])
        return levels[..., 0] if levels.shape[2] == 1 else levels


def as_colours(shares: np.ndarray) -> np.ndarray:
    """Average the first, middle and last third of the bands into RGB. Two bands become red and green."""
    return np.dstack([each.sum(2) / max(1, each.shape[2]) for each in np.array_split(shares, 3, axis=2)])


def read_deep(content: bytes, most_pixels: int) -> Bands | None:
    """Read a picture that Pillow would refuse, or cut to 8 bits, three bands or one page. Return None for others."""
    if content.startswith(TIFF_SIGNATURES):
        return _read_tiff(content, most_pixels)
    # In a PNG's header: width and height, the bit depth, and a colour type that is zero for plain grey.
    if content.startswith(_PNG_SIGNATURE) and content[24:25] == b"\x10" and content[25:26] != b"\0":
        import imagecodecs

        if int.from_bytes(content[16:20]) * int.from_bytes(content[20:24]) > most_pixels:
            raise Image.DecompressionBombError
        return Bands.of(imagecodecs.png_decode(content))
    return None


def scale_for(kind: str, low: float, high: float, stretch: bool = True) -> list[float]:
    """Return the values that become black and white. Values that fill most of a usual range keep that range."""
    tops = {"uint8": (255,), "uint16": (65_535,)}.get(kind.split()[0], (1, 255, 65_535))
    white = next((top for top in tops if high <= 1.5 * top), high)
    slack = _OVERSHOOT * white if kind.startswith("float") else 0
    fills = low >= -slack and high <= white + slack and high - low > white / 2
    stretched = stretch and high > low and not fills and not kind.startswith("uint8")
    return [low, high] if stretched else [0, white]


def common_scale(kind: str, ranges: list[list[list[float]]]) -> list[list[float]]:
    """Return one scale for pictures with these `Bands.ranges`, rounded outwards so that a new one seldom moves it."""
    lows = np.percentile(np.array(ranges)[..., 0], _ODD_PICTURES, axis=0, method="lower")
    highs = np.percentile(np.array(ranges)[..., 1], 100 - _ODD_PICTURES, axis=0, method="higher")
    steps = np.exp2(np.floor(np.log2(np.where(highs > lows, highs - lows, 1) / 16)))
    ends = zip(
        (np.floor(lows / steps) * steps).tolist(), (np.ceil(highs / steps) * steps).tolist(), strict=True
    )
    return [scale_for(kind, *each) for each in ends]


def _range_of(values: np.ndarray) -> list[float]:
    """Return the values' range, without hot pixels or a map's "no data" value, which would flatten the rest."""
    sample = values.ravel()[:: 6 * (values.size // (6 * _MOST_SAMPLED)) + 1].astype(float)
    sample = sample[np.isfinite(sample)] if np.isfinite(sample).any() else np.zeros(1)
    low = sample.min()
    kept = sample[sample > low] if low <= -9_999 and (sample > low / 2).any() else sample
    inner = np.percentile(kept, [_OUTLIERS / 2, 100 - _OUTLIERS / 2])
    return inner.tolist() if 0 < np.ptp(inner) < np.ptp(kept) / 2 else [float(kept.min()), float(kept.max())]


def _read_tiff(content: bytes, most_pixels: int) -> Bands | None:
    """Read a TIFF's bands, or return None if Pillow can read it. Grey pages like the first are further bands."""
    import tifffile

    with tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages.first
        grey, inverted, colour = (tifffile.PHOTOMETRIC[name] for name in ("MINISBLACK", "MINISWHITE", "RGB"))
        if page.dtype is None or page.dtype.kind == "b" or page.photometric not in (grey, inverted, colour):
            return None
        pages = (
            [each for each in file.pages if (each.shape, each.dtype) == (page.shape, page.dtype)]
            if page.ndim == 2
            else [page]
        )
        has_alpha = page.extrasamples[:1] in ((1,), (2,)) and page.samplesperpixel in (2, 4)
        plain = len(pages) == 1 and page.samplesperpixel - has_alpha == (
            3 if page.photometric == colour else 1
        )
        if plain and page.dtype == np.uint8 and not has_alpha:
            return None
        if page.imagewidth * page.imagelength > most_pixels or len(pages) * page.size > 4 * most_pixels:
            raise Image.DecompressionBombError
        # Each is (planes, depth, height, width, samples), in which either planes or samples is 1.
        stored = np.concatenate([each.asarray().reshape(page.shaped)[:, 0] for each in pages])
        values = np.moveaxis(stored, 0, -1).reshape(*stored.shape[1:3], -1)
        if has_alpha:  # Writers call any fourth band alpha, but real opacity is mostly full or none.
            full = np.iinfo(page.dtype).max if page.dtype.kind in "ui" else 1
            plain &= bool(np.isin(values[..., -1], (0, full)).mean() >= 0.5)
        if plain and page.dtype == np.uint8:
            return None
        if page.photometric == inverted:
            values = values.max() - values + values.min()
        swapped, down, across = _TURNS.get(page.tags.valueof("Orientation", 1), (0, 1, 1))
    values = (values.swapaxes(0, 1) if swapped else values)[::down, ::across]
    return Bands.of(values) if plain else Bands(values, None, False, page.samplesperpixel)

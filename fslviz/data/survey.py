"""Read every listed image once: its digest, its size, its look, and whether it is whole."""

from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pandas as pd
from PIL import Image

from fslviz.data.copies import APPEARANCE_PIXELS, appearance
from fslviz.data.dataset import PictureReader, Report
from fslviz.data.files import Files
from fslviz.data.findings import cached_rows
from fslviz.data.images import decode, decode_with_side, further_frames
from fslviz.data.scientific import Scales, common_scale
from fslviz.errors import FslvizError
from fslviz.progress import progress
from fslviz.storage import digest

_CHUNK, _FRAMES = 64, "frames"


def survey(files: Files, images: pd.DataFrame, report: Report) -> pd.DataFrame:
    """Return `images` with `digest`, `side`, `appearance` and `depth`, and without the broken ones.

    The findings are cached, so unchanged files are not read again.
    """
    stamps = {name: files.stamp(name) for name in images["name"]}

    def look(name: str) -> list[Any] | str:
        try:
            content = files.read(name)
            image, side = decode_with_side(content, APPEARANCE_PIXELS)
            return [
                stamps[name],
                digest(content),
                side,
                b64encode(appearance(image)).decode(),
                _depth_of(image, content),
            ]
        except FslvizError as error:
            return str(error)

    with cached_rows("surveys", files.location) as known:
        fresh = [name for name, stamp in stamps.items() if name not in known or known[name][0] != stamp]
        for name in fresh:
            known.pop(name, None)
        with ThreadPoolExecutor(4) as pool, progress("Checking the images", len(fresh), "image") as advance:
            for start in range(0, len(fresh), _CHUNK):
                chunk = fresh[start : start + _CHUNK]
                for name, finding in zip(chunk, pool.map(look, chunk), strict=True):
                    if isinstance(finding, str):
                        report.skipped.append((name, finding))
                    else:
                        known[name] = finding
                advance(len(chunk))
    whole = images[images["name"].isin(known.keys())]
    found = [known[name] for name in whole["name"]]
    return whole.assign(
        digest=[each[1] for each in found],
        side=[each[2] for each in found],
        appearance=[b64decode(each[3]) for each in found],
        depth=pd.Series([each[4] for each in found], whole.index, object),
    )


def _depth_of(image: Image.Image, content: bytes) -> list[Any] | None:
    """Return a deep picture's kind and ranges. For a plain one, return a marker if it has more frames, or None."""
    if callable(depth := image.info.get("depth")):
        return depth()
    return [_FRAMES] if further_frames(content) else None


def settle_scales(images: pd.DataFrame, report: Report) -> None:
    """Give each kind of deep picture one scale, unless it has one, and enter its bands in the account."""
    by_kind = defaultdict(list)
    for kind, *ranges in images["depth"].dropna():
        by_kind[kind].append(ranges)
    if count := len(by_kind.pop(_FRAMES, ())):
        report.parts[f"all pages or frames but the first, in {count:,} of the files"] = ""
    for kind, found in by_kind.items():
        (black, white), *others = report.scales.setdefault(
            kind, common_scale(kind, [each[0] for each in found])
        )
        use = (
            "red, green and blue, in the order of the bands"
            if others
            else f"tones on one scale from {black:g} to {white:g}"
        )
        report.parts[f"the values of {len(found):,} {kind}"] = use


def count_unchecked(files: Files, names: Sequence[str]) -> int:
    """Count the files that `survey` has never read."""
    with cached_rows("surveys", files.location) as known:
        return sum(name not in known for name in names)


def picture_reader(
    files: Files, names: Sequence[str], digests: Sequence[str] | None, scales: Scales | None = None
) -> PictureReader:
    """Return a function that decodes a row's picture.

    With `digests`, it refuses a file that has changed, whose features would be cached under the wrong key.
    """

    def picture(row: int, size: int) -> Image.Image:
        try:
            content = files.read(names[row])
            if digests and digest(content) != digests[row]:
                raise FslvizError("not what it was")
            return decode(content, size, scales)
        except FslvizError as error:
            raise FslvizError(f"{names[row]} is now {error}. Open {files.title} again.") from error

    return picture

"""One look for every figure: a class keeps its colour, a domain its shape."""

import math
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from fslviz.data.dataset import Dataset
from fslviz.data.names import OWN_DOMAIN

# Okabe and Ito's colours, then Paul Tol's. Their reds come late, because red marks an error.
CLASS_COLOURS = (
    *("#1F78C8", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#7A5FC7", "#999933", "#D55E00", "#44AA99"),
    *("#AA4499", "#8C6D46", "#DDCC77", "#117733", "#EE8866", "#77AADD", "#882255", "#BBCC33", "#FFAABB"),
    *("#5A6ACF", "#8A8F98"),
)
GREY, ACCENT, BAD = "#8A8F98", "#6569E8", "#D62839"
DOMAIN_COLOURS = ("#8455D6", "#12A5A5", "#C9A227", "#E0607E", "#5B8DEF", "#6B8E23", "#A0522D", GREY)
DOMAIN_SHAPES = (  # matplotlib's marker, a character, and an SVG path
    ("o", "●", "M0-6a6 6 0 1 0 .01 0"),
    ("s", "■", "M-5.5-5.5h11v11h-11"),
    ("^", "▲", "M0-6.5 7 5.5H-7"),
    ("D", "◆", "M0-7 7 0 0 7-7 0"),
    ("v", "▼", "M0 6.5 7-5.5H-7"),
    ("P", "✚", "M-2-7h4v5h5v4h-5v5h-4v-5h-5v-4h5"),
    ("p", "⬟", "M0-7 6.7-2 4 6H-4L-6.7-2"),
    ("<", "◀", "M-6.5 0 5.5 7V-7"),
    (">", "▶", "M6.5 0-5.5 7V-7"),
    ("X", "✖", "M-4-7 0-3 4-7 7-4 3 0 7 4 4 7 0 3-4 7-7 4-3 0-7-4"),
    ("h", "⬢", "M0-7 6-3.5v7L0 7-6 3.5v-7"),
    ("*", "⧗", "M-6-6H6L-6 6H6"),
)


def class_styles(dataset: Dataset, classes: Iterable[int]) -> list[dict[str, str]]:
    """Colours go by position, so list an episode's classes first to keep theirs."""
    return [
        {"name": dataset.titles[class_id], "colour": CLASS_COLOURS[place % len(CLASS_COLOURS)]}
        for place, class_id in enumerate(classes)
    ]


def domain_styles(dataset: Dataset) -> list[dict[str, str]]:
    styles = []
    for place, name in enumerate(dataset.domains):
        marker, glyph, path = DOMAIN_SHAPES[place % len(DOMAIN_SHAPES)]
        # When shapes and colours would come round together, the colours move on by one.
        turn = place // math.lcm(len(DOMAIN_SHAPES), len(DOMAIN_COLOURS))
        colour = DOMAIN_COLOURS[(place + turn) % len(DOMAIN_COLOURS)]
        styles.append(
            {
                "name": dataset.domain_title(name),
                "marker": marker,
                "glyph": glyph,
                "path": path,
                "colour": colour,
            }
        )
    return styles


def picture_of(dataset: Dataset, row: int, colour: str = GREY) -> str:
    """A data URI: the thumbnail, or without pictures a marker in the shape of the image's domain."""
    path = DOMAIN_SHAPES[dataset.domain_of[row] % len(DOMAIN_SHAPES)][2]
    box = "xmlns='http://www.w3.org/2000/svg' width='96' height='96' viewBox='-10 -10 20 20'"
    return dataset.thumbnail(row) or "data:image/svg+xml," + quote(
        f"<svg {box}><path d='{path}z' fill='{colour}'/></svg>"
    )


def image_payload(
    dataset: Dataset, classes: Iterable[int], rows: Iterable[int], edited: bool = False
) -> dict[str, Any]:
    """The classes, domains and images of a figure, as the scripts read them. An unknown truth is None."""
    place = {int(class_id): position for position, class_id in enumerate(classes)}
    styles, names = class_styles(dataset, place), dataset.images["name"].array
    images = []
    for row in rows:
        truth = place.get(dataset.class_of[row])
        source = picture_of(dataset, row, GREY if truth is None else styles[truth]["colour"])
        domain = int(dataset.domain_of[row])
        own = {"own": True} if edited and dataset.domains[domain] == OWN_DOMAIN else {}
        images.append(
            {"src": source, "row": int(row), "name": names[row], "truth": truth, "domain": domain} | own
        )
    return {
        "classes": styles,
        "domains": domain_styles(dataset),
        "images": images,
        "labelled": dataset.labelled,
        "edited": edited,
    }


def count_of(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"

"""One look for every figure: a class keeps its colour, a domain its shape."""

from collections.abc import Iterable
from typing import Any

from fslviz.data.dataset import Dataset

# Okabe and Ito's colours, then Paul Tol's. Their reds come late, because red marks an error.
CLASS_COLOURS = (
    *("#1F78C8", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#7A5FC7", "#999933", "#D55E00", "#44AA99"),
    *("#AA4499", "#8C6D46", "#DDCC77", "#117733", "#EE8866", "#77AADD", "#882255", "#BBCC33", "#FFAABB"),
    *("#5A6ACF", "#8A8F98"),
)
DOMAIN_COLOURS = ("#8455D6", "#12A5A5", "#C9A227", "#E0607E", "#5B8DEF", "#6B8E23", "#A0522D", "#8A8F98")
DOMAIN_SHAPES = (
    *(("circle", "●"), ("square", "■"), ("triangle-up", "▲"), ("diamond", "◆")),
    *(("triangle-down", "▼"), ("cross", "✚"), ("pentagon", "⬟"), ("triangle-left", "◀")),
)


def readable(label: str) -> str:
    return label.replace("_", " ")


def class_styles(dataset: Dataset, classes: Iterable[int]) -> list[dict[str, str]]:
    """Colours go by position, so list an episode's classes first to keep theirs."""
    return [
        {"name": readable(dataset.labels[class_id]), "colour": CLASS_COLOURS[place % len(CLASS_COLOURS)]}
        for place, class_id in enumerate(classes)
    ]


def domain_styles(dataset: Dataset) -> list[dict[str, str]]:
    styles = []
    for place, name in enumerate(dataset.domains):
        symbol, glyph = DOMAIN_SHAPES[place % len(DOMAIN_SHAPES)]
        colour = DOMAIN_COLOURS[place % len(DOMAIN_COLOURS)]
        styles.append({"name": name, "symbol": symbol, "glyph": glyph, "colour": colour})
    return styles


def cast(dataset: Dataset, classes: Iterable[int], rows: Iterable[int]) -> dict[str, Any]:
    """The classes, domains and images of a figure, as `common.js` reads them."""
    place = {int(class_id): position for position, class_id in enumerate(classes)}
    names = dataset.images["name"].array
    images = [
        {
            "src": dataset.thumbnail(row),
            "name": names[row],
            "truth": place[dataset.class_of[row]],
            "domain": int(dataset.domain_of[row]),
        }
        for row in rows
    ]
    return {"classes": class_styles(dataset, place), "domains": domain_styles(dataset), "images": images}


def count_of(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"

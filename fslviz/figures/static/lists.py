"""Static figures that are rows of pictures and words."""

import math
import textwrap

from matplotlib.figure import Figure

from fslviz.figures.static.parts import Data, canvas, colour_of, judged, picture, short
from fslviz.figures.style import ACCENT, GREY

_WIDE = 16  # pictures across a page
_MOST_ROWS = 12


def causes(data: Data) -> Figure:
    cards, images = data["cards"][:_MOST_ROWS], data["images"]
    figure, axes = canvas(_WIDE, 1.6 * max(1, len(cards)))
    for row, card in enumerate(cards):
        truth, y = images[card["image"]]["truth"], 1.6 * row + 0.95
        judged(axes, data, card["image"], (0.6, y), 1, card["label"])
        for x, words, way in ((2.2, "is", truth), (4.4, "taken for", card["label"])):
            example = next(index for index in range(data["supports"]) if images[index]["truth"] == way)
            picture(axes, data, example, (x, y), 1, colour_of(data, way))
            axes.text(x, y - 0.62, f"{words} {short(data['classes'][way]['name'], 12)}", ha="center", size=6)
        name, sentence = card["causes"][0]
        axes.text(5.8, y, textwrap.fill(f"{name.capitalize()}. {sentence}", 78), va="center")
    return figure


def compare(data: Data) -> Figure:
    across, images = _WIDE // 2 - 1, data["images"]
    wrong = [
        [query for query, label in enumerate(side["labels"]) if images[query]["truth"] not in (None, label)]
        for side in data["sides"]
    ]
    above = max(math.ceil(len(side["support"]) / across) for side in data["sides"])
    figure, axes = canvas(_WIDE, 1.7 + above + math.ceil(max(map(len, wrong)) / across))
    for left, side, mistakes in zip((0, _WIDE / 2), data["sides"], wrong, strict=True):
        title = f"{side['title']}: {1 - len(mistakes) / len(side['labels']):.0%}  {short(side['note'], 40)}"
        axes.text(left, 0.45, title, weight="bold")
        for place, index in enumerate(side["support"]):
            at = left + place % across + 0.5, 1.2 + place // across
            picture(axes, data, index, at, 0.88, colour_of(data, images[index]["truth"]))
        axes.text(left, 1.25 + above, f"{len(mistakes)} of {len(side['labels'])} wrong")
        for place, query in enumerate(mistakes):
            at = left + place % across + 0.5, 2 + above + place // across
            judged(axes, data, query, at, 0.8, side["labels"][query])
    return figure


def gallery(data: Data) -> Figure:
    across, cards = 10, data["cards"][: 10 * _MOST_ROWS // 3]
    figure, axes = canvas(across, 1.45 * max(1, math.ceil(len(cards) / across)))
    for index, card in enumerate(cards):
        way, x, y = card["likeliest"][0][0], index % across + 0.5, 1.45 * (index // across) + 0.5
        picture(axes, data, index, (x, y), 0.85, GREY if card["aside"] else colour_of(data, way))
        name = "none of these" if card["aside"] else short(data["classes"][way]["name"], 13)
        axes.text(x, y + 0.48, f"{name}\n{card['sure']:.0%}", ha="center", va="top", size=6)
    return figure


def episodes(data: Data) -> Figure:
    rows, first_score = data["rows"][:_MOST_ROWS], _WIDE - 2.2 * len(data["columns"]) + 1
    figure, axes = canvas(_WIDE, 0.8 + len(rows))
    for place, title in enumerate(data["columns"]):
        axes.text(first_score + 2.2 * place, 0.4, short(title, 16), ha="center")
    for place, row in enumerate(rows):
        axes.text(0, place + 1.3, f"#{row['episode']}", va="center", weight="bold")
        for index in range(min(len(row["images"]), int(first_score) - 2)):
            picture(axes, row, index, (1.8 + index, place + 1.3), 0.85, colour_of(row, index))
        for column, score in enumerate(row["scores"]):
            axes.text(first_score + 2.2 * column, place + 1.3, score, ha="center", va="center")
    return figure


def remedies(data: Data) -> Figure:
    rows = data["rows"][:_MOST_ROWS]
    figure, axes = canvas(_WIDE, 0.6 * max(1, len(rows)))
    widest = max([1, *(row["gain"] for row in rows)])
    for place, row in enumerate(rows):
        y = 0.6 * place + 0.3
        axes.barh(y, 4 * max(0, row["gain"]) / widest, 0.4, left=2.4, color=ACCENT)
        axes.text(2.2, y, f"{row['gain']:+.1f} ± {row['ci95']:.1f}", ha="right", va="center")
        axes.text(6.7, y, short(row["name"], 70), va="center")
    return figure


def paths(data: Data) -> Figure:
    lanes = [1.2 + max(node["lane"] for node in tree) for tree in data["trees"]]
    column = _WIDE / (1 + max(4, *(node["hops"] for tree in data["trees"] for node in tree)))
    figure, axes = canvas(_WIDE, 0.55 * sum(lanes))
    for place, tree in enumerate(data["trees"]):
        at = [
            (column * (node["hops"] + 0.5), 0.55 * (sum(lanes[:place]) + node["lane"] + 0.6)) for node in tree
        ]
        for node, (x, y) in zip(tree, at, strict=True):
            if "parent" in node:
                before = at[node["parent"]]
                axes.plot([before[0], before[0], x], [before[1], y, y], color=tree[0]["colour"], linewidth=1)
            box = {"boxstyle": "round", "facecolor": "white", "edgecolor": node.get("colour", "#CCC")}
            words = short(node["name"], int(7 * column))
            axes.text(
                x,
                y,
                words,
                ha="center",
                va="center",
                size=6.5,
                weight="bold" if "src" in node else None,
                bbox=box,
            )
    return figure

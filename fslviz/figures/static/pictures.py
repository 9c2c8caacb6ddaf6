"""Static figures that are made of pictures: the board, the maps, and strips."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from fslviz.figures.static.paper import PaperFigure
from fslviz.figures.static.parts import WIDTH, Data, bare, canvas, colour_of, judged, picture, short
from fslviz.figures.style import GREY

_ACROSS, _MOST_WAYS_IN_FULL = 6, 5  # pictures in a class's cell; with more classes, fewer
_IN_A_STRIP = 10


def board(data: Data) -> Figure:
    images, supports, ways = data["images"], data["supports"], len(data["classes"])
    across = max(3, _ACROSS * _MOST_WAYS_IN_FULL // max(ways, _MOST_WAYS_IN_FULL))
    support: Data = {"title": "Support", "labels": [image["truth"] for image in images[:supports]]}
    rows = [(support, 0, 1.6), *((row, supports, 1.0) for row in data["rows"])]
    heights = [
        side * math.ceil(np.bincount(row["labels"]).max() / (across // side)) + 0.5 for row, _, side in rows
    ]
    left, column = 0.115 * ways * across + 0.5, across + 0.4
    figure, axes = canvas(left + ways * column, 1.1 + sum(heights), max(WIDTH, ways * across / 5.5))
    for way, kind in enumerate(data["classes"]):
        axes.text(
            left + way * column + across / 2,
            0.6,
            short(kind["name"], 3 * across),
            ha="center",
            va="center",
            weight="bold",
        )
    for (row, first, side), top, height in zip(rows, 1.1 + np.cumsum([0, *heights]), heights, strict=False):
        truths = [images[first + place]["truth"] for place in range(len(row["labels"]))]
        right = [
            truth == label for truth, label in zip(truths, row["labels"], strict=True) if truth is not None
        ]
        score = f"\n{np.mean(right):.0%}" if "sure" in row and data["labelled"] else ""
        score += f"\nAUROC {row['auroc']:.2f}" if row.get("auroc") is not None else ""
        note = f"\n{row['note']}" if row.get("note") else ""
        axes.text(left - 0.3, top + 0.1, short(row["title"], 28) + note + score, ha="right", va="top")
        for way in range(ways):
            x = left + way * column
            axes.add_patch(
                Rectangle(
                    (x - 0.1, top - 0.1),
                    across + 0.2,
                    height - 0.3,
                    color=colour_of(data, way),
                    alpha=0.12,
                    linewidth=0,
                )
            )
            members = sorted(
                np.flatnonzero(np.equal(row["labels"], way)), key=lambda place: truths[place] != way
            )
            for place, member in enumerate(members):
                down, along = divmod(place, int(across // side))
                at = x + (along + 0.5) * side, top + (down + 0.5) * side
                judged(axes, data, first + int(member), at, 0.86 * side, way)
    return figure


def maps(data: Data) -> Figure:
    (width, height), panels, images = data["canvas"], data["panels"], data["images"]
    keys, inches = _map_keys(data), WIDTH * len(panels) / 2
    widest = 0.3 + 0.065 * max((len(name) for _, name in keys), default=0)
    columns = max(1, min(len(keys), int(inches / widest)))
    margins = 0.4 + 0.17 * math.ceil(len(keys) / columns)
    figure = PaperFigure((inches, margins + WIDTH / 2 * height / width), layout="constrained")
    by_domain = data["colour"] == "domain"
    colours = [
        data["domains"][image["domain"]]["colour"] if by_domain else colour_of(data, image["truth"])
        for image in images
    ]
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        points = np.array(panel["points"]) * [1, -1] + [0, height]
        bare(axes, width, height).add_patch(
            Rectangle((0, 0), width, height, fill=False, edgecolor="#CCC", linewidth=1)
        )
        shares = ", ".join(f"same {name} {share:.0%}" for name, (share, _) in panel["shares"].items())
        axes.set_title(f"{panel['space']} space" + (f"\nneighbours: {shares}" if shares else ""))
        if side := data["pictureSize"]:
            for index, colour in enumerate(colours):
                picture(
                    axes, data, index, points[index], side * (1.45 if index < data["supports"] else 1), colour
                )
        for place, domain in enumerate(() if side else data["domains"]):
            own = [index for index, image in enumerate(images) if image["domain"] == place]
            axes.scatter(
                *points[own].T,
                s=7,
                c=[colours[index] for index in own],
                marker=domain["marker"],
                linewidths=0,
            )
        if data["prototype"]:
            axes.plot(
                *points[-1], marker="*", markersize=13, color="black", markeredgecolor="white", zorder=5
            )
    if keys:
        figure.legend(
            *zip(*keys, strict=True),
            loc="outside lower center",
            ncols=columns,
            handletextpad=0,
            handlelength=1.2,
            columnspacing=1,
        )
    return figure


def _map_keys(data: Data) -> list[tuple[Line2D, str]]:
    """What the colours stand for, and the shapes where they are drawn."""
    images, by_domain = data["images"], data["colour"] == "domain"
    shaped = not data["pictureSize"] or "base64," not in images[0]["src"]
    classes, domains = (
        [data[kind][place] for place in sorted({image[key] for image in images} - {None})]
        for kind, key in (("classes", "truth"), ("domains", "domain"))
    )
    keys = [] if by_domain else [(each["name"], "s", each["colour"]) for each in classes]
    if by_domain or (shaped and domains[1:]):
        keys += [
            (
                each["name"],
                each["marker"] if shaped else "s",
                each["colour"] if by_domain else "#444",
            )
            for each in domains
        ]
    return [
        (Line2D([], [], linestyle="", marker=marker, markersize=5, color=colour), " " + short(name))
        for name, marker, colour in keys
    ]


def strip(data: Data) -> Figure:
    count = len(data["captions"])
    figure, axes = canvas(_IN_A_STRIP, 1.45 * max(1, math.ceil(count / _IN_A_STRIP)))
    for index, caption in enumerate(data["captions"]):
        down, along = divmod(index, _IN_A_STRIP)
        picture(axes, data, index, (along + 0.5, 1.45 * down + 0.5), 0.85, GREY, width=0.5)
        name = data["classes"][data["images"][index]["truth"]]["name"]
        axes.text(
            along + 0.5,
            1.45 * down + 0.98,
            f"{short(name, 12)}\n{short(caption, 14)}",
            ha="center",
            va="top",
            size=6,
        )
    if not count:
        axes.text(0, 0.5, data["lead"], va="center", wrap=True)
    return figure


def styles(data: Data) -> Figure:
    figure, axes = canvas(15, max(1, len(data["groups"])))
    for down, group in enumerate(data["groups"]):
        axes.text(0, down + 0.5, f"{group['name']}\n{short(group['about'], 28)}", va="center", size=7)
        for along in range(group["count"]):
            picture(axes, data, group["first"] + along, (along + 3.5, down + 0.5), 0.9, GREY, width=0.5)
    if not data["groups"]:
        axes.text(0, 0.5, data["lead"], va="center")
    return figure

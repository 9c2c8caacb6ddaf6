"""What a link can say, page by page. `Link` takes no other name, which mypy checks."""

from typing import Literal, get_args

Anywhere = Literal["present"]
Models = Literal["model", "seen_classes"]
Data = Literal["data", "source", "pictures"]
Shape = Literal["split", "way", "shot", "queries", "imbalance", "support_domain", "query_domain"]
Features = Literal["backbone", "space", "pooling", "lam"]
Scene = Literal[Data, Models, Shape, Features, "version", "seed", "episode", "images"]

Board = Literal["methods", "outsiders", "mode"]
PlayerOptions = Literal["k", "m", "n", "labels_per_step", "factors"]
Player = Literal[PlayerOptions, "preset", "what_if", "step", "truth", "tab", "speed"]
Shift = Literal[
    "scope", "projection", "class", "colour", "left_space", "right_space", "lasso", "method", "perplexity"
]
Ranking = Literal["against", "order", "with_class", "with_domain", "with_cause", "cell_truth", "cell_label"]
WhatIf = Literal["lam_after", "backbone_after", "support_image"]
Diagnose = Literal[
    Ranking,
    WhatIf,
    "view",
    "methods",
    "method",
    "episodes",
    "before",
    "before_run",
    "cause",
    "positive",
    "recall",
]
Classify = Literal["job", "classifier", "classifier_lam", "group", "page", "goal"]
Train = Literal["recipe"]
Learn = Literal["lesson", "choice", "frame", "picks"]

Parameter = Literal[Anywhere, Scene, Board, Player, Shift, Diagnose, Classify, Train, Learn]

OF_PAGE: dict[str, tuple[Parameter, ...]] = {
    "episode": get_args(Literal[Anywhere, Scene, Board]),
    "gpn": get_args(Literal[Anywhere, Scene]),
    "gml": get_args(Literal[Anywhere, Scene, Player]),
    "shift": get_args(Literal[Anywhere, Scene, Shift]),
    "diagnose": get_args(Literal[Anywhere, Scene, Diagnose]),
    "data": get_args(Literal[Anywhere, Data]),
    "classify": get_args(Literal[Anywhere, Models, Classify]),
    "train": get_args(Literal[Anywhere, Data, Models, Train]),
    "learn": get_args(Literal[Anywhere, Learn]),
}

# A figure sets these in the browser. The first kind lasts, and the second belongs to what the figure shows.
FIGURE_HABITS: tuple[Parameter, ...] = ("lam", "truth", "tab", "speed")
FIGURE_POSITIONS: tuple[Parameter, ...] = ("step", "lasso", "cause", "choice", "frame", "picks")

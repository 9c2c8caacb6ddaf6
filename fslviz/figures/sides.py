"""A map of a labelling job's two sides: the examples, and the pictures to label."""

import numpy as np
import plotly.graph_objects as go

from fslviz.analysis.classification import Classification
from fslviz.analysis.projections import principal_components
from fslviz.errors import require_kind
from fslviz.figures.charts import figure
from fslviz.figures.style import ACCENT, GREY
from fslviz.figures.widget import Widget

_MOST_OF_A_SIDE = 300


def points_by_side(done: Classification) -> tuple[np.ndarray, np.ndarray]:
    """The examples' and the pictures' places on the two leading principal axes, within −1 to 1."""
    rows, vectors = done.sides(_MOST_OF_A_SIDE)
    points = principal_components(vectors, 2).astype(float)
    points -= (points.max(0) + points.min(0)) / 2
    points = (points / max(np.abs(points).max(), 1e-9)).round(3)
    is_example = rows < len(done.episode.support)
    return points[is_example], points[~is_example]


def sides_map(done: Classification) -> Widget:
    """Map the examples and the pictures of a classification, on the features that `shifted` was tested on.

    Args:
        done: From `classify`.

    Returns:
        A `Widget`.
    """
    require_kind(done, Classification, "what fslviz.classify returns")
    examples, pictures = points_by_side(done)
    traces = [
        go.Scatter(
            x=own[:, 0].tolist(),
            y=own[:, 1].tolist(),
            name=name,
            mode="markers",
            marker=marker,
            hoverinfo="skip",
        )
        for name, own, marker in (
            ("pictures to label", pictures, {"color": GREY, "size": 7, "opacity": 0.6}),
            ("examples", examples, {"color": ACCENT, "size": 10}),
        )
    ]
    verdict = (
        "finds the pictures unlike the examples"
        if done.shifted
        else "finds no difference between the two sides"
    )
    lead = f"Points that lie close together look alike to the backbones. A two-sample test {verdict}."
    chart = figure(traces, "first principal axis", "second principal axis", showlegend=True)
    return Widget("chart", {"figures": [chart], "lead": lead}, height=380)

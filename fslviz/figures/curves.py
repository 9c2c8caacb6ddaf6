"""How a run went: its loss, and its accuracy on val."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from fslviz.errors import require_kind
from fslviz.figures.charts import figure
from fslviz.figures.style import ACCENT, GREY
from fslviz.figures.widget import Widget
from fslviz.methods import title_of
from fslviz.training.saved.card import Card
from fslviz.training.saved.model import Model

Curves = Mapping[str, Sequence[Sequence[float]]]  # "loss" and "val", as (step, value)


def training_curves(model: Model) -> Widget:
    """Plot a model's loss and val accuracy over its training.

    Args:
        model: From `train` or `load_model`.

    Returns:
        A `Widget`.
    """
    require_kind(model, Model, "a model, from fslviz.train or fslviz.load_model")
    return saved_curves(model.name, model.card)


def saved_curves(name: str, card: Card) -> Widget:
    method, first = title_of(card.recipe.method), card.history["val"][0][1]
    if card.recipe.name == "quick":
        best = max(accuracy for _, accuracy in card.history["val"])
        lead = f"{name}: the adapter took ProtoNet from {first:.1f}% to {best:.1f}% on val"
        lead += f", and {method} gets {card.val_accuracy:.1f}%." if card.nodes else "."
    elif card.step:
        lead = f"{name}: {method} went from {first:.1f}% to {card.val_accuracy:.1f}% on val, at step {card.step:,}."
    else:
        lead = f"{name}: no step did better on val than the start, at {first:.1f}%, so the start was kept."
    return curves(card.history, card.recipe.steps, lead)


def curves(history: Curves, steps: int, lead: str) -> Widget:
    """The best step on val, which is the one that is kept, has a ring."""
    figures = []
    for name, title, mode in (
        ("loss", "training loss", "lines"),
        ("val", "val accuracy, %", "lines+markers"),
    ):
        points = history[name]
        x, y = [step for step, _ in points], [round(value, 3) for _, value in points]
        tip = "step %{x}: %{y:.3~f}<extra></extra>"
        traces = [go.Scatter(x=x, y=y, mode=mode, line_color=ACCENT, hovertemplate=tip, cliponaxis=False)]
        if name == "val" and y:
            ring = {"size": 15, "color": GREY, "symbol": "circle-open", "line_width": 2}
            best = y.index(max(y))
            traces.append(
                go.Scatter(x=[x[best]], y=[y[best]], marker=ring, hoverinfo="skip", cliponaxis=False)
            )
        figures.append(figure(traces, "step", title))
        figures[-1]["layout"]["xaxis"]["range"] = [0, max(1, steps)]
    return Widget("chart", {"figures": figures, "lead": lead}, height=330)

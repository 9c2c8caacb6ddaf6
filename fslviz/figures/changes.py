"""Two runs side by side: by class, by pair of domains, by picture and by episode."""

from html import escape

import numpy as np
import plotly.graph_objects as go

from fslviz.analysis.comparison import Comparison
from fslviz.errors import require_kind
from fslviz.figures.charts import figure
from fslviz.figures.closer import Closer
from fslviz.figures.failures import episode_rows, picture_strip
from fslviz.figures.grids import cell, grid
from fslviz.figures.style import ACCENT, BAD, GREY, count_of, image_payload
from fslviz.figures.widget import Widget

MOST_CLASSES, MOST_DOMAINS = 24, 12
_LONGEST_HEADING = 10  # characters: more run into the next column


def class_changes(comparison: Comparison) -> Widget:
    """Plot how each class's accuracy changes, with 95% intervals for new pictures, the greatest fall first.

    Args:
        comparison: From `compare`.

    Returns:
        A `Widget`.
    """
    require_kind(comparison, Comparison, "what fslviz.compare returns")
    table, dataset, lead = comparison.by_class(), comparison.dataset, comparison.summary()
    table["ci95"] = comparison.class_intervals
    if len(table) > MOST_CLASSES:
        lead += f" Of {len(table):,} classes, these are the {MOST_CLASSES // 2} at each end."
        table = table.iloc[np.r_[: MOST_CLASSES // 2, -MOST_CLASSES // 2 : 0]]
    table["place"], falls = np.arange(len(table)), table.index.isin(comparison.harmed().index)
    traces = [
        go.Scatter(
            x=[0, 0], y=[-1, len(table)], mode="lines", line={"color": GREY, "width": 1}, hoverinfo="skip"
        )
    ]
    for part, colour in ((table[falls], BAD), (table[~falls], ACCENT)):
        bars = {
            "array": part["ci95"].fillna(0).round(2).tolist(),
            "color": colour,
            "thickness": 1.5,
            "width": 0,
        }
        points = {"x": part["difference"].round(2).tolist(), "y": part["place"].tolist(), "error_x": bars}
        traces.append(
            go.Scatter(
                points,
                mode="markers",
                marker={"color": colour, "size": 8},
                hovertemplate="%{x:+.1f}<extra></extra>",
            )
        )
    panel = figure(traces, "change in accuracy, points", "")
    titles = [
        escape(
            f"{dataset.titles[dataset.labels.index(row.Index)]}  {row.before:.0f} → {row.after:.0f}",
            quote=False,
        )
        for row in table.itertuples()
    ]
    panel["layout"]["yaxis"] |= {
        "tickvals": table["place"].tolist(),
        "ticktext": titles,
        "range": [len(table) - 0.5, -0.5],
        "automargin": True,
    }
    height = 70 + 21 * max(6, len(table))
    return Widget("chart", {"figures": [panel], "lead": lead, "height": height}, height + 90)


def domain_changes(comparison: Comparison) -> Widget:
    """Plot the change for each pair of domains. With many domains, keep the pairs that fall most."""
    table, title = comparison.by_domains(), comparison.dataset.domain_title
    order = table.sort_values("difference").index
    supports, queries = (sorted(order.unique(side)[:MOST_DOMAINS]) for side in ("support", "query"))
    top = max(1.0, table["difference"].abs().max())

    def change(pair: tuple[str, str]) -> dict[str, object]:
        if pair not in table.index:
            return cell("–")
        row = table.loc[pair]
        text = f"{row['difference']:+z.1f}".replace("-", "−") + (
            "" if np.isnan(row["ci95"]) else f" ± {row['ci95']:.1f}"
        )
        tip = f"{row['before']:.1f}% → {row['after']:.1f}%, in {count_of(int(row['queries']), 'query', 'queries')}"
        return cell(text, abs(row["difference"]) / top, tip=tip, bad=bool(row["difference"] < 0))

    def named(name: str) -> str:
        return title(name) if name in comparison.dataset.domains else name

    rows = [(named(support), [change((support, query)) for query in queries]) for support in supports]
    lead = "Each cell is the change in accuracy, in points, by the query's domain and that of its class's support."
    return grid(lead, "support ↓  queries →", [[named(query)] for query in queries], rows)


def changed_pictures(comparison: Comparison, fixed: bool, count: int = 8) -> Widget:
    table = comparison.fixed() if fixed else comparison.broken()
    change = "fixed than broken" if fixed else "broken than fixed"
    lead = f"{count_of(len(table), 'picture is', 'pictures are')} more often {change}."
    captions = [f"{row.times} of {row.uses}" for row in table[:count].itertuples()]
    return picture_strip(
        comparison.dataset, table["row"][:count].tolist(), captions, lead, table["episode"][:count].tolist()
    )


def changed_heat(comparison: Comparison, fixed: bool) -> Widget | None:
    """Show the heat maps, before and after, of the picture that is most often fixed or broken."""
    table = comparison.fixed() if fixed else comparison.broken()
    if table.empty:
        return None
    row, results = int(table["row"].iat[0]), comparison.results(int(table["episode"].iat[0]))
    labels = [int(each.labels[each.episode.query == row][0]) for each in results]
    before, after = comparison.titles
    lead = f"The picture that is most often {'fixed' if fixed else 'broken'}, as {before} and then {after} see it."
    data = image_payload(comparison.dataset, results[0].episode.classes, [row]) | {
        "lead": lead,
        "labels": labels,
    }
    return Widget("pair", data, 220, Closer.of_results(results, ("Before", "After")))


def fallen_episodes(comparison: Comparison, count: int = 8) -> Widget:
    table = comparison.by_episode().query("difference < 0")
    if table.empty:
        return episode_rows(comparison.episodes, table, [], "The accuracy falls in no episode.")
    lead = f"The accuracy falls in {count_of(len(table), 'episode')}" + (
        ", and most of all in these." if len(table) > count else "."
    )
    titles = comparison.titles
    fit = max(map(len, titles)) <= _LONGEST_HEADING
    columns = [f"{title}, %" for title in (titles if fit else ("before", "after"))]
    return episode_rows(comparison.episodes, table[["before", "after"]][:count], columns, lead)

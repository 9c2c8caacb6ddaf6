"""Tables with shaded cells: accuracy by domain, measures of shift, confusions and summaries."""

from typing import Any

import numpy as np
import pandas as pd

from fslviz.analysis.causes import MEANINGS
from fslviz.analysis.uncertainty import IN_BRACKETS, clearly_wider, plus_minus
from fslviz.data.dataset import Dataset
from fslviz.data.names import some
from fslviz.errors import FslvizError, require_choice, require_kind
from fslviz.figures.style import count_of
from fslviz.figures.widget import Widget
from fslviz.methods import title_of

MOST_CLASSES = 24  # in a confusion matrix; of more, the worst are shown
MOST_WIDE_COLUMNS = 8  # of domains; with more, a cell's interval moves to its tooltip
MOST_MMD_COLUMNS = 6  # of more pairs of domains, those furthest apart are shown

_MEASURES = {
    "same domain": "The share of an image's five nearest neighbours that are of its domain.",
    "same class": "The share of an image's five nearest neighbours that are of its class.",
    "domain probe": "How well a linear classifier tells the domains apart, on classes that it has not seen.",
    "MMD": "Maximum mean discrepancy between two domains: zero if their features are distributed alike.",
}


def cell(text: str, shade: float = 0, **more: Any) -> dict[str, Any]:
    return {"text": text, "shade": round(float(np.nan_to_num(shade)), 2), **more}


def grid(
    lead: str, corner: str, columns: list[Any], rows: list[tuple[str, list[dict[str, Any]]]], **more: Any
) -> Widget:
    return Widget(
        "grid",
        {"lead": lead, "corner": corner, "columns": columns, "rows": rows, **more},
        140 + 32 * len(rows),
    )


def domain_grid(dataset: Dataset, matrix: pd.DataFrame, method: str | None = None) -> Widget:
    """Plot accuracy for each pair of support and query domain.

    Args:
        dataset: `workspace.dataset`.
        matrix: From `domain_matrix`.
        method: Which to plot, if it has several.

    Returns:
        A `Widget`.
    """
    require_kind(dataset, Dataset, "workspace.dataset")
    if not isinstance(matrix, pd.DataFrame) or "support" not in matrix:
        raise FslvizError("This takes what fslviz.domain_matrix returns.")
    if "method" in matrix:
        if method is None and matrix["method"].nunique() > 1:
            raise FslvizError(
                f"This matrix has {some(list(matrix['method'].unique()))}. Name the one to plot."
            )
        method = method or matrix["method"].iat[0]
        require_choice("method in this matrix called", method, matrix["method"].unique())
        matrix = matrix[matrix["method"] == method]
    method = method or matrix.attrs.get("methods", ["The method"])[0]
    titles = [dataset.domain_title(domain) for domain in dict.fromkeys(matrix["support"])]
    low, high, dense = matrix["accuracy"].min(), matrix["accuracy"].max(), len(titles) > MOST_WIDE_COLUMNS
    usual_queries = matrix["queries"].max()

    def shaded(pair: Any) -> dict[str, Any]:
        if np.isnan(pair.accuracy):
            return cell("–", tip="Some class has too few images for this pair.")
        score = f"{pair.accuracy:.1f} ± {np.nan_to_num(pair.ci95):.1f}"
        if clearly_wider(wider := getattr(pair, "ci95_data", 0), pair.ci95):
            score += f" [{wider:.1f}]"
        return cell(
            (f"{pair.accuracy:.0f}" if dense else score) + ("*" if pair.queries < usual_queries else ""),
            0.1 + 0.9 * (pair.accuracy - low) / max(1, high - low),
            tip=f"{pair.support} → {pair.query}: {score}, with {count_of(pair.queries, 'query', 'queries')} a class",
        )

    cells = list(map(shaded, matrix.itertuples()))
    rows = [
        (title, cells[place * len(titles) : (place + 1) * len(titles)]) for place, title in enumerate(titles)
    ]
    lead = " ".join(_domain_sentences(dataset, matrix, method))
    return grid(lead, "support ↓  queries →", [[title] for title in titles], rows, dense=dense)


def _domain_sentences(dataset: Dataset, matrix: pd.DataFrame, method: str) -> list[str]:
    """What the matrix shows, and all that it leaves out."""
    drawn, about, shown = matrix.dropna(subset="accuracy"), matrix.attrs, matrix["support"].nunique()
    same = drawn["support"] == drawn["query"]
    inside, across = drawn["accuracy"][same].mean(), drawn["accuracy"][~same].mean()
    if not np.isfinite(inside + across):
        return ["Too few images for most pairs of domains."]
    sentences = []
    if shown < len(dataset.domains):
        chosen = f"the {shown} {about['chosen_as']}" if about.get("chosen_as") else shown
        sentences.append(f"Of {len(dataset.domains):,} domains, these are {chosen}.")
    worst = drawn.loc[drawn["accuracy"].idxmin()]
    among = "" if len(drawn) == len(dataset.domains) ** 2 else f" of the {len(drawn):,} measured"
    sentences.append(
        f"{title_of(method)} gets {inside:.0f}% when support and queries share a domain, and {across:.0f}% when "
        f"they do not. The worst pair{among} is {worst.support} → {worst['query']}, at {worst.accuracy:.0f}%."
    )
    most = drawn["queries"].max()
    size = f"{count_of(most, 'query', 'queries')} a class"
    size = f"{count_of(about['episodes'], 'episode')} of {size}" if "episodes" in about else size
    if drawn["queries"].min() < most:
        sentences.append(f"A cell has {size}, or fewer queries (*) where a class is short of images.")
    else:
        capped = most < about.get("queries_asked", 0)
        sentences.append(f"Every cell has {size}{', the most that all can give' if capped else ''}.")
    if "ci95_data" in drawn and any(map(clearly_wider, drawn["ci95_data"], drawn["ci95"])):
        sentences.append(IN_BRACKETS)
    if about.get("left_out"):
        sentences.append(f"Left out, with few images in most domains: {some(about['left_out'])}.")
    return sentences


def measures_grid(measures: pd.DataFrame) -> Widget:
    """Plot `shift_measures`, with the pairs of domains that are furthest apart."""
    distances, about = measures.filter(regex="^MMD ").max().sort_values(ascending=False), measures.attrs
    measures = measures.drop(columns=distances.index[MOST_MMD_COLUMNS:])
    chance, found = measures.iloc[-1], measures.iloc[:-1]

    def shaded(name: str, value: float) -> dict[str, Any]:
        top = max(1e-9, found.filter(like="MMD").max().max()) if name.startswith("MMD") else 100
        text = f"{value:.2f}" if name.startswith("MMD") else f"{value:.0f}%"
        return cell(text, max(0, value - chance[name]) / (top - chance[name]))

    rows = [
        (title, [shaded(name, value) for name, value in row.items()]) for title, row in measures.iterrows()
    ]
    columns = [[name, _MEASURES.get(name, _MEASURES["MMD"])] for name in measures]
    lead = "With one domain there is no shift between domains to measure."
    if "same domain" in found:
        lead = "The table measures how far the features keep the domains apart."
        if "domain probe" in found:
            lead = _probe_sentence(found["domain probe"], chance["domain probe"])
        if (pairs := about.get("pairs", len(distances))) > MOST_MMD_COLUMNS:
            lead += f" Of {pairs:,} pairs of domains, these {MOST_MMD_COLUMNS} are furthest apart by MMD."
        if unmeasured := about.get("unmeasured_domains"):
            lead += f" MMD leaves out {count_of(unmeasured, 'domain')} with too few images of these classes."
    return grid(lead, "", columns, rows)


def _probe_sentence(probe: pd.Series, chance: float) -> str:
    """Name the features with the highest and the lowest score only if the table shows different scores."""
    high, low = f"{probe.max():.0f}%", f"{probe.min():.0f}%"
    if high != low:
        scores = f"{high} right on the features “{probe.idxmax()}”, and {low} on “{probe.idxmin()}”"
    elif len(probe) > 1:
        scores = f"{high} right on each of these features"
    else:
        scores = f"{high} right on the features “{probe.index[0]}”"
    return f"A linear classifier (the probe) that names an image's domain is {scores}. Guessing gets {chance:.0f}%."


def worst_confusion(confusion: pd.DataFrame) -> tuple[str, str]:
    mistakes = np.where(
        np.eye(len(confusion), dtype=bool), -1, confusion.div(confusion.sum(axis=1).clip(lower=1), axis=0)
    )
    truth, label = np.unravel_index(mistakes.argmax(), mistakes.shape)
    return confusion.index[truth], confusion.columns[label]


def confusion_grid(
    dataset: Dataset, confusion: pd.DataFrame, chosen: tuple[str, str] | None = None
) -> Widget:
    """Plot a confusion matrix in percent of each true class, the worst class first.

    Args:
        dataset: `workspace.dataset`.
        confusion: From `Diagnosis.confusion`.
        chosen: The (truth, label) of a cell to mark.

    Returns:
        A `Widget`.
    """
    require_kind(dataset, Dataset, "workspace.dataset")
    require_kind(confusion, pd.DataFrame, "what Diagnosis.confusion returns")
    titles = dict(zip(dataset.labels, dataset.titles, strict=True))
    totals = confusion.sum(axis=1)
    shares = 100 * confusion.div(totals.clip(lower=1), axis=0)
    accuracy = pd.Series(np.diag(shares), shares.index)[totals > 0].sort_values(kind="stable")
    worst = worst_confusion(confusion)
    wanted = list(dict.fromkeys([*worst, *accuracy.index]))[:MOST_CLASSES]
    labels = [label for label in accuracy.index if label in wanted]
    darkest = max(1e-9, shares.loc[worst])

    def shaded(truth: str, label: str) -> dict[str, Any]:
        share, count = shares.loc[truth, label], int(confusion.loc[truth, label])
        tip = f"{titles[truth]} labelled {titles[label]}: {count:,} of {totals[truth]:,} queries"
        shade = share / 200 if truth == label else min(1, share / darkest)
        marks = {
            "bad": truth != label,
            "chosen": (truth, label) == chosen,
            "pick": [truth, label] if count else None,
        }
        return cell(f"{share:.0f}" if share >= 0.5 else "", shade, tip=tip, **marks)

    lead = "Each row shows how one class's queries were labelled, in percent."
    if confusion.loc[worst]:
        lead += f" The hardest class is “{titles[accuracy.index[0]]}”, with {accuracy.iloc[0]:.0f}% right."
        lead += f" In the worst confusion, “{titles[worst[0]]}” is taken for “{titles[worst[1]]}”."
    else:
        lead += " Every query is right."
    if len(labels) < len(accuracy):
        lead += f" These are the worst {len(labels)} of {len(accuracy)} classes."
    rows = [(titles[truth], [shaded(truth, label) for label in labels]) for truth in labels]
    return grid(lead, "true class ↓  labelled →", [[titles[label]] for label in labels], rows, dense=True)


def text_grid(cells: pd.DataFrame) -> Widget:
    """Show a table of formatted text, whose rows are named by tuples."""
    rows = [(": ".join(line), [*map(cell, texts)]) for line, *texts in cells.itertuples()]
    return grid("", "", [[column] for column in cells.columns], rows)


def summary_grid(summary: pd.DataFrame) -> Widget:
    """Plot `Evaluation.summary`."""

    def interval(mean: float, ci95: float, ci95_data: float, sign: str = "") -> dict[str, Any]:
        return cell(f"{mean:{sign}.1f}".replace("-", "−") + plus_minus(ci95, ci95_data))

    rows = [
        (
            title_of(row.Index),
            [
                interval(row.accuracy, row.ci95, row.ci95_data),
                interval(row.difference, row.difference_ci95, row.difference_ci95_data, "+")
                if place
                else cell(""),
            ],
        )
        for place, row in enumerate(summary.itertuples())
    ]
    lead = f"Guessing gets {summary['chance'].iloc[0]:.0f}%. The figure after ± is a 95% interval."
    lead += " All methods ran on the same episodes." if len(rows) > 1 else ""
    return grid(lead, "", [["accuracy, %"], [f"against {rows[0][0]}"]], rows)


def causes_grid(counts: pd.DataFrame, method: str) -> Widget:
    """Plot the totals of `Diagnosis.cause_counts`."""
    totals = counts.sum().sort_values(ascending=False, kind="stable")
    shares = totals / max(1, totals.sum())
    rows = [
        (
            cause,
            [cell(f"{totals[cause]:,}"), cell(f"{share:.0%}", share), cell(MEANINGS[cause], words=True)],
        )
        for cause, share in shares.items()
    ]
    lead = f"In the first {count_of(len(counts), 'episode')}, "
    lead += f"{title_of(method)} makes {count_of(totals.sum(), 'mistake')}."
    lead += " The table counts each mistake once, under its chief cause." if totals.any() else ""
    return grid(lead, "", [["queries"], ["share"], ["what it means"]], rows)

"""An evaluation as `fslviz evaluate` prints it: as tables and sentences, or as records for JSON."""

import math
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table

from fslviz.analysis.evaluation import Evaluation
from fslviz.analysis.metrics import reliability_in_words, threshold_in_words
from fslviz.analysis.uncertainty import IN_BRACKETS, clearly_wider
from fslviz.progress import printable

_METRICS = ["precision", "recall", "f1"]
_MOST_CLASSES_PRINTED = 10
_OVERCONFIDENT = 10  # points of calibration error


def records_of(result: Evaluation, positive: str | None, recall: float) -> list[dict[str, Any]]:
    records = []
    for method, row in result.summary().iterrows():
        classes = result.per_class(method).sort_index()[["queries", *_METRICS]]
        record = {
            "method": method,
            **_rounded(
                row[["accuracy", "ci95", "ci95_data", "chance", "balanced_accuracy", "calibration_error"]]
            ),
            **_rounded(row.filter(["seconds", "auroc"]), 4),
            "macro": _rounded(classes[_METRICS].mean()),
            "classes": classes.round(3).to_dict("index"),
        }
        if result.has_curves(method):
            point = result.threshold(recall, positive, method)
            record["two_classes"] = result.curve(positive, method).attrs | point.to_dict()
        records.append(record)
    return records


def print_results(data: str, result: Evaluation, positive: str | None, recall: float) -> None:
    summary, console = result.summary(), Console(markup=False, highlight=False, emoji=False)
    by_class = {method: result.per_class(method) for method in summary.index}

    def say(*lines: str) -> None:
        for line in lines:
            console.print(printable(line), soft_wrap=True)

    def figures(mean: str, interval: str, sign: str = "") -> list[str]:
        return [
            f"{value:{sign}.1f}"
            + ("" if math.isnan(usual) else f" ± {usual:.1f}")
            + (f" [{wider:.1f}]" if clearly_wider(wider, usual) else "")
            for value, usual, wider in summary[[mean, interval, f"{interval}_data"]].to_numpy()
        ]

    columns = {"accuracy %": figures("accuracy", "ci95")}
    columns[f"against {summary.index[0]}"] = ["", *figures("difference", "difference_ci95", "+")[1:]]
    columns["macro F1"] = [f"{table['f1'].mean():.1f}" for table in by_class.values()]
    for heading, name, digits in (
        ("calibration error", "calibration_error", 1),
        ("AUROC", "auroc", 3),
        ("seconds", "seconds", 2),
    ):
        if name in summary:
            columns[heading] = [f"{value:.{digits}f}".replace("nan", "–") for value in summary[name]]
    say(f"{data}: {result.episodes.describe()}", *result.describe_features())
    console.print(_table("method", list(summary.index), columns))
    say(
        f"Chance is {result.chance:.1f}%. ± is a 95% interval over episodes, and differences are paired by episode."
    )
    if any("[" in text for texts in columns.values() for text in texts):
        say(IN_BRACKETS)
    if "auroc" in summary:
        say("Accuracy leaves the outsiders out. AUROC is how well they are told from the others.")
    for method, row in summary.iterrows():
        say(*result.verdict(method))
        if row["calibration_error"] > _OVERCONFIDENT:
            say(f"{method}: {reliability_in_words(result.reliability(method))}")
        if result.has_curves(method):
            wanted = result.curve(positive, method).attrs["positive"]
            say(f"{method}: {threshold_in_words(result.threshold(recall, positive, method), wanted)}")
    if (
        len(labels := sorted(next(iter(by_class.values())).index)) <= _MOST_CLASSES_PRINTED
        and len(by_class) <= 4
    ):
        cells = {
            method: [
                " ".join(f"{value:3.0f}" for value in row[_METRICS])
                for row in (*(table.loc[each] for each in labels), table.mean())
            ]
            for method, table in by_class.items()
        }
        console.print(_table("precision, recall, F1", [*labels, "macro mean"], cells))


def _table(corner: str, rows: list[str], columns: dict[str, list[str]]) -> Table:
    headings = (Column(heading, justify="right", overflow="fold") for heading in columns)
    table = Table(Column(corner, overflow="fold"), *headings, box=box.SIMPLE_HEAD, collapse_padding=True)
    for title, *cells in zip(rows, *columns.values(), strict=True):
        table.add_row(printable(title), *cells)
    return table


def _rounded(values: pd.Series, digits: int = 3) -> dict[str, float | None]:
    return {str(name): None if math.isnan(value) else round(value, digits) for name, value in values.items()}

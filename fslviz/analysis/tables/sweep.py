"""Evaluate methods over several shots, ways and domains, as one table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from itertools import permutations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fslviz import outputs
from fslviz.analysis.evaluation import caption_of
from fslviz.analysis.tables import formats
from fslviz.analysis.tables.grid import Cell, Grid, cells_of_pairs
from fslviz.analysis.tables.table import ResultTable
from fslviz.analysis.uncertainty import IN_BRACKETS, clearly_wider
from fslviz.data.episodes.sets import MAX_EPISODES
from fslviz.data.episodes.settings import Domains, EpisodeSettings, each_domain
from fslviz.data.episodes.shares import imbalance_in_words
from fslviz.data.names import some
from fslviz.data.opening import PathLike
from fslviz.errors import FslvizError, require_choice, require_kind, require_range
from fslviz.storage import cache_dir
from fslviz.workspace import AnyMethods, BoundMethod, Workspace, require_workspace

DOMAIN_PLANS = ("pairs", "leave-one-out")
MEAN, MOST_CELLS = "Mean", 2_000
_KINDS = {".tex": outputs.LATEX, ".md": outputs.MARKDOWN, ".csv": outputs.SWEEP}


def sweep(
    workspace: Workspace,
    methods: AnyMethods | None = None,
    episodes: int = 1000,
    shot: int | Sequence[int] = 1,
    way: int | Sequence[int] = 5,
    domains: str | None = None,
    out: PathLike | None = None,
    **settings: Any,
) -> "Sweep":
    """Measure methods for every shot, way and pair of domains. A stopped sweep goes on from its finished cells.

    Args:
        workspace: From `open`.
        methods: As for `evaluate`.
        episodes: For each cell.
        shot: One number or several.
        way: Likewise.
        domains: `pairs` for every support domain with every other as queries, or `leave-one-out` for each domain as
            queries with all the others as support.
        out: A file to write, as for `Sweep.save`. It is checked before the work.
        **settings: The other `EpisodeSettings`. Without `queries`, all cells get the most that all can give, up to 15.

    Returns:
        A `Sweep`.

    Example:
        >>> table = fslviz.sweep(fslviz.open("demo"), "protonet,gpn", 20, shot=[1, 5], domains="leave-one-out")
        >>> len(table.table()), table.latex().count("textbf") >= 8
        (16, True)
    """
    require_workspace(workspace)
    require_range("episodes", episodes, 2, MAX_EPISODES)
    if out is not None:
        outputs.require_writable(out, _kind_of(out))
    workspace = workspace.with_found_styles() if domains else workspace
    bound = workspace.methods(methods)
    shapes = list(product(_each_of(way), _each_of(shot)))
    grid, titles = _grid(workspace, shapes, domains, settings)
    table = ResultTable(
        ("Episodes", "Method"),
        _protocol(grid, titles, bound, episodes, domains),
        bold_best=True,
        command=_command(workspace, bound, episodes, shapes, domains, settings),
    )
    for cell, scores in grid.scores(bound, episodes, cache_dir() / "scores").items():
        for name, (accuracies, ci95_data) in scores.items():
            place = titles[cell][0], bound[name].title, titles[cell][1]
            table.add(*place, accuracies)
            table.ci95_data[place] = ci95_data
    if len(columns := table.columns()) > 1:
        for (group, row), samples in table.samples.items():
            if len(samples) == len(columns):  # A mean over fewer columns would not compare.
                table.add(group, row, MEAN, np.mean(list(samples.values()), axis=0))
                # The cells share pictures. The mean of their intervals is valid however correlated they are.
                table.ci95_data[group, row, MEAN] = float(
                    np.mean([table.ci95_data[group, row, each] for each in columns])
                )
    if any(
        clearly_wider(table.ci95_data[each[:3]], each[4]) for each in table.records().itertuples(index=False)
    ):
        table.protocol.append(IN_BRACKETS)
    cells = {titles[cell]: drawn for cell, drawn in grid.cells.items()}
    done = Sweep(table, cells, {each.title: name for name, each in bound.items()}, episodes)
    if out is not None:
        done.save(out)
    return done


class Sweep:
    """A table of accuracies with 95% intervals, the best in bold, and a mean. A notebook displays it."""

    def __init__(
        self,
        table: ResultTable,
        cells: dict[tuple[str, str], EpisodeSettings],
        names: dict[str, str],
        episodes: int,
    ) -> None:
        self._table, self._cells, self._names, self._episodes = table, cells, names, episodes

    def table(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each method and cell or mean.

        The columns are the settings, then `accuracy`, `ci95`, `best`, `command` and `ci95_data`.
        """
        rows = []
        for cell, best in zip(self._table.records().itertuples(), self._table.best(), strict=True):
            alike = [
                each
                for (group, column), each in self._cells.items()
                if group == cell.group and cell.column in (column, MEAN)
            ]
            settings = [
                (each.way, each.shot, _named(each.support_domain), _named(each.query_domain))
                for each in alike
            ]
            shared = [each[0] if len(set(each)) == 1 else "mean" for each in zip(*settings, strict=True)]
            rows.append(
                [
                    self._names[cell.row],
                    *shared,
                    max(each.queries for each in alike),
                    self._episodes,
                    alike[0].seed,
                    cell.mean,
                    cell.ci95,
                    best,
                    self._table.command,
                    round(self._table.ci95_data[cell.group, cell.row, cell.column], 3),
                ]
            )
        return pd.DataFrame(rows, columns=[*outputs.SWEEP_HEADINGS.split(","), "ci95_data"])

    def latex(self) -> str:
        """Return the table as LaTeX, which needs the packages booktabs and graphicx."""
        return formats.latex(self._table)

    def markdown(self) -> str:
        """Return the table as Markdown, with the settings above it and the command below."""
        return formats.markdown(self._table)

    def save(self, path: PathLike) -> None:
        """Save the table as `.tex`, `.md` or `.csv`, by the suffix. Only an earlier fslviz table is overwritten."""
        if (kind := _kind_of(path)) is outputs.SWEEP:
            outputs.write_table(self.table(), path, kind)
        else:
            outputs.write_text(
                self.latex() if kind is outputs.LATEX else f"{outputs.MARKDOWN_MARK}\n{self.markdown()}",
                path,
                kind,
            )

    def __repr__(self) -> str:
        return self.markdown()

    def _repr_html_(self) -> str:
        cells = formats.cells(self._table).rename_axis(index=[None, None], columns=None)
        return f"<p>{escape(' '.join(self._table.protocol))}</p>{cells.to_html()}"


def _kind_of(path: PathLike) -> outputs.OutputKind:
    require_kind(path, str | os.PathLike, "the path of a file to write")
    if (suffix := Path(path).suffix.lower()) not in _KINDS:
        raise FslvizError(
            f"A table is written as {', '.join(_KINDS)}, by the file's suffix, and {path} has none of these."
        )
    return _KINDS[suffix]


def _each_of(numbers: Any) -> list[int]:
    return list(
        dict.fromkeys(numbers if isinstance(numbers, list | tuple | range) else np.ravel([numbers]).tolist())
    )


def _grid(
    workspace: Workspace, shapes: list[tuple[int, int]], domains: str | None, settings: dict[str, Any]
) -> tuple[Grid, dict[Cell, tuple[str, str]]]:
    """Return the grid, and the group and the column of each cell. What cannot be drawn is refused before any work."""
    base = EpisodeSettings.of(settings)
    pairs, titles = _pairs(workspace, domains, base), dict[Cell, tuple[str, str]]()
    require_range("The number of cells", len(pairs) * len(shapes), 1, MOST_CELLS)
    for way, shot in shapes:
        drawn = replace(base, way=way, shot=shot, queries=1)
        workspace.sampler(
            replace(drawn, shot=1, support_domain=None, query_domain=None) if domains else drawn
        )
        shape = f"{way}-way {shot}-shot"
        titles |= {
            Cell(way, shot, *pair): (shape, title) if domains else ("", shape)
            for title, pair in pairs.items()
        }
    # Pairs of a domain with itself also limit the number of queries, so that the cells equal `domain_matrix`'s.
    with_own = domains == "pairs" and "queries" not in settings
    planned = cells_of_pairs(shapes, workspace.dataset.domains) if with_own else list(titles)
    grid = Grid.of(workspace, base, planned, bool(domains))
    grid = replace(grid, cells={cell: drawn for cell, drawn in grid.cells.items() if cell in titles})
    if not grid.cells:
        reason = next(iter(grid.left_out.values()))
        raise FslvizError(f"No pair of domains has enough images of every {base.split} class: {reason}.")
    for drawn in grid.cells.values():
        grid.workspace.sampler(replace(drawn, queries=settings.get("queries", drawn.queries)))
    return grid, titles


def _pairs(
    workspace: Workspace, domains: str | None, base: EpisodeSettings
) -> dict[str, tuple[Domains, Domains]]:
    if domains is None:
        return {"": (base.support_domain, base.query_domain)}
    require_choice("plan of domains", domains, DOMAIN_PLANS)
    names, title = workspace.dataset.domains, workspace.dataset.domain_title
    if base.support_domain or base.query_domain:
        raise FslvizError(f"With domains={domains}, leave out the support and query domains.")
    if len(names) < 2:
        raise FslvizError(
            f"{workspace.dataset.name} has one domain, and no styles were found in it. Leave out domains."
        )
    require_range("The number of domains", len(names), 2, 200)
    if domains == "pairs":
        return {f"{title(a)} → {title(b)}": (a, b) for a, b in permutations(names, 2)}
    return {f"→ {title(name)}": (tuple(other for other in names if other != name), name) for name in names}


def _protocol(
    grid: Grid,
    titles: dict[Cell, tuple[str, str]],
    methods: dict[str, BoundMethod],
    episodes: int,
    domains: str | None,
) -> list[str]:
    workspace, drawn, thin = grid.workspace, next(iter(grid.cells.values())), grid.thin_classes
    queries = f"{grid.queries} {'query' if grid.queries == 1 else 'queries'}"
    spread = imbalance_in_words(drawn.imbalance)
    spread += f", with outsiders = {drawn.outsiders:g}" if drawn.outsiders else ""
    support, query = (
        " + ".join(map(workspace.dataset.domain_title, each_domain(side))) or "all domains"
        for side in (drawn.support_domain, drawn.query_domain)
    )
    columns = {
        "pairs": "Columns are support → queries.",
        "leave-one-out": "Each column's domain gives the queries, and all the others the support.",
        None: f"The support is from {support}, and the queries from {query}.",
    }
    leakage_warnings = [
        note
        for each in methods.values()
        for note in each.workspace.leakage_warnings(drawn.split, each.needs_knowledge)
    ]
    return [
        f"Accuracy in percent on {workspace.dataset.name}, with 95% intervals over {episodes:,} episodes "
        f"of {drawn.split} classes, {queries} a class{spread}, seed {drawn.seed}.",
        *([columns[domains]] if (len(workspace.dataset.domains) > 1) else []),
        *caption_of({each.title: each for each in methods.values()}),
        *dict.fromkeys(leakage_warnings),
        *_exceptions(grid.left_out, titles, "left out"),
        *_exceptions(grid.fewer_queries, titles, "measured with fewer queries"),
        *([f"Classes with few images in most domains are left out: {some(thin)}."] if thin else []),
        *(
            ["The best mean of each column is in bold, whether or not its lead is significant."]
            if (len(methods) > 1)
            else []
        ),
    ]


def _exceptions(reasons: dict[Cell, str], titles: dict[Cell, tuple[str, str]], what: str) -> list[str]:
    """Name the cells that are not like the others, in one sentence for each reason."""
    by_reason: dict[str, list[str]] = {}
    for cell in (cell for cell in reasons if cell in titles):
        by_reason.setdefault(reasons[cell], []).append(f"{titles[cell][1]} ({titles[cell][0]})")
    return [
        f"{'The cell' if len(names) == 1 else 'The cells'} {', '.join(names)} "
        f"{'is' if len(names) == 1 else 'are'} {what}, because {reason}."
        for reason, names in by_reason.items()
    ]


def _command(
    workspace: Workspace,
    methods: dict[str, BoundMethod],
    episodes: int,
    shapes: list[tuple[int, int]],
    domains: str | None,
    settings: dict[str, Any],
) -> str | None:
    """Return the command that makes the same table. There is none if the methods' names would give other runs."""
    runs = [each.describe() for each in methods.values()]
    lam = next((run.lam for run in runs if run.lam is not None), None)
    try:
        if [each.describe() for each in workspace.methods(",".join(methods), lam=lam).values()] != runs:
            return None
    except FslvizError:
        return None
    drawn = EpisodeSettings.of(settings)
    *runs, whole = (
        replace(run, settings=drawn, episodes=episodes)
        for run in (*runs, workspace.method("protonet").describe())
    )
    if not all(run.command() for run in runs):
        return None
    ways, shots = (",".join(map(str, dict.fromkeys(each))) for each in zip(*shapes, strict=True))
    return whole.command(
        "sweep",
        method=",".join(methods),
        backbone=",".join(whole.backbones),
        space=whole.space,
        lam=lam,
        way=ways,
        shot=shots,
        queries=settings.get("queries"),
        domains=domains,
        plugin=list(dict.fromkeys(path for run in (whole, *runs) for path in run.plugins)),
    )


def _named(domains: Domains) -> str:
    return " + ".join(each_domain(domains)) or "mixed"

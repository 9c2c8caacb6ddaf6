"""Methods against shots, ways and domains, as one table."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from html import escape
from itertools import permutations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fslviz import outputs
from fslviz.analysis.evaluation import describe_features
from fslviz.analysis.tables import formats
from fslviz.analysis.tables.scores import fill
from fslviz.analysis.tables.table import Table
from fslviz.data.episodes.limits import query_limit, shot_limit
from fslviz.data.episodes.sets import MAX_EPISODES
from fslviz.data.episodes.settings import Domains, EpisodeSettings, each_domain
from fslviz.data.opening import PathLike
from fslviz.errors import FslvizError, require_choice, require_kind, require_range
from fslviz.methods import METHODS, TRAINED
from fslviz.progress import command_line, listening, progress
from fslviz.storage import cache_dir
from fslviz.workspace import AnyMethods, BoundMethod, Workspace, require_workspace

DOMAIN_PLANS = ("pairs", "leave-one-out")
MEAN, MOST_CELLS = "Mean", 2_000
_SIGNS = {"lam": "λ"}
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
    for name in (name for name, each in bound.items() if not each.can_rerun):
        raise FslvizError(f"Each cell needs a run of its own, and {name} cannot be run again.")
    shapes = list(product(_each_of(way), _each_of(shot)))
    require_range("The number of ways × shots", len(shapes), 1, MOST_CELLS)
    cells, left_out = _cells(workspace, shapes, domains, settings)
    queries = next(iter(cells.values())).queries
    options = [
        "--episodes",
        str(episodes),
        "--queries",
        str(queries),
        *["--domains", str(domains)] * bool(domains),
    ]
    table = Table(
        ("Episodes", "Method"),
        [],
        bold_best=True,
        command=_command(workspace, bound, shapes, options, settings),
    )
    for each in bound.values():
        each.prepare()
    with progress("Sweeping", len(cells), "cell") as advance, listening(lambda *_: advance(0)):
        for (group, column), drawn in cells.items():
            lines = {(group, each.title): each for each in bound.values()}
            fill(table, workspace, lines, {column: asdict(drawn)}, episodes, cache_dir() / "scores")
            advance(1)
    if len(columns := table.columns()) > 1:
        for (group, row), samples in table.samples.items():
            if len(samples) == len(columns):  # A mean over fewer columns would not compare.
                table.add(group, row, MEAN, np.mean(list(samples.values()), axis=0))
    table.protocol += _protocol(workspace, bound, episodes, next(iter(cells.values())), domains, left_out)
    done = Sweep(table, cells, {each.title: name for name, each in bound.items()}, episodes)
    if out is not None:
        done.save(out)
    return done


class Sweep:
    """A table of accuracies with 95% intervals, the best in bold, and a mean. It shows itself in a notebook."""

    def __init__(
        self,
        table: Table,
        cells: dict[tuple[str, str], EpisodeSettings],
        names: dict[str, str],
        episodes: int,
    ) -> None:
        self._table, self._cells, self._names, self._episodes = table, cells, names, episodes

    def table(self) -> pd.DataFrame:
        """A row for each method and cell or mean: its settings, `accuracy`, `ci95`, `best` and the `command`."""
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
                    alike[0].queries,
                    self._episodes,
                    alike[0].seed,
                    cell.mean,
                    cell.ci95,
                    best,
                    self._table.command,
                ]
            )
        return pd.DataFrame(rows, columns=outputs.SWEEP.pattern.split(","))

    def latex(self) -> str:
        """A `table` that needs the packages booktabs and graphicx."""
        return formats.latex(self._table)

    def markdown(self) -> str:
        """With the settings above the table, and the command below."""
        return formats.markdown(self._table)

    def save(self, path: PathLike) -> None:
        """Write `.tex`, `.md` or `.csv`, by the name. It replaces an earlier table of fslviz's, and no other file."""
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


def _kind_of(path: PathLike) -> outputs.Kind:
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


def _cells(
    workspace: Workspace, shapes: list[tuple[int, int]], domains: str | None, settings: dict[str, Any]
) -> tuple[dict[tuple[str, str], EpisodeSettings], int]:
    """By (group, column), and how many were left out because a class has too few images for them."""
    dataset, base = workspace.dataset, EpisodeSettings.of(settings)
    pairs, cells = _pairs(workspace, domains, base), {}
    require_range("The number of cells", len(pairs) * len(shapes), 1, MOST_CELLS)
    for (way, shot), (title, (support, query)) in product(shapes, pairs.items()):
        drawn, shape = (
            replace(base, way=way, shot=shot, support_domain=support, query_domain=query),
            f"{way}-way {shot}-shot",
        )
        workspace.sampler(replace(drawn, shot=1, queries=1, support_domain=None, query_domain=None))
        if not domains or shot_limit(dataset, base.split, support, query).most >= shot:
            cells[(shape, title) if domains else ("", shape)] = drawn
    if not cells:
        raise FslvizError(f"No pair of domains has enough images of every {base.split} class.")
    for each in cells.values():
        workspace.sampler(each if "queries" in settings else replace(each, queries=1))
    most = min(
        query_limit(dataset, base.split, each.support_domain, each.query_domain, each.shot).most
        for each in cells.values()
    )
    return {place: replace(each, queries=min(most, base.queries)) for place, each in cells.items()}, len(
        pairs
    ) * len(shapes) - len(cells)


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
    workspace: Workspace,
    methods: dict[str, BoundMethod],
    episodes: int,
    drawn: EpisodeSettings,
    domains: str | None,
    left_out: int,
) -> list[str]:
    queries = f"{drawn.queries} {'query' if drawn.queries == 1 else 'queries'}"
    spread = "" if drawn.imbalance is None else f" on average, Dirichlet({drawn.imbalance:g})"
    spread += f", with outsiders = {drawn.outsiders:g}" * bool(drawn.outsiders)
    support, query = (
        " + ".join(map(workspace.dataset.domain_title, each_domain(side))) or "all domains"
        for side in (drawn.support_domain, drawn.query_domain)
    )
    columns = {
        "pairs": "Columns are support → queries.",
        "leave-one-out": "Each column's domain gives the queries, and all the others the support.",
        None: f"The support is from {support}, and the queries from {query}.",
    }
    options = [
        f"{each.title} has {', '.join(f'{_SIGNS.get(name, name)} = {value}' for name, value in each.options.items())}."
        for each in methods.values()
        if each.options
    ]
    flattery = [
        note
        for each in methods.values()
        for note in each.workspace.flattery(drawn.split, each.needs_knowledge)
    ]
    return [
        f"Accuracy in percent on {workspace.dataset.name}, with 95% intervals over {episodes:,} episodes "
        f"of {drawn.split} classes, {queries} a class{spread}, seed {drawn.seed}.",
        *[columns[domains]] * (len(workspace.dataset.domains) > 1),
        *describe_features({each.title: each for each in methods.values()}),
        *options,
        *dict.fromkeys(flattery),
        *[f"Cells for which a class has too few images are left out: {left_out}."] * bool(left_out),
        *["The best mean of each column is in bold, whether or not its lead is significant."]
        * (len(methods) > 1),
    ]


def _command(
    workspace: Workspace,
    methods: dict[str, BoundMethod],
    shapes: list[tuple[int, int]],
    options: list[str],
    settings: dict[str, Any],
) -> str | None:
    origin, drawn = workspace.providers.origin, EpisodeSettings.of(settings)
    lams = {each.options.get("lam") for each in methods.values() if each.has_lam}
    typable = all(_goes_by(workspace, name, each) for name, each in methods.items())
    if not (origin.data and typable) or len(lams) > 1 or workspace.providers.modules:
        return None
    ways, shots = (",".join(map(str, dict.fromkeys(each))) for each in zip(*shapes, strict=True))
    features = ["--backbone", ",".join(workspace.backbones), "--space", workspace.space]
    more = [part for lam in lams - {None} for part in ("--lam", str(lam))] + replace(
        drawn, queries=EpisodeSettings.queries
    ).arguments()
    return command_line(
        [
            "fslviz",
            "sweep",
            origin.data,
            "--method",
            ",".join(methods),
            "--way",
            ways,
            "--shot",
            shots,
            *options,
            *features,
            *more,
            *origin.arguments(),
        ]
    )


def _goes_by(workspace: Workspace, name: str, bound: BoundMethod) -> bool:
    """The name, with `--lam`, gives this very run. In Python it can be put on another method or other features."""
    if name.partition("@")[0] not in {*METHODS, *TRAINED} or bound.options.keys() - {"lam"}:
        return False
    try:
        typed = workspace.method(name, **bound.options)
    except FslvizError:
        return False
    return (repr(typed.method), typed.workspace.identity) == (repr(bound.method), bound.workspace.identity)


def _named(domains: Domains) -> str:
    return " + ".join(each_domain(domains)) or "mixed"

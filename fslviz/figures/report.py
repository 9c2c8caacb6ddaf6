"""A diagnosis as one page that opens offline."""

from dataclasses import asdict
from functools import partial

from fslviz.analysis.at_once import at_once
from fslviz.analysis.causes import HOW_FOUND
from fslviz.analysis.diagnosis import EXAMINED, Diagnosis
from fslviz.analysis.remedies import Remedies
from fslviz.analysis.shift import episode_shift, shift_measures
from fslviz.analysis.suspects import suspect_labels
from fslviz.analysis.tables.domain_matrix import bounded_domain_matrix
from fslviz.errors import FslvizError, require_kind
from fslviz.figures import charts, failures, grids, practical
from fslviz.figures.board import episode_board
from fslviz.figures.changes import class_changes
from fslviz.figures.heat import carrying
from fslviz.figures.pages import Part, page
from fslviz.figures.remedy_list import fewer_episodes_note, remedy_list, suspect_strip
from fslviz.figures.style import count_of
from fslviz.figures.widget import Widget
from fslviz.methods.gml import GML
from fslviz.methods.own import OwnMethod

WORST = 5
CARDS, MAPPED_CARDS = 8, 3
MATRIX_EPISODES, REMEDY_EPISODES, FEWEST_EPISODES = 100, 150, 10
EXAMINED_FOR_GML = 15  # episodes. Each takes some hundred runs.
_OF_PAIRS = (
    "Each cell of this table is a separate run, with all the support from one domain and all the queries from one "
    "domain. Its accuracies therefore differ from the summary's."
)


def report(diagnosis: Diagnosis) -> str:
    """Write up where a run's first method fails: summary, remedies, confusions, shift, causes, worst episodes.

    Args:
        diagnosis: From `diagnose`.

    Returns:
        The HTML of one page that opens offline.
    """
    require_kind(diagnosis, Diagnosis, "what fslviz.diagnose returns")
    first = next(iter(diagnosis.methods.values()))
    if isinstance(first.method, OwnMethod):  # A user's code need not be safe in two threads.
        remedies, rest = _remedies(diagnosis), _failures(diagnosis)
    else:
        remedies, rest = at_once(partial(_remedies, diagnosis), partial(_failures, diagnosis))
    return page(
        [*_summary(diagnosis), *remedies, *rest],
        f"Where {first.title} fails on {diagnosis.workspace.dataset.name}",
    )


def _within_budget(diagnosis: Diagnosis, usual: int) -> int:
    """Episodes to run again. Large ones cost more, and each tells more."""
    return min(len(diagnosis.episodes), max(FEWEST_EPISODES, diagnosis.affordable(usual)))


def _summary(diagnosis: Diagnosis) -> list[Part]:
    episodes, (method, *others) = diagnosis.episodes, diagnosis.methods
    runs = [each for each in diagnosis.methods.values() if each.can_rerun]
    notes = [note for each in runs for note in each.workspace.notes(each.needs_knowledge, episodes.splits[0])]
    return [
        (
            "p",
            " ".join([f"{diagnosis.workspace.dataset.describe()}.", *diagnosis.describe_features()]),
        ),
        ("p", episodes.describe() + (f", with seed {episodes.settings.seed}." if episodes.settings else ".")),
        *(("p", note) for note in dict.fromkeys([*notes, *diagnosis.notes])),
        ("h2", "Summary"),
        ("p", f"These accuracies are over the whole run of {count_of(len(episodes), 'episode')}."),
        grids.summary_grid(diagnosis.summary()),
        charts.accuracy_charts(diagnosis, method, others[0] if others else None),
        *(class_changes(diagnosis.compare(other, method)) for other in others[:1]),
    ]


def _remedies(diagnosis: Diagnosis) -> list[Part]:
    bound, episodes = next(iter(diagnosis.methods.values())), diagnosis.episodes
    if episodes.settings:
        episodes = diagnosis.workspace.episodes(
            _within_budget(diagnosis, REMEDY_EPISODES), **asdict(episodes.settings)
        )
    try:
        found = Remedies(bound, episodes).search()
        note = fewer_episodes_note(found, len(diagnosis.episodes))
        parts: list[Part] = [("p", note), remedy_list(found)] if note else [remedy_list(found)]
    except FslvizError as error:
        parts = [("p", str(error))]
    suspects = suspect_strip(episodes.dataset, suspect_labels(bound.workspace), 12)
    return [("h2", "Remedies"), *parts, ("h2", "Labels that look wrong"), suspects]


def _failures(diagnosis: Diagnosis) -> list[Part]:
    episodes, (method, bound), confusion = (
        diagnosis.episodes,
        next(iter(diagnosis.methods.items())),
        diagnosis.confusion(),
    )
    workspace, dataset, settings = bound.workspace, diagnosis.workspace.dataset, episodes.settings
    parts: list[Part] = [
        ("h2", "Confusions"),
        grids.confusion_grid(dataset, confusion),
        failures.cell_strip(diagnosis, *grids.worst_confusion(confusion)),
        failures.harmful_strip(diagnosis),
        ("h2", "Precision, recall and reliability"),
        practical.metrics_grid(diagnosis, method),
        *filter(None, [practical.reliability_diagram(diagnosis, method)]),
        *([practical.two_class_charts(diagnosis, method)] if diagnosis.has_curves(method) else []),
        ("h2", "Shift"),
    ]
    if len(dataset.domains) > 1 and settings and bound.can_rerun:
        matrix = bounded_domain_matrix(
            workspace, bound, _within_budget(diagnosis, MATRIX_EPISODES), **asdict(settings)
        )
        parts += [("p", _OF_PAIRS), grids.domain_grid(dataset, matrix)]
    elif len(dataset.domains) > 1:
        why = "this run has a fixed list of episodes" if bound.can_rerun else f"{method} cannot be run again"
        parts.append(
            (
                "p",
                f"Accuracy for each pair of domains cannot be measured. That needs new episodes, and {why}.",
            )
        )
    examined = diagnosis.affordable(EXAMINED_FOR_GML if isinstance(bound.method, GML) else EXAMINED)
    parts += [
        grids.measures_grid(shift_measures(workspace, episodes.splits[0])),
        charts.shift_charts(episode_shift(workspace, episodes), diagnosis.accuracies[method], method),
        ("h2", "Causes"),
        ("p", HOW_FOUND),
        grids.causes_grid(diagnosis.cause_counts(episodes.indices[:examined]), method),
    ]
    for index, scores in diagnosis.ranking()[: diagnosis.affordable(WORST)].iterrows():
        episode = diagnosis.episode(index)
        results = [each.run(episode) for each in diagnosis.methods.values()]
        parts += [
            ("h2", f"Episode {index}, one of the worst: {scores[method]:.0f}% right"),
            episode_board(workspace, episode, *results),
            _with_heat(failures.failure_cards(diagnosis.explain(index), CARDS)),
        ]
    return parts


def _with_heat(cards: Widget) -> Widget:
    images = cards.data["images"]
    return carrying(cards, [images[card["image"]]["row"] for card in cards.data["cards"][:MAPPED_CARDS]])

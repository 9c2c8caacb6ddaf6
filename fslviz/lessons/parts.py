"""What a lesson is made of. `figures/web/lesson.js` draws it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any
from urllib.parse import urlencode

import numpy as np
import torch
from numpy.typing import ArrayLike

from fslviz.analysis.uncertainty import mean_and_interval
from fslviz.data.dataset import Dataset
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.settings import EpisodeSettings
from fslviz.figures.style import class_styles, domain_styles, picture_of
from fslviz.figures.widget import Widget
from fslviz.glossary import TERMS
from fslviz.workspace import Workspace

EPISODES = 300
QUERIES = 10  # of each class, so that every picture fits on a board


@dataclass(frozen=True)
class Frame:
    """One position of the control."""

    name: str
    lead: str
    panel: dict[str, Any]  # its images are rows of the data set, and its `classes` rows of the class table
    rule: str
    working: list[str]  # the rule with this episode's numbers
    link: str | None  # None if the explorer cannot show it
    link_title: str = "Open in the explorer"
    secret: bool = False  # Its average shows only while it is chosen, so that the reader must try it.


@dataclass(frozen=True)
class Lesson:
    """A question, its measured answer, and the frames that the reader explores after answering."""

    dataset: Dataset
    setup: str
    question: str
    choices: list[str]
    answer: int
    why: str
    control: str
    frames: list[Frame]
    average: dict[str, Any]
    note: str  # how to read the figure, and which features it uses
    terms: tuple[str, ...] = ()  # the glossary's terms that no earlier lesson uses
    start: int = 0
    answer_frame: int | None = None  # shown on answering, if that is not `start`
    quiz: bool = False  # the reader first labels the queries
    heat: dict[str, list[Any]] = field(default_factory=dict)  # the maps that it carries, by row

    def widget(self, number: int, title: str) -> Widget:
        dataset, frames = self.dataset, [asdict(frame) for frame in self.frames]
        rows = {row for frame in self.frames for row in _images_in(frame.panel)}
        for frame in frames:
            frame["panel"]["styles"] = class_styles(dataset, frame["panel"]["classes"])
        images = {
            str(row): {
                "src": picture_of(dataset, row),
                "row": int(row),
                "class": int(dataset.class_of[row]),
                "domain": int(dataset.domain_of[row]),
                "name": dataset.images["name"].iat[row],
            }
            for row in rows
        }
        told = (
            "setup",
            "question",
            "choices",
            "answer",
            "why",
            "control",
            "average",
            "start",
            "quiz",
            "heat",
        )
        data = {name: getattr(self, name) for name in told}
        return Widget(
            "lesson",
            data
            | {
                "number": number,
                "title": title,
                "note": self.note,
                "terms": [{"term": term, "definition": TERMS[term]} for term in self.terms],
                "answer_frame": self.start if self.answer_frame is None else self.answer_frame,
                "frames": frames,
                "images": images,
                "domains": domain_styles(dataset),
            },
        )


def _images_in(panel: dict[str, Any]) -> list[int]:
    return [*panel["queries"], *(row for own in panel.get("support", []) for row in own)]


def panel(
    kind: str, episode: Episode, labels: Sequence[int | None] | np.ndarray, **more: Any
) -> dict[str, Any]:
    """`board`, `table`, `duel` or `heat`. `focus` is the query that the formula is about."""
    return {
        "kind": kind,
        "classes": episode.classes.tolist(),
        "support": [
            episode.support[episode.support_labels == way].tolist() for way in range(len(episode.classes))
        ],
        "queries": episode.query.tolist(),
        "labels": [None if label is None else int(label) for label in labels],
    } | more


def series(name: str, samples: Iterable[ArrayLike]) -> dict[str, Any]:
    """The mean and the 95% interval of each row of samples."""
    means, intervals = zip(*(mean_and_interval(np.asarray(row, dtype=float)) for row in samples), strict=True)
    return {"name": name, "values": np.round(means, 1).tolist(), "intervals": np.round(intervals, 1).tolist()}


def nearest(value: float, choices: Mapping[str, float]) -> tuple[list[str], int]:
    """The choices, and the place of the one whose number is nearest to what was measured."""
    return list(choices), int(np.abs(np.array(list(choices.values())) - value).argmin())


def distances(workspace: Workspace, episode: Episode, prototypes: torch.Tensor | None = None) -> np.ndarray:
    """Squared, (queries, ways): to the support means, unless other prototypes are given."""
    prototypes = support_means(workspace, episode) if prototypes is None else prototypes
    return (workspace.vectors(episode.query)[:, None] - prototypes).square().sum(-1).double().numpy()


def support_means(workspace: Workspace, episode: Episode) -> torch.Tensor:
    ways = range(len(episode.classes))
    return torch.stack(
        [workspace.vectors(episode.support[episode.support_labels == way]).mean(0) for way in ways]
    )


def distance_from_centre(workspace: Workspace, shot: int) -> float:
    """Return the mean squared distance from a class's support mean to the mean of all that class's pictures."""
    dataset, episodes = workspace.dataset, [workspace.episode(index, shot=shot) for index in range(EPISODES)]
    centres = {each: workspace.vectors(dataset.pool(each)).mean(0) for each in dataset.classes_in("test")}
    gaps = [
        support_means(workspace, episode) - torch.stack([centres[each] for each in episode.classes])
        for episode in episodes
    ]
    return float(torch.stack(gaps).square().sum(-1).mean())


def points_ahead(first: ArrayLike, second: ArrayLike) -> str:
    """Format the mean difference between two accuracies on the same episodes, with its 95% interval."""
    mean, interval = mean_and_interval(np.asarray(first) - np.asarray(second))
    return f"{mean:z.1f} ± {interval:.1f} points".replace("-", "−")


def names_of(dataset: Dataset, episode: Episode) -> list[str]:
    return [dataset.titles[class_id] for class_id in episode.classes]


def link_to(page: str, workspace: Workspace, index: int, settings: Mapping[str, Any], **more: Any) -> str:
    """The same episode in the explorer."""
    drawn = {
        name: "" if value is None else value for name, value in asdict(EpisodeSettings(**settings)).items()
    }
    state = {"data": "demo", "model": "", "episode": index, **drawn, "imbalance": drawn["imbalance"] or 0}
    return f"./{page}?" + urlencode(
        state | {"backbone": ",".join(workspace.backbones), "space": workspace.space} | more
    )

"""What is known of the pictures before anyone answers: their neighbours, and what a text encoder says of them."""

from dataclasses import dataclass
from functools import cached_property

import torch
from cachetools import LRUCache
from torch import Tensor

from fslviz.data.episodes.episode import Episode
from fslviz.data.unlabelled import Originals
from fslviz.features.normalising import unit_length
from fslviz.features.sources.clip import Clip
from fslviz.methods.class_names import belief_in_names
from fslviz.methods.mixture import Names, Pool, text_scores
from fslviz.methods.task import Task
from fslviz.training.quick.text import common_things, name_vectors
from fslviz.workspace import BoundMethod, Workspace
from fslviz.workspace.providers import Providers

_LEAD_SCALE, _GREATEST_LEAD = 20.0, 1.5
_KINDRED = 0.1  # That share of the common things lies nearest to the classes, and may be kinds of them.
# Answers are of odd pictures, so even good names foresee them only dimly.
_FORESIGHT, _SURPRISES, _LEAST_DOUBT = 8.0, 0.2, 0.01
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class _Reading:
    """One text encoder's, for every picture."""

    names: Tensor  # (classes, dimensions), with zeros for a name that means nothing
    scores: Tensor  # (pictures, classes)
    leads: Tensor
    first_belief: Tensor  # (1,), before any answer


class Evidence:
    """Shared by a classification and all that follow from it, so that an answer repeats none of this."""

    def __init__(self, method: BoundMethod, episode: Episode, originals: Originals | None) -> None:
        self.method, self.episode, self.originals = method, episode, originals
        self.files: list[str] = method.workspace.dataset.images["name"].iloc[episode.query].tolist()
        self.places = {name: place for place, name in enumerate(self.files)}
        self._readings: LRUCache[Providers, _Reading | None] = LRUCache(4)

    @cached_property
    def pool(self) -> Pool:
        view = self.method.workspace
        return Pool.of([provider.features(view.space)[None] for provider in view.in_use])

    def names(self, workspace: Workspace, given: Tensor) -> Names:
        """`given` has each picture's class, if it is known."""
        if workspace.providers not in self._readings:
            self._readings[workspace.providers] = _read(workspace, self.episode)
        if (reading := self._readings[workspace.providers]) is None:
            return Names.unread(self.pool, len(workspace.dataset.labels))
        return Names(reading.scores[None], reading.leads[None], self._belief(reading, given))

    def _belief(self, reading: _Reading, given: Tensor) -> Tensor:
        """From how well the names pick out the examples, and then from each answer that they did or did not foresee."""
        ways, episode = len(reading.names), self.episode
        if not reading.names.any(
            -1
        ).all():  # Names for only some classes would tilt the labels towards those.
            return torch.tensor([float(len(given[given >= 0].unique()) < ways)])
        rows = torch.from_numpy(episode.query)[given[episode.query] >= 0]
        foreseen = (_FORESIGHT * reading.scores[rows]).softmax(-1).gather(1, given[rows, None])
        evidence = ((1 - _SURPRISES) * ways * foreseen + _SURPRISES).log().sum()
        return (reading.first_belief.logit(_LEAST_DOUBT) + evidence).sigmoid()


def _read(workspace: Workspace, episode: Episode) -> _Reading | None:
    provider = next((each for each in workspace.in_use if each.reads_text), None)
    if provider is None or not isinstance(provider.source, Clip):
        return None
    names = name_vectors(provider, provider.source).nan_to_num()
    if not (named := names.any(-1)).any():
        return None
    pictures = unit_length(provider.given())
    compared = provider.features("aligned") if workspace.space == "aligned" else pictures
    scores, leads = torch.zeros(2, len(pictures), len(names))
    scores[:, named] = text_scores(compared[None], names[None, named])[0]
    things = common_things(provider.source)
    kinship = (things @ names[named].T).amax(1)
    others = things[kinship < kinship.quantile(1 - _KINDRED)]
    best_other = torch.cat(
        [(part @ others.T).amax(1, keepdim=True) for part in pictures.split(_ROWS_AT_ONCE)]
    )
    leads[:, named] = _LEAD_SCALE * (pictures @ names[named].T - best_other)
    shown, labels = torch.tensor(episode.support_labels).unique(return_inverse=True)
    belief = torch.ones(1)
    if len(shown) == len(episode.classes):
        is_text = torch.ones(1, 1, dtype=torch.bool)
        belief = belief_in_names(
            Task((pictures[None],), labels[None], len(shown), (names[None, shown],), True, is_text)
        )
    return _Reading(names, scores, leads.clamp(-_GREATEST_LEAD, _GREATEST_LEAD), belief)

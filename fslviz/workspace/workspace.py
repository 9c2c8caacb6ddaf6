"""A method together with the features and the space that it runs on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from fslviz.data.answers import Answers
from fslviz.data.episodes.episode import Episode
from fslviz.data.names import some
from fslviz.devices import chosen_device
from fslviz.errors import FslvizError, require_range
from fslviz.methods import options_of, title_of
from fslviz.methods.gml import GML, Trace
from fslviz.methods.own import OwnMethod
from fslviz.methods.peers.zero_shot import ZeroShot
from fslviz.methods.task import Method, Prediction, Task
from fslviz.workspace.result import Result

if TYPE_CHECKING:
    from fslviz.workspace.view import Workspace


@dataclass(frozen=True, repr=False)
class BoundMethod:
    """What a name such as `gml@dinov2:raw` stands for. `Workspace.method` makes one.

    Attributes:
        name: What tables call it.
        method: The method itself, or answers from elsewhere.
        workspace: With the backbones and the space that it runs on.
        options: Those that were changed from the method's defaults.
    """

    name: str
    method: Method | Answers
    workspace: "Workspace"
    options: dict[str, Any] = field(default_factory=dict, compare=False)

    def __repr__(self) -> str:
        where = self.workspace.describe_features() if self.can_rerun else "answers from elsewhere"
        return f"BoundMethod({self.name}: {where})"

    @property
    def title(self) -> str:
        """What figures call it."""
        return title_of(self.name)

    @property
    def can_rerun(self) -> bool:
        """False for answers from elsewhere."""
        return not isinstance(self.method, Answers)

    @property
    def needs_knowledge(self) -> bool:
        """It uses GPN's knowledge prototypes."""
        if isinstance(self.method, Answers):
            return False
        return self.method.needs_knowledge and (
            self.workspace.reads_text or not getattr(self.method, "only_text", False)
        )

    @property
    def has_lam(self) -> bool:
        return "lam" in options_of(self.method)

    @property
    def device(self) -> str:
        """Where batches of episodes should be. A user's function is given what it asked for from there."""
        device = chosen_device()  # MPS lacks some of the methods' linear algebra.
        return str(device) if device.type == "cuda" and not isinstance(self.method, OwnMethod) else "cpu"

    def prepare(self) -> None:
        """Do now the embedding and fitting that it needs."""
        if self.can_rerun:
            self.workspace.prepare(self.needs_knowledge)

    def task(self, episodes: Sequence[Episode]) -> Task:
        """Equally sized episodes exactly as the method gets them."""
        task = self.workspace.task(episodes, self.needs_knowledge)
        self.require_examples(episodes[0])
        return self._fitting(task)

    def require_examples(self, episode: Episode) -> None:
        """Only pictures to classify can have a class that is known by its name alone."""
        if self.workspace.dataset.labelled or (
            isinstance(self.method, ZeroShot) and self.workspace.reads_text
        ):
            return
        if len(bare := np.delete(episode.classes, episode.support_labels)):
            names = some([self.workspace.dataset.labels[each] for each in bare])
            raise FslvizError(f"{self.title} needs an example of every class, and there is none of {names}.")

    def __call__(self, task: Task) -> Prediction:
        if isinstance(self.method, Answers):
            raise FslvizError(f"{self.name} is a table of answers, and cannot be run again.")
        return self.method(self._fitting(task))

    def predict(self, episodes: Sequence[Episode]) -> Prediction:
        """The labels (episodes, queries) and probabilities (episodes, queries, ways) of equally sized episodes.

        Outsiders count as queries here, in the order of `Episode.mixed`.
        """
        if not isinstance(self.method, Answers):
            self.workspace.require_own(episodes)
            return self.method(self.task([episode.mixed() for episode in episodes]))
        episodes[0].require_no_outsiders()
        labels, probabilities = map(np.stack, zip(*map(self.method.to, episodes), strict=True))
        return Prediction(torch.from_numpy(labels), torch.from_numpy(probabilities).float())

    def run(self, episode: Episode) -> Result:
        """Its answer to one episode."""
        prediction = self.predict([episode])
        labels, probabilities = prediction.labels[0].numpy(), prediction.probabilities[0].numpy()
        belongs = None if prediction.belongs is None else prediction.belongs[0].numpy()
        whole = Result(self.name, episode.mixed(), labels, probabilities, self.options, belongs)
        return whole if whole.episode is episode else whole.without_outsiders(episode)

    def trace(self, episode: Episode, corrected: Sequence[int] = ()) -> "BoundTrace":
        """As `Workspace.trace`."""
        if not isinstance(self.method, GML):
            raise FslvizError(f"Only GML's presets label step by step, and {self.name} is not one of them.")
        corrections = torch.full((1, len(episode.query)), -1)
        for query in corrected:
            require_range("A corrected query's position", query, 0, len(episode.query) - 1)
            corrections[0, query] = int(episode.query_labels[query])
        trace = self.method.trace(self.task([episode]), corrections if len(corrected) else None)
        return BoundTrace(**vars(trace), method=self)

    def _fitting(self, task: Task) -> Task:
        return task if getattr(self.method, "any_length", False) else task.normalised()


@dataclass(frozen=True, repr=False)
class BoundTrace(Trace):
    """It knows what made it, so that what-ifs run on the same features."""

    method: BoundMethod

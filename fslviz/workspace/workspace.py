"""The workspace, in which methods run, and a method that is bound to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from fslviz.data.answers import Answers
from fslviz.data.episodes.episode import Episode
from fslviz.data.episodes.sets import Episodes
from fslviz.data.names import some
from fslviz.devices import chosen_device
from fslviz.errors import FslvizError, kind_of, require_range
from fslviz.methods import options_of, preset_of, title_of
from fslviz.methods.gml import GML, Trace
from fslviz.methods.own import OwnMethod, own_methods
from fslviz.methods.peers.zero_shot import ZeroShot
from fslviz.methods.task import Prediction, Task
from fslviz.storage import digest
from fslviz.workspace.binding import (
    AnyMethod,
    AnyMethods,
    Binding,
    bind,
    bind_all,
    method_names_of,
    methods_of_models,
)
from fslviz.workspace.describing import describe
from fslviz.workspace.result import Result
from fslviz.workspace.run import Run
from fslviz.workspace.view import FeatureView


@dataclass(frozen=True, repr=False)
class Workspace(FeatureView):
    """A data set seen through some backbones, in one feature space. `fslviz.open` makes one.

    Attributes:
        dataset: The images and classes.
        backbones: The names of the features in use.
        space: The name of the feature space.

    Example:
        >>> demo = fslviz.open("demo")
        >>> demo.using("dinov2", "raw").describe_features()
        "DINOv2-S, raw space, which uses the mean of train classes' images"
        >>> demo.run("protonet@dinov2:raw", demo.episode(shot=5)).probabilities.shape
        (75, 5)
    """

    @property
    def method_names(self) -> list[str]:
        """The names of the methods that every workspace has, followed by those of its models."""
        return method_names_of(self)

    @property
    def default_methods(self) -> list[str]:
        trained = [model.card.recipe.method for model in self.models] or ["gpn"]
        first = methods_of_models(self.models) if trained[1:] else ["protonet", *trained]
        return list(dict(self.own_methods_by_name) or dict.fromkeys([*first, "gml", *own_methods()]))

    def method(self, method: AnyMethod, **options: Any) -> "BoundMethod":
        """Bind a method to the features and the space that it will run on.

        Args:
            method: A name; a function from a `Task` to logits (episodes, queries, ways); an easyfsl classifier; or
                `Answers`. `NAME@A+B:SPACE` names other backbones, arrays or models, another space, or both.
            **options: Of that method, such as `lam=0.3`.
        """
        return BoundMethod(**vars(bind(self, method, options)))

    def methods(self, methods: AnyMethods | None = None, **options: Any) -> dict[str, "BoundMethod"]:
        """Bind several methods, given as names with commas, a list or a dict by name. Each takes the options it has."""
        bound = bind_all(self, self.default_methods if methods is None else methods, options)
        return {name: BoundMethod(**vars(each)) for name, each in bound.items()}

    def offering(self, methods: AnyMethods) -> "Workspace":
        # A method that runs on this workspace's features follows it to other backbones and spaces.
        named = self.methods(methods).items()
        own_methods_by_name = {name: each.method if each.workspace == self else each for name, each in named}
        return replace(
            self, own_methods_by_name=tuple((dict(self.own_methods_by_name) | own_methods_by_name).items())
        )

    def run(self, method: AnyMethod, episode: Episode, **options: Any) -> Result:
        """Run a method on one episode, as in `run("gpn", episode, lam=0.3)`. The arguments are as for `method`."""
        self.require_own([episode])
        return self.method(method, **options).run(episode)

    def trace(
        self, method: AnyMethod, episode: Episode, corrected: Sequence[int] = (), **options: Any
    ) -> "BoundTrace":
        """Run a GML preset on one episode, and record every step.

        The queries at the positions `corrected` get their true labels when their turn comes: a what-if. The trace
        has `steps`, `labels` and `table()`.
        """
        self.require_own([episode])
        return self.method(method, **options).trace(episode, corrected)

    def following(self, run: Run) -> "BoundMethod":
        """Bind the method of a run on this workspace's data to the run's features."""
        view = self.with_classes(dict(run.senses), dict(run.wordings)).using(
            run.backbones, run.space, pooling=run.pooling
        )
        if run.unnamed is not None:
            return BoundMethod(run.method, run.unnamed, view)
        bound = replace(view, own_methods_by_name=()).method(run.typed_name, **dict(run.options))
        return BoundMethod(run.alias or run.method, bound.method, view)


@dataclass(frozen=True, repr=False)
class BoundMethod(Binding[Workspace]):
    """A method with the features that it runs on, as in `gml@dinov2:raw`. `Workspace.method` makes one.

    Attributes:
        name: What tables call it.
        method: The method itself, or answers from elsewhere.
        workspace: With the backbones and the space that it runs on.
    """

    def __repr__(self) -> str:
        where = self.workspace.describe_features() if self.can_rerun else "answers from elsewhere"
        return f"BoundMethod({self.name}: {where})"

    @property
    def title(self) -> str:
        """The method's name as figures show it."""
        return self.name if "@" in self.name else title_of(self.name)  # Programs read it in tables.

    @property
    def options(self) -> dict[str, Any]:
        """The options that differ from the method's defaults."""
        preset = preset_of(self.method, self.name.partition("@")[0])
        return preset[1] if preset else {}

    @property
    def can_rerun(self) -> bool:
        """Whether the method can run on new episodes. Answers from elsewhere cannot."""
        return not isinstance(self.method, Answers)

    @property
    def needs_knowledge(self) -> bool:
        """Whether the method uses GPN's knowledge prototypes."""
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
        """The device on which batches of episodes should be built. It is the CPU for a user's own function."""
        device = chosen_device()  # MPS lacks some of the methods' linear algebra.
        return str(device) if device.type == "cuda" and not isinstance(self.method, OwnMethod) else "cpu"

    def describe(self, episodes: Episodes | None = None) -> Run:
        return describe(self, episodes)

    def key(self, episodes: Episodes) -> str | None:
        # No key can cover the user's own code, or a list of episodes.
        if isinstance(self.method, Answers | OwnMethod) or not episodes.settings:
            return None
        dataset = episodes.dataset
        groups = digest(dataset.group_of.tobytes())
        styles = dataset.domain_of.tolist() if dataset.find_styles else None
        return self.describe(episodes).key(
            dataset.draws_key, groups, styles, self.workspace.identity, repr(self.method)
        )

    def prepare(self) -> None:
        """Do the embedding and fitting that the method needs now, instead of at its first run."""
        if self.can_rerun:
            self.workspace.prepare(self.needs_knowledge)

    def task(self, episodes: Sequence[Episode]) -> Task:
        """Return equally sized episodes as one task, exactly as the method gets it."""
        task = self.workspace.task(episodes, self.needs_knowledge)
        self.require_examples(episodes[0])
        return self._fitting(task)

    def require_examples(self, episode: Episode) -> None:
        """Raise an error if a class has no example, which only `classify` allows. Zero-shot needs only the names."""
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
        """Predict labels (episodes, queries) and probabilities (episodes, queries, ways) for equally sized episodes.

        Outsiders count as queries here, in the order of `Episode.mixed`.
        """
        if not isinstance(self.method, Answers):
            self.workspace.require_own(episodes)
            return self.method(self.task([episode.mixed() for episode in episodes]))
        episodes[0].require_no_outsiders()
        labels, probabilities = map(np.stack, zip(*map(self.method.to, episodes), strict=True))
        return Prediction(torch.from_numpy(labels), torch.from_numpy(probabilities).float())

    def run(self, episode: Episode) -> Result:
        """Run the method on one episode."""
        prediction = self.predict([episode])
        labels, probabilities = prediction.labels[0].numpy(), prediction.probabilities[0].numpy()
        belongs = None if prediction.belongs is None else prediction.belongs[0].numpy()
        whole = Result(self.name, episode.mixed(), labels, probabilities, self.options, belongs, by=self)
        return whole if whole.episode is episode else whole.without_outsiders(episode)

    def trace(self, episode: Episode, corrected: Sequence[int] = ()) -> "BoundTrace":
        """Run a GML preset on one episode and record every step, as `Workspace.trace` does."""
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
    """A trace with the bound method that made it, so that what-ifs run on the same features."""

    method: BoundMethod


def require_workspace(given: object) -> None:
    if not isinstance(given, Workspace):
        raise FslvizError(
            f"The first argument is a workspace, from fslviz.open(data), and not {kind_of(given)}."
        )

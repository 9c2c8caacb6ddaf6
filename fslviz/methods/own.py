"""Wrap and register the user's own methods: functions of a task, and easyfsl classifiers."""

import copy
import inspect
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor, nn

from fslviz.devices import NAMES, chosen_device
from fslviz.errors import FslvizError, kind_of
from fslviz.features.sources.modules import frozen_copy
from fslviz.methods import METHODS, TRAINED, MethodEntry
from fslviz.methods.task import Prediction, Task

Scorer = Callable[[Task], Any]
AnyScorer = TypeVar("AnyScorer", bound=Scorer)


@dataclass(frozen=True, eq=False)
class OwnMethod:
    name: str = field(metadata={"fixed": True})
    scorer: Scorer = field(metadata={"fixed": True})
    needs_knowledge: bool = field(default=False, metadata={"fixed": True})
    device: str = field(default="cpu", metadata={"fixed": True})
    any_length: ClassVar[bool] = True

    def __call__(self, task: Task) -> Prediction:
        # A copy, because other methods get the same task, and the user's code may change it in place.
        first = task.features[0]
        scores = self.scorer(task.to(chosen_device() if self.device == "auto" else self.device).copy())
        # The user's function returned the result of one of fslviz's methods.
        if isinstance(scores, Prediction):
            return Prediction(scores.labels.to(first.device), scores.probabilities.to(first))
        expected = (len(first), task.n_query, task.n_way)
        if tuple(getattr(scores, "shape", ())) != expected:
            given = f"the shape {tuple(scores.shape)}" if hasattr(scores, "shape") else kind_of(scores)
            raise FslvizError(
                f"{self.name} must return logits of the shape (episodes, queries, ways) = {expected}, not {given}."
            )
        logits = torch.as_tensor(scores).detach().cpu().double()
        prediction = Prediction(logits.argmax(-1).to(first.device), logits.softmax(-1).to(first))
        if prediction.probabilities.isnan().any():
            raise FslvizError(f"{self.name} returned logits that are not numbers.")
        return prediction


class EasyFSL:
    """Scores a task with a copy of an easyfsl classifier, which takes one episode at a time and keeps its state."""

    def __init__(self, classifier: nn.Module, without_backbone: bool = False) -> None:
        self._name, self._lock = type(classifier).__name__, threading.Lock()
        bare = copy.copy(classifier)
        bare._modules = classifier._modules | ({"backbone": nn.Identity()} if without_backbone else {})
        self._classifier: Any = frozen_copy(bare, self._name)
        self._device = next((each.device for each in classifier.parameters()), torch.device("cpu"))

    @staticmethod
    def recognises(thing: object) -> bool:
        return isinstance(thing, nn.Module) and hasattr(thing, "process_support_set")

    def __call__(self, task: Task) -> Tensor:
        task = task.to(self._device)
        features, supports = torch.cat(task.features, dim=-1), task.n_support
        if task.unit_length:
            features = task.joined()
        scores = []
        with self._lock, torch.no_grad():
            for vectors, labels in zip(features, task.support_labels, strict=True):
                try:
                    self._classifier.process_support_set(vectors[:supports], labels)
                    scores.append(self._classifier(vectors[supports:]))
                except (RuntimeError, ValueError) as error:
                    raise FslvizError(
                        f"{self._name} fails on feature vectors: {' '.join(str(error).split())[:120]}. If its "
                        "backbone takes pictures, give that module to fslviz.open(..., backbones=) too."
                    ) from error
        found = torch.stack(scores).double()
        are_probabilities = (found >= 0).all() and (found.sum(-1) - 1).abs().max() < 1e-3
        return found.log() if are_probabilities else found


def require_scorer(function: object) -> None:
    try:
        if isinstance(function, type | nn.Module) or not callable(function):
            raise TypeError
        inspect.signature(function).bind("task")
    except (TypeError, ValueError) as error:
        hint = " A network goes to fslviz.open(..., backbones=)." if isinstance(function, nn.Module) else ""
        given = "a function of other arguments" if inspect.isroutine(function) else kind_of(function)
        raise FslvizError(
            "A method is a name such as 'protonet', a function of one task, an easyfsl classifier, or answers "
            f"from load_answers, and not {given}.{hint}"
        ) from error


def register_method(
    name: str,
    title: str | None = None,
    needs_knowledge: bool = False,
    transductive: bool = False,
    device: str = "cpu",
) -> Callable[[AnyScorer], AnyScorer]:
    """Give a method of your own a name, which then works wherever fslviz's own do.

    Args:
        name: In lower case, such as `my-knn`.
        title: What figures call it. The function's docstring is its tooltip.
        needs_knowledge: Its tasks should hold GPN's knowledge prototypes.
        transductive: A query's answer depends on the other queries.
        device: Where its tasks' tensors should be: `cpu`, `cuda`, or `auto` for a GPU if there is one.

    Returns:
        A decorator for a function from a `Task` to logits (episodes, queries, ways). The function gets a copy
        of the task. The decorator also takes an easyfsl classifier.

    Example:
        >>> @fslviz.register_method("dot")
        ... def dot(task):
        ...     return task.queries()[0] @ task.support_means()[0].mT
        >>> demo = fslviz.open("demo")
        >>> demo.run("dot", demo.episode()).labels.shape
        (75,)
    """
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9][a-z0-9_+-]*", name) or name == "all":
        raise FslvizError(
            f'A method needs a lower-case name, as in @register_method("my-knn"), not {name!r}.'
        )
    if name in TRAINED or (name in METHODS and not isinstance(METHODS[name].method, OwnMethod)):
        raise FslvizError(f"fslviz has a method called {name} already. Choose another name.")
    if not re.fullmatch(NAMES, str(device)):
        raise FslvizError(f"A method's device is cpu, cuda, mps or auto, not {device!r}.")

    def register(given: AnyScorer) -> AnyScorer:
        scorer: Scorer = given
        if isinstance(given, nn.Module) and EasyFSL.recognises(given):
            scorer = EasyFSL(given)
        elif not isinstance(given, nn.Module):
            require_scorer(given)
        about = " ".join((given.__doc__ or "A method of your own.").split())
        method = OwnMethod(name, scorer, needs_knowledge, str(device))
        METHODS[name] = MethodEntry(title or name, about, method, transductive)
        return given

    return register


def own_methods() -> list[str]:
    return [name for name, entry in METHODS.items() if isinstance(entry.method, OwnMethod)]

"""The pictures to classify, with the answers that a person has given so far."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fslviz.analysis.classification import exports
from fslviz.analysis.classification.answer_tables import Verdicts, verdicts_in
from fslviz.analysis.classification.evidence import Evidence
from fslviz.analysis.classification.questions import most_telling
from fslviz.data.episodes.episode import Episode
from fslviz.data.opening import PathLike
from fslviz.errors import require_count, require_kind
from fslviz.methods import entry_of
from fslviz.methods.mixture import NONE, UNKNOWN, Mixture, infer
from fslviz.outputs import to_csv
from fslviz.workspace import Result, Workspace
from fslviz.workspace.result import BELONGS_ABOVE


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    """New pictures with their labels. It shows itself in a notebook, and never changes: `answer` gives a new one.

    Attributes:
        answers: What a person said, by file: a class, or None for none of them.

    Example:
        >>> done = fslviz.classify({"near": [[1.0, 0.1]], "far": [[0.0, 1.0]]}, [[0.1, 0.8], [0.6, 0.6], [1.0, 0.2]])
        >>> sorted(done.questions(3))
        ['query 0', 'query 1', 'query 2']
        >>> done.answer({"query 1": None}).table()["belongs"][1]
        np.float64(0.0)
    """

    _evidence: Evidence
    answers: Verdicts = field(default_factory=dict)
    _senses: dict[str, str] = field(default_factory=dict)
    _wordings: dict[str, str] = field(default_factory=dict)

    @cached_property
    def workspace(self) -> Workspace:
        """With `episode`, it opens in every figure. It has any classes that answers brought."""
        first = self._evidence.method.workspace
        added = [
            each for each in dict.fromkeys(self.answers.values()) if each and each not in first.dataset.labels
        ]
        known = {*first.dataset.labels, *added}
        edits = [{k: v for k, v in each.items() if k in known} for each in (self._senses, self._wordings)]
        return (
            first.on(first.providers.with_classes(edits[0], edits[1], added))
            if added or any(edits)
            else first
        )

    @cached_property
    def episode(self) -> Episode:
        """The examples as support, and all the new pictures as queries."""
        dataset = self.workspace.dataset
        return replace(self._evidence.episode, classes=np.arange(len(dataset.labels)), dataset=dataset)

    @cached_property
    def result(self) -> Result:
        """The labels, probabilities and `belongs` of `episode`'s queries."""
        method, episode = replace(self._evidence.method, workspace=self.workspace), self.episode
        probabilities, belongs = (each[episode.query].numpy() for each in self._mixture)
        labels, asked = probabilities.argmax(1), self._given[episode.query].numpy() == UNKNOWN
        entry = entry_of(method.name)
        if (
            entry and entry.compares_all_pairs
        ):  # Outsiders would drag its classes. They keep the mixture's label.
            asked &= belongs >= BELONGS_ABOVE
        if not isinstance(method.method, Mixture) and asked.any():
            own = method.run(self._answered(asked))
            labels[asked], probabilities[asked] = own.labels, own.probabilities
            belongs[asked] = belongs[asked] if own.belongs is None else own.belongs
        return Result(method.name, episode, labels, probabilities, method.options, belongs)

    @property
    def skipped(self) -> list[tuple[str, str]]:
        """The files that could not be used, each with the reason."""
        return self.workspace.dataset.report.skipped

    def questions(self, n: int = 5, besides: Collection[str] = ()) -> list[str]:
        """The `n` files whose answers would teach most, the best first. They differ from each other.

        Args:
            n: Fewer come if fewer are left.
            besides: Files not to ask about, such as those that were skipped or are being asked already.
        """
        require_count("n", n, 0, 10**9)
        require_kind(besides, list | tuple | set, "a list of files")
        evidence, rows = self._evidence, self.episode.query
        waiting = [int(rows[evidence.places[name]]) for name in besides if name in evidence.places]
        wrong, belongs = torch.zeros(2, len(self._given))
        wrong[rows], belongs[rows] = self._wrong, self._mixture[1][rows]
        chosen = most_telling(evidence.pool, wrong, belongs, self._given == UNKNOWN, n, waiting)
        return self.workspace.dataset.images["name"].iloc[chosen].tolist()

    def answer(self, answers: Mapping[Any, Any] | pd.DataFrame | PathLike) -> "Classification":
        """Label everything again, with what a person said. To undo that, keep this classification.

        Args:
            answers: By file: a class, a new class, or None for none of them. Or a table with `file` and `label`.
                Of a saved `table()`, the rows count that have `by_person`, or whose label was typed over.
        """
        new = verdicts_in(answers, self._evidence.places, self.workspace.dataset.labels)
        return replace(self, answers=self.answers | new)

    def with_classes(
        self, senses: Mapping[str, str] | None = None, wordings: Mapping[str, str] | None = None
    ) -> "Classification":
        """Label everything again, with other meanings of some classes. The arguments are as for the workspace's."""
        self.workspace.with_classes(senses, wordings)  # which checks them
        return replace(
            self, _senses=self._senses | dict(senses or {}), _wordings=self._wordings | dict(wordings or {})
        )

    @property
    def estimated_error(self) -> float:
        """The percentage of the pictures that belong whose label is expected to be wrong still."""
        belongs = self._mixture[1][self.episode.query]
        return float(100 * (belongs * self._wrong).sum() / belongs.sum().clamp(min=1e-9))

    @cached_property
    def by_person(self) -> np.ndarray:
        """(queries,), whether a person answered."""
        return self._given[self.episode.query].numpy() != UNKNOWN

    @cached_property
    def verdicts(self) -> pd.Series:
        """By file: its label, or None if it is more likely of no class."""
        names = np.array(self.workspace.dataset.labels, dtype=object)[self.result.labels]
        return pd.Series(np.where(self.result.aside, None, names), self._evidence.files, dtype=object)

    def changes_since(self, earlier: "Classification") -> pd.DataFrame:
        """`file, before, after` for each picture whose verdict changed without being answered itself."""
        require_kind(earlier, Classification, "an earlier classification of the same pictures")
        before, after = earlier.verdicts.reindex(self.verdicts.index).to_numpy(), self.verdicts.to_numpy()
        table = pd.DataFrame({"file": self._evidence.files, "before": before, "after": after}, dtype=object)
        return table[(before != after) & ~self.by_person & ~earlier.by_person].reset_index(drop=True)

    def table(self) -> pd.DataFrame:
        """A row for each picture: `file, label, probability, second_label, second_probability, belongs, by_person`.

        Then `p(CLASS)` for each class. Probabilities hold if the picture is of any class, and `belongs` is the
        probability of that.
        """
        result, names = self.result, np.array(self.workspace.dataset.labels, dtype=object)
        rows, probabilities = np.arange(len(result.labels)), result.probabilities.astype(float).round(4)
        second = np.where(np.arange(len(names)) == result.labels[:, None], -1, result.probabilities).argmax(1)
        columns = {
            "file": self._evidence.files,
            "label": names[result.labels],
            "probability": probabilities[rows, result.labels],
            "second_label": names[second],
            "second_probability": probabilities[rows, second],
            "belongs": np.asarray(result.belongs, dtype=float).round(4),
            "by_person": self.by_person,
        }
        return pd.DataFrame(columns | {f"p({name})": probabilities[:, way] for way, name in enumerate(names)})

    def csv(self) -> str:
        """`table()` as text that is safe to open in a spreadsheet."""
        return to_csv(self.table())

    def manifest(self) -> pd.DataFrame:
        """`path, label, by_person` for the examples and the pictures. Those of no class have a blank label."""
        return exports.manifest(self._sorted())

    def save_manifest(self, path: PathLike) -> None:
        """Write `manifest()` as a CSV that fslviz opens as data."""
        exports.save_manifest(self._sorted(), path)

    def copy_to(self, folder: PathLike) -> None:
        """Copy the examples and pictures into class folders, in a new folder. `_unlabeled` gets those of none."""
        exports.copy_to(self._sorted(), folder)

    def zipped(self) -> bytes:
        """What `copy_to` writes, as the content of a zip."""
        return exports.zipped(self._sorted())

    def unanswered(self) -> tuple[Workspace, Episode]:
        """For figures: an episode with the answers in its support, and the other pictures that belong as queries."""
        episode = self._answered(~self.by_person & ~self.result.aside)
        providers = self.workspace.providers
        if self.answers:
            labels = providers.dataset.images["label"].copy()
            labels.iloc[episode.support] = np.array(providers.dataset.labels, dtype=object)[
                episode.support_labels
            ]
            providers = providers.on(
                replace(providers.dataset, images=providers.dataset.images.assign(label=labels))
            )
        view = self.workspace.on(providers)
        return view, replace(episode, dataset=view.dataset)

    def __repr__(self) -> str:
        return repr(self.table().iloc[:, :7])

    def _repr_html_(self) -> str:
        return self.table().iloc[:, :7]._repr_html_()

    @cached_property
    def _given(self) -> Tensor:
        """For each row of the data set: its class, `NONE` or `UNKNOWN`."""
        episode, places = self.episode, self._evidence.places
        ways = {label: way for way, label in enumerate([None, *self.workspace.dataset.labels], start=NONE)}
        given = np.full(len(self.workspace.dataset), UNKNOWN)
        given[episode.support] = episode.support_labels
        given[episode.query[[places[name] for name in self.answers]]] = [
            ways[each] for each in self.answers.values()
        ]
        return torch.from_numpy(given)

    @cached_property
    def _mixture(self) -> tuple[Tensor, Tensor]:
        """For each row: the classes' probabilities, and that of belonging. Any method's questions come from these."""
        names = self._evidence.names(self.workspace, self._given)
        probabilities, belongs = infer(self._evidence.pool, self._given[None], names)
        return probabilities[0], belongs[0]

    @property
    def _wrong(self) -> Tensor:
        return 1 - self._mixture[0][self.episode.query, self.result.labels]

    def _answered(self, queries: np.ndarray) -> Episode:
        given, rows = self._given.numpy(), self.episode.query[queries]
        support = np.flatnonzero(given >= 0)
        return replace(
            self.episode,
            support=support,
            support_labels=given[support],
            query=rows,
            query_labels=np.full(len(rows), -1),
        )

    def _sorted(self) -> exports.Sorted:
        examples = self.workspace.dataset.images.iloc[self.episode.support]
        pictures = pd.DataFrame(
            {"name": self._evidence.files, "label": self.verdicts.to_numpy(), "by_person": self.by_person}
        )
        return exports.Sorted(
            self._evidence.originals, examples[["name", "label"]].assign(by_person=True), pictures
        )

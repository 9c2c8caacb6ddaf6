"""The pictures to classify, with the answers that a person has given so far."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fslviz.analysis.classification import exports, sentences
from fslviz.analysis.classification.answers import Said, Verdicts
from fslviz.analysis.classification.audit import Audit, Check, score_of
from fslviz.analysis.classification.classifier import Classifier
from fslviz.analysis.classification.distilling import distilled
from fslviz.analysis.classification.evidence import Evidence
from fslviz.analysis.classification.label_tables import LEADING, Answer, table_of
from fslviz.analysis.classification.questions import Inquiry, Lessons
from fslviz.analysis.shift import sample_rows
from fslviz.data.episodes.episode import Episode
from fslviz.data.opening import PathLike
from fslviz.data.tables.seals import EXAMPLE, GUESS, PERSON
from fslviz.data.to_classify import names_in
from fslviz.errors import require_count, require_kind, require_range
from fslviz.features.sources.clip import Clip
from fslviz.methods import entry_of
from fslviz.methods.mixture import Mixture
from fslviz.methods.mixture.inference import Inference, infer
from fslviz.methods.mixture.pool import Known
from fslviz.outputs import CLASSIFIER, require_writable, to_csv
from fslviz.progress import tell
from fslviz.storage import key_of
from fslviz.training.quick.account import of_misread_names
from fslviz.workspace import Result, Workspace
from fslviz.workspace.result import BELONGS_ABOVE

UNKNOWN, NONE = -2, -1  # in place of a class
_REFUSALS_FOR_ALL = 3  # If a shifted batch's first answers are all *none of these*, so is the rest.


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    """New pictures with their labels. It shows itself in a notebook, and never changes: `answer` gives a new one.

    Attributes:
        answers: What a person said, by file: a class, or None for none of them.
        lapsed: The answers from a table whose pictures are gone or have changed, each with its `file` and `label`.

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
    _inquiry: Inquiry = field(default_factory=Inquiry)
    lapsed: tuple[Answer, ...] = ()

    @cached_property
    def workspace(self) -> Workspace:
        """The workspace, with any classes that answers added. Pass it to a figure together with `episode`."""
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
        """The episode whose support is the examples, and whose queries are all the new pictures."""
        dataset = self.workspace.dataset
        return replace(self._evidence.episode, classes=np.arange(len(dataset.labels)), dataset=dataset)

    @cached_property
    def result(self) -> Result:
        """The labels, probabilities and `belongs` of `episode`'s queries."""
        method, episode = replace(self._evidence.method, workspace=self.workspace), self.episode
        batch = slice(len(episode.support), None)
        probabilities, belongs = (
            self._mixture.probabilities[0, batch].numpy(),
            self._belongs[batch].numpy().copy(),
        )
        labels, asked = probabilities.argmax(1), self._given[episode.query].numpy() == UNKNOWN
        entry = entry_of(method.name)
        if (
            entry and entry.compares_all_pairs
        ):  # Outsiders would drag its classes. They keep the mixture's label.
            asked &= belongs >= BELONGS_ABOVE
        if not isinstance(method.method, Mixture) and asked.any():
            own = method.run(self._answered(asked))
            # The method has not been checked on these pictures any more than the mixture has.
            guesswork, probabilities = float(self._mixture.guesswork), probabilities.copy()
            labels[asked] = own.labels
            probabilities[asked] = (1 - guesswork) * own.probabilities + guesswork / len(episode.classes)
            belongs[asked] = belongs[asked] if own.belongs is None else own.belongs
        return Result(method.name, episode, labels, probabilities, method.options, belongs)

    @property
    def skipped(self) -> list[tuple[str, str]]:
        """The files that could not be used, each with the reason."""
        return self.workspace.dataset.report.skipped

    @property
    def shifted(self) -> bool:
        """Whether a two-sample test finds the batch unlike the examples. Other class shares alone do not count."""
        return bool(self._evidence.difference.shifted)

    @cached_property
    def misread_names(self) -> list[str]:
        # Notes on the names and wordings that a text encoder cannot read as they were meant.
        readers = (each.source for each in self.workspace.in_use if isinstance(each.source, Clip))
        return [note for source in readers for note in of_misread_names(self.workspace.dataset, source)]

    def questions(self, n: int = 5, besides: Collection[str] = ()) -> list[str]:
        """Return the next `n` files to ask a person about. Some are random and measure the error; the rest teach most.

        Args:
            n: Fewer come if fewer are left.
            besides: Files not to ask about, such as those that were skipped or are being asked already.
        """
        at_random, evidence, first = self._unasked(n, besides), self._evidence, len(self.episode.support)
        askable = self._given == UNKNOWN
        lessons = Lessons(evidence.neighbours, askable * self._mixture.doubt[0] * self._belongs, askable)
        for name in (name for name in besides if name in evidence.places):
            lessons.take(first + evidence.places[name])
        rows = [first + evidence.places[name] for name in at_random]
        mixed = islice(lessons.mixed_with(rows, *self._inquiry.counts(self._audit.scored, besides)), n)
        return self._inquiry.ask({evidence.files[row - first]: is_random for row, is_random in mixed})

    def audit(self, n: int = 10, besides: Collection[str] = ()) -> list[str]:
        """Return the next `n` files of a random sample that measures the error. `besides` is as for `questions`."""
        return self._inquiry.ask(dict.fromkeys(self._unasked(n, besides)[:n], True))

    def answer(
        self, answers: Mapping[Any, Any] | pd.DataFrame | PathLike, new_classes: str | Collection[str] = ()
    ) -> "Classification":
        """Label everything again, with what a person said. To undo that, keep this classification.

        Answers to the random ones of `questions` and to `audit` also measure the error, unless they come in a table.
        A new class starts the measuring again.

        Args:
            answers: By file: a class, a new class, or None for none of them. Or a table with `file` and `label`.
                Of a saved `table()`, only the column `answer` counts, and any label that was typed over.
            new_classes: Classes that the answers may add. A table adds no others, and a dict adds none that looks
                like a slip, such as a misspelt class.
        """
        said, added = Said.of(answers), names_in(new_classes) if isinstance(new_classes, str) else new_classes
        new, lapsed = said.verdicts(self._evidence.pictures, self.workspace.dataset.labels, added)
        inquiry = self._inquiry.after(new, [] if said.in_table else self.checks_by(new))
        return replace(self, answers=self.answers | new, _inquiry=inquiry, lapsed=(*self.lapsed, *lapsed))

    def checks_by(self, answered: Collection[str]) -> list[Check]:
        # The sample is a beginning of the random order, up to the last random question that is answered now. Every
        # open picture in it is scored, so that leaving one out, by whatever means, shows as a skip.
        if not (drawn := {name for name in answered if self._inquiry.asked.get(name)}):
            return []
        order, result, labels = self._evidence.random_order, self.result, self.workspace.dataset.labels
        last = max(turn for turn, name in enumerate(order) if name in drawn)
        done, checks = {*self.answers, *(each.file for each in self._audit.checks)}, []
        for name in (name for name in order[: last + 1] if name not in done):
            place = self._evidence.places[name]
            doubt = round(1 - float(result.probabilities[place, result.labels[place]]), 4)
            guess, aside = labels[result.labels[place]], bool(result.aside[place])
            checks.append(
                Check(name, guess, doubt, aside, round(self._audit.open_share, 6), self._checked_key)
            )
        return checks

    def resumed(
        self, inquiry: Inquiry, senses: Mapping[str, str], wordings: Mapping[str, str]
    ) -> "Classification":
        return replace(
            self,
            _inquiry=inquiry,
            _senses={**self._senses, **senses},
            _wordings={**self._wordings, **wordings},
        )

    def with_classes(
        self, senses: Mapping[str, str] | None = None, wordings: Mapping[str, str] | None = None
    ) -> "Classification":
        """Label everything again, with other meanings of some classes. The arguments are as for the workspace's."""
        self.workspace.with_classes(senses, wordings)  # which checks them
        changed = self.resumed(self._inquiry.after((), ()), senses or {}, wordings or {})
        tell(*(note for note in changed.misread_names if note not in self.misread_names))
        return changed

    @property
    def estimated_error(self) -> float | None:
        """The percentage of the pictures that belong whose label is wrong, as the random questions measure it.

        It is None until ten of those have been answered with a class.
        """
        return self._audit.estimate

    @property
    def error_interval(self) -> tuple[float, float]:
        """The 90% interval `(low, high)` of that error, in percent. Its top holds whenever one stops answering."""
        return self._audit.interval

    def answers_needed(self, goal: float) -> int:
        """Return how many more random answers, all as guessed, would show that the error is under `goal` percent."""
        require_range("The goal, in percent,", goal, 0.1, 100)
        return self._audit.answers_to_show(goal, len(self._evidence.files))

    def summary(self, goal: float | None = None) -> str:
        """Say in a few sentences how the pictures were sorted, how many are wrong, and what to be wary of."""
        return " ".join([*self.warnings(), *self.progress(goal)])

    def progress(self, goal: float | None) -> list[str]:
        needed = None if goal is None else (goal, self.answers_needed(goal))
        return [
            sentences.of_counts(self.result, len(self.answers)),
            *sentences.of_error(self._audit, len(self.verdicts) - len(self.answers), needed),
        ]

    def warnings(self) -> list[str]:
        return [
            *(sentences.of_shift(self._confirmed, self._is_rejected_whole) if self.shifted else []),
            *sentences.of_lapsed([each.file for each in self.lapsed]),
            *sentences.of_one_class(self.result, self.by_person, self.workspace.dataset.labels),
        ]

    def score(self, truth: Mapping[Any, Any] | pd.DataFrame | PathLike) -> pd.Series:
        """Compare the labels with known ones, which are given as for `answer` and are not learnt from.

        Returns:
            `pictures` that have a known class, and in percent of those: `error`, `mean_probability`, and `set_aside`.
            Then the `outsiders` that are known to be of no class, and in percent, `outsiders_set_aside`.
        """
        return score_of(
            self.table(), Said.of(truth).truth(self._evidence.pictures, self.workspace.dataset.labels)
        )

    def classifier(self) -> Classifier:
        """Return a classifier that has learnt from this job, and labels each new picture alone."""
        return distilled(self._evidence, self.workspace, self._known, self.result, self._mixture)

    def save(self, path: PathLike) -> None:
        """Write `classifier()` as one file, for `load_classifier`. It holds no picture and no path."""
        require_writable(path, CLASSIFIER)
        self.classifier().save(path)

    def sides(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        # Up to `most` rows of each side, and the vectors on which `shifted` was tested.
        rows = np.concatenate(
            [sample_rows(each, most) for each in (self.episode.support, self.episode.query)]
        )
        return rows, self._evidence.untouched(torch.from_numpy(rows)).numpy()

    @cached_property
    def by_person(self) -> np.ndarray:
        """A mask (queries,) of the pictures that a person answered."""
        return self._given[self.episode.query].numpy() != UNKNOWN

    @cached_property
    def verdicts(self) -> pd.Series:
        """Each file's label, or None if the picture is more likely of no class."""
        names = np.array(self.workspace.dataset.labels, dtype=object)[self.result.labels]
        return pd.Series(np.where(self.result.aside, None, names), self._evidence.files, dtype=object)

    def changes_since(self, earlier: "Classification") -> pd.DataFrame:
        """Return `file, before, after` for each unanswered picture whose verdict has changed."""
        require_kind(earlier, Classification, "an earlier classification of the same pictures")
        before, after = earlier.verdicts.reindex(self.verdicts.index).to_numpy(), self.verdicts.to_numpy()
        table = pd.DataFrame({"file": self._evidence.files, "before": before, "after": after}, dtype=object)
        return table[(before != after) & ~self.by_person & ~earlier.by_person].reset_index(drop=True)

    def table(self) -> pd.DataFrame:
        """Return a table with a row for each picture.

        Its columns are `file, label, probability, second_label, second_probability, belongs, by_person`. Then come
        `answer`, which is for a person to fill in, the picture's `digest`, and `p(CLASS)` for each class. Probabilities
        assume that the picture is of one of the classes. One whose `belongs` is under 0.5 is set aside, and has no
        label.
        """
        result, labels = self.result, self.workspace.dataset.labels
        return table_of(
            self.workspace.dataset.images.iloc[self.episode.query],
            labels,
            result.labels,
            result.probabilities,
            np.asarray(result.belongs),
            self.by_person,
        )

    def csv(self) -> str:
        """Return `table()` as CSV text that is safe to open in a spreadsheet."""
        return to_csv(self.table())

    def manifest(self) -> pd.DataFrame:
        """Return `path, label, by_person, digest` for the examples and pictures. Those of no class have no label."""
        return exports.manifest(self._sorted())

    def save_manifest(self, path: PathLike) -> None:
        """Write `manifest()` as a CSV that fslviz opens as data."""
        exports.save_manifest(self._sorted(), path)

    def copy_to(self, folder: PathLike) -> None:
        """Copy the examples and pictures into class folders, in a new folder. `_unlabeled` gets those of none."""
        exports.copy_to(self._sorted(), folder)

    def zipped(self) -> bytes:
        """Return the files that `copy_to` writes, as the bytes of a zip."""
        return exports.zipped(self._sorted())

    def unanswered(self) -> tuple[Workspace, Episode]:
        """Return a workspace and an episode for figures, in which the answered pictures have joined the support.

        The queries are the other pictures, without those that are set aside.
        """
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
        return repr(self.table().iloc[:, : LEADING.index("answer")])

    def _repr_html_(self) -> str:
        return self.table().iloc[:, : LEADING.index("answer")]._repr_html_()

    @cached_property
    def _given(self) -> Tensor:
        """The known class of each row of the data set, or else `NONE` or `UNKNOWN`."""
        episode, places = self.episode, self._evidence.places
        ways = {label: way for way, label in enumerate([None, *self.workspace.dataset.labels], start=NONE)}
        given = np.full(len(self.workspace.dataset), UNKNOWN)
        given[episode.support] = episode.support_labels
        given[episode.query[[places[name] for name in self.answers]]] = [
            ways[each] for each in self.answers.values()
        ]
        return torch.from_numpy(given)

    @cached_property
    def _known(self) -> Known:
        rows = (self._given >= 0).nonzero()[:, 0]
        return Known(rows, self._given[None, rows], (self._given == NONE).nonzero()[:, 0])

    @cached_property
    def _mixture(self) -> Inference:
        """The mixture's inference for every row of the data set. It chooses the questions, whatever the method is."""
        return infer(self._evidence.pool(self.workspace, self._known), self._known, self._evidence.constants)

    @cached_property
    def _belongs(self) -> Tensor:
        """Each row's probability of being of one of the classes.

        It is capped in a shifted batch, because only a person can tell whether that shows the same classes.
        """
        belongs = self._mixture.belongs[0]
        if not self.shifted:
            return belongs
        most = 0.5 ** len(self.answers) if self._is_rejected_whole else 1 - 0.5 ** (1 + self._confirmed)
        return belongs.where(self._given != UNKNOWN, belongs.clamp(max=most))

    @cached_property
    def _checked_key(self) -> str:
        method, view = self._evidence.method, self._evidence.method.workspace
        classes = sorted(self.workspace.dataset.labels), self._senses, self._wordings
        features = view.backbones, view.space, view.pooling
        return key_of(self._evidence.key, classes, method.name, method.options, features)[:12]

    @cached_property
    def _audit(self) -> Audit:
        unanswered = len(self._evidence.files) - len(self.answers)
        confirmed = sum(each is not None for each in self.answers.values())
        checks = {each.file: each for each in reversed(self._inquiry.checks) if each.of == self._checked_key}
        return Audit(
            [*checks.values()][::-1], self.answers, unanswered and unanswered / (unanswered + confirmed)
        )

    @property
    def _confirmed(self) -> int:
        """The number of answers that name one of the original classes."""
        first = set(self._evidence.method.workspace.dataset.labels)
        return sum(each in first for each in self.answers.values())

    @property
    def _is_rejected_whole(self) -> bool:
        return len(self.answers) >= _REFUSALS_FOR_ALL and not any(self.answers.values())

    def _unasked(self, n: int, besides: Collection[str]) -> list[str]:
        require_count("n", n, 0, 10**9)
        require_kind(besides, list | tuple | set, "a list of files")
        passed_over = {*besides, *self.answers}
        return [name for name in self._evidence.random_order if name not in passed_over]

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
        examples, pictures = (
            self.workspace.dataset.images[["name", "label", "digest"]].iloc[rows]
            for rows in (self.episode.support, self.episode.query)
        )
        origins = np.where(self.by_person, PERSON, GUESS)
        return exports.Sorted(
            self._evidence.originals,
            examples.assign(by_person=True, origin=EXAMPLE),
            pictures.assign(label=self.verdicts.to_numpy(), by_person=self.by_person, origin=origins),
        )

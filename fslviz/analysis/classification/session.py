"""A job while someone works on it: its classification, the questions on screen, and what the last step changed."""

import uuid
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import pandas as pd

from fslviz.analysis.classification.answers import Pictures, Said, UnknownClasses, Verdicts
from fslviz.analysis.classification.audit import Check
from fslviz.analysis.classification.jobs import Event, Job, Progress
from fslviz.analysis.classification.label_tables import Answer
from fslviz.analysis.classification.questions import Inquiry
from fslviz.analysis.classification.state import Classification
from fslviz.data.unlabelled import ToClassify
from fslviz.errors import FslvizError

QUESTIONS = 4


class LabellingSession:
    def __init__(self, job: Job, given: ToClassify) -> None:
        self.job, self.given = job, given
        self._pictures = Pictures.of(given.dataset.images.iloc[given.episode.query], given.originals)
        self._digests = self._pictures.digests
        self.progress, self.asked, self.changes = (
            Progress(),
            list[str](),
            pd.DataFrame(columns=["file", "before", "after"]),
        )
        self.inquiry = Inquiry()
        self.news: list[Event] = []  # the events that caused `changes`
        self.lapsed = 0  # answers whose pictures are gone or have changed
        self.refused: dict[str, str] = {}  # the reason for each refused event, by its id
        self._shown: tuple[Classification, int, Classification] | None = (
            None  # the start, the events, the result
        )

    def record(self, event: Mapping[str, Any]) -> None:
        """Log an event from the page, or note why it is refused.

        It has an `id`, and either `answers` by file with any `new` classes, a file to `skip`, or a step to `undo`.
        """
        logged: dict[str, Any] = {"id": str(event["id"])[:40]}
        if any(each["id"] == logged["id"] for each in self.job.events()):
            return
        try:
            if "answers" in event:
                if not isinstance(event["answers"], Mapping):  # Text would be taken for a path.
                    raise FslvizError("Answers go by file.")
                said = replace(
                    Said.of(event["answers"]), in_table=True
                )  # so that every new class must be named
                logged["answers"] = self._entries(said, [*map(str, event.get("new", ()))])[0]
            else:
                logged |= (
                    {"skip": str(event["skip"])} if "skip" in event else {"undo": str(event["undo"])[:40]}
                )
        except FslvizError as error:
            self.refused.setdefault(logged["id"], str(error))
            return
        self.job.add(logged | self._what_it_measures(logged))

    def _what_it_measures(self, step: Event) -> Event:
        """Return the `checks` and `lessons` to log with a step. Checks score the guess from before the answer."""
        if not self._shown or "answers" not in step:
            return {}
        files = _files_of(step)
        checks = [
            asdict(each) | {"digest": self._digests[each.file]} for each in self._shown[2].checks_by(files)
        ]
        return {
            name: value
            for name, value in (("checks", checks), ("lessons", self.inquiry.lessons_in(files)))
            if value
        }

    def refusals_to_tell(self) -> list[str]:
        """Return the reasons for refused events that have not been returned before."""
        reasons = list(filter(None, self.refused.values()))
        self.refused = dict.fromkeys(self.refused, "")
        return reasons

    def unknown_classes(self, said: Said) -> list[str]:
        try:
            self._entries(said, ())
        except UnknownClasses as error:
            return error.names
        return []

    def record_table(self, said: Said, new_classes: Collection[str] = ()) -> tuple[int, int]:
        """Log a table's answers, and return how many were taken and how many lapsed.

        A lapsed answer is logged too if it has a digest, in case its picture returns.
        """
        entries, lapsed = self._entries(said, new_classes)
        waiting = [
            {"file": each.file, "digest": each.digest, "label": each.label} for each in lapsed if each.digest
        ]
        self.job.add({"id": uuid.uuid4().hex[:12], "answers": [*entries, *waiting]})
        return len(entries), len(lapsed)

    def record_meaning(self, kind: str, label: str, text: str | None) -> None:
        """Log a class's new sense or wording. `kind` is `senses` or `wordings`, and None undoes the change."""
        self.job.add({"id": uuid.uuid4().hex[:12], kind: {label: text if kind == "senses" else text or ""}})

    def classification(self, start: Classification) -> Classification:
        """Return `start` with the whole log applied. Questions that were on screen keep their places."""
        events = self.job.events()
        if self._shown and self._shown[0] is start and self._shown[1] == len(events):
            return self._shown[2]
        progress = Progress.of(events)
        answers = self._answers(progress)
        done = start.answer(answers, set(filter(None, answers.values())))
        labels = done.workspace.dataset.labels
        senses, wordings = (
            {label: text for label, text in each.items() if label in labels}
            for each in (progress.senses, progress.wordings)
        )
        skipped = [step["skip"] for step in progress.steps if "skip" in step]
        standing = {step["id"] for step in progress.steps}
        undone = [step for step in self.progress.steps if step["id"] not in standing][:1]
        again = {
            name: "checks" in step
            for step in undone
            if len(files := _files_of(step)) == 1
            for name in files
            if name in self._digests
        }
        kept = again | {name: self.inquiry.asked[name] for name in self.asked}
        kept = dict(
            [each for each in kept.items() if each[0] not in done.answers and each[0] not in skipped][
                :QUESTIONS
            ]
        )
        lessons = sum(step.get("lessons", 0) for step in progress.steps)
        self.inquiry = Inquiry(self._checks(progress), lessons, kept)
        done, asked = done.resumed(self.inquiry, senses, wordings), list(kept)
        asked += done.questions(QUESTIONS - len(asked), [*asked, *skipped])
        _, seen, earlier = (
            self._shown if self._shown and self._shown[0] is start else (start, len(events), done)
        )
        self.progress, self.asked, self.changes = progress, asked, done.changes_since(earlier)
        self._shown, self.news = (start, len(events), done), events[seen:]
        return done

    def _checks(self, progress: Progress) -> tuple[Check, ...]:
        logged = (each for step in progress.steps for each in step.get("checks", ()))
        return tuple(
            Check(name, *(each[field.name] for field in fields(Check)[1:]))
            for each in logged
            if (name := self._pictures.find(each["file"], each["digest"]))
        )

    def _entries(self, said: Said, new_classes: Collection[str]) -> tuple[list[Event], list[Answer]]:
        logged = (
            each["label"] for step in Progress.of(self.job.events()).steps for each in step.get("answers", ())
        )
        labels = list(dict.fromkeys([*self.given.dataset.labels, *filter(None, logged)]))
        verdicts, lapsed = said.verdicts(self._pictures, labels, new_classes)
        return [
            {"file": name, "digest": self._digests[name], "label": label} for name, label in verdicts.items()
        ], lapsed

    def _answers(self, progress: Progress) -> Verdicts:
        """Return the logged answers by picture. An answer follows a renamed picture, and lapses for a changed one."""
        answers, lapsed = dict[str, str | None](), set[str]()
        for each in (each for step in progress.steps for each in step.get("answers", ())):
            if name := self._pictures.find(each["file"], each["digest"]):
                answers[name] = each["label"]
            else:
                lapsed.add(each["digest"])
        self.lapsed = len(lapsed)
        return answers


def _files_of(step: Mapping[str, Any]) -> list[str]:
    return [step["skip"]] if "skip" in step else [each["file"] for each in step["answers"]]

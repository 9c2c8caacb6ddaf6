"""A labelling job: where its pictures are, and a log of all that a person did. docs/labelling.md has the format."""

import io
import json
import os
import re
import shutil
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from fslviz.data.files import Files, open_files
from fslviz.data.images import is_image
from fslviz.data.names import value_key
from fslviz.data.to_classify import example_files, folder_or_zip
from fslviz.data.unlabelled import Originals
from fslviz.errors import FslvizError
from fslviz.storage import FORMAT_VERSION, data_dir, digest, key_of, replacing, write_json

CARD, LOG = "job.json", "answers.jsonl"
_ID = re.compile("[0-9a-f]{12}")

_MARKS, _MOST_SOUGHT = 8, 500  # the files that identify a folder, and the most folders searched for it
_NEWER = "The job in {} was written by a newer fslviz. Upgrade to open it."

Event = dict[str, Any]
Mark = tuple[str, str]  # a file's name and digest


@dataclass
class Progress:
    """The state that replaying a job's log gives: its steps, senses and wordings."""

    steps: list[Event] = field(default_factory=list)  # the answers and skips that were not undone
    senses: dict[str, str] = field(default_factory=dict)
    wordings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, events: Sequence[Event]) -> "Progress":
        progress = cls()
        for event in events:
            if event.get("undo") is True:  # as fslviz logged it before an undo named its step
                del progress.steps[-1:]
            elif "undo" in event:
                progress.steps = [step for step in progress.steps if step["id"] != event["undo"]]
            elif "answers" in event or "skip" in event:
                progress.steps.append(event)
            progress.senses |= event.get("senses", {})
            progress.wordings |= event.get("wordings", {})
        progress.senses = {label: synset for label, synset in progress.senses.items() if synset}
        return progress


class Job:
    """A labelling job's card and log. Without a `folder` it is kept in memory only, as in a classroom."""

    def __init__(self, card: dict[str, Any], folder: Path | None, originals: Originals | None = None) -> None:
        self.card, self.folder, self._originals = card, folder, originals
        self.damaged_lines = 0
        self._events: list[Event] = []
        self._bytes_read, self._first_line = 0, b""
        self._unstored: list[Event] = []  # the events to write again, if the job was deleted elsewhere
        self._was_kept = False

    @classmethod
    def of(cls, originals: Originals, names: Sequence[str], title: str, stored: bool) -> "Job":
        """Return the job for these pictures, examples and names. A stored job is found even after a rename."""
        sides = vars(originals)
        identity = [files and (files.location or _contents(files)) for files in sides.values()]
        card: dict[str, Any] = {
            "id": key_of(identity, _keys(names))[:12],
            "title": title,
            "names": list(names),
        }
        card |= {side: files and (files.location or f"{side}.zip") for side, files in sides.items()}
        if not stored:
            return cls(card, None, originals)
        jobs = stored_jobs()[0]
        for job in sorted(jobs, key=lambda job: any(job.card[side] != card[side] for side in sides)):
            if _keys(job.card["names"]) == _keys(names) and all(
                job.has(side, files, card["id"]) for side, files in sides.items()
            ):
                return job.moved_to(originals)
        while any(job.id == card["id"] for job in jobs):  # A job whose folders moved has this id.
            card["id"] = key_of(card["id"])[:12]
        if _stored_card(folder := jobs_dir() / card["id"]).get("format_version", 0) > FORMAT_VERSION:
            raise FslvizError(_NEWER.format(folder))
        return cls(card, folder, originals)

    @classmethod
    def stored(cls, job_id: str) -> "Job":
        folder = jobs_dir() / job_id
        if not (_ID.fullmatch(job_id) and any((folder / name).is_file() for name in (CARD, LOG))):
            raise FslvizError(
                "The link asks for a labelling job that was deleted, or is not on this machine."
            )
        if not (card := _stored_card(folder)):
            raise FslvizError(
                f"{folder / CARD} is damaged. The answers are safe in {LOG} beside it, and come back when you "
                "start a job with the same pictures, examples and names."
            )
        if card["format_version"] > FORMAT_VERSION:
            raise FslvizError(_NEWER.format(folder))
        job = cls(card | {"id": job_id}, folder)
        job._was_kept = True
        return job

    @property
    def id(self) -> str:
        return self.card["id"]

    @property
    def deleted(self) -> bool:
        """Whether the job was deleted while it was open here. The next answer stores all of it again."""
        self.events()
        return bool(self.folder and self._was_kept and (self._unstored or not (self.folder / CARD).is_file()))

    def originals(self) -> Originals:
        if self._originals is None:
            pictures = self._whereabouts("pictures")
            examples = self.card["examples"] and example_files(self._whereabouts("examples"), pictures)
            self.moved_to(Originals(examples, folder_or_zip(pictures)))
        assert self._originals
        return self._originals

    def has(self, side: str, files: Files | None, new_id: str = "") -> bool:
        """Return whether `files` are the job's examples or pictures, as `side` says.

        They are if they lie in the same place, or if the old place is gone and most sampled files match. Uploads are
        compared by their contents.
        """
        place = self.card[side]
        if not (files and place):
            return not (files or place)
        if not files.location or place == f"{side}.zip":  # Uploads are known by their contents, as the id is.
            return (
                not files.location
                and place == f"{side}.zip"
                and (new_id == self.id or _holds(self._uploads(side), files))
            )
        return place == files.location or (not Path(place).exists() and _has_most(files, self._marks(side)))

    def with_pictures(self, pictures: Files) -> "Job":
        self.moved_to(Originals(None, pictures))
        self._originals = None  # Its examples are still to be found.
        return self

    def moved_to(self, originals: Originals) -> "Job":
        places = {
            side: files.location
            for side, files in vars(originals).items()
            if files and files.location and self.card[side] != f"{side}.zip"
        }
        self._originals = originals
        if self.folder and any(self.card[side] != place for side, place in places.items()):
            self.card |= places | {"title": places.get("pictures", self.card["title"])}
            write_json(self.folder / CARD, self.card)
        return self

    def _uploads(self, side: str) -> Files | None:
        with suppress(FslvizError, OSError):
            return open_files((self.folder or Path()) / self.card[side])
        return None

    def _marks(self, side: str) -> list[Mark]:
        """Return the names and digests of a few of a side's files. Older cards have none, and use answered pictures."""
        answered = [
            (each["file"], each["digest"]) for event in self.events() for each in event.get("answers", ())
        ]
        return self.card.get("marks", {}).get(side) or (answered[:_MARKS] if side == "pictures" else [])

    def _whereabouts(self, side: str) -> Path:
        """Return the path of the examples or pictures. A renamed folder is looked for beside its old place."""
        assert self.folder
        path = self.folder / self.card[side]
        if path.exists():
            return path
        found, marks = [], self._marks(side)
        with suppress(OSError):
            for other in islice(path.parent.iterdir(), _MOST_SOUGHT) if marks else ():
                with suppress(FslvizError, OSError):
                    if (other.is_dir() or other.suffix == path.suffix == ".zip") and _has_most(
                        open_files(other), marks
                    ):
                        found.append(other)
        if len(found) != 1:
            raise FslvizError(
                f"This job's {side} are no longer at {path}. Give the present paths of its examples and pictures "
                "below, and it goes on with its answers."
            )
        return found[0]

    def keep(self) -> None:
        """Store the job's card and any uploads, unless they are stored already."""
        if self.folder is None:
            return
        stored, sides = _stored_card(self.folder), vars(self.originals())
        if "marks" not in stored:
            for side, files in sides.items():
                if (
                    files
                    and self.card[side] == f"{side}.zip"
                    and not (self.folder / self.card[side]).exists()
                ):
                    _store_uploads(files, self.folder / self.card[side])
            self.card["marks"] = {side: _marks_of(files) for side, files in sides.items() if files}
            write_json(self.folder / CARD, self.card)
        self._was_kept = True

    def events(self) -> list[Event]:
        """Return all logged events, including those from other tabs. A line that a crash cut short is skipped."""
        if not self.folder:
            return self._events
        path = self.folder / LOG
        with path.open("rb") if path.is_file() else io.BytesIO() as log:
            if (
                self._bytes_read and log.readline() != self._first_line
            ):  # It was deleted, and may have begun anew.
                self._unstored, self._bytes_read = list(self._events), 0
            log.seek(self._bytes_read)
            for line in (line for line in log if line.endswith(b"\n")):
                self._first_line = self._first_line if self._bytes_read else line
                self._bytes_read += len(line)
                try:
                    event = _checked(json.loads(line))
                except (ValueError, KeyError, TypeError, AttributeError):
                    self.damaged_lines += bool(line.strip())
                    continue
                if event in self._unstored:
                    self._unstored.remove(event)
                else:
                    self._events.append(event)
        return self._events

    def add(self, event: Event) -> None:
        """Append an event to the log, and flush it to the disk. An event whose id is logged already is ignored."""
        if any(event["id"] == each["id"] for each in self.events()):
            return
        if self.folder is None:
            self._events.append(event)
            return
        self.keep()
        lines = b"".join(json.dumps(each).encode() + b"\n" for each in (*self._unstored, event))
        try:
            with (self.folder / LOG).open("ab") as log:
                log.write(b"\n" * (log.tell() > self._bytes_read) + lines)
                log.flush()
                os.fsync(log.fileno())
        except OSError as error:
            raise FslvizError(
                f"The answer cannot be stored in {self.folder}: {error.strerror or error}."
            ) from error

    def delete(self) -> None:
        """Delete the job's answers and uploads. Pictures that it only points to are kept."""
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)


def jobs_dir() -> Path:
    return data_dir() / "jobs"


def stored_jobs() -> tuple[list[Job], list[str]]:
    """Return the stored jobs, most recently changed first, and an error message for each that cannot be opened."""
    jobs, faults, changed = [], [], dict[str, float]()
    for path in jobs_dir().glob("*/*"):
        with suppress(OSError):
            if path.name in (CARD, LOG) and _ID.fullmatch(job_id := path.parent.name):
                changed[job_id] = max(changed.get(job_id, 0), path.stat().st_mtime)
    for job_id in sorted(changed, key=changed.__getitem__, reverse=True):
        try:
            jobs.append(Job.stored(job_id))
        except FslvizError as error:
            faults.append(str(error))
    return jobs, faults


def _stored_card(folder: Path) -> dict[str, Any]:
    """Read a job's card. Return an empty dict if it is missing or damaged."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        card = json.loads((folder / CARD).read_bytes())
        if card["format_version"] <= FORMAT_VERSION:
            "".join([card["title"], card["pictures"], card["examples"] or "", *card["names"]])
        return card
    return {}


def _store_uploads(files: Files, path: Path) -> None:
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name in files.names:
            archive.writestr(name, files.read(name))


def _keys(names: Sequence[str]) -> list[str]:
    return sorted(map(value_key, names))


def _contents(files: Files, names: Sequence[str] | None = None) -> list[Mark]:
    return [(name, digest(files.read(name))) for name in (files.names if names is None else names)]


def _marks_of(files: Files) -> list[Mark]:
    names = list(filter(is_image, files.names))
    with suppress(FslvizError):
        return _contents(files, names[:: len(names) // _MARKS + 1])
    return []


def _holds(stored: Files | None, files: Files) -> bool:
    return stored is not None and stored.names == files.names and _contents(stored) == _contents(files)


def _has_most(files: Files, marks: list[Mark]) -> bool:
    """Return whether `files` has most of the marked files unchanged. It is True if there are no marks."""
    found = 0
    for name, content in marks:
        with suppress(FslvizError, KeyError):
            found += digest(files.read(name)) == content
    return 2 * found > len(marks) or not marks


def _checked(event: Event) -> Event:
    """Return the event, or raise an error if a field is missing or has the wrong type."""
    texts = [event["id"], event.get("skip", "")]
    for each in event.get("answers", ()):
        texts += [each["file"], each["digest"], each["label"] or ""]
    texts += [text or "" for kind in ("senses", "wordings") for text in event.get(kind, {}).values()]
    numbers = [event.get("lessons", 0)]
    for check in event.get("checks", ()):
        texts += [check[key] for key in ("file", "digest", "guess", "of")]
        numbers += [check[key] for key in ("doubt", "set_aside", "open_share")]
    sum(numbers)
    "".join(texts)
    return event

"""A labelling job: where its pictures are, and a log of all that a person did. docs/labelling.md has the format."""

import json
import os
import re
import shutil
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fslviz.data.files import Files
from fslviz.data.names import value_key
from fslviz.data.opening import existing
from fslviz.data.to_classify import example_files, folder_or_zip
from fslviz.data.unlabelled import Originals
from fslviz.errors import FslvizError
from fslviz.storage import FORMAT_VERSION, data_dir, digest, key_of, replacing, write_json

CARD, LOG = "job.json", "answers.jsonl"
_ID = re.compile("[0-9a-f]{12}")

Event = dict[str, Any]


@dataclass
class Progress:
    """What the log comes to."""

    steps: list[Event] = field(default_factory=list)  # the answers and skips that were not undone
    senses: dict[str, str] = field(default_factory=dict)
    wordings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, events: Sequence[Event]) -> "Progress":
        progress = cls()
        for event in events:
            if event.get("undo"):
                del progress.steps[-1:]
            elif "answers" in event or "skip" in event:
                progress.steps.append(event)
            progress.senses |= event.get("senses", {})
            progress.wordings |= event.get("wordings", {})
        progress.senses = {label: synset for label, synset in progress.senses.items() if synset}
        return progress


class Job:
    """Without a `folder` it lives in memory alone, as a class's visitors' jobs do."""

    def __init__(self, card: dict[str, Any], folder: Path | None, originals: Originals | None = None) -> None:
        self.card, self.folder, self._originals = card, folder, originals
        self.damaged_lines = 0
        self._events: list[Event] = []
        self._bytes_read = 0

    @classmethod
    def of(cls, originals: Originals, names: Sequence[str], title: str, stored: bool) -> "Job":
        """The same pictures, examples and names are the same job, with its answers so far."""
        sides = {"examples": originals.examples, "pictures": originals.pictures}
        identity = [files and (files.location or _contents(files)) for files in sides.values()]
        card: dict[str, Any] = {
            "id": key_of(identity, sorted(map(value_key, names)))[:12],
            "title": title,
            "names": list(names),
        }
        card |= {side: files and (files.location or f"{side}.zip") for side, files in sides.items()}
        return cls(card, jobs_dir() / card["id"] if stored else None, originals)

    @classmethod
    def stored(cls, job_id: str) -> "Job":
        folder = jobs_dir() / job_id
        if not (_ID.fullmatch(job_id) and (folder / CARD).is_file()):
            raise FslvizError("The link asks for a labelling job that is not on this machine.")
        try:
            card = json.loads((folder / CARD).read_bytes())
            newer = card["format_version"] > FORMAT_VERSION
            card = (
                card
                if newer
                else {key: card[key] for key in ("id", "title", "names", "examples", "pictures")}
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FslvizError(f"{folder / CARD} is damaged. The answers are in {LOG} beside it.") from error
        if newer:
            raise FslvizError(f"{folder} was written by a newer fslviz. Upgrade to open it.")
        return cls(card, folder)

    @property
    def id(self) -> str:
        return self.card["id"]

    def originals(self) -> Originals:
        if self._originals is None:
            assert self.folder
            pictures = existing(self.folder / self.card["pictures"], "folder of pictures")
            examples = self.card["examples"] and example_files(self.folder / self.card["examples"], pictures)
            self._originals = Originals(examples, folder_or_zip(pictures))
        return self._originals

    def keep(self) -> None:
        """Store it, with any uploads, unless that is done."""
        if self.folder is None or (self.folder / CARD).is_file():
            return
        for side, files in vars(self.originals()).items():
            if files and not files.location:
                with (
                    replacing(self.folder / self.card[side]) as scratch,
                    zipfile.ZipFile(scratch, "w") as archive,
                ):
                    for name in files.names:
                        archive.writestr(name, files.read(name))
        write_json(self.folder / CARD, self.card)

    def events(self) -> list[Event]:
        """Those from another tab too. A line that a crash cut short is passed over."""
        if self.folder:
            with suppress(FileNotFoundError), (self.folder / LOG).open("rb") as log:
                log.seek(self._bytes_read)
                for line in (line for line in log if line.endswith(b"\n")):
                    self._bytes_read += len(line)
                    try:
                        self._events.append(_checked(json.loads(line)))
                    except (ValueError, KeyError, TypeError, AttributeError):
                        self.damaged_lines += bool(line.strip())
        return self._events

    def add(self, event: Event) -> None:
        """It is on the disk when this returns. An event with a known id has been added before."""
        if any(event["id"] == each["id"] for each in self.events()):
            return
        if self.folder is None:
            self._events.append(event)
            return
        self.keep()
        try:
            with (self.folder / LOG).open("ab") as log:
                log.write(b"\n" * (log.tell() > self._bytes_read) + json.dumps(event).encode() + b"\n")
                log.flush()
                os.fsync(log.fileno())
        except OSError as error:
            raise FslvizError(
                f"The answer cannot be stored in {self.folder}: {error.strerror or error}."
            ) from error

    def delete(self) -> None:
        """Its answers and uploads. Pictures that it only points to stay."""
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)


def jobs_dir() -> Path:
    return data_dir() / "jobs"


def stored_jobs() -> list[Job]:
    """The one that was last worked on comes first."""
    jobs = []
    folders = [card.parent for card in jobs_dir().glob(f"*/{CARD}")]
    for folder in sorted(folders, key=lambda each: -max(path.stat().st_mtime for path in each.iterdir())):
        with suppress(FslvizError):
            jobs.append(Job.stored(folder.name))
    return jobs


def _contents(files: Files) -> list[tuple[str, str]]:
    return [(name, digest(files.read(name))) for name in files.names]


def _checked(event: Event) -> Event:
    """Raises if a part is missing or of another kind."""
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

"""A labelling job that a visitor has open on `/classify`, with the results that are kept between clicks."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from fslviz.analysis.classification import DEFAULT_METHOD, Classification
from fslviz.analysis.classification.jobs import Job
from fslviz.analysis.classification.opening import begin
from fslviz.analysis.classification.session import LabellingSession
from fslviz.data.unlabelled import ToClassify
from fslviz.figures.labelling import large_picture
from fslviz.workspace import Workspace


class OpenJob:
    def __init__(self, job: Job, given: ToClassify, workspace: Workspace) -> None:
        self.session, self.workspace = LabellingSession(job, given), workspace
        self.large_picture = lru_cache(64)(partial(large_picture, given.dataset))
        self.start = lru_cache(4)(self._start)
        self.fault = ""  # in storing the last answers

    def _start(self, workspace: Workspace, method: str | None, lam: float | None) -> Classification:
        given, options = self.session.given, dict[str, Any]({} if lam is None else {"lam": lam})
        return begin(workspace, given.episode, given.originals, method or DEFAULT_METHOD, **options)


@dataclass
class Inside:
    """A job that the other pages show, with the method that was chosen when **Look inside** was used."""

    session: LabellingSession
    start: Classification
    pictures: str | None  # as the link names it, if the job is stored
    events: int | None = None  # how many of the job's events those pages have been given

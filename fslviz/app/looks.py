"""The route by which a figure asks for a closer look. It runs no page, so a page that shows no map pays nothing."""

import threading
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import wait
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from starlette.responses import JSONResponse, Response

from fslviz.app.work.cores import use_cores
from fslviz.app.work.jobs import JOBS, BackgroundJob
from fslviz.app.work.turns import in_background
from fslviz.errors import FslvizError

if TYPE_CHECKING:
    from fslviz.figures.closer import Closer

CLOSERS: "WeakValueDictionary[str, Closer]" = WeakValueDictionary()
"""By an address that holds the visit's random id, and so is known only to that visitor's browser."""

_PATIENCE, _GIVEN_UP = 1.5, 4.0  # seconds: for one answer, and until a job that nobody asks for is dropped
_PRIVATE = {"Cache-Control": "no-store"}


def look(address: str, what: str, parameters: Mapping[str, str]) -> Response:
    try:
        if (closer := CLOSERS.get(address)) is None:
            raise FslvizError("The server no longer has this figure. Reload the page.")
        row = _place(parameters.get("row", ""), len(closer.workspace.dataset))
        if what == "original":
            content, kind = closer.original(row)
            return Response(content, media_type=kind, headers=_PRIVATE)
        answer = closer.about(row) if what == "about" else _of_decision(closer, row, what, parameters)
        return JSONResponse(answer, headers=_PRIVATE)
    except FslvizError as error:
        return JSONResponse({"error": str(error)}, headers=_PRIVATE)


def _of_decision(closer: "Closer", row: int, what: str, parameters: Mapping[str, str]) -> dict[str, Any]:
    from fslviz.figures.closer import download_for  # which loads torch

    if not (decisions := closer.deciding(row)):
        raise FslvizError("Only a query that a method has labelled has a heat map.")
    decision = decisions[_place(parameters.get("decision", ""), len(decisions))]
    query, needs = decision.query_at(row) or 0, download_for(decision)
    if needs and parameters.get("download") != "1":
        return {"needs": needs}
    if what == "heat":
        return _when_done((decision, query), lambda: decision.payload(query, decision.heat(query)))
    ways, more = (
        tuple(_place(each, count) for each in parameters.get(name, "").split(",")[:2] if each)
        for name, count in (("ways", len(decision.episode.classes)), ("more", len(closer.workspace.dataset)))
    )
    return _when_done((decision, query, ways, more), lambda: decision.matches(query, ways, more))


def _when_done(key: Hashable, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The result, or what it waits for. Each request keeps the job alive a little longer."""

    def run() -> dict[str, Any]:
        use_cores(1)
        with in_background():
            return compute()

    def release(everyone: bool) -> None:
        JOBS.release(lambda owner, each: each is job and (everyone or owner is request), keep=False)

    job: BackgroundJob = JOBS.ask(request := object(), "looks", key, run, megabytes=0)
    if wait([job.future], _PATIENCE).done:
        release(everyone=True)
        return job.future.result()
    timer = threading.Timer(_GIVEN_UP, release, [False])
    timer.daemon = True
    timer.start()
    return {"waiting": job.doing or "Waiting for the backbones…", "share": job.share_done if job.doing else 0}


def _place(text: str, count: int) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) < count):
        raise FslvizError("The figure asked for a picture that the server does not have. Reload the page.")
    return int(text)

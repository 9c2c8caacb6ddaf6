"""`/classify`: label new pictures from a few examples or from names, and answer questions on them."""

from functools import cache

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fslviz.analysis.classification import DEFAULT_METHOD
from fslviz.analysis.classification.jobs import Job, Progress, stored_jobs
from fslviz.analysis.classification.opening import workspace_for
from fslviz.app.access import on_this_machine
from fslviz.app.callbacks import guarded
from fslviz.app.link import Link
from fslviz.app.open_job import Inside, OpenJob
from fslviz.app.parts.text import plain
from fslviz.app.views.classify.answering import answering, as_episode, fits_an_episode
from fslviz.app.views.classify.form import job_form
from fslviz.app.views.classify.uploads import forget_pictures
from fslviz.app.visit import visit
from fslviz.data.demo import sample_files
from fslviz.data.names import OWN_PICTURES
from fslviz.data.tables.columns import UnclearColumns
from fslviz.data.unlabelled import Originals, ToClassify, load_unlabelled
from fslviz.errors import FslvizError
from fslviz.features.downloads import default_backbones, download_notice
from fslviz.figures.style import count_of
from fslviz.workspace import Workspace

_JOBS_LISTED = 20


def show(link: Link, heading: DeltaGenerator) -> None:
    try:
        _open_what_is_wanted(link)
    except FslvizError as error:
        _close(link)
        st.warning(plain(str(error)))
    if (opened := visit().open_job) and opened.session.job.id == link.wanted("job"):
        link.keep("job")
        answering(opened, link, heading, lambda: _close(link))
        return
    if heading.button("Try sample pictures", icon=":material/photo_library:"):
        _begin(Job.of(_sample_files(), (), "The sample pictures", on_this_machine()), link)
    st.write(
        "Give a few examples of your classes, or only their names. Every picture gets a label, and your answers "
        "to a few questions mend the rest."
    )
    if notice := download_notice(default_backbones()):
        st.caption(plain(notice))
    with st.container(key="form"):
        if job := job_form():
            _begin(job, link)
    if on_this_machine():
        _earlier_jobs(link)


def _begin(job: Job, link: Link) -> None:
    _close(link)
    visit().job_to_open = job  # Opening may be stopped, and then goes on in a later run.
    st.rerun()


def _open_what_is_wanted(link: Link) -> None:
    opened, wanted, job = visit().open_job, link.wanted("job"), visit().job_to_open
    if not job and wanted and on_this_machine() and not (opened and opened.session.job.id == wanted):
        job = Job.stored(wanted)
    if job:
        opened = _started(job)  # What cannot be labelled is not kept.
        job.keep()
        _drop_job(link)
        forget_pictures()
        visit().open_job = opened
        link.want("job", job.id)


def _started(job: Job) -> OpenJob:
    is_samples = job.originals() is _sample_files()
    given, workspace = (
        _samples()
        if is_samples
        else _opened(job.originals(), job.card["names"], job.card["examples"], bool(job.events()))
    )
    opened = OpenJob(job, given, workspace)
    opened.start(workspace, None, None)
    return opened


def update_own_pictures(link: Link) -> None:
    """Give another page the job as it stands now. A link may name a stored job that is not open."""
    own, wanted = visit(), link.wanted("pictures")
    if wanted and on_this_machine() and not (own.inside and own.inside.pictures == wanted):
        job_id, _, method = wanted.partition(":")
        opened = _started(Job.stored(job_id))
        known = method if method in opened.workspace.method_names and method != DEFAULT_METHOD else None
        own.inside = Inside(opened.session, opened.start(opened.workspace, known, None), wanted)
    if (inside := own.inside) and inside.events != (events := len(inside.session.job.events())):
        done = inside.session.classification(inside.start)
        own.own_pictures = as_episode(done) if fits_an_episode(done) else None
        inside.events = events


def _opened(
    originals: Originals, names: list[str], examples: str | None, has_answers: bool = False
) -> tuple[ToClassify, Workspace]:
    try:
        given = load_unlabelled(originals, names)
    except (
        UnclearColumns
    ) as error:  # A job that began before this was asked goes on with its folders as classes.
        if not (has_answers and error.layout):
            raise
        given = load_unlabelled(originals, names, error.layout)
    return given, workspace_for(
        given, examples if originals.examples and originals.examples.location == examples else None
    )


@cache
def _sample_files() -> Originals:
    return Originals(*sample_files())


@cache
def _samples() -> tuple[ToClassify, Workspace]:
    """Nobody's own, so a whole class shares one embedding."""
    return _opened(_sample_files(), [], None)


def _drop_job(link: Link) -> None:
    if link.wanted("data") == OWN_PICTURES:
        link.forget("data")
    own = visit()
    own.open_job = own.job_to_open = own.own_pictures = own.inside = own.with_models = None


def _close(link: Link) -> None:
    _drop_job(link)
    link.want_all({"job": None, "group": None, "page": None, "classifier": None})


def _earlier_jobs(link: Link) -> None:
    jobs, faults = stored_jobs()
    if jobs or faults:
        st.write("**Earlier jobs**")
    for fault in faults:
        st.warning(plain(fault))
    shown = jobs if jobs[_JOBS_LISTED:] and st.toggle(f"Show all {len(jobs):,}") else jobs[:_JOBS_LISTED]
    for job in shown:
        answered = {
            each["digest"] for step in Progress.of(job.events()).steps for each in step.get("answers", ())
        }
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                plain(job.card["title"]),
                f"open {job.id}",
                on_click=link.want,
                args=("job", job.id),
                icon=":material/label:",
            )
            names = f" · {', '.join(job.card['names'][:5])}" if (job.card["names"]) else ""
            st.caption(plain(count_of(len(answered), "answer") + names), width="content")
            with st.popover("Delete", type="tertiary", key=f"deleting {job.id}"):
                about = "Your own folders are not touched."
                st.button(
                    "Delete its answers and uploads",
                    f"delete {job.id}",
                    about,
                    on_click=guarded(job.delete),
                    type="primary",
                )

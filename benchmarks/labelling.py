"""Labelling a folder with a simulated person, who answers five questions at a time.

    python benchmarks/labelling.py demo office31.zip cifar_fs.zip --table loop,starts,sound
    python benchmarks/labelling.py cells.zip:tecom:cellavision steel.zip --shot 5 --outsiders 0 --table honest,saved
    python benchmarks/labelling.py demo steel.zip --table constants
    python benchmarks/labelling.py demo --table speed

A job has up to five classes and 300 pictures. DATA:A:B takes the examples from the domain A, and the pictures from B.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression

import fslviz
from common import open_untrained, parser_for, print_table
from fslviz.features.normalising import unit_length
from fslviz.methods.mixture import Mixture
from fslviz.methods.mixture.constants import MIXTURE
from fslviz.workspace import Workspace
from fslviz.workspace.result import auroc
from simulated_jobs import Job, draw_job

BATCH, GOALS = 5, (5, 10, 15, 20, 25, 30, 40, 50)
# The value that undoes each constant, where that is not zero.
UNDOING: dict[str, Any] = {
    "prior_width": 1e-3,
    "noise": 1e-3,
    "example_weight": 1,
    "rounds": 1,
    "surprises": 1,
    "labelled_weight": 1,
    "batch_weight": 100,
    "temperature": 2,
    "misfit": 2,
}
Column = dict[str, str]


@dataclass(frozen=True)
class Source:
    title: str
    workspace: Workspace
    shape: dict[str, Any]
    count: int

    def jobs(self, backbones: str | None = None, times: int = 1, **shape: Any) -> Iterator[Job]:
        rng, view, shape = np.random.default_rng(0), self.workspace.using(backbones), self.shape | shape
        shape["way"] = min(shape.get("way", 5), len(view.dataset.labels))
        return (draw_job(view, rng, **shape) for _ in range(times * self.count))


def nearest_classes(table: pd.DataFrame) -> pd.Series:
    """By file, also for the pictures that are set aside and so have no label."""
    return table.set_index("file").filter(like="p(").fillna(0).idxmax(axis=1).str[2:-1]


def answered(
    job: Job, answers: int, method: Any = "mixture", skips_wrong: bool = False
) -> Iterator[fslviz.Classification]:
    """The job at the start, and after each batch of questions."""
    done, skipped = job.begin(method), list[str]()
    yield done
    for _ in range(answers // BATCH):
        given = job.answers(done.questions(BATCH, skipped))
        if skips_wrong:
            guesses = nearest_classes(done.table())
            skipped += [name for name in given if guesses[name] != given[name]]
        yield (
            done := done.answer(
                {name: label for name, label in given.items() if name not in skipped},
                {*filter(None, given.values())},
            )
        )


def by_logistic_regression(job: Job, answers: int, rng: np.random.Generator) -> list[float]:
    """The baseline's error after each batch of random questions. It has the global vectors, with each side centred."""
    vectors = torch.cat([unit_length(each.given()) for each in job.workspace.in_use], dim=1)
    examples, pictures = (
        unit_length(side - side.mean(0)).numpy() for side in vectors.tensor_split([len(job.episode.support)])
    )
    order, errors = rng.permutation(len(job.truth)), []
    for count in range(0, answers + 1, BATCH):
        asked = order[:count][job.truth[order[:count]] >= 0]
        model = LogisticRegression(C=30).fit(
            np.concatenate([examples, pictures[asked]]),
            np.concatenate([job.episode.support_labels, job.truth[asked]]),
        )
        wrong = model.predict(pictures) != job.truth
        wrong[asked] = False
        errors.append(100 * wrong[job.truth >= 0].mean())
    return errors


def _at(errors: Any, answers: tuple[int, ...]) -> str:
    return " / ".join(f"{np.mean(errors, axis=0)[each // BATCH]:.1f}" for each in answers)


def loop(source: Source) -> Column:
    ours, theirs, rng, answers = [], [], np.random.default_rng(0), (0, 10, 20, 30, 40)
    for job in source.jobs():
        ours.append([job.error(done) for done in answered(job, answers[-1])])
        if len(job.episode.support):
            theirs.append(by_logistic_regression(job, answers[-1], rng))
    return {
        "Wrong after 0 / 10 / 20 / 30 / 40 answers, %": _at(ours, answers),
        "Logistic regression": _at(theirs, answers) if theirs else "",
    }


def honest(source: Source) -> Column:
    """Whether what a job says of itself is true."""
    rows, stops, skipping = [], [], []
    for job in source.jobs():
        steps, inside = list(answered(job, 60)), job.truth >= 0
        errors, tops = np.array([(job.error(done), done.error_interval[1]) for done in steps]).T
        checked = np.array([done.estimated_error is not None for done in steps])
        # A person stops at the first look that shows the error to be under the goal, or else at the end.
        ends = [np.append((checked & (tops < goal))[:-1], True).argmax() for goal in GOALS]
        stops.append(errors[ends] <= tops[ends])
        *_, last = answered(job, 40, skips_wrong=True)
        skipping.append(job.error(last) <= last.error_interval[1])
        first, later = (steps[each].score(job.answers()) for each in (0, 20 // BATCH))
        belongs = np.asarray(steps[0].result.belongs)
        rows.append(
            {
                "Called shifted, % of jobs": 100 * steps[0].shifted,
                "Under the top after 30 answers, % of jobs": 100 * (errors[30 // BATCH] <= tops[30 // BATCH]),
                "The top after 30 answers": tops[30 // BATCH],
                "Mean probability less accuracy, at the start": first["mean_probability"]
                + first["error"]
                - 100,
                "After 20 answers": later["mean_probability"] + later["error"] - 100,
                "The mean size of that gap": abs(later["mean_probability"] + later["error"] - 100),
                "Members set aside at the start, %": first["set_aside"],
                "Members set aside after 20 answers": later["set_aside"],
                "Outsiders set aside at the start, %": first["outsiders_set_aside"],
                "Outsiders set aside after 20 answers": later["outsiders_set_aside"],
                "AUROC of `belongs` at the start, %": np.nan
                if inside.all()
                else 100 * auroc(belongs, inside),
            }
        )
    means = pd.DataFrame(rows).mean().to_dict()
    means["Under the top for one who stops early, at the worst goal"] = 100 * np.mean(stops, axis=0).min()
    means["Under the top for one who skips wrong guesses"] = 100 * np.mean(skipping)
    return {title: "" if np.isnan(value) else f"{value:.1f}" for title, value in means.items()}


def saved(source: Source) -> Column:
    """The classifier of a job with no answers / with 30, on other pictures from the job's source."""
    first, later = (_saved_after(source, answers) for answers in (0, 30))
    return {title: f"{first[title]:.1f} / {later[title]:.1f}" for title in first.index}


def _saved_after(source: Source, answers: int) -> pd.Series:
    rows = []
    for job in source.jobs(held_out=0.25):
        *_, done = answered(job, answers)
        assert job.later
        table = done.classifier().predict(job.later[0])
        guessed, right = ~done.by_person & (job.truth >= 0), nearest_classes(table) == job.later[1]
        rows.append(
            {
                "Right of all the job's pictures, %": 100 - job.error(done),
                "Right of those that nobody answered": 100
                * (done.result.labels == job.truth)[guessed].mean(),
                "Right by the classifier on new pictures": 100 * right.mean(),
                "Its mean probability": 100 * table["probability"].mean(),
                "Set aside, %": 100 * (table["belongs"] < 0.5).mean(),
                "Called drifted, % of batches": 100 * table.attrs["drift"].shifted,
            }
        )
    return pd.DataFrame(rows).mean()


def starts(source: Source) -> Column:
    """The error at the start / after 30 answers."""
    cases: dict[str, dict[str, Any]] = {
        "Names alone": {"shot": 0},
        "Examples, and wrong names": {"wrong_names": True},
        "Examples, on `dinov2` alone": {"backbones": "dinov2"},
    }
    return {
        title: _at([[job.error(done) for done in answered(job, 30)] for job in source.jobs(**shape)], (0, 30))
        for title, shape in cases.items()
    }


def sound(source: Source) -> Column:
    """With no outsiders: the first error / ProtoNet's / the percentage set aside / that of jobs called shifted."""
    cases: dict[str, dict[str, Any]] = {
        "One picture": {"pictures": 1, "times": 5},
        "30 of one class": {"pictures": 30, "present": 1},
        "60 of two classes, of ten": {"pictures": 60, "present": 2, "way": 10},
        "100 of all classes": {"pictures": 100},
    }
    column = {}
    for title, shape in cases.items():
        found = []
        for job in source.jobs(outsiders=0, **shape):
            done, plain = job.begin(), job.begin("protonet")
            found.append(
                [job.error(done), job.error(plain), 100 * done.result.aside.mean(), 100 * done.shifted]
            )
        column[title] = " / ".join(f"{each:.0f}" for each in np.mean(found, axis=0))
    return column


def constants(source: Source) -> Column:
    """What each constant earns against the value that undoes it: in points of error over 30 answers / of AUROC."""
    methods = {"": Mixture()} | {
        each.name: Mixture(replace(MIXTURE, **{each.name: UNDOING.get(each.name, 1e-6)}))
        for each in fields(MIXTURE)
    }
    found: dict[str, list[list[float]]] = {name: [] for name in methods}
    for job in source.jobs():
        for name, method in methods.items():
            steps, inside = list(answered(job, 30, method)), job.truth >= 0
            missed = 0 if inside.all() else 100 - 100 * auroc(np.asarray(steps[0].result.belongs), inside)
            found[name].append([float(np.mean(list(map(job.error, steps)))), float(missed)])
    whole = np.mean(found.pop(""), axis=0)
    return {
        f"`{name}`": "{:+.1f} / {:+.1f}".format(*np.mean(own, axis=0) - whole) for name, own in found.items()
    }


def speed(unused: Source) -> Column:
    """One answer and the next questions, against one run of ProtoNet, on made-up features of 896 dimensions."""
    column = {}
    for pictures, ways in ((1_000, 5), (20_000, 345)):
        centres = torch.randn(ways, 896)
        features = centres[torch.arange(pictures + ways) % ways] + 3 * torch.randn(pictures + ways, 896)
        done = fslviz.classify(features[:ways], features[ways:], labels=np.arange(ways))
        times, asked = [], done.questions(1)
        for _ in range(5):
            start = time.perf_counter()
            done = done.answer({asked[0]: str(int(asked[0].split()[1]) % ways)})
            asked = done.questions(BATCH)
            middle = time.perf_counter()
            done.workspace.run("protonet", done.episode)
            times.append([middle - start, time.perf_counter() - middle])
        answer, protonet = np.median(times, axis=0)
        column[f"{pictures:,} pictures of {ways} classes"] = (
            f"{answer:.2f} s, {answer / protonet:.0f} runs of ProtoNet"
        )
    return column | _cost_of_a_classifier()


def _cost_of_a_classifier() -> Column:
    """Its time for some files, against that of its backbones for as many ready squares."""
    samples = Path(__file__).parent.parent / "assets" / "classify"
    done = fslviz.classify(samples / "support", samples / "queries")
    classifier = done.classifier()
    files, column = sorted((samples / "queries").iterdir()), {}
    networks = [each.source.network() for each in done.workspace.in_use]
    for count in (1, len(files)):
        times = []
        for _ in range(3 + 20 // count):
            start = time.perf_counter()
            classifier.predict(files[:count])
            middle = time.perf_counter()
            with torch.no_grad():
                for network in networks:
                    network(torch.zeros(count, 224, 224, 3, dtype=torch.uint8))
            times.append((middle - start) / (time.perf_counter() - middle))
        column[f"A saved classifier on {count} at once"] = f"{np.median(times):.2f} times its backbones"
    return column


TABLES: dict[str, Callable[[Source], Column]] = {
    each.__name__: each for each in (loop, honest, saved, starts, sound, constants, speed)
}

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--table", default="loop,honest", help=f"Any of {', '.join(TABLES)}.")
    parser.add_argument("--jobs", type=int, default=40)
    parser.add_argument("--shot", type=int, default=1)
    parser.add_argument("--outsiders", type=float, default=0.2, help="their share of the pictures")
    parser.add_argument("--split", default="test", choices=["test", "val"])
    given, sources = parser.parse_args(), []
    for entry in given.data:
        data, *domains = entry.rsplit(":", 2) if entry.count(":") > 1 else [entry]
        shape = {"shot": given.shot, "outsiders": given.outsiders, "shift": tuple(domains) or None}
        title = Path(data).stem + (", {} to {}".format(*domains) if domains else "")
        sources.append(Source(title, open_untrained(data, given.split, "raw"), shape, given.jobs))
    for name in given.table.split(","):
        columns = list(map(TABLES[name], sources))
        print_table(
            ["", *(each.title for each in sources)],
            [[row, *(each[row] for each in columns)] for row in columns[0]],
        )

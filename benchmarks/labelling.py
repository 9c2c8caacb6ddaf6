"""Labelling a folder with a simulated person: five classes, one example each, 300 pictures, a fifth outsiders.

python benchmarks/labelling.py demo office31.zip cifar_fs.zip --table loop,starts,sound
python benchmarks/labelling.py demo --table speed

Questions come five at a time.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import fslviz
from common import interval, open_untrained, parser_for, print_table
from fslviz.workspace import Workspace
from fslviz.workspace.result import auroc
from simulated_jobs import Job, draw_job

BATCH, ANSWERS, MOST_ANSWERS, GOOD_ENOUGH = 5, 30, 300, 4.0


def errors_as_answered(
    job: Job, done: fslviz.Classification, ask: Callable[[Any], list[str]], answers: int
) -> np.ndarray:
    """(batches + 1, 2): the error and its estimate."""
    errors = [(job.error(done), done.estimated_error)]
    for _ in range(answers // BATCH):
        done = done.answer(job.answers(ask(done)))
        errors.append((job.error(done), done.estimated_error))
    return np.array(errors)


def refitted_at_random(job: Job, space: str, rng: np.random.Generator) -> list[float]:
    """ProtoNet's error after each batch of random questions, on the same features."""
    view, episode, order = job.workspace.using(space=space), job.episode, rng.permutation(len(job.truth))
    errors = []
    for count in range(0, MOST_ANSWERS + 1, BATCH):
        asked = order[:count][job.truth[order[:count]] >= 0]
        support = np.concatenate([episode.support, episode.query[asked]])
        labels = np.concatenate([episode.support_labels, job.truth[asked]])
        wrong = (
            view.run(
                "protonet",
                fslviz.Episode(episode.classes, support, labels, episode.query, episode.query_labels),
            ).labels
            != job.truth
        )
        wrong[asked] = False
        errors.append(100 * wrong[job.truth >= 0].mean())
    return errors


def needed(errors: np.ndarray) -> str:
    """Answers until the mean error is under 4%."""
    good = np.flatnonzero(errors.mean(0) < GOOD_ENOUGH)
    return str(BATCH * good[0]) if len(good) else f"over {BATCH * (errors.shape[1] - 1)}"


def loop(sources: list[Workspace], jobs: int) -> None:
    columns = []
    for source in sources:
        rng, ours, theirs, aurocs, sizes = np.random.default_rng(0), [], [], [], []
        for job in (draw_job(source, rng) for _ in range(jobs)):
            done = job.begin()
            aurocs.append(
                [auroc(np.asarray(each.result.belongs), job.truth >= 0) for each in (done, job.begin("oslo"))]
            )
            ours.append(errors_as_answered(job, done, lambda each: each.questions(BATCH), 2 * ANSWERS))
            theirs.append(refitted_at_random(job, "aligned", rng))
            sizes.append(len(job.truth))
        errors, estimates = np.moveaxis(np.array(ours), 2, 0)
        gaps, at = np.abs(errors - estimates), ANSWERS // BATCH
        columns.append(
            {
                "Pictures, on average": f"{np.mean(sizes):.0f}",
                "AUROC of `belongs` at the start": f"{np.mean(aurocs, axis=0)[0]:.3f}",
                "OSLO's, on the same features": f"{np.mean(aurocs, axis=0)[1]:.3f}",
                "Insiders wrong at the start, %": interval(errors[:, 0]),
                "After 30 answers": interval(errors[:, at]),
                "ProtoNet, refitted after 30 at random": interval(np.array(theirs)[:, at]),
                "Answers to get under 4%": needed(errors),
                "Those that ProtoNet needs": needed(np.array(theirs)),
                "The estimate's mean miss, at 0 / 30 answers": f"{gaps[:, 0].mean():.1f} / {gaps[:, at].mean():.1f}",
                "Its bias": " / ".join(f"{(estimates - errors)[:, each].mean():+.1f}" for each in (0, at)),
            }
        )
    print_table(
        ["", *(each.dataset.name for each in sources)],
        [[row, *(c[row] for c in columns)] for row in columns[0]],
    )


def starts(sources: list[Workspace], jobs: int) -> None:
    """The error at the start / after 30 answers."""
    cases: dict[str, tuple[str | None, dict[str, Any]]] = {
        "Names alone": (None, {"shot": 0}),
        "Examples, and wrong names": (None, {"wrong_names": True}),
        "Wrong names alone": (None, {"shot": 0, "wrong_names": True}),
        "Examples, on `dinov2` alone": ("dinov2", {}),
    }
    rows = []
    for title, (backbones, shape) in cases.items():
        rows.append([title])
        for source in sources:
            rng = np.random.default_rng(0)
            drawn = (draw_job(source.using(backbones), rng, **shape) for _ in range(jobs))
            errors = np.mean(
                [
                    errors_as_answered(job, job.begin(), lambda each: each.questions(BATCH), ANSWERS)
                    for job in drawn
                ],
                axis=0,
            )
            rows[-1].append(f"{errors[0, 0]:.1f} / {errors[-1, 0]:.1f}")
    print_table(["Start", *(each.dataset.name for each in sources)], rows)


def sound(sources: list[Workspace], jobs: int) -> None:
    """With no outsiders: the first pass's error / ProtoNet's / the percentage wrongly set aside."""
    cases: dict[str, dict[str, Any]] = {
        "One picture": {"pictures": 1},
        "30 of one class": {"pictures": 30, "present": 1},
        "60 of two classes, of ten": {"pictures": 60, "present": 2, "way": 10},
        "100 of all five": {"pictures": 100},
    }
    rows = []
    for title, shape in cases.items():
        rows.append([title])
        for source in sources:
            rng, found = np.random.default_rng(0), []
            shape = shape | {"way": min(shape.get("way", 5), len(source.dataset.labels))}
            for job in (
                draw_job(source, rng, outsiders=0, **shape)
                for _ in range(jobs * (5 if shape["pictures"] == 1 else 1))
            ):
                done = job.begin()
                found.append(
                    [job.error(done), job.error(job.begin("protonet")), 100 * done.result.aside.mean()]
                )
            rows[-1].append(" / ".join(f"{each:.0f}" for each in np.mean(found, axis=0)))
    print_table(["Pictures", *(each.dataset.name for each in sources)], rows)


def speed(sources: list[Workspace], jobs: int) -> None:
    """One answer and the next questions, against one run of ProtoNet, on made-up features of the default size."""
    rows = []
    for pictures, ways in ((1_000, 5), (20_000, 50)):
        centres = torch.randn(ways, 896)
        features = centres[torch.arange(pictures + ways) % ways] + 3 * torch.randn(pictures + ways, 896)
        done = fslviz.classify(features[:ways], features[ways:], labels=np.arange(ways))
        times = []
        for _ in range(5):
            start = time.perf_counter()
            done = done.answer({done.questions(1)[0]: "0"})
            done.questions(BATCH)
            middle = time.perf_counter()
            done.workspace.run("protonet", done.episode)
            times.append([middle - start, time.perf_counter() - middle])
        answer, protonet = np.median(times, axis=0)
        rows.append([f"{pictures:,}", str(ways), f"{answer:.2f} s", f"{answer / protonet:.0f}"])
    print_table(["Pictures", "Classes", "An answer", "In runs of ProtoNet"], rows)


TABLES = {"loop": loop, "starts": starts, "sound": sound, "speed": speed}

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--table", default=",".join(TABLES))
    parser.add_argument("--jobs", type=int, default=40)
    parser.add_argument("--split", default="test", choices=["test", "val"])
    given = parser.parse_args()
    opened = [open_untrained(data, given.split) for data in given.data]
    for table_name in given.table.split(","):
        TABLES[table_name](opened, given.jobs)

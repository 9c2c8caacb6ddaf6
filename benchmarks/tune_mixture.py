"""Fit the mixture's weights on train and val classes, for the likelihood of the true answers.

    python benchmarks/tune_mixture.py demo office31.zip cifar_fs.zip

For the data sets of --val-only it takes the val classes alone. From the
current weights, Adam goes over simulated jobs of many shapes, each before and after some answers.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from common import open_data, open_untrained, parser_for
from fslviz.methods.mixture import UNKNOWN, WEIGHTS, Names, Pool, infer
from fslviz.workspace import Workspace, workspace_of
from simulated_jobs import draw_job

POSITIVE = {"labelled", "text_fading", "few_members", "size", "distance", "first_distance"}
NEEDS_TEXT = {"text", "by_text", "by_lead", "by_lead_in_class"}
SHARPENING = ("sharpening", "sharpening_by_labels")


@dataclass(frozen=True)
class Case:
    pool: Pool
    given: Tensor
    names: Names
    truth: Tensor  # of every row


def shapes(rng: np.random.Generator) -> list[dict[str, Any]]:
    pick = rng.choice
    return [
        {},
        {"shot": int(pick([0, 1]))},
        {"pictures": pick([75, 150, 300]), "outsiders": pick([0, 0, 0.1, 0.4]), "shot": int(pick([1, 3]))},
        {"pictures": pick([1, 3, 12, 40]), "outsiders": pick([0, 0.3]), "shot": int(pick([1, 3]))},
        {"pictures": pick([30, 100]), "outsiders": pick([0, 0, 0.2]), "present": int(pick([1, 2]))},
        {
            "pictures": 120,
            "outsiders": pick([0, 0.2]),
            "way": int(pick([2, 3, 10])),
            "wrong_names": rng.random() < 0.4,
        },
    ]


def cases_of(source: Workspace, rng: np.random.Generator, shape: dict[str, Any]) -> list[Case]:
    """As the job begins, and after each ten of 30 answers."""
    job = draw_job(source, rng, **shape)
    done, cases = job.begin(), []
    pool = done._evidence.pool
    # The same distances in fewer dimensions, for speed.
    pool = replace(pool, vectors=torch.linalg.qr(pool.vectors.mT).R.mT)
    truth = torch.from_numpy(np.concatenate([job.episode.support_labels, job.truth]))
    for _ in range(4 if len(truth) > 100 else 1):
        names = done._evidence.names(done.workspace, done._given)
        cases += [Case(pool, done._given, names, truth)] * (1 if done.answers else 2)
        if (
            shape.get("shot", 1) and rng.random() < 0.5
        ):  # as without text, or in an episode, which has no leads
            lesser = (
                Names.unread(pool, names.scores.shape[-1])
                if rng.random() < 0.7
                else replace(names, leads=0 * names.leads)
            )
            cases.append(Case(pool, done._given, lesser, truth))
        done = done.answer(job.answers(done.questions(10)))
    return cases


def loss_of(case: Case, weights: dict[str, Tensor]) -> Tensor:
    probabilities, belongs = (each[0] for each in infer(case.pool, case.given[None], case.names, weights))
    asked, inside = case.given == UNKNOWN, case.truth >= 0
    of_class = (probabilities[asked & inside].gather(1, case.truth[asked & inside, None]) + 2e-3).log().sum()
    of_belonging = (torch.where(inside, belongs, 1 - belongs)[asked] + 2e-3).log().sum()
    return -(of_class + of_belonging / 2) / (asked.sum() + 10)


def miss_of(case: Case, weights: dict[str, Tensor]) -> Tensor:
    """How far the estimate of the error is from the error."""
    probabilities, belongs = (each[0] for each in infer(case.pool, case.given[None], case.names, weights))
    error = (probabilities.argmax(1) != case.truth)[case.truth >= 0].float().mean()
    return ((belongs * (1 - probabilities.amax(1))).sum() / belongs.sum() - error).abs()


def fitted(
    weights: dict[str, Tensor],
    names: Collection[str],
    loss: Callable[[Case, dict[str, Tensor]], Tensor],
    cases: list[Case],
    steps: int,
) -> dict[str, Tensor]:
    moves = {name: torch.zeros(2, requires_grad=True) for name in names}
    optimiser, rng = torch.optim.Adam(moves.values(), 0.04), np.random.default_rng(0)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, steps)

    def moved(name: str) -> Tensor:
        start, free = weights[name], torch.tensor([name not in NEEDS_TEXT, True])
        if name in POSITIVE:
            return start.clamp(min=0.01) * moves[name].exp()
        return start + free * moves[name] * (start[1].abs() / 2).clamp(min=1)

    for _ in range(steps):
        optimiser.zero_grad()
        for place in rng.choice(len(cases), 10):
            loss(cases[place], weights | {name: moved(name) for name in names}).backward()
        for gradient in (move.grad for move in moves.values() if move.grad is not None):
            gradient.nan_to_num_(0)
        torch.nn.utils.clip_grad_norm_(moves.values(), 1.0)
        optimiser.step()
        schedule.step()
    return weights | {name: moved(name).detach() for name in names}


def tuning_classes(data: str) -> Workspace:
    dataset = open_data(data).dataset
    dataset = dataset.only(np.setdiff1d(np.arange(len(dataset)), dataset.rows_in("test")))
    return workspace_of(replace(dataset, classes=dataset.classes.assign(split="test")), "dinov2,clip")


def all_cases(sources: list[Workspace], rounds: int, rng: np.random.Generator) -> list[Case]:
    return [
        case
        for _ in range(rounds)
        for source in sources
        for shape in shapes(rng)
        for case in cases_of(source, rng, shape)
    ]


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument(
        "--val-only", default="cifar_fs", help="Data sets whose train classes take too long to embed."
    )
    parser.add_argument("--rounds", type=int, default=14)
    parser.add_argument("--steps", type=int, default=400)
    options, generator = parser.parse_args(), np.random.default_rng(0)
    opened = [
        open_untrained(data, "val")
        if Path(data).stem in options.val_only.split(",")
        else tuning_classes(data)
        for data in options.data
    ]
    drawn = all_cases(opened, options.rounds, generator)
    best = {name: torch.tensor(pair) for name, pair in WEIGHTS.items()}
    best = fitted(best, [name for name in best if name not in SHARPENING], loss_of, drawn, options.steps)
    best = fitted(
        best, SHARPENING, miss_of, [case for case in drawn if len(case.truth) > 60], options.steps // 2
    )
    for weight, (low, high) in best.items():
        print(f'    "{weight}": ({low:.2f}, {high:.2f}),')

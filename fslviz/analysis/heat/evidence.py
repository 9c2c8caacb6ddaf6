"""Express a method's scores for one query as linear functions of that query's vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from fslviz.analysis.evaluating import LAMS
from fslviz.analysis.heat.frozen import FrozenScales, gradients
from fslviz.data.episodes.episode import Episode
from fslviz.features.normalising import unit_length
from fslviz.features.poolings import GLOBAL
from fslviz.methods import gpn
from fslviz.methods.gml import GML
from fslviz.methods.gml.destyling import destyled
from fslviz.methods.gml.ours import OurGML
from fslviz.methods.gml.trace import Step
from fslviz.methods.protonet import TEMPERATURE
from fslviz.methods.task import Task
from fslviz.workspace import BoundMethod
from fslviz.workspace.workspace import BoundTrace

_RIDGE_OF_STAND_IN, _RIDGE_OF_COSINES = 0.5, 0.01


@dataclass(frozen=True)
class LinearScores:
    """Rows of scores, as directions in a task's features.

    The rows come in blocks with a row for each class. At each setting of the method, a class's map is a weighted sum
    of its rows. GPN has two blocks and a setting for each λ, and other methods have one of each.
    """

    kind: str  # prototypes, gpn, centroids or stand-in
    weighed: list[Tensor]  # for each backbone, (rows, dimensions)
    named: list[Tensor] | None  # the same in `Task.for_names`, which knowledge is compared with
    mixes: Tensor  # (settings, blocks)
    scores: Tensor  # (settings, ways), whole: with the terms that do not depend on the query
    labels: Tensor  # (settings,), the class that the method gives
    setting: int = 0  # the method's own
    origin: Tensor | None = (
        None  # weights on the episode's images, whose sum is what the query is measured from
    )
    neighbour: tuple[int, float] | None = None  # an image and the weight of its vote. Its row comes last.
    step: int | None = None


@dataclass(frozen=True)
class QueryEvidence:
    linear: LinearScores
    directions: list[dict[str, Tensor]]  # for each backbone and pooling, (rows, dimensions)
    terms: list[dict[str, Tensor]]  # what each of the query's vectors adds to each row, (rows,)


@torch.enable_grad()
def evidence_of(method: BoundMethod, episode: Episode, query: int, trace: BoundTrace | None) -> QueryEvidence:
    workspace, task, image = method.workspace, method.task([episode]), len(episode.support) + query
    if isinstance(method.method, gpn.GPN):
        linear = _of_gpn(method.method, task, image)
    elif isinstance(method.method, GML):
        linear = _of_gml(trace or method.trace(episode), task, image)
    elif logits := getattr(method.method, "logits", None):
        weighed, named, scores = _differentiated(lambda each: logits(each)[0, query], task, image)
        linear = LinearScores(
            "prototypes", weighed, named, torch.ones(1, 1), scores[None], scores.argmax()[None]
        )
    else:
        linear = _stand_in(method, task, image)

    rows = torch.from_numpy(episode.rows)
    whole = [{name: table[rows] for name, table in each.items()} for each in workspace.pooled.tables]
    parts = [{name: each[image].clone().requires_grad_() for name, each in own.items()} for own in whole]
    choice = None if workspace.pooling == GLOBAL else workspace.pooled.choice([episode])
    scaled = unit_length if task.unit_length else torch.clone
    with FrozenScales():
        unit = [{name: scaled(each)[None, None] for name, each in own.items()} for own in parts]
        weighed_parts = choice(unit) if choice else [own[GLOBAL] for own in unit]
    outputs, along = [each[0, 0] for each in weighed_parts], list(linear.weighed)
    for own, by_name in zip(unit, linear.named or [], strict=False):
        if GLOBAL in own:
            outputs.append(own[GLOBAL][0, 0])
            along.append(by_name)
    found = iter(gradients(outputs, [each for own in parts for each in own.values()], along))
    directions = [{name: next(found) for name in own} for own in parts]
    # A centred space measures from the typical picture already. Elsewhere the episode's mean stands for that.
    centred = workspace.dataset.labelled and workspace.space != "given"
    origin = linear.origin if centred else torch.full((len(rows),), 1 / len(rows))

    def from_origin(vectors: Tensor) -> Tensor:
        if origin is None:
            return vectors[image]
        # Where a method sees unit vectors, the others are brought to the query's length.
        length = vectors[image].norm() if task.unit_length else 1
        return vectors[image] - length * origin @ scaled(vectors)

    terms = [
        {name: direction @ from_origin(own[name]) for name, direction in each.items()}
        for each, own in zip(directions, whole, strict=True)
    ]
    return QueryEvidence(linear, directions, terms)


def _differentiated(
    scores_of: Callable[[Task], Tensor], task: Task, image: int
) -> tuple[list[Tensor], list[Tensor] | None, Tensor]:
    """Return the gradients of scores that are linear in the image's features, and the scores themselves.

    The first gradients are for the task's features, and the second for those of its `unweighed`, if it has one.
    """
    leaves: list[Tensor] = []

    def with_leaves(given: Task) -> Task:
        own = [each[0, image].clone().requires_grad_() for each in given.features]
        leaves.extend(own)
        features = tuple(each.clone() for each in given.features)
        for each, leaf in zip(features, own, strict=True):
            each[0, image] = leaf
        return replace(given, features=features, unweighed=given.unweighed and with_leaves(given.unweighed))

    scores, count = scores_of(with_leaves(task)), len(task.features)
    found = gradients([scores], leaves, [torch.eye(len(scores))])
    return found[:count], found[count:] or None, scores.detach()


def _of_gpn(method: gpn.GPN, task: Task, image: int) -> LinearScores:
    """Linearise GPN's scores. They are linear in the prototype, so the maps at λ = 1 and 0 give the map at any λ."""
    query, ends = image - task.n_support, torch.tensor([1.0, 0.0]).view(-1, 1, 1, 1)
    weighed, named, _ = _differentiated(
        lambda each: gpn.scores(each.rescaled(), ends)[:, 0, query].flatten(), task, image
    )
    task, lams = task.rescaled(), LAMS.clone()
    own = float(method.lam_for(task))
    setting = int((lams - own).abs().argmin())
    lams[setting] = own  # The method's own λ need not be in hundredths.
    factors = TEMPERATURE * gpn.sharpness(task, lams.view(-1, 1, 1, 1)).view(-1, 1)
    scores = factors * gpn.scores(task, lams.view(-1, 1, 1, 1))[:, 0, query]
    mixes = factors * torch.stack([lams, 1 - lams], dim=1)
    return LinearScores("gpn", weighed, named, mixes, scores, scores.argmax(1), setting)


def _of_gml(trace: BoundTrace, task: Task, image: int) -> LinearScores:
    """Linearise GML's centroid factors at the step that labels the image. A last row is its strongest neighbour's."""
    number, step = next((place, each) for place, each in enumerate(trace.steps, 1) if each.variable == image)
    ways, images = task.n_way, task.n_support + task.n_query
    # By backbone and row, the weight that each image's cosine with the query has in the score.
    weights = torch.zeros(len(task.features), ways + 1, images)
    named = [torch.zeros(ways + 1, each.shape[-1]) for each in task.for_names().features]
    grams, origin = _cosines(trace, task)
    scores = torch.zeros(ways)
    for term in step.terms:
        if term.slopes is None or term.backbone is None:
            continue
        scores += torch.tensor(term.weights)
        slopes = torch.tensor(term.slopes).float()[:, None]
        if term.kind == "knowledge":
            named[term.backbone][:ways] += slopes * normalize(
                task.for_names().knowledge_prototypes()[term.backbone][0], dim=-1
            )
        elif term.kind == "ccd":
            members = task.support_members()[0]
            lengths = (members @ grams[term.backbone] * members).sum(1, keepdim=True).clamp(min=1e-6).sqrt()
            weights[term.backbone, :ways] += slopes * members / lengths
        else:
            members = torch.tensor(next(fit.members for fit in step.fits if fit.kind == term.kind))
            members[:, image] = 0
            weights[term.backbone, :ways] += slopes * normalize(members, p=1, dim=1)
    neighbour = _strongest_neighbour(step)
    for link in step.links:
        if neighbour and link.other == neighbour[0]:
            weights[link.backbone, ways, link.other] += link.slope * link.membership[step.label]
    weighed = []
    for features, gram, own in zip(task.features, grams, weights, strict=True):
        if origin is None:
            weighed.append(own @ features[0])
            continue
        # GML took style out of the cosines. These directions give those cosines from the features as they are.
        share, sides = float(origin.sum()), features[0].tensor_split([task.n_support])
        moved = torch.cat([side - share * side.mean(0) for side in sides])
        directions = _fitted(normalize(moved, dim=-1), gram @ own.T, _RIDGE_OF_COSINES)
        weighed.append(directions / moved[image].norm().clamp(min=1e-6))
    label = torch.tensor([step.label])
    return LinearScores(
        "centroids", weighed, named, torch.ones(1, 1), scores[None], label, 0, origin, neighbour, number
    )


def _cosines(trace: BoundTrace, task: Task) -> tuple[Tensor, Tensor | None]:
    """Return the cosines that GML used and, if it removed style, how much of each image it subtracted from a query."""
    method = trace.method.method
    if not (trace.flattened and isinstance(method, OurGML)):
        return task.grams()[0], None
    grams, recentred, _ = destyled(task, method.destyling, method.constants)
    return grams[0], torch.cat([torch.zeros(task.n_support), recentred.expand(task.n_query) / task.n_query])


def _strongest_neighbour(step: Step) -> tuple[int, float] | None:
    """Return the image whose factors add most to the step's label, and how much they add. Return None if none adds."""
    votes: dict[int, float] = {}
    for link in step.links:
        votes[link.other] = votes.get(link.other, 0) + link.weight * float(link.membership[step.label])
    best = max(votes.items(), key=lambda vote: vote[1], default=None)
    return best if best and best[1] > 0 else None


def _stand_in(method: BoundMethod, task: Task, image: int) -> LinearScores:
    """Approximate a method without prototypes by a ridge classifier, fitted to the support and the method's labels."""
    prediction, features = method(task), task.normalised().joined()[0]
    answers = one_hot(torch.cat([task.support_labels[0], prediction.labels[0]]), task.n_way).float()
    directions = _fitted(features - features.mean(0), answers, _RIDGE_OF_STAND_IN)
    scores = directions @ (features[image] - features.mean(0)) + answers.mean(0)
    lengths = [1.0 if task.unit_length else float(each[0, image].norm()) for each in task.features]
    parts = zip(_by_backbone(directions, task.features), task.shares()[0], lengths, strict=True)
    weighed = [part * share.sqrt() / length for part, share, length in parts]
    label, evenly = (
        prediction.labels[:, image - task.n_support],
        torch.full((len(features),), 1 / len(features)),
    )
    return LinearScores("stand-in", weighed, None, torch.ones(1, 1), scores[None], label, 0, evenly)


def _by_backbone(directions: Tensor, features: Sequence[Tensor]) -> tuple[Tensor, ...]:
    return directions.split([each.shape[-1] for each in features], dim=1)


def _fitted(features: Tensor, targets: Tensor, ridge: float) -> Tensor:
    """Fit a ridge regression, and return its directions (targets, dimensions)."""
    if len(features) > (width := features.shape[1]):
        return torch.linalg.solve(features.T @ features + ridge * torch.eye(width), features.T @ targets).T
    return torch.linalg.solve(features @ features.T + ridge * torch.eye(len(features)), targets).T @ features


def contrasted(rows: np.ndarray, mix: np.ndarray, ways: int, label: int, other: int | None) -> np.ndarray:
    """Mix the blocks of rows, and return one class's row less another's, or less the mean of the others."""
    mixed = np.tensordot(mix, rows[: ways * len(mix)].reshape(len(mix), ways, *rows.shape[1:]), 1)
    return mixed[label] - (np.delete(mixed, label, axis=0).mean(0) if other is None else mixed[other])

"""Distil a labelling job into a classifier that needs none of the job's other pictures.

The job's labels depend on the whole batch. A ridge regression learns them from the untouched features, and so learns
the batch's style along with its classes. Where the names help, their vectors are added to its weights.
"""

from collections import defaultdict
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from fslviz.analysis.classification.classifier import Classifier, Feature, remoteness
from fslviz.analysis.classification.evidence import Evidence
from fslviz.features.normalising import unit_length
from fslviz.features.pooled_part import PooledPart
from fslviz.features.poolings import GLOBAL
from fslviz.features.provider import Provider
from fslviz.features.sources.arrays import OwnFeatures
from fslviz.features.sources.modules import OwnModule
from fslviz.methods.mixture.constants import MIXTURE
from fslviz.methods.mixture.inference import Inference
from fslviz.methods.mixture.pool import Known
from fslviz.methods.mixture.stacking import fitted_weights
from fslviz.methods.task import joined
from fslviz.methods.two_sample import FEWEST_TESTED
from fslviz.workspace import Result, Workspace

# These bound the cost, and the file's size.
_MOST_LEARNT, _MOST_JUDGING, _MOST_REFERENCES = 20_000, 1_000, 1_000
_RIDGE = 2.0  # It is larger than the job's own, because most of these labels are guesses.
_PRIOR_WIDTH = 1.0  # the prior's relative width for the weights of the regression and the names


def distilled(
    evidence: Evidence, workspace: Workspace, known: Known, result: Result, mixture: Inference
) -> Classifier:
    examples, ways = len(result.episode.support), len(workspace.dataset.labels)
    labels = torch.cat([torch.tensor(result.episode.support_labels), torch.tensor(result.labels)])
    rows = torch.cat([torch.arange(examples), examples + torch.tensor(~result.aside).nonzero()[:, 0]])
    if not len(rows):
        rows = torch.arange(len(labels))
    learnt = Known(rows, labels[None, rows], rows[:0]).at_most(_MOST_LEARNT)
    weights, reading = defaultdict[tuple[int, str], float](float), evidence.reading(workspace)
    for (_, place, name), weight in evidence.weights(known).items():
        weights[place, name] += weight
    trust = float(mixture.weights[0, 1])
    if reading and trust:
        weights.setdefault((reading.backbone, GLOBAL), 0.0)
    used = sorted({place for place, _ in weights})
    parts = sorted(weights.keys() | {(place, GLOBAL) for place in used})

    def vectors(part: tuple[int, str], rows: Tensor) -> Tensor:
        return unit_length(workspace.in_use[part[0]].pooling(part[1]).given()[rows])

    tables = {part: vectors(part, learnt.rows) for part in parts}
    scales = [
        (weights.get(part, 0.0) / each.var(0, correction=0).sum().clamp(min=1e-9))
        .sqrt()
        .expand(each.shape[1])
        for part, each in tables.items()
    ]
    features, scale = torch.cat(list(tables.values()), dim=1), torch.cat(scales)
    centre = features.mean(0)
    coefficients, held_out = _ridge((features - centre) * scale, learnt.labels[0], ways)
    kinds = [MIXTURE.regression * coefficients * scale[:, None], torch.zeros_like(coefficients)]
    if reading and trust:
        start = sum(tables[part].shape[1] for part in parts[: parts.index((reading.backbone, GLOBAL))])
        kinds[1][start : start + reading.directions.shape[1]] = MIXTURE.names * reading.directions.T
    # Under shift the examples are not like the pictures to come, and neither is the only picture of a class.
    typical = learnt.rows >= examples
    if not evidence.difference.shifted or typical.sum() < FEWEST_TESTED:
        typical = torch.ones_like(typical)
    judges = (typical & (learnt.labels[0].bincount()[learnt.labels[0]] > 1)).nonzero()[:, 0]
    judges = judges[:: max(1, len(judges) // _MOST_JUDGING)]
    scores = torch.stack([MIXTURE.regression * held_out[judges], features[judges] @ kinds[1]], dim=-1)
    priors = torch.tensor([[1 - MIXTURE.names_displace * min(1.0, trust), trust]])
    by_regression, by_names = fitted_weights(
        scores[None], learnt.labels[:, judges], torch.ones(1, len(judges)), priors, _PRIOR_WIDTH
    )[0]
    sure, guesses = (scores @ torch.stack([by_regression, by_names])).softmax(-1).max(-1)
    # Agreeing with the job is not being right, so the probabilities are made no surer than the job's own.
    by_job = _probabilities(result, learnt.rows[judges] - examples, guesses, learnt.labels[0, judges])
    overstated = (sure - by_job).sum() / (sure - 1 / ways).sum().clamp(min=1e-6)
    references = Known(learnt.rows[typical], learnt.labels[:, typical], rows[:0]).at_most(_MOST_REFERENCES)
    untouched = joined([vectors((place, GLOBAL), references.rows) for place in used]).half().float()
    tensors = {
        "weights": by_regression * kinds[0] + by_names * kinds[1],
        "bias": -by_regression * centre @ kinds[0],
        "guesswork": torch.maximum(overstated, mixture.guesswork[0]).clamp(max=0.9),
        "references": untouched.half(),
        "reference_labels": references.labels[0],
        "reference_remoteness": remoteness(untouched, untouched, skipped=1),
    }
    for place, name in parts:
        provider = workspace.in_use[place].pooling(name)
        if isinstance(provider, PooledPart) and provider.compares:
            tensors[f"compared.{used.index(place)}.{name}"] = provider.reference_summaries().half()
    described = [
        _described(
            workspace,
            workspace.in_use[place],
            {name: tables[at, name].shape[1] for at, name in parts if at == place},
        )
        for place in used
    ]
    sources = [workspace.in_use[place].source for place in used]
    return Classifier(
        workspace.dataset.labels,
        workspace.dataset.side,
        described,
        tensors,
        lambda _: sources,
        workspace.dataset.report.scales,
    )


def _ridge(features: Tensor, labels: Tensor, ways: int) -> tuple[Tensor, Tensor]:
    """Fit a ridge regression to centred features. Return coefficients (dimensions, ways) and leave-one-out scores."""
    targets = one_hot(labels, ways).float()
    targets -= targets.any(0) / targets.any(0).sum()
    scatter = features.T @ features + _RIDGE * torch.eye(features.shape[1])
    solved = torch.cholesky_solve(features.T, torch.linalg.cholesky(scatter))
    coefficients, leverage = solved @ targets, (features * solved.T).sum(1, keepdim=True)
    return coefficients, (features @ coefficients - leverage * targets) / (1 - leverage).clamp(min=1e-3)


def _probabilities(result: Result, places: Tensor, guesses: Tensor, labels: Tensor) -> Tensor:
    """Return the job's probability of each guess. A negative place stands for an example, whose label is known."""
    of_queries = torch.from_numpy(result.probabilities[places.clamp(min=0).numpy(), guesses.numpy()])
    return of_queries.where(places >= 0, (guesses == labels).to(of_queries))


def _described(workspace: Workspace, provider: Provider, widths: dict[str, int]) -> Feature:
    """Describe a backbone for the classifier's file. Only a hub model can be loaded by its name on any machine."""
    source = provider.source
    if isinstance(source, OwnFeatures):
        return Feature("array", source.name, "", widths)
    on_hub = isinstance(getattr(source, "source", None), str) and not workspace.models
    identity = "" if isinstance(source, OwnModule) else source.identity
    return Feature(
        "hub" if on_hub else "own", source.name if on_hub else Path(source.title).name, identity, widths
    )

"""What each recipe minimises. A learner is a module from a batch to its loss."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, normalize, one_hot

from fslviz.features.networks import Normalised
from fslviz.features.normalising import to_adapted, to_raw
from fslviz.knowledge.inputs import GraphInputs
from fslviz.methods import gpn
from fslviz.methods.gcn import GCN, GaussianGCN
from fslviz.methods.peers.matchingnet import MatchingNet
from fslviz.methods.protonet import TEMPERATURE, ProtoNet, closeness
from fslviz.methods.task import Method, Task
from fslviz.methods.trained import KTN, RelationNet
from fslviz.training.loop.alignment import MMD, Adversary, Coral
from fslviz.training.loop.batches import Batch
from fslviz.training.recipes import Recipe

_RELATION_HIDDEN = 128


class Encoder(nn.Module):
    """Maps pictures or frozen features to unit vectors, through the network, the raw space and any adapter."""

    def __init__(self, network: Normalised | None, centre: Tensor, adapter: Tensor | None) -> None:
        super().__init__()
        self.network = network
        self.centre = nn.Parameter(centre.clone(), requires_grad=network is not None)
        self.adapter = None if adapter is None else nn.Parameter(adapter.float().clone())

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.network(inputs) if self.network else inputs
        with full_precision(features):
            raw = to_raw(features.float(), self.centre)
            return raw if self.adapter is None else to_adapted(raw, self.adapter)


class Knowledge(nn.Module):
    """Computes the classes' knowledge prototypes with a trainable GCN and scale."""

    averaged: Tensor
    second: Tensor
    train_classes: Tensor

    def __init__(
        self, gcn: GCN | GaussianGCN, inputs: GraphInputs, train: Tensor, named: list[bool], scale: float
    ) -> None:
        super().__init__()
        self.gcn, self.log_scale = gcn, nn.Parameter(torch.tensor(math.log(scale)))
        self.named = named  # for each class, whether it has a node in the graph
        buffers = {"averaged": inputs.averaged, "second": inputs.second.to_dense(), "train_classes": train}
        for name, tensor in buffers.items():
            self.register_buffer(name, tensor, persistent=False)

    def directions(self, places: Tensor | None = None) -> Tensor:
        """Return the unit directions for these `places` among the train classes, or else for every class."""
        second = self.second if places is None else self.second[self.train_classes[places]]
        reached = second.any(0)
        return self.gcn(self.averaged[reached], second[:, reached])

    def forward(self, places: Tensor | None = None) -> Tensor:
        return self.log_scale.exp() * self.directions(places)


class Learner(nn.Module):
    def __init__(self, recipe: Recipe, encoder: Encoder, knowledge: Knowledge | None, classes: int) -> None:
        super().__init__()
        self.recipe, self.encoder, self.knowledge = recipe, encoder, knowledge

    def method(self) -> Method:
        """Return the method by which the model classifies an episode during validation."""
        return ProtoNet()

    def train(self, mode: bool = True) -> "Learner":
        super().train(mode)
        for module in self.modules():
            if self.recipe.freeze_norms and isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self


class Episodic(Learner):
    """The episodic loss of ProtoNet, GPN (its Eqs. 3 to 5) or MatchingNet, plus any loss that aligns two tasks."""

    def __init__(self, recipe: Recipe, encoder: Encoder, knowledge: Knowledge | None, classes: int) -> None:
        super().__init__(recipe, encoder, knowledge, classes)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(TEMPERATURE / 2)))
        losses: dict[str, Callable[[], nn.Module]] = {
            "dan": MMD,
            "coral": Coral,
            "dann": lambda: Adversary(len(encoder.centre)),
        }
        self.alignment = losses[recipe.objective]() if recipe.objective in losses else None

    def method(self) -> Method:
        if self.knowledge:
            return gpn.GPN(self.recipe.lam)
        return MatchingNet() if self.recipe.objective == "matchingnet" else ProtoNet()

    def forward(self, batch: Batch) -> Tensor:
        vectors = self.encoder(batch.inputs)
        with full_precision(vectors):
            if self.alignment is None:
                return self._episode_loss(vectors, batch.classes)
            first, second = vectors.chunk(2)
            spread = vectors.shape[1] ** 0.5  # The usual weights assume features of unit variance.
            apart = self.alignment(spread * first, spread * second)
            return self._episode_loss(first, batch.classes) + self.recipe.align_weight * apart

    def _episode_loss(self, vectors: Tensor, classes: Tensor) -> Tensor:
        task, truth = _as_task(vectors, self.recipe, self.knowledge(classes) if self.knowledge else None)
        temperature = self.log_temperature.exp()
        if self.recipe.objective == "matchingnet":
            votes = 2 * temperature * vectors[task.n_support :] @ vectors[: task.n_support].T
            return cross_entropy(votes.view(len(truth), -1, task.n_way).logsumexp(1), truth)
        lam = self.recipe.lam
        nearness = closeness(task.queries(), task.support_means()) if lam is None else gpn.scores(task, lam)
        return cross_entropy(temperature * nearness[0], truth)


class RelationNetLearner(Learner):
    """RelationNet: regress each pair's score onto one for the same class, and zero for another."""

    def __init__(self, recipe: Recipe, encoder: Encoder, knowledge: Knowledge | None, classes: int) -> None:
        super().__init__(recipe, encoder, knowledge, classes)
        width = len(encoder.centre)
        self.relation = nn.ModuleList(
            [nn.Linear(2 * width, _RELATION_HIDDEN), nn.Linear(_RELATION_HIDDEN, 1)]
        )

    def method(self) -> RelationNet:
        return RelationNet(dict(self.relation.named_parameters()))

    def forward(self, batch: Batch) -> Tensor:
        vectors = self.encoder(batch.inputs)
        with full_precision(vectors):
            task, truth = _as_task(vectors, self.recipe)
            return mse_loss(self.method().scores(task)[0].sigmoid(), one_hot(truth, task.n_way).float())


class KTNLearner(Learner):
    """KTN: a cosine classifier of all the train classes, whose weights the GCN learns to predict."""

    def __init__(self, recipe: Recipe, encoder: Encoder, knowledge: Knowledge | None, classes: int) -> None:
        super().__init__(recipe, encoder, knowledge, classes)
        self.classifier = nn.Linear(len(encoder.centre), classes, bias=False)
        assert knowledge
        knowledge.log_scale.requires_grad_(False)

    def method(self) -> Method:
        return KTN()

    def forward(self, batch: Batch) -> Tensor:
        assert self.knowledge
        vectors = self.encoder(batch.inputs)
        with full_precision(vectors):
            weights, present = normalize(self.classifier.weight, dim=-1), batch.classes.unique()
            agreement = (self.knowledge.directions(present) * weights[present].detach()).sum(-1).mean()
            return cross_entropy(TEMPERATURE * vectors @ weights.T, batch.classes) + 1 - agreement


class CosineHead(nn.Module):
    """A cosine classifier: the cosine to each class's direction, times a learnt class length and a fixed scale."""

    def __init__(self, dimensions: int, classes: int) -> None:
        super().__init__()
        start = nn.Linear(dimensions, classes).weight.detach()
        self.directions, self.lengths = nn.Parameter(start), nn.Parameter(start.norm(dim=1))
        self.scale = 2 if classes <= 200 else 10

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * self.lengths * (normalize(features) @ normalize(self.directions).T)


class EasyLearner(Learner):
    """EASY (Bendou et al., 2022): classify each batch with mixup, and again rotated while predicting the rotation."""

    def __init__(self, recipe: Recipe, encoder: Encoder, knowledge: Knowledge | None, classes: int) -> None:
        super().__init__(recipe, encoder, knowledge, classes)
        head = CosineHead if recipe.head == "cosine" else nn.Linear
        self.classifier, self.rotation = head(len(encoder.centre), classes), nn.Linear(len(encoder.centre), 4)
        encoder.centre.requires_grad_(False)  # It is measured, not learnt.

    def forward(self, batch: Batch) -> Tensor:
        network, pictures, labels = self.encoder.network, batch.inputs, batch.classes
        assert network
        if self.recipe.mixup:
            share, partners = float(torch.distributions.Beta(2.0, 2.0).sample()), torch.randperm(len(labels))
            stage = int(torch.randint(4, ()))
            logits = self.classifier(network(pictures, lambda maps: maps[partners].lerp(maps, share), stage))
            upright = share * cross_entropy(logits, labels) + (1 - share) * cross_entropy(
                logits, labels[partners]
            )
        else:
            upright = cross_entropy(self.classifier(network(pictures)), labels)
        turns = torch.randint(4, (len(labels),))
        turned = [picture.rot90(turn) for picture, turn in zip(pictures, turns.tolist(), strict=True)]
        features = network(torch.stack(turned))
        guessing = cross_entropy(self.rotation(features), turns.to(labels.device))
        return upright + (cross_entropy(self.classifier(features), labels) + guessing) / 2


LEARNERS: dict[str, type[Learner]] = {
    **dict.fromkeys(("gpn", "protonet", "matchingnet", "dan", "dann", "coral"), Episodic),
    "relationnet": RelationNetLearner,
    "ktn": KTNLearner,
    "easy": EasyLearner,
}


def full_precision(beside: Tensor) -> torch.autocast:
    """Return a context that turns autocast off. Distances between unit vectors are too fine for half precision."""
    return torch.autocast(beside.device.type, enabled=False)


def _as_task(vectors: Tensor, recipe: Recipe, knowledge: Tensor | None = None) -> tuple[Task, Tensor]:
    """Return an episode's vectors as a `Task`, together with its queries' labels."""
    assert recipe.way and recipe.shot and recipe.queries
    ways = torch.arange(recipe.way, device=vectors.device)
    known = None if knowledge is None else (knowledge[None],)
    return Task((vectors[None],), ways.repeat(recipe.shot)[None], recipe.way, known), ways.repeat(
        recipe.queries
    )

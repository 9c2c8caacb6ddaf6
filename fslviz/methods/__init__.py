"""The registry of few-shot methods. A method takes a task and returns a prediction."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from fslviz.errors import FslvizError, require_choice
from fslviz.features.sources.timm_models import LARGER, PRESETS
from fslviz.features.spaces import all_spaces
from fslviz.methods import gml
from fslviz.methods.gpn import GPN
from fslviz.methods.mixture import Mixture
from fslviz.methods.peers.bd_cspn import BDCSPN
from fslviz.methods.peers.laplacianshot import LaplacianShot
from fslviz.methods.peers.linear import Linear
from fslviz.methods.peers.matchingnet import MatchingNet
from fslviz.methods.peers.oslo import OSLO
from fslviz.methods.peers.pt_map import PTMAP
from fslviz.methods.peers.simpleshot import SimpleShot
from fslviz.methods.peers.soft_kmeans import SoftKMeans
from fslviz.methods.peers.tim import TIM, AlphaTIM
from fslviz.methods.peers.transclip import TransCLIP
from fslviz.methods.peers.transported import Transported
from fslviz.methods.peers.zero_shot import ZeroShot
from fslviz.methods.protonet import ProtoNet
from fslviz.methods.task import Method
from fslviz.methods.trained import KTN, RelationNet


@dataclass(frozen=True)
class MethodEntry:
    title: str
    about: str
    method: Any  # a `Method` that is a dataclass of its options
    transductive: bool = False  # a query's answer depends on the other queries

    @property
    def compares_all_pairs(self) -> bool:
        return self.transductive and not isinstance(self.method, Mixture | OSLO)


METHODS = {
    "protonet": MethodEntry(
        "ProtoNet", "Each query takes the class of the nearest support mean.", ProtoNet()
    ),
    "gpn": MethodEntry(
        "GPN",
        "GPN moves each of ProtoNet's prototypes towards where the class's name says that it should lie.",
        GPN(),
    ),
    "gml": MethodEntry(
        "GML",
        "GML labels the queries one by one, easiest first. In this variant, the centroids follow the labels.",
        gml.BEST,
        True,
    ),
    "gml-paper": MethodEntry(
        "GML (paper)",
        "This is GML as published, in which the centroids stay fixed and only labelled neighbours vote.",
        gml.PAPER,
        True,
    ),
    "gpn+gml": MethodEntry(
        "GPN + GML",
        "This is GML with GPN's knowledge prototype as one more piece of evidence.",
        gml.WITH_KNOWLEDGE,
        True,
    ),
    "mixture": MethodEntry(
        "Mixture",
        "It fits each class's centre to the queries too, and sets aside the queries of no class.",
        Mixture(),
        True,
    ),
    "zero-shot": MethodEntry(
        "Zero-shot", "It classifies by the names of the classes alone, and ignores the support.", ZeroShot()
    ),
    "simpleshot": MethodEntry(
        "SimpleShot",
        "Each query takes the class whose support mean has the highest cosine similarity.",
        SimpleShot(),
    ),
    "linear": MethodEntry("Linear", "It fits a logistic regression to the support.", Linear()),
    "matchingnet": MethodEntry(
        "MatchingNet", "Every support image votes for its class, by its similarity.", MatchingNet()
    ),
    "bd-cspn": MethodEntry(
        "BD-CSPN",
        "It shifts the queries onto the support, and then estimates the prototypes once more.",
        BDCSPN(),
        True,
    ),
    "soft-kmeans": MethodEntry(
        "Soft k-means", "It clusters the queries, starting from the support means.", SoftKMeans(), True
    ),
    "pt-map": MethodEntry(
        "PT-MAP",
        "It clusters the queries on the assumption that the classes are equal in size.",
        PTMAP(),
        True,
    ),
    "laplacianshot": MethodEntry(
        "LaplacianShot",
        "It takes the nearest prototype, and favours the same label for neighbouring queries.",
        LaplacianShot(),
        True,
    ),
    "tim": MethodEntry(
        "TIM", "It tunes the prototypes so that answers are confident and classes equal in size.", TIM(), True
    ),
    "alpha-tim": MethodEntry(
        "α-TIM", "This is TIM with a weaker preference for classes of equal size.", AlphaTIM(), True
    ),
    "transported": MethodEntry(
        "Transported",
        "It moves the support onto the queries by optimal transport, and then applies ProtoNet.",
        Transported(),
        True,
    ),
    "transclip": MethodEntry(
        "TransCLIP",
        "It clusters the queries, and stays close to the answers that the class names give.",
        TransCLIP(),
        True,
    ),
    "oslo": MethodEntry(
        "OSLO",
        "This is soft k-means, in which queries that seem to be of no class count for less.",
        OSLO(),
        True,
    ),
}

_ALIGNED = "This is ProtoNet on features that were trained to align any two tasks {}."
TRAINED = {  # Each needs a model from the recipe of the same name.
    "relationnet": MethodEntry(
        "RelationNet", "A trained network scores each query against each class.", RelationNet()
    ),
    "ktn": MethodEntry(
        "KTN", "It adds a classifier that a graph network predicts to one from the support.", KTN()
    ),
    "protonet+dan": MethodEntry("ProtoNet + DAN", _ALIGNED.format("by their MMD"), ProtoNet()),
    "protonet+dann": MethodEntry("ProtoNet + DANN", _ALIGNED.format("against an adversary"), ProtoNet()),
    "protonet+coral": MethodEntry("ProtoNet + CORAL", _ALIGNED.format("by their covariances"), ProtoNet()),
    "gpn-rand": MethodEntry(
        "GPN (rand)", "This is GPN with random vectors at the nodes, so only the graph helps.", GPN()
    ),
    "gpn-fc": MethodEntry(
        "GPN (fc)", "This is GPN without the graph, so only the nodes' vectors help.", GPN()
    ),
}


def entry_of(name: str) -> MethodEntry | None:
    """Return a method's entry, or None if it is not built in. Any `@FEATURES` after the name is ignored."""
    return (METHODS | TRAINED).get(name.partition("@")[0])


def find_method(name: str, **options: Any) -> Method:
    """Look up a method by its name, and change some of its options.

    Args:
        name: Such as `gml`. `Workspace.method` also takes `METHOD@FEATURES`, and the methods of models.
        **options: Those that docs/methods.md lists for it.

    Returns:
        A callable from a `Task` to labels and probabilities, which `evaluate` and `Workspace.run` take.

    Example:
        >>> fslviz.find_method("gpn", lam=0.3).lam
        0.3
    """
    if name in TRAINED:
        raise FslvizError(
            f"{name} needs a trained model: run `fslviz train --recipe {name}`, then give --model."
        )
    require_choice("method", name, METHODS)
    return with_options(METHODS[name].method, name, options)


def with_options(method: Any, name: str, options: Mapping[str, Any]) -> Any:
    known = options_of(method)
    for option in options:
        if option not in known:
            raise FslvizError(f"{name} has no option {option!r}. It has: {', '.join(known) or 'none'}.")
    return replace(method, **options) if options else method


def options_of(method: Any) -> list[str]:
    return (
        [each.name for each in fields(method) if "fixed" not in each.metadata] if is_dataclass(method) else []
    )


def preset_of(method: Any, name: str = "") -> tuple[str, dict[str, Any]] | None:
    """Return the name and the options that give this method, if any do. `name` is preferred to other names."""
    options = {each: getattr(method, each) for each in options_of(method)}
    variants: dict[str, dict[str, Any]] = {}
    for each, entry in (METHODS | TRAINED).items():
        if entry.method is method or (isinstance(method, RelationNet) and each == "relationnet"):
            variants[each] = {}
        elif type(entry.method) is type(method) and replace(entry.method, **options) == method:
            variants[each] = {
                key: value for key, value in options.items() if value != getattr(entry.method, key)
            }
    nearest = name if name in variants else min(variants, key=lambda each: len(variants[each]), default=None)
    return None if nearest is None else (nearest, variants[nearest])


def method_names_in(names: str, own_methods_by_name: Collection[str] = ()) -> list[str]:
    """Parse a list of methods with commas between, and check the names before any data is opened."""
    listed = []
    for name in [names] if names in own_methods_by_name else filter(None, map(str.strip, names.split(","))):
        base, at, features = name.partition("@")
        base = base.strip() if base.strip() in own_methods_by_name else base.strip().lower()
        if base != "all" and name not in own_methods_by_name:
            require_choice("method", base, [*METHODS, *TRAINED, *own_methods_by_name])
        listed.append(name if name in own_methods_by_name else base + at + features.strip())
    if not listed:
        raise FslvizError(f"Name at least one method: {', '.join(METHODS)}.")
    return listed


def title_of(name: str) -> str:
    """Return a method's name in words, such as "GML on ResNet-18, raw space" for `gml@resnet18:raw`.

    A method, a model or a backbone of the user's own keeps the name that the user gave it.
    """
    base, _, features = name.partition("@")
    before, colon, last = features.rpartition(":")
    space = all_spaces().get(last) if colon else None
    titles = {key: preset.title for key, preset in (PRESETS | LARGER).items()} | {"clip": "CLIP"}
    backbones = [titles.get(each, each) for each in (before if space else features).split("+")]
    title = entry.title if (entry := entry_of(base)) else base
    on = f" on {' + '.join(backbones)}" if any(backbones) else ""
    return f"{title}{on}, {space.title} space" if space else f"{title}{on}"

"""Few-shot methods: a task in, a prediction out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from fslviz.errors import FslvizError, require_choice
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
        "ProtoNet, with each prototype moved towards where knowledge of its name expects the class.",
        GPN(),
    ),
    "gml": MethodEntry(
        "GML",
        "Our variant: labels the queries one by one, easiest first, as the centroids move.",
        gml.BEST,
        True,
    ),
    "gml-paper": MethodEntry(
        "GML (paper)",
        "GML as published: fixed centroids, and only labelled neighbours vote.",
        gml.PAPER,
        True,
    ),
    "gpn+gml": MethodEntry(
        "GPN + GML", "GML, with GPN's knowledge prototype as one more factor.", gml.WITH_KNOWLEDGE, True
    ),
    "mixture": MethodEntry(
        "Mixture", "Moves the centroids with the queries, and sets aside those of no class.", Mixture(), True
    ),
    "zero-shot": MethodEntry("Zero-shot", "By the class names alone. The support has no say.", ZeroShot()),
    "simpleshot": MethodEntry("SimpleShot", "The cosine to each class's support mean.", SimpleShot()),
    "linear": MethodEntry("Linear", "Logistic regression on the support.", Linear()),
    "matchingnet": MethodEntry(
        "MatchingNet", "Every support image votes for its class, by its similarity.", MatchingNet()
    ),
    "bd-cspn": MethodEntry(
        "BD-CSPN",
        "Shifts the queries onto the support, and re-estimates the prototypes once.",
        BDCSPN(),
        True,
    ),
    "soft-kmeans": MethodEntry(
        "Soft k-means", "Clusters the queries, starting from the support means.", SoftKMeans(), True
    ),
    "pt-map": MethodEntry(
        "PT-MAP", "Clusters the queries on the assumption that the classes are equal in size.", PTMAP(), True
    ),
    "laplacianshot": MethodEntry(
        "LaplacianShot", "Nearest prototype, with neighbouring queries drawn to agree.", LaplacianShot(), True
    ),
    "tim": MethodEntry("TIM", "Tunes the prototypes to make answers sure and the classes even.", TIM(), True),
    "alpha-tim": MethodEntry("α-TIM", "TIM with a weaker wish for even classes.", AlphaTIM(), True),
    "transported": MethodEntry(
        "Transported",
        "Optimal transport moves the support onto the queries. Then ProtoNet.",
        Transported(),
        True,
    ),
    "transclip": MethodEntry(
        "TransCLIP", "Clusters the queries, held to the zero-shot answers.", TransCLIP(), True
    ),
    "oslo": MethodEntry(
        "OSLO", "Soft k-means, in which queries that seem of no class count for less.", OSLO(), True
    ),
}

_ALIGNED = "ProtoNet, on features trained to align any two tasks {}."
TRAINED = {  # Each needs a model from the recipe of the same name.
    "relationnet": MethodEntry(
        "RelationNet", "A trained network scores each query against each class.", RelationNet()
    ),
    "ktn": MethodEntry("KTN", "A classifier from the support, plus one that the GCN predicts.", KTN()),
    "protonet+dan": MethodEntry("ProtoNet + DAN", _ALIGNED.format("by their MMD"), ProtoNet()),
    "protonet+dann": MethodEntry("ProtoNet + DANN", _ALIGNED.format("against an adversary"), ProtoNet()),
    "protonet+coral": MethodEntry("ProtoNet + CORAL", _ALIGNED.format("by their covariances"), ProtoNet()),
    "gpn-rand": MethodEntry("GPN (rand)", "GPN with random node vectors: the graph alone.", GPN()),
    "gpn-fc": MethodEntry("GPN (fc)", "GPN without the graph: the node vectors alone.", GPN()),
}


def entry_of(name: str) -> MethodEntry | None:
    """A name may end in `@FEATURES`."""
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
    """Checked as far as can be without a workspace, so that a slip does not wait for the data to open."""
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
    """A run on other features, and a method of the user's own, go by the name that the user gave."""
    return entry.title if (entry := (METHODS | TRAINED).get(name)) else name

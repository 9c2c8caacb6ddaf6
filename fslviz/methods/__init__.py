"""Few-shot methods: a task in, a prediction out."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

from fslviz.errors import FslvizError, require_choice
from fslviz.methods import gml
from fslviz.methods.gpn import GPN
from fslviz.methods.peers.bd_cspn import BDCSPN
from fslviz.methods.peers.laplacianshot import LaplacianShot
from fslviz.methods.peers.matchingnet import MatchingNet
from fslviz.methods.peers.pt_map import PTMAP
from fslviz.methods.peers.soft_kmeans import SoftKMeans
from fslviz.methods.peers.tim import TIM, AlphaTIM
from fslviz.methods.protonet import ProtoNet
from fslviz.methods.task import Method


@dataclass(frozen=True)
class Entry:
    title: str
    about: str
    method: Any  # a `Method` that is a dataclass of its options
    transductive: bool = False  # a query's answer depends on the other queries


METHODS = {
    "protonet": Entry("ProtoNet", "Each query takes the class of the nearest support mean.", ProtoNet()),
    "gpn": Entry(
        "GPN", "ProtoNet, with each prototype moved towards where WordNet expects the class.", GPN()
    ),
    "gml": Entry(
        "GML", "Labels the queries one by one, easiest first; each is evidence for the rest.", gml.BEST, True
    ),
    "gml-paper": Entry(
        "GML (paper)",
        "GML as published: fixed centroids, and only labelled neighbours vote.",
        gml.PAPER,
        True,
    ),
    "gpn+gml": Entry(
        "GPN + GML", "GML, with GPN's knowledge prototype as one more factor.", gml.WITH_KNOWLEDGE, True
    ),
    "matchingnet": Entry(
        "MatchingNet", "Every support image votes for its class, by its similarity.", MatchingNet()
    ),
    "bd-cspn": Entry(
        "BD-CSPN",
        "Shifts the queries onto the support, and re-estimates the prototypes once.",
        BDCSPN(),
        True,
    ),
    "soft-kmeans": Entry(
        "Soft k-means", "Clusters the queries, starting from the support means.", SoftKMeans(), True
    ),
    "pt-map": Entry(
        "PT-MAP", "Clusters the queries on the assumption that the classes are equal in size.", PTMAP(), True
    ),
    "laplacianshot": Entry(
        "LaplacianShot", "Nearest prototype, with neighbouring queries drawn to agree.", LaplacianShot(), True
    ),
    "tim": Entry("TIM", "Tunes the prototypes to make answers sure and the classes even.", TIM(), True),
    "alpha-tim": Entry("α-TIM", "TIM with a weaker wish for even classes.", AlphaTIM(), True),
}


def find_method(name: str, **options: Any) -> Method:
    """The method called `name`, with some of its options changed."""
    require_choice("method", name, METHODS)
    known = option_names(name)
    for option in options:
        if option not in known:
            raise FslvizError(f"{name} has no option {option!r}. It has: {', '.join(known) or 'none'}.")
    return replace(METHODS[name].method, **options)


def find_methods(names: str | Iterable[str], **options: Any) -> dict[str, Method]:
    """Several methods, named in a list or with commas. Each takes those of the options that it has."""
    listed = [name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names)]
    methods = {}
    for name in METHODS if listed == ["all"] else filter(None, listed):
        require_choice("method", name, METHODS)
        own = {
            key: value for key, value in options.items() if value is not None and key in option_names(name)
        }
        methods[name] = find_method(name, **own)
    if not methods:
        raise FslvizError(f"Name at least one method: {', '.join(METHODS)}.")
    return methods


def title_of(name: str) -> str:
    """A method of the user's own goes by the name that they gave it."""
    return METHODS[name].title if name in METHODS else name


def option_names(name: str) -> list[str]:
    return [field.name for field in fields(METHODS[name].method)]

"""The model card, `model.json`, which holds everything about a saved model except its tensors."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from fslviz.data.dataset import Dataset
from fslviz.data.framing import STEPS
from fslviz.data.names import name_key
from fslviz.errors import FslvizError
from fslviz.knowledge.lookup import meaningless, words_of
from fslviz.knowledge.senses import nodes_of
from fslviz.storage import FORMAT_VERSION
from fslviz.training.recipes import RECIPES, Recipe

CARD_FILE, WEIGHTS_FILE, CHECKPOINT_FILE = "model.json", "model.safetensors", "checkpoint.safetensors"
SCALED_SPACES = ("adapted", "raw")  # for which a GCN's scale is stored
_SAMPLES, _SAMPLES_IF_NAMELESS = 8, 64


@dataclass(frozen=True)
class Preprocessing:
    size: int
    steps: str  # one of framing.STEPS
    mean: tuple[float, float, float] | None = None  # None: as the frozen backbone's own configuration says
    std: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Part:
    """One backbone of the model, with what was trained on top of it."""

    backbone: str
    dimensions: int
    architecture: str | None = None  # if the model holds the network itself
    preprocessing: Preprocessing | None = None  # None for an array in a features file
    frozen_key: str | None = None  # a digest of frozen weights in a local file or folder, or of the array
    knowledge_scales: dict[str, float] | None = None  # by space, if there is a GCN
    classifier_rows: bool = False  # the GCN learnt from ImageNet's classifier too

    def require_known_steps(self, path: Path) -> None:
        if self.preprocessing and self.preprocessing.steps not in STEPS:
            raise FslvizError(
                f"{path} asks for preprocessing that this fslviz does not know. Upgrade to open it."
            )


@dataclass(frozen=True)
class UsedClass:
    label: str
    sense: str | None
    split: str  # "train" if the model was trained on it, "val" if it was validated on it
    samples: list[str]  # digests of some pictures, by which the class is recognised under another name


@dataclass(frozen=True)
class Card:
    recipe: Recipe
    seed: int
    data: str
    fingerprint: str  # of the images, labels, domains and splits
    setting: str | None
    target: str | None
    parts: list[Part]
    classes: list[UsedClass]
    node_vectors: str | None
    nodes: list[str]  # the graph nodes whose knowledge prototypes are stored
    step: int  # at which the model did best on val
    val_accuracy: float
    history: dict[str, list[tuple[int, float]]]  # "loss" and "val", as (step, value)
    seconds: float
    weights_sha256: str = ""

    def classes_among(self, dataset: Dataset, split: str = "train") -> set[int]:
        """Return the data set's classes that the model saw in `split`, matched by name, sense or pictures."""
        used = [each for each in self.classes if each.split == split]
        names = _identifying_names([each.label for each in self.classes]) & _identifying_names(dataset.labels)
        names &= {name_key(each.label) for each in used}
        senses = {each.sense for each in used} - {None}
        pictures = dataset.images["digest"].isin({sample for each in used for sample in each.samples})
        named = enumerate(zip(dataset.labels, nodes_of(dataset), strict=True))
        found = {class_id for class_id, (label, node) in named if name_key(label) in names or node in senses}
        return found | (set(dataset.class_of[pictures].tolist()) - {-1})


def _identifying_names(labels: list[str]) -> set[str]:
    """Return the names that identify a class across data sets: a word in any script, but not `7` or `class_3`."""
    foreign = {label for label in labels if not words_of(label) and re.fullmatch(r"\D*[^\W\d_]\D*", label)}
    return {name_key(label) for label in {*labels} - (meaningless(labels) - foreign)}


def used_classes(dataset: Dataset) -> list[UsedClass]:
    nodes, digests = nodes_of(dataset), dataset.images["digest"].to_numpy()
    originals = dataset.domains[0] if dataset.synthetic else None  # Other data has no synthetic copies.

    def samples(class_id: int) -> list[str]:
        most = _SAMPLES if nodes[class_id] else _SAMPLES_IF_NAMELESS
        return sorted(digests[dataset.pool(class_id, originals)])[:most]

    return [
        UsedClass(dataset.labels[c], nodes[c], split, samples(c))
        for split in ("train", "val")
        for c in dataset.classes_in(split)
    ]


def read_card(folder: Path) -> Card:
    path = folder / CARD_FILE
    if not path.is_file():
        if (folder / CHECKPOINT_FILE).is_file():
            raise FslvizError(f"The run in {folder} has not finished. Let it, or go on with train --resume.")
        raise FslvizError(f"{folder} is not a saved model: it has no {CARD_FILE}.")
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise FslvizError(f"{path} was written by a newer fslviz. Upgrade to open it.")
        card = TypeAdapter(Card).validate_python(stored)
    except FslvizError:
        raise
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise FslvizError(f"{path} is damaged at {place}: {fault['msg'].lower()}.") from error
    except OSError as error:
        raise FslvizError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise FslvizError(f"{path} is damaged, or is not fslviz's.") from error
    if card.recipe.name not in RECIPES:
        raise FslvizError(f"{path} has the recipe {card.recipe.name!r}, which this fslviz does not know.")
    for part in card.parts:
        part.require_known_steps(path)
    return card

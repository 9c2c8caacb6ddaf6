"""A run's checkpoint. It holds all that the run needs, so the files that it started from may go."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fslviz.data.dataset import Dataset
from fslviz.errors import FslvizError
from fslviz.knowledge.senses import nodes_of
from fslviz.knowledge.vectors import NodeVectors
from fslviz.storage import key_of
from fslviz.tensor_files import load_tensors, save_tensors
from fslviz.training.loop.assembly import part_tensors
from fslviz.training.loop.starts import Start
from fslviz.training.recipes import Recipe
from fslviz.training.saved.card import Part, UsedClass
from fslviz.training.saved.model import Tensors, under
from fslviz.training.saved.part import has_other_array


@dataclass(frozen=True)
class Header:
    recipe: Recipe
    data: str
    inputs: str  # see `inputs_of`
    part: Part
    inherited: list[UsedClass]
    seconds: float
    trainer: dict[str, Any]


@dataclass(frozen=True)
class Checkpoint:
    header: Header
    tensors: Tensors

    @property
    def start(self) -> Start:
        return Start(self.header.part, part_tensors(under("now", self.tensors)), self.header.inherited)

    def save(self, path: Path) -> None:
        try:
            save_tensors(path, self.tensors, **asdict(self.header))
        except FslvizError as error:
            kept = " The last checkpoint is whole: make room, then --resume." * path.exists()
            raise FslvizError(f"{error}{kept}") from error


def inputs_of(dataset: Dataset, recipe: Recipe, vectors: NodeVectors) -> str:
    """Return a key of the data and knowledge, which must be unchanged for a checkpoint to resume."""
    return key_of(dataset.fingerprint, recipe.knowledge and (nodes_of(dataset), vectors.key))


def read_checkpoint(path: Path, dataset: Dataset, vectors: NodeVectors) -> Checkpoint:
    try:
        tensors, about = load_tensors(path)
    except FslvizError as error:
        raise FslvizError(f"{error} --overwrite begins the run anew.") from error
    except OSError as error:
        raise FslvizError(f"Cannot read {path}: {error.strerror or error}.") from error
    try:
        header = TypeAdapter(Header).validate_python(about)
    except ValidationError as error:
        raise FslvizError(f"{path} is not the checkpoint of a run.") from error
    header.part.require_known_steps(path)
    if header.inputs != inputs_of(dataset, header.recipe, vectors) or has_other_array(header.part, dataset):
        raise FslvizError(
            f"The run in {path.parent} began with other images, splits, senses, features or target, on {header.data}. "
            "Resume it with those."
        )
    return Checkpoint(header, tensors)

"""A saved model: a folder with its card and its tensors."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from safetensors.torch import load, save
from torch import Tensor

from fslviz.errors import FslvizError
from fslviz.features.networks import ARCHITECTURES
from fslviz.features.sources.timm_models import SIZES
from fslviz.features.sources.weights import require_fitting
from fslviz.storage import FORMAT_VERSION, replacing
from fslviz.training.saved.card import CARD_FILE, SCALED_SPACES, WEIGHTS_FILE, Card, read_card

Tensors = dict[str, Tensor]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model, as `train` saved it.

    Attributes:
        folder: Where it is.
        card: All that is known of it: its `recipe`, `val_accuracy`, `history` and more.
    """

    folder: Path
    card: Card
    # One dict a part: `centre`, and any of `adapter`, `directions`, `network.*`, `gcn.*` and `relation.*`.
    tensors: list[Tensors]
    alias: str = ""  # replaces the folder's name where that is not a usable name

    @property
    def name(self) -> str:
        return self.alias or self.folder.name

    def __repr__(self) -> str:
        card = self.card
        return f"Model({self.name}: {card.recipe.name} on {card.data}, {card.val_accuracy:.1f}% on val)"


def under(prefix: str, tensors: Tensors) -> Tensors:
    """Return the tensors named `prefix.*`, with that prefix removed."""
    start = f"{prefix}."
    return {name.removeprefix(start): tensor for name, tensor in tensors.items() if name.startswith(start)}


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def save_model(model: Model) -> Model:
    """Write the model's card and weights. Neither file replaces an earlier one until both are written."""
    tensors = {
        name: t for place, part in enumerate(model.tensors) for name, t in prefixed(str(place), part).items()
    }
    header = {"fslviz": json.dumps({"format_version": FORMAT_VERSION})}
    content = save({name: tensor.contiguous() for name, tensor in tensors.items()}, header)
    card = replace(model.card, weights_sha256=hashlib.sha256(content).hexdigest())
    text = json.dumps({"format_version": FORMAT_VERSION, **asdict(card)}, indent=1, allow_nan=False)
    with replacing(model.folder / CARD_FILE) as described:
        described.write_text(text, encoding="utf-8")
        with replacing(model.folder / WEIGHTS_FILE) as weights:
            weights.write_bytes(content)
    return replace(model, card=card)


def read_model(folder: Path) -> Model:
    card, path = read_card(folder), folder / WEIGHTS_FILE
    try:
        content = path.read_bytes()
    except OSError as error:
        raise FslvizError(f"Cannot read the model's weights, {path}: {error.strerror}.") from error
    if hashlib.sha256(content).hexdigest() != card.weights_sha256:
        raise FslvizError(f"{path} is damaged, or belongs to another model than the {CARD_FILE} beside it.")
    stored = load(content)
    model = Model(folder, card, [under(str(place), stored) for place in range(len(card.parts))])
    if not card.parts or not all(_card_matches_tensors(model, place) for place in range(len(card.parts))):
        raise FslvizError(
            f"{folder / CARD_FILE} does not describe the tensors in {WEIGHTS_FILE}. Was it edited?"
        )
    return model


def _card_matches_tensors(model: Model, place: int) -> bool:
    card, part, tensors = model.card, model.card.parts[place], model.tensors[place]
    network = under("network", tensors)
    if part.architecture in ARCHITECTURES and part.preprocessing:
        require_fitting(network, str(part.architecture), str(model.folder / WEIGHTS_FILE))
    elif network or part.architecture:
        return False
    given = part.preprocessing
    return (
        (not given or (SIZES[0] <= given.size <= SIZES[1] and min(given.std or (1,)) > 0))
        and set(part.knowledge_scales or SCALED_SPACES) == set(SCALED_SPACES)
        and bool(card.history.get("val") and "loss" in card.history)
        and len(tensors.get("centre", ())) == part.dimensions
        and len(tensors.get("directions", ())) == (len(card.nodes) if part.knowledge_scales else 0)
        and bool(under("relation", tensors)) == (card.recipe.name == "relationnet")
    )

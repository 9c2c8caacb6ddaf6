"""The training recipes and their defaults, which are the papers'. A `Recipe` holds every setting of one run."""

import math
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from fslviz.data.dataset import FEWEST_TO_TRAIN, Dataset
from fslviz.data.episodes.settings import MAX_EPISODE_IMAGES, MAX_SEED
from fslviz.errors import FslvizError, require_choice, require_range
from fslviz.features.networks import ARCHITECTURES
from fslviz.features.sources import default_sources
from fslviz.features.sources.timm_models import SIZES, split_size
from fslviz.features.sources.weights import is_weights_file, read_weights
from fslviz.knowledge.inputs import VARIANTS
from fslviz.methods.gpn import default_lam
from fslviz.training.quick.adapter import AdapterRecipe
from fslviz.training.quick.knowledge import KnowledgeRecipe

MAX_STEPS = 10_000_000


@dataclass(frozen=True)
class RecipeKind:
    about: str
    objective: str
    backbone: str = "resnet18"
    knowledge: str | None = None


RECIPES = {
    "quick": RecipeKind("An adapter and GPN's GCN on frozen features, in seconds.", "quick", "", "gcn"),
    "gpn-finetune": RecipeKind(
        "GPN end to end from a pretrained ResNet-18: the Office-Home recipe.", "gpn", knowledge="gcn"
    ),
    "gpn-scratch": RecipeKind(
        "GPN on a new ConvNet or ResNet-12: the miniImageNet recipe.", "gpn", "convnet", "gcn"
    ),
    "easy": RecipeKind(
        "A backbone for GML, ResNet-12 or WRN-28-10, with class and rotation heads.", "easy", "resnet12"
    ),
    "protonet": RecipeKind("Episodes classified by the nearest support mean.", "protonet"),
    "matchingnet": RecipeKind("Episodes classified by the votes of the support images.", "matchingnet"),
    "relationnet": RecipeKind("A small network learns to compare queries with classes.", "relationnet"),
    "ktn": RecipeKind(
        "A cosine classifier on batches, and a GCN that predicts its weights.", "ktn", knowledge="gcn"
    ),
    "protonet+dan": RecipeKind("ProtoNet, with two tasks' features aligned by their MMD.", "dan"),
    "protonet+dann": RecipeKind("ProtoNet, with two tasks' features aligned by an adversary.", "dann"),
    "protonet+coral": RecipeKind("ProtoNet, with two tasks' covariances aligned (Deep CORAL).", "coral"),
    "gpn-rand": RecipeKind("GPN with random node vectors: the graph alone.", "gpn", knowledge="rand"),
    "gpn-fc": RecipeKind(
        "GPN with a plain network for the GCN: the node vectors alone.", "gpn", knowledge="fc"
    ),
}


@dataclass(frozen=True)
class Recipe:
    """All the settings of one training run. A setting of None plays no part in the run."""

    name: str
    backbone: str
    frozen: bool
    steps: int
    lr: float  # the learning rate of the backbone or the adapter
    validate_every: int
    seed: int = 0
    size: int | None = None
    start: str | None = None  # "none", "quick", or a model's folder
    knowledge: str | None = None
    ridge: float | None = None
    way: int | None = None
    shot: int | None = None
    queries: int | None = None
    lam: float | None = None
    align_weight: float | None = None
    batch: int | None = None
    mixup: bool | None = None
    head: str | None = None  # the classifier of `easy`
    optimiser: str | None = None
    head_lr: float | None = None  # the learning rate of the GCN, the relation module or the classifiers
    momentum: float | None = None
    weight_decay: float | None = None
    schedule: str | None = None
    decay: float | None = None
    decay_every: int | None = None
    warmup: int | None = None  # steps over which the rates rise from zero
    augment: str | None = None
    freeze_norms: bool | None = None
    val_images: int | None = None  # the most val images used of each class
    precision: str | None = None

    @property
    def objective(self) -> str:
        return RECIPES[self.name].objective

    @property
    def method(self) -> str:
        """The name under which the model's own method runs."""
        if self.objective in ("gpn", "quick"):
            return "gpn" if self.knowledge == "gcn" else f"gpn-{self.knowledge}"
        return "protonet" if self.name == "easy" else self.name

    def rate(self, step: int) -> float:
        """Return the factor by which the schedule multiplies the learning rates after `step` steps."""
        assert self.decay is not None and self.decay_every
        periods, into = divmod(step, self.decay_every)
        fall = (1 + math.cos(math.pi * into / self.decay_every)) / 2 if self.schedule == "cosine" else 1
        return self.decay**periods * fall * min(1, (step + 1) / (self.warmup or 1))

    def describe(self) -> str:
        shape = f"batches of {self.batch}" if self.batch else f"{self.way}-way {self.shot or 1}-shot episodes"
        network = f"frozen {self.backbone}" if self.frozen else f"{self.backbone} at {self.size} px"
        return f"{self.name}: {self.steps:,} step{'s' * (self.steps != 1)} on {shape}, {network}"


SETTINGS = [field.name for field in fields(Recipe)[1:]] + ["epochs"]
STARTS = ("none", "quick")  # Any other start is a model.
_TYPES: dict[str, Any] = {
    name: TypeAdapter(kind).validate_python for name, kind in get_type_hints(Recipe).items()
}
_TYPES["epochs"] = float
CHOICES = {
    "knowledge": VARIANTS,
    "head": ("linear", "cosine"),
    "optimiser": ("adam", "sgd"),
    "schedule": ("step", "cosine"),
    "augment": ("none", "crop", "strong"),
    "precision": ("auto", "no", "fp16", "bf16"),
}
_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("steps", "warmup"), (0, MAX_STEPS)),
    "seed": (0, MAX_SEED),
    "size": SIZES,
    **dict.fromkeys(("lr", "head_lr", "weight_decay"), (0, 10)),
    **dict.fromkeys(("lam", "momentum", "decay"), (0, 1)),
    **dict.fromkeys(("validate_every", "decay_every"), (1, MAX_STEPS)),
    **dict.fromkeys(("shot", "queries"), (1, MAX_EPISODE_IMAGES)),
    **dict.fromkeys(("way", "batch", "val_images"), (2, MAX_EPISODE_IMAGES)),
    "epochs": (0, 100_000),
    "ridge": (0.001, 1_000),
    "align_weight": (0, 1_000_000),
}

_OFFICE_HOME = {
    "steps": 5_000,
    "optimiser": "adam",
    "lr": 1e-3,
    "head_lr": 5e-3,
    "decay": 0.5,
    "decay_every": 2_000,
}
_MINI_IMAGENET = {"steps": 40_000, "optimiser": "sgd", "lr": 0.1, "decay": 0.1, "decay_every": 10_000}
_EASY = {
    "optimiser": "sgd",
    "lr": 0.1,
    "weight_decay": 5e-4,
    "schedule": "cosine",
    "decay": 0.9,
    "augment": "strong",
    "head": "linear",
}
_EASY_WIDE = {"optimiser": "adam", "lr": 1e-3, "weight_decay": 0.0, "head": "cosine"}  # EASY's S2M2R
_EASY_EPOCHS, _EASY_CYCLES, _EASY_WARMUP = 500, 5, 200
# The papers have neither frozen features nor a warm start, so these were chosen on val classes.
FRESH_HEAD_RATE = 1e-3
_FROZEN = _OFFICE_HOME | {"steps": 1_000, "lr": 3e-4, "head_lr": FRESH_HEAD_RATE, "decay_every": 400}
_WARM = {"optimiser": "adam", "lr": 3e-5, "head_lr": 1e-5}


def recipe_for(name: str, dataset: Dataset, **changes: Any) -> Recipe:
    """Return the recipe with its defaults for this data set, and `changes`. A change with no effect is refused."""
    name = name.strip().lower()
    require_choice("recipe", name, RECIPES)
    given = checked(changes)
    if not dataset.trainable:
        needed = " and ".join(f"{count} {split}" for split, count in FEWEST_TO_TRAIN.items())
        raise FslvizError(
            f"Training takes at least {needed} classes. {dataset.describe()}. --classes sets splits."
        )
    kind, epochs = RECIPES[name], given.pop("epochs", None)
    settings = _quick_defaults(dataset, given) if name == "quick" else _loop_defaults(kind, dataset, given)
    for setting in given.keys() - settings.keys():
        frozen = " on frozen features" if settings["frozen"] else ""
        raise FslvizError(f"{option(setting)} has no part in the recipe {name}{frozen}. Leave it out.")
    if epochs is not None:
        if "batch" not in settings or "steps" in given:
            raise FslvizError(
                "--epochs stands in for --steps, in the recipes that train on batches: easy and ktn."
            )
        given["steps"] = steps_for(epochs, dataset, given.get("batch", settings["batch"]))
    steps = given.get("steps", settings["steps"])
    require_range("steps", steps, 0, MAX_STEPS)
    settings["validate_every"] = max(1, min(settings["validate_every"], math.ceil(steps / 10)))
    if (
        "decay_every" in settings
    ):  # A shortened run keeps the schedule's shape; cosine cycles keep their length.
        period = settings["decay_every"]
        cycles = max(1, round(steps / period))
        period = steps / cycles if kind.objective == "easy" else period * steps / settings["steps"]
        settings["decay_every"] = max(1, math.ceil(period))
        # At EASY's full rate the first steps blow up, and a short run has no time to recover.
        settings["warmup"] = min(_EASY_WARMUP, steps // 10) if kind.objective == "easy" else 0
    settings |= given | {"backbone": settings["backbone"]}
    recipe = Recipe(name, **settings)
    if recipe.way:
        recipe = replace(recipe, way=min(recipe.way, len(dataset.classes_in("train"))))
        images = settings["way"] * (settings.get("shot", 1) + settings["queries"])
        require_range("The number of images in an episode", images, 0, MAX_EPISODE_IMAGES)
    return recipe


def checked(changes: dict[str, Any]) -> dict[str, Any]:
    """Validate the changed settings, and return those that are not None as plain values in a standard spelling."""
    given = {setting: value for setting, value in changes.items() if value is not None}
    for setting, value in given.items():
        require_choice("setting of a recipe called", setting, SETTINGS)
        try:
            given[setting] = value = _TYPES[setting](
                str(value).strip() if isinstance(value, str | Path) else value
            )
        except ValueError as error:
            raise FslvizError(f"{option(setting)} cannot be {value!r}.") from error
        if setting in CHOICES or (setting == "start" and value.lower() in STARTS):
            given[setting] = value.lower()
            require_choice(setting, given[setting], CHOICES.get(setting, STARTS))
        elif setting in _RANGES:
            require_range(option(setting), value, *_RANGES[setting])
        elif setting == "backbone" and not value.strip(", "):
            raise FslvizError("Name at least one backbone.")
    return given


def network_named(backbone: str) -> tuple[str, int | None]:
    """Split a backbone into its architecture (in the standard spelling) or file, and any size after an @."""
    base, size = split_size(backbone)
    spelled = base.lower().replace("_", "-").replace("wrn-", "wrn").replace("resnet-", "resnet")
    return base if is_weights_file(base) else spelled, size


def option(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def _quick_defaults(dataset: Dataset, given: dict[str, Any]) -> dict[str, Any]:
    adapter, knowledge = AdapterRecipe(), KnowledgeRecipe()
    if given.get("frozen") is False:
        raise FslvizError("The recipe quick works on frozen features. gpn-finetune trains the backbone too.")
    return {
        "backbone": given.get("backbone", ",".join(default_sources(dataset))),
        "frozen": True,
        "steps": adapter.steps,
        "lr": adapter.learning_rate,
        "validate_every": adapter.validate_every,
        "seed": 0,
        "way": adapter.way,
        "queries": adapter.queries,
        "knowledge": knowledge.variant,
        "ridge": knowledge.ridge,
    }


def _loop_defaults(kind: RecipeKind, dataset: Dataset, given: dict[str, Any]) -> dict[str, Any]:
    frozen, objective = given.get("frozen", bool(dataset.features)), kind.objective
    if frozen and objective == "easy":
        raise FslvizError("The recipe easy trains a backbone, so it needs pictures and cannot be frozen.")
    if dataset.features and not frozen:
        raise FslvizError(
            f"{dataset.name} holds features and no pictures, so only frozen recipes can train on it."
        )
    backbone = given.get(
        "backbone", next(iter(dataset.features), "resnet18") if frozen else kind.backbone
    ).strip()
    if "," in backbone and not Path(backbone).exists():
        raise FslvizError("Only the recipe quick takes several backbones. Train one model for each.")
    settings: dict[str, Any] = {"backbone": backbone, "frozen": frozen, "seed": 0, "validate_every": 500}
    settings |= {"weight_decay": 0.0, "schedule": "step", "warmup": 0, "precision": "auto"}
    # On frozen features a GCN that starts afresh only memorises the train classes.
    settings["start"] = "quick" if frozen and objective == "gpn" else "none"
    if frozen:
        settings |= _FROZEN | {"validate_every": max(50, given.get("steps", 0) // 20)}
    else:
        settings["backbone"], architecture, size, pretrained = _network(backbone, dataset)
        settings |= {"size": size, "augment": "crop", "freeze_norms": False, "val_images": 100}
        settings |= _OFFICE_HOME if pretrained else _MINI_IMAGENET
    if objective in ("easy", "ktn"):
        settings["batch"] = 128
    else:
        settings |= {"way": 5, "shot": 1, "queries": 15}
    if objective == "easy":
        steps = steps_for(_EASY_EPOCHS, dataset, given.get("batch", settings["batch"]))
        settings.pop("head_lr", None)
        settings |= _EASY | {"mixup": True, "steps": steps, "decay_every": math.ceil(steps / _EASY_CYCLES)}
        settings |= _EASY_WIDE if architecture == "wrn28-10" else {}
    elif given.get("start", settings["start"]) != "none":
        fresh_head = objective in ("relationnet", "dann", "ktn")  # which the quick fit does not have
        settings |= _WARM | ({"head_lr": FRESH_HEAD_RATE} if fresh_head else {})
        settings |= {} if frozen else {"freeze_norms": True}
    if objective == "gpn":
        settings["lam"] = default_lam(given.get("shot", 1))
    if objective in ("dan", "dann", "coral"):
        settings["align_weight"] = 1.0
    if kind.knowledge:
        settings["knowledge"] = kind.knowledge
    if given.get("optimiser", settings["optimiser"]) == "sgd":
        settings["momentum"] = 0.9
    settings.setdefault("head_lr", given.get("lr", settings["lr"]))
    return settings


def _network(backbone: str, dataset: Dataset) -> tuple[str, str, int, bool]:
    """Return a backbone's name without any size, its architecture, its input size, and whether it is pretrained."""
    base, size = network_named(backbone)
    if is_weights_file(base):
        own = read_weights(backbone, dataset.side)
        return base, own.architecture, own.size, True
    if base not in ARCHITECTURES:
        raise FslvizError(
            f"fslviz trains {', '.join(ARCHITECTURES)}, or a .safetensors file of one, and not {backbone!r}. "
            "With --frozen, any backbone will do."
        )
    return base, base, size or ARCHITECTURES[base].size_for(dataset.side), ARCHITECTURES[base].pretrained


def steps_for(epochs: float, dataset: Dataset, batch: int) -> int:
    return math.ceil(epochs * len(dataset.rows_in("train")) / batch)

"""Open a workspace, and train a model on one."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fslviz.data.dataset import Dataset
from fslviz.data.opening import NAMED, Data, PathLike, existing, is_path, load_dataset
from fslviz.data.targets import with_target
from fslviz.errors import FslvizError
from fslviz.features.poolings import checked_pooling
from fslviz.features.sources.modules import OwnModule, Transform
from fslviz.features.styles.found import content_of
from fslviz.features.twins import with_twins_grouped
from fslviz.knowledge.glove import Glove
from fslviz.knowledge.senses import SenseEdits, with_senses
from fslviz.knowledge.vectors import NodeVectors, Sentences
from fslviz.progress import tell
from fslviz.training.quick.fit import QuickFit
from fslviz.training.saved.library import load_models
from fslviz.training.saved.model import Model
from fslviz.training.saved.packing import unsavable
from fslviz.workspace.providers import Backbones, Providers
from fslviz.workspace.run import Run
from fslviz.workspace.view import spaces_for
from fslviz.workspace.workspace import Workspace, require_workspace

Models = PathLike | Model | Iterable[PathLike | Model]


def open_workspace(
    data: Data = "demo",
    backbones: Backbones | None = None,
    space: str | None = None,
    classes: PathLike | None = None,
    layout: str | None = None,
    synthetic: str | None = None,
    glove: PathLike | None = None,
    target: str | None = None,
    setting: str | None = None,
    model: Models | None = None,
    seen_classes: str = "refuse",
    columns: str | Mapping[str, str] | None = None,
    transform: Transform | None = None,
    group_twins: bool = False,
    pooling: str | Sequence[str] | None = None,
) -> Workspace:
    """Open a data set. Embedding and fitting wait until they are needed.

    Args:
        data: `"demo"`, or the path of a folder, zip, table or `.npz`. Or a dict with `features` (images,
            dimensions) or several `features_NAME`, `labels` (images,), and any of `domains`, `groups`, `splits`
            and `paths`. Or a DataFrame, a torch or Hugging Face `Dataset`, or a dict of those by domain or by split.
        backbones: Names, with commas between or in a list; an `nn.Module` from a batch of inputs to (batch,
            dimensions); or a dict that names several. A module may come as `(module, transform)`. The default is
            `dinov2,clip`, and for the demo `resnet18,dinov2`.
        space: `adapted`, `raw`, `aligned`, `by-domain` or `given`. The default is the first that the data can have.
        classes: A table of `label`, and any of `split`, `synset` and `wording`.
        layout: What a folder's levels mean, such as `"class/domain"`.
        synthetic: Domains to add by transforming the pictures, such as `"blur,noise:0.3"`.
        glove: A GloVe text file, for GPN's node vectors.
        target: A domain to keep the val and test classes to.
        setting: How much of that target the train classes have: `tgt`, `src+tgt` or `fulltgt`.
        model: One or more models from `train`, or their folders. They take the place of the backbones.
        seen_classes: What to do about classes that a model was trained on: `refuse`, `skip` or `allow`.
        columns: What a table's columns mean, such as `"path=ID,label=SPECIES,group=PATIENT"`.
        transform: From a PIL image to the tensor that your modules take. Without one they get what your torch
            `Dataset` gives, or else squares of 224 px with ImageNet's normalisation (a timm model, its own).
        group_twins: Keep near twins, such as augmented copies of one picture, on one side of every episode. This
            embeds the pictures at once.
        pooling: Which parts of a picture to look at: `auto`, or some of `global`, `centre`, `unusual`, `texture` and
            `peaks`. The default is `auto` for your own pictures. It is `global` for the demo, for ready features, for
            saved models, and in the space `given`.

    Returns:
        A `Workspace`.

    Example:
        >>> mine = fslviz.open({"features": torch.randn(60, 16), "labels": torch.arange(60) % 6}, space="given")
        >>> mine
        Workspace(your data: 60 images, 6 classes (6 test), one domain; features, given space)
    """
    pooling = None if pooling is None else checked_pooling(pooling)
    vectors = Sentences() if glove is None else Glove(existing(glove, "GloVe file"))
    # Models load first, because the data may take minutes.
    models = None if model is None else load_models(model)
    dataset = load_dataset(data, classes, layout, synthetic, columns)
    if is_path(data):
        dataset = sense_edits(data).apply(
            with_senses(dataset, checked=data == "demo" and classes is None, remember=True)
        )
    else:
        dataset = with_senses(dataset)
    if group_twins:
        dataset = with_twins_grouped(dataset, content_of(dataset))
    dataset = with_target(dataset, target, setting)
    workspace = workspace_of(dataset, backbones, space, vectors, models, seen_classes, transform).using(
        pooling=pooling
    )
    workspace.providers.opened = Run.of_data(
        data,
        classes=classes,
        layout=layout,
        columns=columns,
        synthetic=synthetic,
        glove=glove,
        target=target,
        setting=setting,
        model=tuple(str(each.folder) for each in models or ()),
        seen_classes=seen_classes,
        group_twins=group_twins,
    )
    return workspace


def sense_edits(data: PathLike) -> SenseEdits:
    return SenseEdits(str(data if data in NAMED else existing(data, "file or folder").resolve()))


def workspace_of(
    dataset: Dataset,
    backbones: Backbones | None = None,
    space: str | None = None,
    vectors: NodeVectors | None = None,
    model: Models | None = None,
    seen_classes: str = "refuse",
    transform: Transform | None = None,
) -> Workspace:
    providers = Providers(
        dataset, vectors or Sentences(), () if model is None else load_models(model), seen_classes
    )
    names = providers.names_for(providers.defaults if backbones is None else backbones, transform)
    names = providers.parts_with(names) if providers.models else names
    default = spaces_for([providers[name] for name in names])[0] if names else "raw"
    return Workspace(providers.dataset, names, space or default, providers).using()


def train(
    workspace: Workspace,
    recipe: str | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_every: float | None = None,
    **settings: Any,
) -> Model | None:
    """Train a model on a workspace's data, and save it.

    Args:
        workspace: Without a model. A recipe on frozen features takes its backbones, if those were chosen.
        recipe: One of those in docs/training.md. The default is `quick`.
        out: The model's folder. The default is in fslviz's own data folder.
        resume: Go on with the unfinished run in `out`.
        overwrite: Replace what `out` holds.
        checkpoint_every: Seconds between checkpoints.
        **settings: Changes to the recipe, such as `frozen=True, steps=300`.

    Returns:
        The model, with its `card` and `folder`. Of several processes, only the main one gets it.
    """
    from fslviz.training.train import train_model

    require_workspace(workspace)
    if workspace.models:
        raise FslvizError("Train on a workspace without a model. To go on from one, give it as start.")
    if isinstance(start := settings.get("start"), Model):
        settings["start"] = start.folder
    own = workspace.backbones != workspace.providers.defaults
    if own and settings.get("backbone") is None and (settings.get("frozen") or recipe in (None, "quick")):
        sources = [provider.source for provider in workspace.in_use if isinstance(provider, QuickFit)]
        for source in (source for source in sources if isinstance(source, OwnModule)):
            raise unsavable(source)
        settings["backbone"] = ",".join(source.name for source in sources)
    folder = None if out is None else Path(out)
    return train_model(
        workspace.dataset,
        workspace.providers.vectors,
        recipe,
        folder,
        settings,
        resume,
        overwrite,
        checkpoint_every,
        tell,
        workspace.providers.opened.opening_from_anywhere(),
    )

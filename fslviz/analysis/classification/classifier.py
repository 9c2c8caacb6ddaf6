"""A classifier that was taken from a labelling job: one file, which labels each new picture alone."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property

import pandas as pd
import torch
from torch import Tensor, nn

from fslviz import outputs
from fslviz.analysis.classification.label_tables import table_of
from fslviz.data.dataset import Dataset
from fslviz.data.opening import PathLike, existing
from fslviz.data.scientific import Scales
from fslviz.data.to_classify import Examples, load_new
from fslviz.errors import FslvizError
from fslviz.features.downloads import download_notice
from fslviz.features.embedding import in_batches
from fslviz.features.normalising import unit_length
from fslviz.features.pooled import Pooled
from fslviz.features.poolings import GLOBAL, patch_poolings
from fslviz.features.poolings.pooling import Comparison
from fslviz.features.sources import Source, find_source
from fslviz.features.sources.modules import Transform
from fslviz.methods.mixture.belonging import belonging
from fslviz.methods.task import joined
from fslviz.methods.two_sample import FEWEST_TESTED, difference
from fslviz.progress import tell
from fslviz.tensor_files import load_tensors, tensor_bytes
from fslviz.workspace import Backbones, Models, workspace_of

_ROWS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Feature:
    """One backbone that the classifier needs."""

    kind: str  # `hub`, `array`, or `own` for one that the user must give again
    name: str
    identity: str  # of its weights and preprocessing, where that can be told
    widths: dict[str, int]  # of its poolings, in the order of the weights' rows


@dataclass(frozen=True)
class Drift:
    """A test of whether a batch is unlike a classifier's training pictures. Other class shares alone do not count.

    Attributes:
        shifted: The verdict of the two-sample test.
        p_value: The test's.
        gap: The squared distance between the two sides' means, in units of the variance within classes.
        pictures: How many were tested. Fewer than 8 are never called shifted.
    """

    shifted: bool
    p_value: float
    gap: float
    pictures: int

    def __str__(self) -> str:
        if self.pictures < FEWEST_TESTED:
            return f"With fewer than {FEWEST_TESTED} pictures, the batch is not tested for drift."
        if self.shifted:
            return (
                "These pictures are unlike those that the classifier learnt from, so its labels may be wrong."
            )
        return "A test finds no drift from the pictures that the classifier learnt from."


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    """A classifier that labels each new picture alone. `load_classifier` or `Classification.classifier` makes one.

    Attributes:
        classes: Their names.

    Example:
        >>> done = fslviz.classify({"near": [[1.0, 0.1], [0.9, 0.0]], "far": [[0.0, 1.0]]}, [[0.1, 0.8], [1.0, 0.2]])
        >>> done.classifier().predict([[0.2, 0.9]])["label"].tolist()
        ['far']
    """

    classes: list[str]
    _side: int  # pixels, by which a backbone's input size was chosen
    _features: list[Feature]
    _tensors: dict[str, Tensor]
    _own: Callable[[Dataset], list[Source]]  # gives the user's own backbones
    _scales: Scales  # by which the job's deep pictures were toned
    _loaded: list[tuple[Source | Pooled, nn.Module]] = field(default_factory=list)

    def predict(self, pictures: Examples) -> pd.DataFrame:
        """Return the table of `Classification.table` for a folder, a zip, one picture, a list of them, or features.

        Its `attrs` hold the batch's `drift`, and the files that were `skipped`, each with the reason.
        """
        dataset = load_new(
            pictures, self.classes, self._side, self._features[0].kind == "array", self._scales
        )
        logits, untouched = (
            torch.cat(each) for each in zip(*map(self._scored, self._embedded(dataset)), strict=True)
        )
        guesswork, members = self._tensors["guesswork"], self._tensors["reference_remoteness"][None]
        probabilities = logits.softmax(-1).mul_(1 - guesswork).add_(guesswork / len(self.classes)).numpy()
        far = remoteness(untouched, self._references)[None]
        belongs = belonging(far, members, torch.ones_like(members))[0].numpy()
        table = table_of(dataset.images, self.classes, logits.argmax(1).numpy(), probabilities, belongs)
        found = difference(self._references[None], self._tensors["reference_labels"][None], untouched[None])
        drift = Drift(bool(found.shifted), float(found.p_value), float(found.gap), len(dataset))
        table.attrs = {"drift": drift, "skipped": dataset.report.skipped}
        return table

    def drift(self, pictures: Examples) -> Drift:
        """Test whether a batch, given as for `predict`, is unlike the pictures that the classifier learnt from."""
        return self.predict(pictures).attrs["drift"]

    def save(self, path: PathLike) -> None:
        """Save the classifier as one safetensors file. It replaces an earlier classifier, and no other file."""
        with outputs.writing(path, outputs.CLASSIFIER) as file:
            file.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        features = [asdict(each) | {"widths": list(each.widths.items())} for each in self._features]
        return tensor_bytes(
            self._tensors,
            a_file_of=outputs.CLASSIFIER.pattern,
            classes=self.classes,
            side=self._side,
            scales=self._scales,
            features=features,
        )

    def __repr__(self) -> str:
        return f"Classifier({len(self.classes):,} classes, on {' + '.join(each.name for each in self._features)})"

    @cached_property
    def _references(self) -> Tensor:
        return self._tensors["references"].float()

    @cached_property
    def _comparisons(self) -> dict[str, tuple[Comparison, int]]:
        compared = {name: each for name, each in self._tensors.items() if name.startswith("compared.")}
        makers = {name: patch_poolings()[name.split(".")[2]].compare_with for name in compared}
        return {
            name: (make(compared[name].float()), len(compared[name])) for name, make in makers.items() if make
        }

    def _embedded(self, dataset: Dataset) -> list[list[dict[str, Tensor]]]:
        """Embed the pictures without caching them. For each batch, return each backbone's poolings by name."""
        if dataset.features:
            return [[{GLOBAL: torch.from_numpy(each)} for each in dataset.features.values()]]
        if not self._loaded:
            embedders = self._embedders(dataset)
            tell(*filter(None, [download_notice(embedders)]))
            self._loaded[:] = [(each, each.network()) for each in embedders]
        embedders, networks = [each for each, _ in self._loaded], [network for _, network in self._loaded]
        batches = []
        for _, made in in_batches(
            [(each, each.inputs(dataset)) for each in embedders], range(len(dataset)), networks
        ):
            rest = iter(made)
            poolings = (each.keys if isinstance(each, Pooled) else [GLOBAL] for each in embedders)
            batches.append([{name: next(rest) for name in names} for names in poolings])
        return batches

    def _scored(self, backbones: Sequence[dict[str, Tensor]]) -> tuple[Tensor, Tensor]:
        """Return a batch's logits and its joined global vectors."""
        parts = []
        for place, (feature, summaries) in enumerate(zip(self._features, backbones, strict=True)):
            for name, width in feature.widths.items():
                vectors = summaries[name].float()
                if comparison := self._comparisons.get(f"compared.{place}.{name}"):
                    vectors = comparison[0](
                        vectors, torch.zeros(len(vectors), comparison[1], dtype=torch.bool)
                    )
                if vectors.shape[1] != width:
                    raise FslvizError(
                        f"The classifier takes {width:,} dimensions from {feature.name}, not {vectors.shape[1]:,}."
                    )
                parts.append(unit_length(vectors))
        logits = torch.addmm(self._tensors["bias"], torch.cat(parts, dim=1), self._tensors["weights"])
        return logits, joined([unit_length(each[GLOBAL]) for each in backbones])

    def _embedders(self, dataset: Dataset) -> list[Source | Pooled]:
        own = list(self._own(dataset))
        embedders = list[Source | Pooled]()
        for feature in self._features:
            if feature.kind == "hub":
                source = find_source(dataset, feature.name)
            else:
                fitting = (each for each in own if not feature.identity or feature.identity == each.identity)
                if not (found := sorted(fitting, key=lambda each: each.title != feature.name)):
                    raise FslvizError(
                        f"The classifier runs on your own backbone {feature.name}, which its file does not hold. "
                        "Give that very backbone or model again, as you did to classify."
                    )
                own.remove(source := found[0])
            embedders.append(source if list(feature.widths) == [GLOBAL] else Pooled(source))
        return embedders


def remoteness(vectors: Tensor, references: Tensor, skipped: int = 0) -> Tensor:
    """Return the log of each unit vector's squared distance to its nearest reference, after the `skipped` nearest."""
    rank = min(skipped + 1, len(references))
    cosines = torch.cat(
        [(part @ references.T).topk(rank).values[:, -1] for part in vectors.split(_ROWS_AT_ONCE)]
    )
    return (2 - 2 * cosines).clamp(min=1e-3).log()


def load_classifier(
    path: PathLike,
    backbones: Backbones | None = None,
    model: Models | None = None,
    transform: Transform | None = None,
) -> Classifier:
    """Read a classifier that `Classification.save` wrote. Its backbones are loaded at the first `predict`.

    Args:
        path: The file.
        backbones: Only if the job ran on your own module or weights, which the file does not hold. So are `model` and
            `transform`.

    Returns:
        A `Classifier`.
    """
    file = existing(path, "classifier")
    tensors, about = load_tensors(file) if file.is_file() else ({}, {})
    if about.get("a_file_of") != outputs.CLASSIFIER.pattern:
        raise FslvizError(
            f"{path} is not a classifier. One comes from classify --save, or from Classification.save."
        )
    features = [Feature(**each | {"widths": dict(each["widths"])}) for each in about["features"]]

    def own(dataset: Dataset) -> list[Source]:
        if backbones is None and model is None:
            return []
        return [
            each.source for each in workspace_of(dataset, backbones, model=model, transform=transform).in_use
        ]

    return Classifier(about["classes"], about["side"], features, tensors, own, about.get("scales", {}))

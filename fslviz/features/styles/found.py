"""The image groups that a space removes: a data set's found styles, or its named domains. Neither uses labels."""

from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Condition
from typing import cast

import numpy as np
import torch
from cachetools import LRUCache, cached
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.demo import DEMO_DIR
from fslviz.errors import FslvizError
from fslviz.features.demo import demo_features
from fslviz.features.memo import alone
from fslviz.features.normalising import unit_length
from fslviz.features.sources import find_source
from fslviz.features.sources.timm_models import Backbone
from fslviz.features.styles import looks
from fslviz.features.styles.grouping import FEWEST_PICTURES, TOO_FEW, group_by_style
from fslviz.features.styles.offsets import Grouping
from fslviz.storage import cache_dir, caching, key_of, result_key
from fslviz.tensor_files import load_tensors, save_tensors

# The backbone that describes the pictures' content. It is fixed, so that the groups depend on the data alone.
CONTENT = "dinov2"
DEMO_STYLES = DEMO_DIR / "styles.safetensors"


@dataclass(frozen=True)
class Styles:
    grouping: Grouping
    why_none: str  # the reason, if no distinct styles were found

    @property
    def of(self) -> np.ndarray:
        """Each image's style number, from 0 for the commonest style."""
        return self.grouping.groups

    @property
    def count(self) -> int:
        return int(self.of.max()) + 1


def with_found_styles(dataset: Dataset) -> Dataset:
    """Give a data set with one domain its found styles as domains. They are computed when first needed."""
    if dataset.find_styles or not dataset.picture or len(dataset.domains) > 1:
        return dataset
    return replace(dataset, find_styles=lambda: found_styles(dataset).of)


def _class_count(dataset: Dataset) -> int:
    """Count the classes, without those that a person added later, so that adding one does not change the styles."""
    return len(dataset.labels) - int(np.sum(dataset.classes.get("added", 0)))


def _key(dataset: Dataset) -> tuple[object, ...]:
    return hash(tuple(dataset.digests)), _class_count(dataset), dataset.side, *dataset.features


@cached(LRUCache(16), _key, condition=Condition())
def found_styles(dataset: Dataset) -> Styles:
    content, classes = content_of(dataset), _class_count(dataset)
    # With too few pictures, skip the download that the looks need.
    if len(set(dataset.digests)) < FEWEST_PICTURES:
        one = Grouping.of(np.zeros(len(dataset), dtype=np.int64), content, dataset.digests, classes)
        return Styles(one, TOO_FEW)
    # Pictures are sorted by digest, so that neither the files' order nor their names, which hold the labels, affect the
    # result.
    digests, first, places = np.unique(dataset.digests.astype(str), return_index=True, return_inverse=True)
    key = key_of("styles", digests.tolist(), classes, content.shape[1], dataset.side)
    path = cache_dir() / "fits" / f"{result_key(key)}.safetensors"
    for kept in (DEMO_STYLES, path):
        with suppress(OSError, FslvizError):
            tensors, about = load_tensors(kept)
            if about["key"] == key:
                groups, reason = tensors["groups"].numpy(), about["reason"]
                break
    else:
        groups, reason = group_by_style(looks_of(dataset)[first], content[first], classes)
        with caching():
            save_tensors(path, {"groups": torch.from_numpy(groups)}, key=key, reason=reason)
    return Styles(Grouping.of(groups[places], content, dataset.digests, classes), reason)


@cached(LRUCache(16), lambda dataset: (*_key(dataset), dataset.domain_of.tobytes()), condition=Condition())
def named_domains(dataset: Dataset) -> Grouping:
    return Grouping.of(dataset.domain_of, content_of(dataset), dataset.digests, len(dataset.labels))


def embedders_for_groups(dataset: Dataset, styles: bool) -> list[Backbone | looks.Looks]:
    """Return the embedders that are needed to find styles (with `styles`), or else to align named domains."""
    content = [] if dataset.features else [_content_backbone(dataset)]
    return (
        [*content, looks.Looks()] if styles and len(set(dataset.digests)) >= FEWEST_PICTURES else [*content]
    )


def content_of(dataset: Dataset) -> Tensor:
    """Return features of the pictures' content, which do not depend on the backbones in use."""
    if dataset.features:
        return torch.cat(
            [unit_length(torch.tensor(each).float()) for each in dataset.features.values()], dim=1
        )
    backbone = _content_backbone(dataset)
    return _features(dataset, backbone, CONTENT, backbone.size)


def _content_backbone(dataset: Dataset) -> Backbone:
    return cast(Backbone, find_source(dataset, CONTENT))


def looks_of(dataset: Dataset) -> Tensor:
    return _features(dataset, looks.Looks(), "looks", looks.SIZE)


def _features(dataset: Dataset, source: looks.Looks | Backbone, name: str, size: int) -> Tensor:
    bundled = demo_features(dataset, DEMO_DIR / f"{name}.features.safetensors", size)
    return alone(lambda: source.features(dataset)) if bundled is None else bundled.float()

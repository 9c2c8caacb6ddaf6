"""Tell the user what a run will have to download or embed before it starts."""

from collections.abc import Iterable

from fslviz.data.dataset import Dataset
from fslviz.data.demo import is_demo
from fslviz.features.embedding import missing_from_cache
from fslviz.features.hub import download_size
from fslviz.features.pooled import Pooled
from fslviz.features.sources import Source, clip, timm_models
from fslviz.features.sources.arrays import OwnFeatures
from fslviz.features.sources.timm_models import find_backbone
from fslviz.features.styles.looks import Looks

AnyEmbedder = Source | Looks | Pooled
_QUICK_EMBEDDING, _QUICK_LOOKS = 64, 5_000  # the most pictures that are embedded within seconds


def is_preset(source: Source) -> bool:
    """Return whether the source is a preset backbone whose features for the demo ship with the package."""
    if isinstance(source, clip.Clip):
        return source.name == clip.PRESET
    if not isinstance(source, timm_models.Backbone):
        return False
    preset = timm_models.PRESETS.get(timm_models.split_size(source.name)[0])
    return preset is not None and source.size == preset.small_size


def default_backbones() -> list[Source]:
    return [timm_models.find_backbone("dinov2", 0), clip.Clip(clip.PRESET, clip.PRESET_REPO)]


def download_notice(sources: Iterable[Source | Pooled], dataset: Dataset | None = None) -> str | None:
    bundled = dataset is not None and is_demo(dataset) and not dataset.synthetic
    sizes = _sizes(
        _network_of(each) for each in sources if isinstance(each, Pooled) or not (bundled and is_preset(each))
    )
    return f"This first downloads {' and '.join(sizes)} from huggingface.co, once." if sizes else None


def _sizes(sources: Iterable[Source]) -> list[str]:
    """Describe the download of each backbone that is not on this machine yet."""
    sizes = {}
    for source in sources:
        if isinstance(source, clip.Clip | timm_models.Backbone) and isinstance(source.source, str):
            weights = clip.WEIGHTS if isinstance(source, clip.Clip) else timm_models.WEIGHTS
            if size := download_size(source.source, weights):
                sizes[source.title] = size
    return [f"{title} ({size})" for title, size in sizes.items()]


def _is_at_hand(source: Source, dataset: Dataset) -> bool:
    return isinstance(source, OwnFeatures) or (
        is_demo(dataset) and not dataset.synthetic and is_preset(source)
    )


def _network_of(source: AnyEmbedder) -> Source:
    if isinstance(source, Pooled):
        return source.source
    return find_backbone("resnet18", 0) if isinstance(source, Looks) else source


def pictures_to_embed(source: AnyEmbedder, dataset: Dataset) -> int:
    """Count the pictures that the source has yet to embed, without downloading anything."""
    if not isinstance(source, Pooled) and _is_at_hand(_network_of(source), dataset):
        return 0
    if _sizes([_network_of(source)]):
        return len(dataset)
    return len(missing_from_cache(source, dataset.picture_keys))


def work_before(source: AnyEmbedder, dataset: Dataset) -> str | None:
    """Describe the download or embedding that a source needs, as a phrase that follows the word "needs".

    Return None if the work would take seconds at most.
    """
    missing = pictures_to_embed(source, dataset)
    if missing and (sizes := _sizes([_network_of(source)])):
        return f"a download of {' and '.join(sizes)}"
    quick = missing <= (_QUICK_LOOKS if isinstance(source, Looks) else _QUICK_EMBEDDING)
    return None if quick else f"{missing:,} pictures to go through {source.title}"

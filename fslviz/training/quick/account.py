"""Notes for the user on what the quick fit could and could not do with a data set."""

from fslviz.data.dataset import FEWEST_TO_TRAIN, Dataset
from fslviz.data.names import some
from fslviz.features.provider import Provider
from fslviz.features.sources.clip import Clip
from fslviz.features.styles.overlap import groups_with_no_shared_class
from fslviz.knowledge.lookup import looks_english
from fslviz.knowledge.senses import NOTHING, TEXT, wordings_of
from fslviz.knowledge.wording import phrases_of
from fslviz.training.quick.knowledge import learns_from_classes
from fslviz.training.quick.stages import Stage


def of_missing_adapter(dataset: Dataset) -> list[str]:
    if dataset.trainable or not dataset.labelled:
        return []
    needed = " and ".join(f"{count} {split}" for split, count in FEWEST_TO_TRAIN.items())
    every = " Every class is a test class." if len(dataset.classes_in("test")) == len(dataset.labels) else ""
    return [
        f"Too few classes to train on (it takes {needed}), so the features are raw, with no adapter.{every}"
        + _advice_on_spaces(dataset)
    ]


def _advice_on_spaces(dataset: Dataset) -> str:
    """Suggest the by-domain space if it suits the data. Aligned is not suggested, as it may change nothing."""
    if (
        dataset.find_styles
        or len(dataset.domains) < 2
        or groups_with_no_shared_class(dataset, dataset.domain_of)
    ):
        return ""
    return " The space by-domain needs no training."


def of_split(dataset: Dataset, split: str, adapter: bool, knowledge: bool) -> list[str]:
    """Return leakage warnings if the quick fit's adapter or GCN was fitted or tuned on the classes of `split`."""
    if split == "test" or not dataset.trainable:
        return []
    how, degree = ("fitted", "") if split == "train" else ("tuned", " a little")
    notes = []
    if adapter:
        notes.append(f"The adapter was {how} on these {split} classes, which flatters every method{degree}.")
    if knowledge and learns_from_classes(dataset):
        notes.append(f"GPN's knowledge was {how} on these {split} classes, which flatters GPN{degree}.")
    return notes


def _of_text(dataset: Dataset) -> list[str]:
    rows = zip(dataset.labels, dataset.classes["sense_from"], wordings_of(dataset), strict=True)
    nameless = [label for label, origin, wording in rows if origin == NOTHING and not wording]
    if len(nameless) == len(dataset.labels):
        return [
            f"Class names such as {nameless[0]!r} say nothing, so GPN is ProtoNet until they are reworded. "
            "Zero-shot can only guess."
        ]
    verb, them = ("is", "it") if len(nameless) == 1 else ("are", "them")
    return (
        [f"Until {some(nameless)} {verb} reworded, episodes with {them} have no text knowledge."]
        if (nameless)
        else []
    )


def of_misread_names(dataset: Dataset, source: Clip) -> list[str]:
    """Return warnings about names that are not English, and wordings that the text encoder would silently cut short."""
    rows = list(
        zip(dataset.labels, dataset.titles, dataset.classes["sense_from"], wordings_of(dataset), strict=True)
    )
    notes = []
    if foreign := [
        label
        for label, title, origin, wording in rows
        if origin == TEXT and not (wording or looks_english(title))
    ]:
        notes.append(
            f"{some(foreign)} {'does' if len(foreign) == 1 else 'do'} not look like English, and {source.title} reads "
            "every class name as English. An English name or wording works better."
        )
    phrases = phrases_of(dataset)
    if long := [
        row[0] for row, own in zip(rows, phrases, strict=True) if own and source.cuts_short(next(iter(own)))
    ]:
        notes.append(f"The wording of {some(long)} is too long for {source.title}, which ignores its end.")
    return notes


def of_knowledge(provider: Provider, fitted: Stage | None, space: str) -> list[str]:
    """Return notes on anything unexpected about the class knowledge. Notes on the GCN need it to be `fitted`."""
    dataset, title = provider.dataset, provider.title
    if isinstance(provider.source, Clip) and provider.reads_text:
        return [*_of_text(dataset), *of_misread_names(dataset, provider.source)]
    nameless = dataset.classes["label"][dataset.classes["sense_from"] == NOTHING].tolist()
    if len(nameless) == len(dataset.labels):
        return [f"Class names such as {nameless[0]!r} say nothing to WordNet, so GPN is ProtoNet here."]
    notes = []
    if nameless:
        notes.append(
            f"WordNet can make nothing of {some(nameless)}. In episodes with such a class, GPN is ProtoNet."
        )
    if unknown := dataset.classes["label"][dataset.classes["sense_from"] == TEXT].tolist():
        effect = (
            " With no val classes to check that on, knowledge gets little weight."
            if not dataset.trainable
            else ""
        )
        notes.append(f"With no WordNet sense for {some(unknown)}, GPN goes by the name's text alone.{effect}")
    if fitted is None:
        return notes
    tensors, summary = fitted
    if tensors["directions"].isnan().all():
        notes.append(f"{title} has no ImageNet classifier for a GCN to learn from, so on it GPN is ProtoNet.")
    elif not learns_from_classes(dataset):
        notes.append(f"On {title}, the GCN learnt from the ImageNet classifier alone.")
    elif (
        space in summary.get("val_protonet", ())
        and summary["val_accuracy"][space] <= summary["val_protonet"][space]
    ):
        notes.append(f"On {title}, knowledge did not help on the val classes, and GPN may trail ProtoNet.")
    return notes

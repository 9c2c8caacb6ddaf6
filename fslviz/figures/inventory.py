"""What a data set holds: its classes as one table, and its near twins."""

import numpy as np
import pandas as pd

from fslviz.data.dataset import Dataset
from fslviz.data.held_pictures import spread
from fslviz.features.twins import Twins
from fslviz.figures.failures import picture_strip
from fslviz.figures.style import count_of, image_payload
from fslviz.figures.widget import Widget
from fslviz.knowledge.senses import NOTHING, wordings_of
from fslviz.knowledge.wordnet import wordnet

SAMPLES, _PAIRS_SHOWN = 3, 6
_CLASSES_SAMPLED, _OF_A_CLASS = 24, 6
MOST_PICTURED = 250  # classes


def class_inventory(dataset: Dataset) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, and a heading for each column. Headings are apart because a domain may have any name."""
    columns: dict[str, tuple[str, object]] = {"label": ("class", dataset.labels)}
    domains = dataset.domains[:5] if len(dataset.domains) > 1 else [None] * SAMPLES
    for place, domain in enumerate(domains if dataset.picture else []):
        pools = [dataset.pool(c, domain)[0 if domain else place :] for c in range(len(dataset.labels))]
        pictures = [
            dataset.thumbnail(pool[0]) if len(pool) and c < MOST_PICTURED else None
            for c, pool in enumerate(pools)
        ]
        columns[f"picture {place}"] = "", pictures
    for place, (domain, counts) in enumerate(dataset.counts().items()):
        columns[f"count {place}"] = (
            dataset.domain_title(domain) if len(dataset.domains) > 1 else "images",
            counts.tolist(),
        )
    nouns, classes = wordnet(), dataset.classes
    senses = [
        f"{nouns.lemmas(synset)[0]}: {nouns.gloss(synset)}"
        if synset
        else "none" + (" (GPN is ProtoNet)" if (origin == NOTHING) else "")
        for synset, origin in zip(classes["synset"], classes["sense_from"], strict=True)
    ]
    columns |= {
        "split": ("split", classes["split"].tolist()),
        "sense": ("WordNet sense", senses),
        "origin": ("sense from", classes["sense_from"].tolist()),
    }
    if any(wordings_of(dataset)):
        columns["wording"] = "wording", wordings_of(dataset)
    return pd.DataFrame({key: values for key, (_, values) in columns.items()}), {
        k: h for k, (h, _) in columns.items()
    }


def class_samples(dataset: Dataset) -> Widget:
    """Show a few pictures of each class, as fslviz decoded them."""
    rows, groups = list[int](), []
    for class_id, title in enumerate(dataset.titles[:_CLASSES_SAMPLED]):
        own = spread(pool := dataset.pool(class_id).tolist(), _OF_A_CLASS)
        groups.append(
            {"name": title, "about": count_of(len(pool), "picture"), "first": len(rows), "count": len(own)}
        )
        rows += own
    which = "each class" if len(groups) == len(dataset.labels) else f"the first {len(groups)} classes"
    lead = f"These are some pictures of {which}, as fslviz reads them. Click one to see what the backbones are given."
    return Widget("styles", image_payload(dataset, [], rows) | {"lead": lead, "groups": groups})


def twin_strip(dataset: Dataset, twins: Twins) -> Widget:
    """Show pairs of near twins, from the nearest to the least near, so that the sample does not flatter the finding."""
    pairs = twins.pairs[np.unique(np.linspace(0, len(twins.pairs) - 1, _PAIRS_SHOWN).astype(int))]
    captions = [f"pair {number + 1}" for number in range(len(pairs)) for _ in range(2)]
    return picture_strip(
        dataset, pairs.ravel().tolist(), captions, f"{twins.describe()} Here are some of the pairs."
    )

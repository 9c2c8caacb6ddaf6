"""GPN's knowledge on a backbone that has a text encoder. Nothing is fitted."""

import torch
from torch.nn.functional import normalize

from fslviz.data.demo import DEMO_DIR
from fslviz.features.downloads import download_notice, is_preset
from fslviz.features.memo import alone
from fslviz.features.provider import Provider
from fslviz.features.sources.clip import Clip
from fslviz.knowledge.wording import class_vectors, phrases_of
from fslviz.knowledge.wordnet import wordnet
from fslviz.storage import BUNDLED, key_of
from fslviz.tensor_files import load_tensors

DEMO_TEXT = DEMO_DIR / "clip.text.safetensors"
COMMON_THINGS = BUNDLED / "clip.things.safetensors"


def text_at_hand(provider: Provider, source: Clip) -> bool:
    if not download_notice([source]):
        return True
    bundled = set(load_tensors(DEMO_TEXT, only=[])[1]["keys"])
    return all(key_of(source.text_identity, each) in bundled for each in phrases_of(provider.dataset) if each)


def name_vectors(provider: Provider, source: Clip) -> torch.Tensor:
    """Embed the class names as unit vectors (classes, dimensions).

    A class without a meaningful name gets NaN, and so do all if fewer than two names differ.
    """
    phrases = phrases_of(provider.dataset)
    keys = [key_of(source.text_identity, each) for each in phrases]
    vectors = torch.full((len(phrases), provider.given().shape[1]), torch.nan)
    named = [place for place, each in enumerate(phrases) if each]
    if len({keys[place] for place in named}) < 2:
        return vectors
    bundled, about = load_tensors(DEMO_TEXT)
    known = dict(zip(about["keys"], bundled["vectors"].float(), strict=True))
    if new := {keys[place]: phrases[place] for place in named if keys[place] not in known}:
        known |= zip(new, alone(lambda: class_vectors(list(new.values()), source.read_texts)), strict=True)
    vectors[named] = torch.stack([known[keys[place]] for place in named])
    return vectors


def text_directions(provider: Provider, source: Clip) -> torch.Tensor:
    """Return `name_vectors`, centred over the classes as the features are centred over the images."""
    vectors = name_vectors(provider, source)
    return normalize(vectors - vectors.nanmean(0), dim=-1)


def common_things(source: Clip, bundled: bool = True) -> torch.Tensor:
    """Return unit text vectors of ImageNet's thousand class names, which stand for what else a picture may show."""
    if bundled and is_preset(source):
        return load_tensors(COMMON_THINGS)[0]["vectors"].float()
    nouns = wordnet()
    return alone(
        lambda: source.read_texts([f"a picture of a {nouns.lemmas(each)[0]}" for each in nouns.imagenet_1k])
    )

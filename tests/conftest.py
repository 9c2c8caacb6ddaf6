from importlib import import_module

import numpy as np
import pytest
import torch
from hypothesis import settings

import fslviz
from fslviz import storage
from fslviz.data.demo import load_demo
from fslviz.errors import FslvizError
from fslviz.features.hub import hub_file
from fslviz.features.sources import clip
from fslviz.features.sources.modules import REGISTERED
from fslviz.features.sources.timm_models import PRESETS
from fslviz.knowledge.vectors import TEXT_MODEL
from fslviz.knowledge.wordnet import wordnet
from fslviz.methods import METHODS
from tests.browser import browser, page  # noqa: F401 (fixtures)
from tests.support import missing

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """No test reads or writes the user's own cache."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FSLVIZ_HOME", str(folder))
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("FSLVIZ_FLOAT32", "1")  # so that features are the same on every processor
        yield folder


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Or two workers and their servers fight over the cores."""
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def registered():
    """What a test registers is forgotten after it."""
    before = [(registry, dict(registry)) for registry in (METHODS, REGISTERED)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)


@pytest.fixture(autouse=True)
def cache_presumed_writable():
    """Whatever an earlier test found."""
    storage._unwritable.clear()


@pytest.fixture(scope="session")
def easyfsl():
    try:
        return import_module("easyfsl.methods")
    except ImportError:
        missing("pip install --no-deps easyfsl")


@pytest.fixture(scope="session")
def demo():
    return fslviz.open("demo")


@pytest.fixture(scope="session")
def hub():
    """The pretrained weights, downloaded if they are not here yet."""
    try:
        for repo in (TEXT_MODEL, *(preset.repo for preset in PRESETS.values())):
            hub_file(repo, "model.safetensors")
        hub_file(clip.PRESET_REPO, clip.WEIGHTS)
    except FslvizError as error:
        missing(str(error))


@pytest.fixture(scope="session")
def glove(tmp_path_factory):
    """Random vectors for the words of ImageNet's classes and the demo's: a GCN can fit on them in seconds."""
    nouns, path = wordnet(), tmp_path_factory.mktemp("glove") / "glove.txt"
    synsets = nouns.with_ancestors([*nouns.imagenet_1k, *load_demo().classes["synset"]])
    words = sorted(
        {word for synset in synsets for lemma in nouns.lemmas(synset) for word in lemma.lower().split()}
    )
    vectors = np.random.default_rng(0).normal(size=(len(words), 16)).round(3)
    path.write_text(
        "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, vectors, strict=True))
    )
    return path

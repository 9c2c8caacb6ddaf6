import pytest
from hypothesis import settings

import fslviz
from fslviz.errors import FslvizError
from fslviz.features.backbones import PRESETS
from fslviz.features.hub import hub_file
from fslviz.knowledge.vectors import TEXT_MODEL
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
        yield folder


@pytest.fixture(scope="session")
def demo():
    return fslviz.open("demo")


@pytest.fixture(scope="session")
def hub():
    """The pretrained weights, downloaded if they are not here yet."""
    try:
        for repo in (TEXT_MODEL, *(preset.repo for preset in PRESETS.values())):
            hub_file(repo, "model.safetensors")
    except FslvizError as error:
        missing(str(error))

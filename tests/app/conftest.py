import sys

import pytest

from tests.browser import serving


@pytest.fixture(scope="package")
def app(tmp_path_factory):
    """`streamlit run app.py`, as the README has it."""
    folder = tmp_path_factory.mktemp("app")
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        "app.py",
        "--server.headless",
        "true",
        "--server.port",
    ]
    with serving(command, folder) as url:
        yield url
    assert not (folder / "home").exists() and not (folder / "hub").exists(), (
        "the demo computed or downloaded something"
    )

import doctest
import inspect
import subprocess
import sys
from importlib.metadata import version

import pytest
import torch

import fslviz
from write_reference import PAGE, glossary_files, reference

MAIN = (
    "open",
    "evaluate",
    "diagnose",
    "explain",
    "classify",
    "register_method",
    "register_backbone",
    "Workspace",
)


@pytest.mark.parametrize("name", fslviz.__all__)
def test_a_public_name_is_documented_and_its_example_runs(name):
    thing = getattr(fslviz, name)
    text = inspect.getdoc(thing)
    assert text.partition("\n")[0].endswith(".") and f"### {name}\n" in PAGE.read_text(encoding="utf-8")
    if inspect.isfunction(thing):
        assert "Returns:" in text
        assert [
            each
            for each in inspect.signature(thing).parameters
            if f"{each}:" not in text and f"`{each}`" not in text
        ] == []
    example = doctest.DocTestParser().get_doctest(text, {"fslviz": fslviz, "torch": torch}, name, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert not failed and (tried or name not in MAIN)


def test_the_reference_is_that_of_the_docstrings():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run scripts/write_reference.py."


def test_the_manual_and_the_tooltips_have_the_one_glossary():
    for path, text in glossary_files().items():
        assert path.read_text(encoding="utf-8") == text, "Run scripts/write_reference.py."


def test_importing_it_loads_nothing_heavy():
    code = "import fslviz, sys; print(fslviz.__version__, len(fslviz.__all__), 'torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == [version("fslviz"), str(len(dir(fslviz))), "False"]

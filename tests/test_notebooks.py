import re

import nbformat
import pytest

import fslviz
from run_notebooks import NOTEBOOKS, run

PATHS = sorted(NOTEBOOKS.glob("*.ipynb"))


def figures_in(notebook):
    shown = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
    return [data for data in shown if "fslviz figure" in data.get("text/plain", "")]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_it_runs_offline_on_the_public_api_and_shows_figures(path, tmp_path, monkeypatch):
    """A notebook's own assertions check what its text claims."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    committed = nbformat.read(path, as_version=4)
    cells = [cell.source for cell in committed.cells if cell.cell_type == "code"]
    code = "\n".join(cells[1:])
    assert "%pip install" in cells[0]
    assert set(re.findall(r"fslviz\.(\w+)", code)) <= set(dir(fslviz)) and not re.search(
        r"\._\w|from fslviz", code
    )
    live, kept = figures_in(run(path, tmp_path)), figures_in(committed)
    assert len(live) == len(kept) >= 2
    assert all(data.keys() == {"image/png", "text/plain"} for data in kept)
    assert all("<img src" in data["text/html"] and len(data["text/html"]) < 2e6 for data in live)


def test_the_committed_outputs_are_small():
    assert sum(path.stat().st_size for path in PATHS) < 3e6

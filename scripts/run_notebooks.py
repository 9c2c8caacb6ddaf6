"""Run the notebooks, and keep small outputs that show anywhere: python scripts/run_notebooks.py [NOTEBOOK ...]"""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).resolve().parent.parent / "notebooks"


def run(path: Path, folder: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook, timeout=300, record_timing=False, resources={"metadata": {"path": folder}}
    ).execute()
    return notebook


def keep_small_outputs(notebook: nbformat.NotebookNode) -> None:
    """A figure's picture without the live figure, and nothing of progress bars or of this machine."""
    notebook.metadata["language_info"] = {"name": "python"}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for output in (output for output in cell.outputs if "image/png" in output.get("data", ())):
            output.data.pop("text/html", None)


if __name__ == "__main__":
    for path in [*map(Path, sys.argv[1:])] or sorted(NOTEBOOKS.glob("*.ipynb")):
        with tempfile.TemporaryDirectory() as scratch:
            notebook = run(path, Path(scratch))
        keep_small_outputs(notebook)
        nbformat.write(notebook, path)
        print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")

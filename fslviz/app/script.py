"""What Streamlit runs at every click."""

import sys

from fslviz.app.shell import run

if beside_python := sys.modules.get(
    "fslviz.app.beside_python"
):  # Importing it would hold up the first frame.
    beside_python.restore_main()
run()

"""What Streamlit runs at every click."""

from fslviz.app.shell import run

run()

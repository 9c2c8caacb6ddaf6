"""`/`: the episode in pictures."""

from streamlit.delta_generator import DeltaGenerator

from fslviz.app.component import show_widget
from fslviz.app.link import Link
from fslviz.app.sidebar import Scene
from fslviz.figures.board import episode_board


def show(scene: Scene, link: Link, heading: DeltaGenerator) -> None:
    workspace, episode = scene.workspace, scene.episode
    results = [
        workspace.run("protonet", episode),
        workspace.run("gpn", episode, lam=scene.lam),
        workspace.run("gml", episode),
    ]
    show_widget(episode_board(workspace, episode, *results))

"""`fslviz app`"""

from typing import Annotated

from typer import Argument, Option

from fslviz.errors import require_choice


def app(
    data: Annotated[list[str] | None, Argument(metavar="[DATA...]", help="The data sets: demo.")] = None,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="[default: 8501, or the next free one]")
    ] = None,
    browser: Annotated[bool, Option(help="Open the app in the web browser.")] = True,
) -> None:
    """Start the explorer, on this machine only."""
    from fslviz.app.server import serve

    for name in data or []:
        require_choice("data set", name, ["demo"])
    serve(port, browser)

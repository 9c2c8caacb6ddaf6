"""`fslviz app`"""

import re
from typing import Annotated

from typer import Argument, Context, Option

from fslviz.cli import options
from fslviz.cli.telling import tell_understood
from fslviz.progress import tell


@options.of_the_data()
def app(
    context: Context,
    data: Annotated[list[str] | None, Argument(metavar="[DATA...]", help=options.DATA_HELP)] = None,
    answers: options.Answers = None,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="[default: 8501, or the next free one]")
    ] = None,
    host: Annotated[
        str | None,
        Option(
            metavar="[ADDRESS]", help="Serve a class: at this IP address, or alone, at all of this machine's."
        ),
    ] = None,
    public_url: Annotated[
        str | None, Option(metavar="URL", help="Serve a class through a proxy, which offers the app there.")
    ] = None,
    trust_visitors: Annotated[
        bool, Option("--trust-visitors", help="With either: let them open paths, train and change files too.")
    ] = False,
    browser: Annotated[bool, Option(help="Open the app in the web browser.")] = True,
) -> None:
    """Start the explorer, on this machine only unless you give --host or --public-url."""
    from fslviz.app.datasets import DATASETS, DEMO, Request
    from fslviz.app.launch import LAUNCH
    from fslviz.app.server import serve

    LAUNCH.trusts_visitors, LAUNCH.public_url = trust_visitors, public_url
    LAUNCH.public_address()  # refuses a wrong one before the long work
    if model := context.params["model"]:
        from fslviz.training.saved.library import load_models

        LAUNCH.models = [each.folder for each in load_models(model)]
    opening = options.opening_of(context)
    requests = [Request(name, answers=tuple(answers or ()), **opening) for name in data or ["demo"]]
    for request in requests if requests != [DEMO] else ():
        entry = DATASETS.add(request, at_launch=True, may_wait=not (host or public_url or model))
        if entry.opened:
            tell_understood(entry.opened.dataset)
        else:
            tell(
                f"The files of {entry.name} are checked once the app is open. Its Data page says what was understood."
            )
    if host or public_url:
        from fslviz.app.classroom import prepare_for_class

        prepare_for_class()
    serve(port, browser, host)


def with_host_spelled_out(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, and `--host photos/` must not take the data for one."""
    spelled = list(arguments)
    for place, (argument, following) in enumerate(zip(arguments, [*arguments[1:], ""], strict=True)):
        if argument == "--host" and not re.fullmatch(
            r"localhost|\d+(\.\d+){3}|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:]*", following
        ):
            spelled[place] = "--host=0.0.0.0"
    return spelled

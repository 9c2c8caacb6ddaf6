"""The `fslviz` command. Heavy imports wait inside the commands, so that `--help` is instant."""

import io
import sys

import typer

from fslviz.cli.app import app, with_host_spelled_out
from fslviz.cli.classify import classify
from fslviz.cli.diagnose import diagnose
from fslviz.cli.evaluate import evaluate
from fslviz.cli.prepare import prepare
from fslviz.cli.remedies import remedies
from fslviz.cli.reproduce import reproduce
from fslviz.cli.site import site
from fslviz.cli.sweep import sweep
from fslviz.cli.train import train
from fslviz.errors import FslvizError
from fslviz.progress import tell

cli = typer.Typer(
    help="Explore few-shot image classification under data shift.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (app, prepare, evaluate, diagnose, remedies, sweep, classify, train, reproduce, site):
    cli.command()(command)


def main(arguments: list[str] | None = None) -> int:
    """A user's mistake is one plain line and exit code 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            errors="backslashreplace"
        )  # a class's name may not fit the terminal's encoding
    given = sys.argv[1:] if arguments is None else arguments
    try:
        return cli(with_host_spelled_out(given or ["--help"]), prog_name="fslviz", standalone_mode=False) or 0
    except FslvizError as error:
        message = str(error)
    except typer.TyperException as error:
        message = error.format_message()
    except typer.Abort:
        return 130
    tell(f"fslviz: {message}")
    return 2

"""`fslviz prepare`"""

import os
from datetime import timedelta
from typing import TYPE_CHECKING

from typer import Context

from fslviz.cli import options
from fslviz.cli.telling import tell_understood
from fslviz.progress import tell

if TYPE_CHECKING:
    from fslviz.workspace import Workspace


@options.of_the_data("group_twins", "model")
def prepare(context: Context, data: options.Data) -> None:
    """Embed the images, and quick-fit the adapter and GPN. Other commands do this when needed.

    Under `accelerate launch`, the processes share the images.
    """
    from fslviz.training.quick.fit import QuickFit
    from fslviz.workspace import open_workspace

    workspace = open_workspace(data, **options.opening_of(context))
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not _embed_together(workspace):
        return
    tell_understood(workspace.dataset, in_full=True)
    workspace.prepare()
    tell(*workspace.notes())
    print(f"{workspace.dataset.describe()}. Ready.")
    for fit in (fit for fit in workspace.in_use if isinstance(fit, QuickFit) and fit.has_adapter):
        scores = f"ProtoNet {fit.stage('adapter')[1]['val_accuracy']:.1f}%"
        if gpn := fit.stage("knowledge")[1].get("val_accuracy"):
            scores += f", GPN {gpn['adapted']:.1f}%"
        print(f"{fit.title}, one shot on val classes: {scores}")


def _embed_together(workspace: "Workspace") -> bool:
    """Each process embeds its part into the cache. True in the main one, once all have."""
    from accelerate import PartialState

    from fslviz.devices import chosen_device
    from fslviz.workspace.one_pass import embed_share

    processes = PartialState(cpu=chosen_device().type == "cpu", timeout=timedelta(hours=12))
    share = slice(processes.process_index, None, processes.num_processes)
    embed_share(workspace.dataset, workspace.embedders, workspace.space, share)
    processes.wait_for_everyone()
    is_main = processes.is_main_process
    processes.destroy_process_group()
    return is_main

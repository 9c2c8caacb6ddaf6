"""`fslviz prepare`"""

from fslviz.cli import options
from fslviz.cli.telling import tell_understood
from fslviz.progress import tell


def prepare(
    data: options.Data,
    backbone: options.Backbones = None,
    classes: options.Classes = None,
    layout: options.Layout = None,
    columns: options.Columns = None,
    synthetic: options.Synthetic = None,
    glove: options.Glove = None,
    target: options.Target = None,
    setting: options.Setting = None,
    plugin: options.Plugin = None,
) -> None:
    """Embed the images, and quick-fit the adapter and GPN. Other commands do this when needed."""
    from fslviz.training.quick.fit import QuickFit
    from fslviz.workspace import open_workspace

    workspace = open_workspace(
        data, backbone, None, classes, layout, synthetic, glove, target, setting, columns=columns
    )
    tell_understood(workspace.dataset, in_full=True)
    workspace.prepare()
    tell(*workspace.notes())
    print(f"{workspace.dataset.describe()}. Ready.")
    for fit in (fit for fit in workspace.in_use if isinstance(fit, QuickFit) and fit.has_adapter):
        scores = f"ProtoNet {fit.stage('adapter')[1]['val_accuracy']:.1f}%"
        if gpn := fit.stage("knowledge")[1].get("val_accuracy"):
            scores += f", GPN {gpn['adapted']:.1f}%"
        print(f"{fit.title}, one shot on val classes: {scores}")

"""`fslviz prepare`"""

from fslviz.cli.options import Backbones, Data


def prepare(data: Data, backbone: Backbones = None) -> None:
    """Embed the images, and quick-fit the adapter and GPN. Other commands do this when needed."""
    from fslviz.features.backbones import backbone_title
    from fslviz.workspace import open_workspace

    workspace = open_workspace(data, backbone)
    workspace.prepare()
    dataset = workspace.dataset
    print(f"{dataset.name}: {len(dataset):,} images, {len(dataset.labels)} classes, ready.")
    for name in workspace.backbones:
        fit = workspace.fits[name]
        protonet, gpn = fit.stage("adapter")[1]["val_accuracy"], fit.stage("knowledge")[1]["val_accuracy"]
        print(
            f"{backbone_title(name)}, one shot on val classes: "
            f"ProtoNet {protonet:.1f}%, GPN {gpn['adapted']:.1f}%"
        )

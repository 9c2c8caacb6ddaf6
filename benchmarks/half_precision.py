"""What embedding in bfloat16 costs in accuracy, on the same episodes as in float32.

python benchmarks/half_precision.py demo office31.zip --tables TABLES

A processor without bfloat16 does the same arithmetic as one with it: rounded inputs, sums in float32, rounded outputs.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

import fslviz
from common import open_untrained, parser_for, print_table
from fslviz.analysis.evaluation import mean_and_interval
from fslviz.features.embedding import embed_rows
from fslviz.workspace.opening import workspace_of

BACKBONES = "resnet18", "dinov2", "clip"
RUNS = ("protonet", "raw"), ("gml", "raw"), ("gml", "by-domain")
PRODUCTS = "addmm", "mm", "bmm", "convolution", "linear", "conv2d"


class QuickProducts(TorchDispatchMode):
    """torch's own stand-ins for the missing instructions are ten times slower or more."""

    def __torch_dispatch__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function.__name__.partition(".")[0] not in PRODUCTS or args[0].dtype != torch.bfloat16:
            return function(*args, **kwargs or {})
        return function(*tree_map_only(Tensor, Tensor.float, args), **kwargs or {}).bfloat16()


def in_both_precisions(workspace: fslviz.Workspace, backbone: str) -> tuple[Tensor, Tensor]:
    dataset, source = workspace.providers.dataset, workspace.providers[backbone].source
    with patch.dict(os.environ, FSLVIZ_FLOAT32="1"):
        exact = embed_rows(source, source.inputs(dataset), range(len(dataset)))
    with patch("fslviz.features.inference.half_type", lambda _: torch.bfloat16), QuickProducts():
        return exact, embed_rows(source, source.inputs(dataset), range(len(dataset)))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--tables", type=Path, required=True, help="A folder of class tables, NAME-report.csv."
    )
    parser.add_argument("--episodes", type=int, default=2000)
    options, rows = parser.parse_args(), []
    for data in options.data:
        workspace = open_untrained(data, options.tables, "report")
        exact, half = zip(*(in_both_precisions(workspace, name) for name in BACKBONES), strict=True)
        features = {
            f"{name} {bits}": each.numpy()
            for bits, arrays in ((32, exact), (16, half))
            for name, each in zip(BACKBONES, arrays, strict=True)
        }
        both = workspace_of(replace(workspace.providers.dataset, features=features), list(features), "raw")
        for name, first, second in zip(BACKBONES, exact, half, strict=True):
            rows.append(
                [workspace.dataset.name, f"`{name}`", f"{torch.cosine_similarity(first, second).min():.4f}"]
            )
            for method, space in RUNS:
                runs = [f"{method}@{name} {bits}:{space}" for bits in (32, 16)]
                before, after = fslviz.evaluate(both, runs, options.episodes).accuracies.to_numpy().T
                rows[-1].append("{:+.2f} ± {:.2f}".format(*mean_and_interval(after - before)))
    print_table(
        ["Data", "Backbone", "Least cosine", *(f"`{method}`, {space}" for method, space in RUNS)], rows
    )


if __name__ == "__main__":
    main()

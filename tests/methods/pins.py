"""The accuracy of our methods on fixed episodes of the demo's val classes.

After a change that is meant to move a result, `python -m tests.methods.pins` rewrites pins.csv. Read its diff.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import fslviz
from fslviz.methods import METHODS

PINS_FILE = Path(__file__).with_name("pins.csv")
EPISODES = 100
OURS = [name for name, entry in METHODS.items() if ".peers." not in type(entry.method).__module__]

WITH_GCN, WITH_TEXT = "resnet18,dinov2", "dinov2,clip"
SHIFT = {"support_domain": "clipart", "query_domain": "sketch", "queries": 8}
CASES = {
    "adapted": (WITH_GCN, "adapted", {}),
    "raw": (WITH_GCN, "raw", {}),
    "given": (WITH_GCN, "given", {}),
    "aligned": (WITH_GCN, "aligned", {}),
    "by-domain": (WITH_GCN, "by-domain", {}),
    "adapted uneven": (WITH_GCN, "adapted", {"imbalance": 2}),
    "adapted uneven 5-shot": (WITH_GCN, "adapted", {"imbalance": 2, "shot": 5}),
    "raw 5-shot": (WITH_GCN, "raw", {"shot": 5}),
    "raw shift": (WITH_GCN, "raw", SHIFT),
    "raw shift 5-shot": (WITH_GCN, "raw", SHIFT | {"shot": 5}),
    "text raw": (WITH_TEXT, "raw", {}),
    "text raw one style": (
        WITH_TEXT,
        "raw",
        {"support_domain": "icon", "query_domain": "icon", "queries": 7},
    ),
    "text raw 5-shot": (WITH_TEXT, "raw", {"shot": 5}),
    "text given 10-way": (WITH_TEXT, "given", {"way": 10}),
    "text aligned uneven": (WITH_TEXT, "aligned", {"imbalance": 2}),
    "text aligned wrong names": (WITH_TEXT, "aligned", {}),
}


def accuracy(demo, case, method):
    """In percent. `method` is a name or a method."""
    backbones, space, settings = CASES[case]
    view = demo.using(backbones, space)
    bound, episodes = view.method(method), list(view.episodes(EPISODES, split="val", **settings))
    task = bound.task(episodes)
    if case.endswith("wrong names") and task.knowledge:
        task = task.knowing([task.knowledge[0], task.knowledge[1].roll(1, dims=1)], [False, True])
    return 100 * (bound(task).labels.numpy() == np.stack([each.query_labels for each in episodes])).mean()


if __name__ == "__main__":
    demo = fslviz.open("demo")
    measured = {name: {case: accuracy(demo, case, name) for case in CASES} for name in OURS}
    pd.DataFrame(measured).to_csv(PINS_FILE, index_label="case", float_format="%.2f", lineterminator="\n")

"""The demo set that ships in the package."""

import pandas as pd

from fslviz.data.dataset import Dataset, Report
from fslviz.data.files import Uploads
from fslviz.data.images import SmallWebPs
from fslviz.storage import BUNDLED, digest

DEMO_DIR = BUNDLED / "demo"
DEMO_SIDE = 128
_LAYOUT = "the demo set in the package"
_SAMPLE_EXAMPLES = {"apple": 3, "bus": 2, "cat": 4, "guitar": 1}  # unequal, as people's own are
_SAMPLE_OUTSIDERS = ["pizza", "dog", "bicycle", "umbrella", "banana"]
_SAMPLE_QUERIES = {"clipart": 3, "icon": 2, "sketch": 1}  # of each class


def load_demo() -> Dataset:
    """Load the demo: 5,761 pictures of 90 classes as clipart, icons and sketches, each with its credit and licence."""
    images = pd.read_parquet(DEMO_DIR / "images.parquet")
    contents: list[bytes] = images.pop("image").tolist()
    images["digest"] = [digest(content) for content in contents]
    classes = pd.read_csv(DEMO_DIR / "classes.csv")
    return Dataset("demo", images, classes, SmallWebPs(contents), DEMO_SIDE, Report(_LAYOUT))


def is_demo(dataset: Dataset) -> bool:
    """Return whether this is the demo set, with any class table. A user's folder called `demo` is not."""
    return dataset.report.layout == _LAYOUT


def sample_table(many: bool = False) -> pd.DataFrame:
    """Return demo pictures to try `classify` on, each with its `file` under `support/` or `queries/`.

    With `many`, there are enough queries to ask questions about, and some are of other classes.
    """
    labels = [*_SAMPLE_EXAMPLES, *_SAMPLE_OUTSIDERS * many]
    images = pd.read_parquet(DEMO_DIR / "images.parquet", filters=[("label", "in", labels)])
    groups = images.groupby(["label", "domain"])
    support = images[
        (images["domain"] == "clipart") & (groups.cumcount() < images["label"].map(_SAMPLE_EXAMPLES))
    ]
    support = support.assign(file="support/" + support["name"].str.removeprefix("clipart/"))
    counts = (
        images["label"].isin(_SAMPLE_EXAMPLES).map({True: 8, False: 1})
        if many
        else images["domain"].map(_SAMPLE_QUERIES)
    )
    queries = images[groups.cumcount(ascending=False) < counts]
    queries = queries.sort_values(
        "image", key=lambda contents: contents.map(digest)
    )  # so names give nothing away
    return pd.concat(
        [support, queries.assign(file=[f"queries/{n:02}.webp" for n in range(1, len(queries) + 1)])]
    )


def sample_files() -> tuple[Uploads, Uploads]:
    table = sample_table(many=True)
    files = dict(zip(table["file"], table["image"], strict=True))
    support, queries = (
        Uploads(
            {name.removeprefix(side): files[name] for name in files if name.startswith(side)}, "the samples"
        )
        for side in ("support/", "queries/")
    )
    return support, queries

"""One random data set, written in every supported way, reads back the same."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fslviz.data.opening import load_dataset
from fslviz.storage import digest
from tests.support import write_pictures

NAMES = ["cat", "sea lion", "Crème brûlée", "猫", "T-shirt", "o'clock", "007", "R&D", "train station", "a.b"]
DOMAINS = ["Art", "Real World", "night", "site_2"]
STRAYS = {
    "README.txt": lambda rows: "Pictures from 2026.\nSee cover.png, and ask before you share them.\n",
    "LICENSE": lambda rows: "CC0",
    "notes/costs.csv": lambda rows: "item,price\nlens,300\ntripod,40\n",
    "config.json": lambda rows: json.dumps({"size": 224, "classes": ["x", "y"]}),
    "credits.csv": lambda rows: (
        rows[["path"]].assign(licence=by_turns(rows, "CC0", "MIT")).to_csv(index=False)
    ),
    "sizes.tsv": lambda rows: rows[["path"]].assign(width=by_turns(rows, 8, 9)).to_csv(index=False, sep="\t"),
    "guesses.csv": lambda rows: pd.DataFrame(
        {"file": rows["path"], "label": by_turns(rows, "x", "y"), "probability": 0.5, "second_label": "z"}
    ).to_csv(index=False),
    ".DS_Store": lambda rows: "\0",
}


def by_turns(rows, *values):
    return np.resize(values, len(rows))


@st.composite
def data_sets(draw):
    labels = draw(st.lists(st.sampled_from(NAMES), min_size=3, max_size=5, unique=True))
    domains = draw(st.lists(st.sampled_from(DOMAINS), min_size=2, max_size=3, unique=True))
    splits = [
        "train",
        "val",
        "test",
        *draw(st.lists(st.sampled_from(["train", "test"]), min_size=2, max_size=2)),
    ]
    rows = pd.DataFrame(
        {"label": label, "domain": domain, "split": split}
        for label, split in zip(labels, splits, strict=False)
        for domain in domains
        for _ in range(draw(st.integers(2, 3)))
    )
    rows = rows.sample(frac=1, random_state=draw(st.integers(0, 9)), ignore_index=True)
    return rows.assign(id=[f"im{n:03}" for n in rows.index])


def table(name, *columns, **options):
    def write(root, rows):
        chosen = rows[list(columns)]
        if name.endswith(".parquet"):
            chosen.to_parquet(root / name)
        elif name.endswith(".jsonl"):
            chosen.to_json(root / name, orient="records", lines=True)
        else:
            chosen.to_csv(root / name, index=False, **options)

    return write


def split_tables(root, rows):
    for split, part in rows.groupby("split"):
        part[["id", "label", "domain"]].to_csv(root / f"{split}.csv", index=False)


def metadata_in_each_split(root, rows):
    for split, part in rows.assign(file_name=rows["id"] + ".png").groupby("split"):
        part[["file_name", "label", "domain"]].to_csv(root / split / "metadata.csv", index=False)


def image_lists(root, rows):
    rows = rows.assign(number=rows["label"].factorize()[0])
    for (domain, split), part in rows.groupby(["domain", "split"]):
        text = "".join(f"{path} {number}\n" for path, number in part[["path", "number"]].to_numpy())
        (root / f"{domain}_{split}.txt").write_text(text, encoding="utf-8")


def one_hot(root, rows):
    wide = pd.concat([rows[["id", "domain", "split"]], pd.get_dummies(rows["label"], dtype=int)], axis=1)
    wide.to_csv(root / "truth.csv", index=False)


ALL = ("label", "domain", "split")
LAYOUTS = {  # where a picture lies, and what else is written
    "folders": ("{domain}/{split}/{label}", None),
    "splits first": ("data/{split}/{domain}/images/{label}", None),
    "folders and splits": ("{domain}/{label}", table("splits.csv", "path", "split")),
    "folders and domains": ("{split}/{label}", table("about.csv", "path", "domain", sep=";")),
    "folders and a manifest": ("{label}", table("labels.csv", "path", *ALL)),
    "manifest": ("images", table("labels.csv", "path", *ALL, encoding="utf-8-sig")),
    "tsv of ids": ("images", table("labels.tsv", "id", *ALL, sep="\t")),
    "json lines": (".", table("metadata.jsonl", "path", *ALL)),
    "parquet": ("batch{batch}", table("index.parquet", "path", *ALL)),
    "a table for each split": ("{split}_images", split_tables),
    "metadata in each split": ("{split}", metadata_in_each_split),
    "image lists": ("{domain}/{label}", image_lists),
    "one-hot": ("images", one_hot),
}


def facts(dataset, keys):
    images = dataset.images.merge(dataset.classes[["label", "split"]])
    return sorted(zip(images["digest"].map(keys), *(images[role] for role in ALL), strict=True))


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=6)
@given(rows=data_sets(), strays=st.sets(st.sampled_from(sorted(STRAYS))), zipped=st.booleans())
def test_every_layout_of_pictures(tmp_path_factory, layout, rows, strays, zipped):
    root, (place, write_tables) = tmp_path_factory.mktemp("layout") / "set", LAYOUTS[layout]
    paths = [f"{place.format(**row, batch=n % 2)}/{row['id']}.png" for n, row in rows.iterrows()]
    rows = rows.assign(path=[path.removeprefix("./") for path in paths])
    write_pictures(root, *rows["path"])
    if write_tables:
        write_tables(root, rows)
    for name in strays:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(STRAYS[name](rows), encoding="utf-8")
    ids = {digest((root / path).read_bytes()): key for path, key in rows[["path", "id"]].to_numpy()}
    dataset = load_dataset(shutil.make_archive(root, "zip", root) if zipped else root)
    assert facts(dataset, ids) == sorted(map(tuple, rows[["id", *ALL]].to_numpy()))


@pytest.mark.parametrize("kind", ["npz", "csv", "parquet", "pictures.parquet"])
@settings(max_examples=6)
@given(rows=data_sets())
def test_every_single_file(tmp_path_factory, kind, rows):
    root, expected = tmp_path_factory.mktemp("file"), rows[list(ALL)]
    vectors, path = np.random.default_rng(0).normal(size=(len(rows), 3)), root / f"set.{kind}"
    if kind == "npz":
        np.savez(path, features=vectors, **{f"{role}s": rows[role].to_numpy(str) for role in ALL})
    elif kind == "csv":
        pd.concat([expected, pd.DataFrame(vectors)], axis=1).to_csv(path)
    elif kind == "parquet":
        expected.assign(embedding=list(vectors)).to_parquet(path)
    else:
        write_pictures(root, *rows["id"])
        expected.assign(image=[(root / name).read_bytes() for name in rows["id"]]).to_parquet(path)
    dataset = load_dataset(path)
    found = dataset.images.merge(dataset.classes[["label", "split"]], how="left")[list(ALL)]
    assert found.to_numpy().tolist() == expected.to_numpy().tolist()

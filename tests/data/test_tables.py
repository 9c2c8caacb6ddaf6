import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fslviz.data.files import Uploads
from fslviz.data.opening import load_dataset
from fslviz.data.tables import read_table
from fslviz.errors import FslvizError
from tests.support import write_pictures, write_tree

LABELS = ["007", "NA", "ice cream"]
CLEAN = "path,label,domain\n" + "".join(
    f"{d}/{c}/{n}.png,{c},{d}\n" for d in ("art", "real_world") for c in LABELS for n in range(2)
)
SAVED_AS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "header case": lambda text: text.replace("path,label,domain", " File Name ,CLASS,Domain"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n,,\n\n"),
    "a title": lambda text: "sep=,\nMy pictures, 2026\n\n" + text,
    "backslashes": lambda text: text.replace("/", "\\"),
    "path case": lambda text: text.replace("real_world/", "Real World/").replace(".png", ".PNG"),
    "other order": lambda text: "\n".join([text.split("\n")[0], *text.split("\n")[:0:-1]]),
    "an index column": lambda text: pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False).to_csv(),
}


@pytest.fixture
def root(tmp_path):
    return write_tree(tmp_path / "set", ["art", "real_world"], LABELS)


def opened(root, text, name="manifest.csv"):
    (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_dataset(root / name)


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_manifest_reads_the_same_however_it_was_saved(root, way):
    expected = load_dataset(root).fingerprint
    assert opened(root, SAVED_AS[way](CLEAN)).fingerprint == expected == load_dataset(root).fingerprint


def test_so_do_parquet_and_image_lists(root):
    table = pd.read_csv(io.StringIO(CLEAN), dtype=str, keep_default_na=False)
    numbered = "".join(f"{path} {LABELS.index(label)}\n" for path, label, _ in table.to_numpy())
    expected = load_dataset(root).fingerprint
    assert opened(root, table.to_parquet(), "m.parquet").fingerprint == expected
    assert opened(root, numbered, "list.txt").fingerprint == expected


@given(
    st.lists(st.text(st.sampled_from("ab ,;\t|\"'é猫="), min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_name_survives_the_csv_module(labels, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [("path", "label"), *(("x.png", label) for label in labels)]
    )
    table = read_table(Uploads({"t.csv": text.getvalue().encode()}, ""), "t.csv")
    assert table.fault is None and table.text("label").tolist() == labels


def test_missing_files_and_labels_are_listed_by_line(root):
    write_pictures(root, "new.png")
    skipped = opened(root, CLEAN + "gone.png,NA,art\nnew.png,,art\n").report.skipped
    assert skipped == [
        ("gone.png", "no such file (manifest.csv, line 14)"),
        ("new.png", "no label (manifest.csv, line 15)"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "--columns path=COLUMN,label=COLUMN, of 'a', 'b'"),
        ("art/NA/0.png 0 1\n", "line 1: one picture has the labels"),
        ("art/NA/0 0\nart/NA/1.png 0\n", "line 1"),
        ("path,label\n", "lists no images"),
        ("path,label\nart/NA/0.png,\n", "two or more classes.*no label"),
        ("path,label\nelsewhere/1.png,cat\n", "None of the files.*elsewhere"),
        ("path,label,Label\nart/NA/0.png,a,b\n", "two columns"),
        (CLEAN + "art/NA/0.png,cats, dogs,art\n", "line 14: more cells"),
        (CLEAN.replace(",NA,", ',"NA,', 1), "line 4: a double quote"),
        ("path,label,split\nart/NA/0.png,a,tset\n", "line 2: the split 'tset'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_manifest_names_the_cause(root, text, cause):
    with pytest.raises(FslvizError, match=cause):
        opened(root, text)


def test_a_class_table_as_a_spreadsheet_saves_it(root, tmp_path):
    table = tmp_path / "classes.csv"
    table.write_bytes(
        "\ufeffLabel;Synset;SPLIT\r\n7;;Validation\r\n;;\r\nna;;test\r\nIce_Cream;N07614500;Test\r\n".encode()
    )
    assert load_dataset(root, table).classes.to_numpy().tolist() == [
        ["007", "", "val"],
        ["NA", "", "test"],
        ["ice cream", "n07614500", "test"],
    ]
    table.write_text("label,split\n007,test\nNA,test\nice creem,test\n")
    with pytest.raises(FslvizError, match=r"line 4.*'ice creem'.*'ice cream'"):
        load_dataset(root, table)


FEATURES = np.random.default_rng(0).normal(size=(6, 4))


def test_a_features_file_with_several_arrays_and_pictures(root):
    paths = [f"art/{label}/{n}.png" for label in LABELS for n in range(2)]
    arrays = {"features_a": FEATURES, "features_b": FEATURES[:, :2], "labels": [2.0, 2, 1, 1, 0, 0]}
    np.savez(root / "f.npz", **arrays, paths=paths)
    dataset = load_dataset(root / "f.npz")
    assert (dataset.labels, dataset.class_of.tolist()) == (["0", "1", "2"], [2, 2, 1, 1, 0, 0])
    np.testing.assert_allclose(dataset.features["b"], FEATURES[:, :2], rtol=1e-6)
    assert dataset.thumbnail(3) == load_dataset(root).thumbnail(3)
    np.savez(root / "f.npz", **arrays, paths=["gone.png", *paths[1:]])
    assert load_dataset(root / "f.npz").picture is None


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (
            {"features": np.where(np.eye(6, 4, -2), np.nan, FEATURES)},
            "NaN or infinity in 4 of 6 rows, first in row 2",
        ),
        ({"labels": np.array(list("aabbcc"), dtype=object)}, "pickle"),
        ({"labels": np.eye(6)}, r"shape \(6,\)"),
        ({"features": FEATURES[:5]}, r"shape \(6, dimensions\)"),
        ({"domains": ["a"]}, "'domains' must have"),
    ],
)
def test_a_bad_features_file_names_the_cause(tmp_path, arrays, cause):
    np.savez(tmp_path / "f.npz", **{"features": FEATURES, "labels": list("aabbcc")} | arrays)
    with pytest.raises(FslvizError, match=cause):
        load_dataset(tmp_path / "f.npz")

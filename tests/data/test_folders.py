import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from torchvision.datasets import CIFAR100
from torchvision.datasets.utils import calculate_md5

import fslviz
from fslviz.data import files, survey
from fslviz.data.opening import load_dataset
from fslviz.errors import FslvizError
from fslviz.storage import BUNDLED
from tests.support import write_pictures, write_tree

CLASSES, DOMAINS = ["cat", "dog", "train"], ["Art", "Real World"]
MANY = [f"thing {n}" for n in range(65)]


def splits_of(dataset):
    return {split: set(group["label"]) for split, group in dataset.classes.groupby("split")}


@pytest.mark.parametrize("packing", ["plain", "wrapped", "zipped"])
@pytest.mark.parametrize(
    ("levels", "domains"),
    [
        ([CLASSES], ["all"]),
        ([DOMAINS, CLASSES], DOMAINS),
        ([DOMAINS, ["images"], CLASSES], DOMAINS),
        ([["Train", "test"], CLASSES], ["all"]),
        ([DOMAINS, ["train", "valid"], CLASSES], DOMAINS),
        ([["train", "test"], DOMAINS, CLASSES], DOMAINS),
    ],
)
def test_layouts(tmp_path, levels, domains, packing):
    root = write_tree(tmp_path / "set", *([] if packing == "plain" else [["my data"]]), *levels)
    count = len(list(root.rglob("*.png")))
    write_pictures(
        root, "__MACOSX/cat/._0.png", ".ipynb_checkpoints/cat/0.png", "Thumbs.db", ".DS_Store", "cover.PNG"
    )
    dataset = load_dataset(shutil.make_archive(root, "zip", root) if packing == "zipped" else root)
    assert (dataset.labels, dataset.domains, len(dataset)) == (CLASSES, domains, count)
    assert all(f"/{label}/" in f"/{name}" for name, label in dataset.images[["name", "label"]].to_numpy())
    assert dataset.report.skipped == [("cover.PNG", "not inside a class's folder")]
    assert splits_of(dataset) == {"test": set(CLASSES)}
    assert dataset.picture(0, 8).size == (8, 8)


def test_split_folders_with_their_own_classes_are_kept(tmp_path):
    expected = {"train": set(MANY[:9]), "val": set(MANY[9:11]), "test": set(MANY[11:14])}
    for split, labels in expected.items():
        write_tree(tmp_path, DOMAINS, [split], labels)
    assert splits_of(load_dataset(tmp_path)) == expected
    write_tree(tmp_path, DOMAINS, ["test"], MANY[:1])
    with pytest.raises(FslvizError, match="'thing 0' more than one split"):
        load_dataset(tmp_path)


def test_the_seeded_split_is_repeatable(tmp_path):
    first, second = (
        splits_of(load_dataset(write_tree(tmp_path / name, MANY, count=count)))
        for name, count in (("a", 2), ("b", 3))
    )
    assert first == second
    assert {split: len(labels) for split, labels in first.items()} == {"train": 38, "val": 12, "test": 15}


def test_missing_val_classes_come_from_train(tmp_path):
    write_tree(write_tree(tmp_path, ["train"], MANY[:20]), ["test"], MANY[20:25])
    splits = splits_of(load_dataset(tmp_path))
    assert splits["test"] == set(MANY[20:25]) and len(splits["val"]) == 5


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        ([], "is empty"),
        (["notes.docx"], "holds no images"),
        (["1.png", "2.png"], "not sorted into two or more class folders"),
        (["cat/1.png", "cat/2.png"], "not sorted into two or more class folders"),
        (["cat/1.png", "dog/1.png"], "two or more different images"),
        (["pets/cat/1.png", "pets/dog/1.png", "tools/saw/1.png"], "no subfolder in common.*--layout"),
        (
            ["cat/1.png", "cat/2.png", "dog/1.png", "art/cat/1.png", "art/dog/1.png"],
            "different depths.*--layout",
        ),
        (["a/b/c/1.png", "d/e/f/1.png"], "more levels"),
    ],
)
def test_an_unclear_folder_is_refused_with_the_cause(tmp_path, paths, cause):
    with pytest.raises(FslvizError, match=cause):
        load_dataset(write_pictures(tmp_path, *paths))


def test_a_stated_layout_settles_it(tmp_path):
    write_tree(write_tree(tmp_path, ["pets"], ["cat", "dog"]), ["tools"], ["saw"])
    assert load_dataset(tmp_path, layout="*/class").labels == ["cat", "dog", "saw"]
    assert load_dataset(tmp_path, layout="class/*").labels == ["pets", "tools"]
    assert load_dataset(tmp_path, layout="class/domain").domains == ["cat", "dog", "saw"]


def test_broken_and_repeated_images_are_listed_and_nothing_is_changed(tmp_path):
    write_tree(tmp_path, CLASSES, count=3)
    (tmp_path / "cat/cut.JPG").write_bytes((tmp_path / "cat/0.png").read_bytes()[:90])
    shutil.copy(tmp_path / "cat/0.png", tmp_path / "dog/copy.png")
    (tmp_path / "dog/loop").symlink_to(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*.*")}
    dataset = load_dataset(tmp_path)
    assert [(name, reason.split(" (")[0]) for name, reason in dataset.report.skipped] == [
        ("cat/cut.JPG", "a damaged image")
    ]
    assert dataset.duplicates().to_numpy().tolist() == [["dog/copy.png", "dog", "cat/0.png", "cat"]]
    assert before == {path: path.read_bytes() for path in tmp_path.glob("*/*.*")}


def test_spellings_of_one_class_across_domains_are_one_class(tmp_path):
    write_tree(
        write_tree(tmp_path, ["a", "b"], ["Alarm_Clock", "caf\u00e9"]), ["c"], ["alarm clock", "cafe\u0301"]
    )
    assert load_dataset(tmp_path).labels == ["Alarm_Clock", "caf\u00e9"]


def test_only_changed_files_are_read_again(tmp_path, monkeypatch):
    old = load_dataset(write_tree(tmp_path, CLASSES))
    (tmp_path / "cat/0.png").write_bytes(
        (write_pictures(tmp_path, ".new.png") / ".new.png").read_bytes() + b" "
    )
    read, decode = [], survey.decode_with_side
    monkeypatch.setattr(
        survey, "decode_with_side", lambda content, size: read.append(content) or decode(content, size)
    )
    assert (load_dataset(tmp_path).images["digest"] != old.images["digest"]).tolist() == [True] + [False] * 5
    assert len(read) == 1
    with pytest.raises(FslvizError, match="not what it was"):
        old.picture(0, 8)


def test_an_archive_is_never_unpacked(tmp_path):
    source = write_tree(tmp_path / "source", CLASSES)
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for path in source.rglob("*.png"):
            archive.write(path, path.relative_to(source))
        archive.writestr("../escaped.png", (source / "cat/0.png").read_bytes())
    before = set(tmp_path.parent.rglob("escaped.png"))
    assert len(load_dataset(tmp_path / "set.zip")) == 6
    assert set(tmp_path.parent.rglob("escaped.png")) == before == set()


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("MAX_ARCHIVE_BYTES", "would unpack to"),
        ("MAX_FILES", "limit of 3 files"),
        ("MAX_FILE_BYTES", "larger than the limit"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, cause):
    archive = shutil.make_archive(tmp_path / "set", "zip", write_tree(tmp_path / "set", CLASSES))
    monkeypatch.setattr(files, limit, 3)
    with pytest.raises(FslvizError, match=cause):
        load_dataset(archive)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.pkl", "pickle"),
        ("a.pt", "pickle"),
        ("a.tgz", "Unpack"),
        ("a.zip", "damaged"),
        ("a.xlsx", "CSV"),
        ("a.npz", "damaged"),
        ("a.parquet", "damaged"),
    ],
)
def test_other_files_name_the_way_out(tmp_path, name, cause):
    (tmp_path / name).write_bytes(pickle.dumps([1]))
    with pytest.raises(FslvizError, match=cause):
        load_dataset(tmp_path / name)


def test_mini_imagenet_flat(tmp_path):
    ids = {"train": ["n01532829", "n01558993"], "val": ["n01855672"], "test": ["n01930112", "n01981276"]}
    for split, labels in ids.items():
        names = [(f"{label}0000000{n}.jpg", label) for label in labels for n in range(2)]
        write_pictures(tmp_path / "images", *(name for name, _ in names))
        (tmp_path / f"{split}.csv").write_text(
            "filename,label\n" + "".join(f"{name},{label}\n" for name, label in names)
        )
    dataset = fslviz.open(tmp_path).dataset
    assert splits_of(dataset) == {split: set(labels) for split, labels in ids.items()}
    assert dataset.classes["synset"].tolist() == dataset.labels and dataset.titles[3] == "nematode"


def test_cifar_fs_with_its_split_lists(tmp_path):
    write_tree(tmp_path, ["data"], ["apple", "bee", "otter", "fox", "man"])
    (tmp_path / "splits/bertinetto").mkdir(parents=True)
    for split, text in {"train": "apple\nbee\n", "val": "otter\r\n", "test": "fox\nman"}.items():
        (tmp_path / f"splits/bertinetto/{split}.txt").write_text(text)
    assert splits_of(load_dataset(tmp_path)) == {
        "train": {"apple", "bee"},
        "val": {"otter"},
        "test": {"fox", "man"},
    }


def test_cub_gets_its_usual_split(tmp_path):
    labels = ["001.Black_footed_Albatross", *(f"{n:03}.Bird_{n}" for n in range(2, 201))]
    classes = load_dataset(write_tree(tmp_path, ["CUB_200_2011"], ["images"], labels)).classes
    assert classes["split"].tolist() == ["train", "val", "train", "test"] * 50


def test_office_home_gets_the_shipped_senses(tmp_path):
    senses = dict(line.split(",") for line in (BUNDLED / "office-home-senses.csv").read_text().split()[1:])
    dataset = fslviz.open(write_tree(tmp_path, DOMAINS, senses, count=1)).dataset
    assert dict(zip(dataset.labels, dataset.classes["synset"], strict=True)) == senses and len(senses) == 65


def test_cifar_100_goes_through_torchvision_and_its_checksums(tmp_path, monkeypatch):
    folder = tmp_path / "cifar-100-python"
    folder.mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (12, 3072), dtype=np.uint8)
    parts = {
        "train": {"data": pixels[:6], "fine_labels": [0, 1, 2] * 2},
        "test": {"data": pixels[6:], "fine_labels": [0, 1, 2] * 2},
    }
    for name, content in (parts | {"meta": {"fine_label_names": ["apple", "fox", "otter"]}}).items():
        (folder / name).write_bytes(pickle.dumps(content))
    with pytest.raises(FslvizError, match="checksums"):
        load_dataset(tmp_path)
    for name in parts:
        monkeypatch.setattr(CIFAR100, f"{name}_list", [[name, calculate_md5(folder / name)]])
    monkeypatch.setitem(CIFAR100.meta, "md5", calculate_md5(folder / "meta"))
    dataset = load_dataset(Path(folder))
    assert dataset.classes["split"].tolist() == ["train", "test", "val"] and len(dataset) == 12
    assert np.array_equal(
        dataset.picture(dataset.pool(1)[0], 32), pixels[1].reshape(3, 32, 32).transpose(1, 2, 0)
    )


def test_a_manifest_inside_overrules_folders_that_are_not_classes(tmp_path):
    root = write_tree(tmp_path / "set", ["batch1", "batch2"])
    (root / "manifest.csv").write_text(
        "path,label\n" + "".join(f"batch{b}/{n}.png,{CLASSES[n]}\n" for b in (1, 2) for n in (0, 1))
    )
    assert load_dataset(shutil.make_archive(root, "zip", root)).labels == CLASSES[:2]
    assert load_dataset(root, layout="class").labels == ["batch1", "batch2"]


@pytest.mark.parametrize("inner", [["train", "test"], ["photos"]])
def test_classes_above_splits_or_a_plain_subfolder(tmp_path, inner):
    assert load_dataset(write_tree(tmp_path, CLASSES, inner)).labels == CLASSES

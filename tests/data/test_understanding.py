"""A folder with tables in it opens as its owner meant it, or is refused with the cause."""

import json

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest

from fslviz.data.opening import load_dataset
from fslviz.errors import FslvizError
from tests.support import write_pictures, write_tree

CLASSES = ["cat", "dog", "owl"]
IN_FOLDERS = {f"{label}/{n}.png": label for label in CLASSES for n in range(4)}
FLAT = {f"img{n:02}.png": CLASSES[n % 3] for n in range(12)}
IN_BATCHES = {f"batch{n % 2}/img{n:02}.png": CLASSES[n % 3] for n in range(12)}


def lines(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def folder(root, pictures, **tables):
    """`labels_csv=...` writes labels.csv."""
    write_pictures(root, *pictures)
    for name, text in tables.items():
        (root / ".".join(name.rsplit("_", 1))).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def said(dataset, role="label"):
    return dict(zip(dataset.images["name"], dataset.images[role], strict=True))


def refusal(*arguments, **options):
    with pytest.raises(FslvizError) as caught:
        load_dataset(*arguments, **options)
    message = str(caught.value)
    assert "\n" not in message and len(message) < 260
    return message


def test_a_table_of_splits_adds_to_class_folders(tmp_path):
    splits = {"cat": "train", "dog": "val", "owl": "test"}
    rows = [(name, splits[label]) for name, label in IN_FOLDERS.items()]
    dataset = load_dataset(folder(tmp_path, IN_FOLDERS, splits_csv=lines("file_name,split", rows)))
    assert said(dataset) == IN_FOLDERS
    assert dict(zip(dataset.labels, dataset.classes["split"], strict=True)) == splits
    assert dataset.report.layout == "the folders <class>/, and splits from splits.csv"


def test_a_split_of_the_images_and_not_of_the_classes_is_pooled(tmp_path):
    rows = [(name, ["train", "test"][n % 2]) for n, name in enumerate(IN_FOLDERS)]
    dataset = load_dataset(folder(tmp_path, IN_FOLDERS, metadata_csv=lines("file_name,split", rows)))
    assert said(dataset) == IN_FOLDERS and "pooled" in " ".join(dataset.report.notes)


def test_a_table_of_domains_adds_to_class_folders(tmp_path):
    domains = {name: ["day", "night"][n % 2] for n, name in enumerate(IN_FOLDERS)}
    dataset = load_dataset(folder(tmp_path, IN_FOLDERS, info_csv=lines("file_name,domain", domains.items())))
    assert (said(dataset), said(dataset, "domain")) == (IN_FOLDERS, domains)


@pytest.mark.parametrize("header", ["file_name,licence", "file,photographer", ""])
def test_a_table_of_licences_changes_nothing(tmp_path, header):
    rows = [(name, ["CC0", "CC-BY"][n % 2]) for n, name in enumerate(IN_FOLDERS)]
    assert said(load_dataset(folder(tmp_path, IN_FOLDERS, licences_csv=lines(header, rows)))) == IN_FOLDERS


def test_a_column_that_may_be_labels_is_asked_about(tmp_path):
    species = {name: ["small", "large"][n % 2] for n, name in enumerate(IN_FOLDERS)}
    folder(tmp_path, IN_FOLDERS, sheet_csv=lines("ID,SPECIES", species.items()))
    message = refusal(tmp_path)
    assert "--layout class" in message and "--columns path=ID,label=SPECIES" in message
    assert said(load_dataset(tmp_path, layout="class")) == IN_FOLDERS
    assert said(load_dataset(tmp_path, columns="path=ID,label=species")) == species
    assert "no column 'KIND'. Its columns are 'ID', 'SPECIES'" in refusal(tmp_path, columns="label=KIND")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (lines("path,label", IN_BATCHES.items()).replace("cat", "café").encode("cp1252"), "not UTF-8"),
        (lines("path,label", IN_BATCHES.items()).encode("utf-16"), "not UTF-8"),
        (lines("path,label", IN_BATCHES.items()).replace("owl", "owl, barn", 1), "line 4: more cells"),
    ],
)
def test_a_damaged_manifest_is_never_passed_over(tmp_path, table, cause):
    assert cause in refusal(folder(tmp_path, IN_BATCHES, labels_csv=table))


def test_a_manifest_overrules_batch_folders(tmp_path):
    dataset = load_dataset(folder(tmp_path, IN_BATCHES, labels_csv=lines("path,label", IN_BATCHES.items())))
    assert said(dataset) == IN_BATCHES
    assert dataset.describe_reading().endswith("Labels come from the column 'label' of labels.csv.")


def test_metadata_as_json_lines(tmp_path):
    text = "".join(json.dumps({"file_name": name, "label": label}) + "\n" for name, label in FLAT.items())
    assert said(load_dataset(folder(tmp_path, FLAT, metadata_jsonl=text))) == FLAT
    assert "line 13" in refusal(folder(tmp_path, FLAT, metadata_jsonl=text + '{"file_name": \n'))


def test_metadata_in_each_split(tmp_path):
    for split in ("train", "test"):
        write_pictures(tmp_path, *(f"{split}/{name}" for name in FLAT))
        (tmp_path / split / "metadata.csv").write_text(lines("file_name,label", FLAT.items()))
    expected = {f"{split}/{name}": label for split in ("train", "test") for name, label in FLAT.items()}
    assert said(load_dataset(tmp_path)) == expected


@pytest.mark.parametrize("extension", ["", ".png"])
@pytest.mark.parametrize("stem", ["{:x}ab", "{}"])
def test_a_competition_s_download(tmp_path, extension, stem):
    """The test pictures have the same ids, no labels, and a sample submission that calls them all one class."""
    labels = {stem.format(n): CLASSES[n % 3] for n in range(12)}
    pictures = [f"{split}_images/{name}.png" for split in ("train", "test") for name in labels]
    root = folder(
        tmp_path,
        pictures,
        train_csv=lines("image_id,label", [(name + extension, label) for name, label in labels.items()]),
        sample_submission_csv=lines("image_id,label", [(name + extension, "cat") for name in labels]),
    )
    expected = {f"train_images/{name}.png": label for name, label in labels.items()}
    assert said(load_dataset(root)) == said(load_dataset(root / "train.csv")) == expected


def test_one_hot_columns(tmp_path):
    rows = [(name[:-4], *(float(label == each) for each in CLASSES)) for name, label in FLAT.items()]
    text = lines("image," + ",".join(CLASSES), rows)
    assert said(load_dataset(folder(tmp_path, FLAT, truth_csv=text))) == FLAT
    both = text.replace("1.0,0.0,0.0", "1.0,1.0,0.0", 1)
    assert "line 2: one picture has the labels 'cat', 'dog'" in refusal(folder(tmp_path, [], truth_csv=both))


def test_pictures_inside_parquet_as_hugging_face_keeps_them(tmp_path):
    source = write_pictures(tmp_path / "source", *FLAT)
    about = {"info": {"features": {"label": {"_type": "ClassLabel", "names": CLASSES}}}}
    table = pyarrow.table(
        {
            "image": [{"bytes": (source / name).read_bytes(), "path": None} for name in FLAT],
            "label": [CLASSES.index(label) for label in FLAT.values()],
        }
    ).replace_schema_metadata({"huggingface": json.dumps(about)})
    (tmp_path / "set/data").mkdir(parents=True)
    (tmp_path / "set/README.md").write_text("A card")
    for shard in range(2):
        path = tmp_path / f"set/data/train-0000{shard}-of-00002.parquet"
        pyarrow.parquet.write_table(table.slice(6 * shard, 6), path, row_group_size=4)
    dataset = load_dataset(tmp_path / "set")
    assert dataset.images["label"].tolist() == list(FLAT.values())
    plain = load_dataset(folder(source, [], labels_csv=lines("path,label", FLAT.items())))
    assert dataset.fingerprint == plain.fingerprint and dataset.picture(9, 8) == plain.picture(9, 8)
    assert len(load_dataset(path)) == 6


VECTORS = np.random.default_rng(0).normal(size=(12, 9)).astype(np.float32)


@pytest.mark.parametrize("form", ["lists.parquet", "lists.csv", "lists.jsonl", "wide.csv", "wide.parquet"])
def test_vectors_in_a_table(tmp_path, form):
    wide = pd.DataFrame(VECTORS).add_prefix("f")
    table = pd.DataFrame({"embedding": VECTORS.tolist()}) if form.startswith("lists") else wide
    table = table.assign(id=range(12), label=list(FLAT.values()), domain=["a", "b"] * 6)
    if form.endswith("jsonl"):
        table.to_json(tmp_path / form, orient="records", lines=True)
    else:
        (table.to_csv if form.endswith("csv") else table.to_parquet)(tmp_path / form)
    dataset = load_dataset(tmp_path / form)
    (features,) = dataset.features.values()
    np.testing.assert_allclose(features, VECTORS, atol=1e-6)
    assert (dataset.images["label"].tolist(), dataset.domains) == (list(FLAT.values()), ["a", "b"])


@pytest.mark.parametrize(
    "line",
    [
        "{name} {label} {n}",
        "{name} {label} 0.{n}",
        "{name} {label} {half}",
        "{name}\t{label}\t{half}\t{n}",
        "{name},{label},seen by {n}",
    ],
)
def test_further_columns_do_not_join_the_label(tmp_path, line):
    rows = [
        line.format(name=name, label=label, n=n, half=["train", "test"][n % 2])
        for n, (name, label) in enumerate(FLAT.items())
    ]
    assert said(load_dataset(folder(tmp_path, FLAT, list_txt="\n".join(rows)) / "list.txt")) == FLAT


def test_a_label_may_have_spaces(tmp_path):
    labels = {name: ["sea lion", "ice cream", "polar bear"][n % 3] for n, name in enumerate(FLAT)}
    text = "".join(f"{name} {label}\n" for name, label in labels.items())
    assert said(load_dataset(folder(tmp_path, FLAT, list_txt=text) / "list.txt")) == labels


def test_characters_of_different_alphabets_are_different_classes(tmp_path):
    for alphabet, count in (("Greek", 3), ("Latin", 4)):
        write_tree(tmp_path, [alphabet], [f"character{n:02}" for n in range(1, count + 1)])
    dataset = load_dataset(tmp_path)
    assert (len(dataset.labels), dataset.labels[0], dataset.domains) == (7, "Greek/character01", ["all"])
    assert load_dataset(tmp_path, layout="class/class").fingerprint == dataset.fingerprint
    assert load_dataset(tmp_path, layout="domain/class").domains == ["Greek", "Latin"]


def test_numbered_folders_that_may_not_match_are_asked_about(tmp_path):
    for site, count in (("north", 2), ("south", 5)):
        write_tree(tmp_path, [site], [f"tree{n}" for n in range(count)])
    assert "domain/class if it is, and otherwise class/class" in refusal(tmp_path)


@pytest.mark.parametrize("named_as_here", [True, False])
def test_mini_imagenet_in_class_folders_keeps_its_split(tmp_path, named_as_here):
    labels = [f"n{number:08}" for number in range(1_500_000, 1_500_025)]
    splits = dict(zip(labels, ["train"] * 15 + ["val"] * 4 + ["test"] * 6, strict=True))
    write_pictures(tmp_path, *(f"{label}/{label}{n:08}.jpg" for label in labels for n in range(2)))
    for split in ("train", "val", "test"):
        mine = [label for label in labels if splits[label] == split]
        rows = [(f"{label}{n + 5 * (not named_as_here):08}.jpg", label) for label in mine for n in range(2)]
        (tmp_path / f"{split}.csv").write_text(lines("filename,label", rows))
    dataset = load_dataset(tmp_path)
    assert dict(zip(dataset.labels, dataset.classes["split"], strict=True)) == splits


@pytest.mark.parametrize("nothing", ["-1", "-1.0", "", "#N/A", "#VALUE!", "#REF!", "NaN", "?", "unlabeled"])
def test_unlabelled_rows_are_left_out_and_counted(tmp_path, nothing):
    extra = {"x1.png": nothing, "x2.png": nothing}
    text = lines("path,label", (FLAT | extra).items())
    dataset = load_dataset(folder(tmp_path, FLAT | extra, labels_csv=text))
    assert said(dataset) == FLAT and "Left out, with no label: 2 images." in dataset.report.notes


def test_so_is_a_folder_of_unlabelled_pictures(tmp_path):
    dataset = load_dataset(folder(tmp_path, [*IN_FOLDERS, "_unlabeled/1.png", "_unlabeled/2.png"]))
    assert said(dataset) == IN_FOLDERS and "Left out, with no label: 2 images." in dataset.report.notes


def test_but_two_classes_may_be_one_and_minus_one(tmp_path):
    labels = {name: ["1", "-1"][n % 2] for n, name in enumerate(FLAT)}
    assert (
        said(load_dataset(folder(tmp_path, FLAT, labels_csv=lines("path,label", labels.items())))) == labels
    )


def test_a_number_is_one_class_however_it_is_written(tmp_path):
    rows = [(name, f"{n % 3}{'.0' * (n > 3)}") for n, name in enumerate(FLAT)]
    dataset = load_dataset(folder(tmp_path, FLAT, labels_csv=lines("path,label", rows)))
    assert dataset.labels == ["0", "1", "2"] and len(dataset) == 12


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda text: text + "img00.png,dog\n",
            "'cat' in labels.csv, line 2, and 'dog' in labels.csv, line 14",
        ),
        (lambda text: text.replace("cat", "cat|dog", 1), "line 2: one picture has the labels 'cat', 'dog'"),
        (lambda text: text.replace("cat", "\"['cat', 'owl']\"", 1), "line 2: one picture has the labels"),
    ],
)
def test_several_labels_for_a_picture_are_refused_with_the_line(tmp_path, change, cause):
    assert cause in refusal(folder(tmp_path, FLAT, labels_csv=change(lines("path,label", FLAT.items()))))


def test_one_line_at_odds_with_the_folders_is_named(tmp_path):
    text = lines("path,label", (IN_FOLDERS | {"cat/2.png": "dog"}).items())
    message = refusal(folder(tmp_path, IN_FOLDERS, labels_csv=text))
    assert "labels.csv, line 4 labels 'cat/2.png' as 'dog', but its folder is 'cat'" in message
    assert said(load_dataset(tmp_path, layout="class")) == IN_FOLDERS
    assert said(load_dataset(tmp_path, columns="label=label"))["cat/2.png"] == "dog"


def test_one_line_at_odds_with_its_class_s_split_is_named(tmp_path):
    rows = [
        (name, label, "train" if label == "cat" or name == "img04.png" else "test")
        for name, label in FLAT.items()
    ]
    message = refusal(folder(tmp_path, FLAT, labels_csv=lines("path,label,split", rows)))
    assert "line 6 gives class 'dog' more than one split" in message


def test_a_features_file_in_the_singular(tmp_path):
    arrays = {
        "features": VECTORS,
        "label": list(FLAT.values()),
        "domain": ["a", "b"] * 6,
        "camera": range(12),
    }
    np.savez(tmp_path / "f.npz", **arrays)
    dataset = load_dataset(tmp_path / "f.npz")
    assert dataset.domains == ["a", "b"] and dataset.report.unused_parts() == [
        "Not used: the array 'camera'."
    ]
    assert len(load_dataset(tmp_path / "f.npz", columns="domain=camera").domains) == 12


@pytest.mark.parametrize("pictures", [IN_FOLDERS, IN_BATCHES])
def test_predictions_never_become_the_truth(tmp_path, pictures):
    wrong = pd.DataFrame(
        {"file": list(pictures), "label": ["dog", "owl"] * 6, "probability": 0.9, "second_label": "cat"}
    )
    truth = {} if pictures is IN_FOLDERS else {"labels_csv": lines("path,label", pictures.items())}
    dataset = load_dataset(folder(tmp_path, pictures, mine_csv=wrong.to_csv(index=False), **truth))
    assert (
        said(dataset) == pictures and "mine.csv holds predictions, and is not used." in dataset.report.notes
    )
    assert load_dataset(tmp_path / "mine.csv").labels == ["dog", "owl"]


def with_box(n, name, label):
    return name, n % 2, 1, 60 + n, 60, label


def test_a_box_before_the_label_is_not_the_label(tmp_path):
    rows = [with_box(n, *row) for n, row in enumerate(FLAT.items())]
    assert said(load_dataset(folder(tmp_path, FLAT, annotations_csv=lines("", rows)))) == FLAT
    numbered = [(*row[:-1], CLASSES.index(row[-1])) for row in rows]
    assert "--columns label=COLUMN" in refusal(folder(tmp_path, [], annotations_csv=lines("", numbered)))
    assert load_dataset(tmp_path, columns="label=6").labels == ["0", "1", "2"]


def test_class_folders_and_a_table_for_the_pictures_outside_them(tmp_path):
    """As Tiny ImageNet comes."""
    train = {f"train/{name}": label for name, label in IN_FOLDERS.items()}
    val = {f"val/images/{name}": label for name, label in FLAT.items()}
    write_pictures(tmp_path, *train, *val)
    (tmp_path / "val/val_annotations.txt").write_text(
        "".join(f"{name}\t{label}\t0\t1\t44\t62\n" for name, label in FLAT.items())
    )
    dataset = load_dataset(tmp_path)
    assert said(dataset) == train | val and not dataset.report.skipped


FRAME = pd.DataFrame({"path": list(IN_BATCHES), "label": list(IN_BATCHES.values())})
COCO = {
    "images": [{"id": n, "file_name": name} for n, name in enumerate(IN_BATCHES)],
    "annotations": [{"image_id": n, "category_id": n % 3} for n in range(12)],
    "categories": [{"id": n, "name": label} for n, label in enumerate(CLASSES)],
}
AS_JSON = {form: FRAME.to_json(orient=form) for form in ("columns", "split", "table", "values", "records")}
AS_JSON |= {
    "lists": json.dumps(FRAME.to_dict("list")),
    "map": json.dumps(IN_BATCHES),
    "coco": json.dumps(COCO),
}


@pytest.mark.parametrize("form", AS_JSON)
def test_json_in_its_usual_forms_and_under_any_name(tmp_path, form):
    assert said(load_dataset(folder(tmp_path, IN_BATCHES, data_json=AS_JSON[form]))) == IN_BATCHES
    assert "data.json is damaged" in refusal(folder(tmp_path, [], data_json=AS_JSON[form][:-9]))


def test_names_of_classes_and_a_training_log_are_no_manifests(tmp_path):
    labels = {f"{n % 3}/{n}.png": str(n % 3) for n in range(12)}
    log = lines("epoch,loss", [(n, 0.5) for n in range(12)])
    folder(tmp_path, labels, label_map_json=json.dumps(dict(enumerate(reversed(CLASSES)))), train_log_csv=log)
    assert said(load_dataset(tmp_path)) == labels


@pytest.mark.parametrize(("heading", "values"), [("label", CLASSES), ("category", ["sharp", "blurred"])])
def test_a_stray_table_never_overrules_class_folders_unasked(tmp_path, heading, values):
    rows = [(name, values[n % len(values)]) for n, name in enumerate(IN_FOLDERS)]
    message = refusal(folder(tmp_path, IN_FOLDERS, review_csv=lines(f"file,{heading}", rows)))
    assert "--layout class" in message and f"--columns label={heading}" in message


def test_folders_that_are_mostly_splits_are_no_classes(tmp_path):
    assert "not sorted into" in refusal(write_tree(tmp_path / "a", ["train", "test1", "sample"]))
    assert load_dataset(write_tree(tmp_path / "b", ["train", "bus"])).labels == ["bus", "train"]


def test_a_folder_inside_one_of_its_own_name_is_no_domain(tmp_path):
    dataset = load_dataset(write_tree(tmp_path, ["seg_train/seg_train", "seg_test/seg_test"], CLASSES))
    assert (dataset.labels, dataset.domains) == (CLASSES, ["all"])


def test_a_workbook_is_refused_until_it_is_saved_as_csv(tmp_path):
    assert "Book1.xlsx is a workbook" in refusal(folder(tmp_path, IN_BATCHES, Book1_xlsx=b"PK"))
    folder(tmp_path, [], labels_xlsx=b"PK", labels_csv=FRAME.to_csv())
    assert said(load_dataset(tmp_path)) == IN_BATCHES


@pytest.mark.parametrize(
    "form", ["/data/local-files/?d=my%20set/{}", "https://x.org/my%20set/{}?raw=1", "{}"]
)
def test_paths_as_labelling_tools_export_them(tmp_path, form):
    rows = [(form.format(name), label) for name, label in FLAT.items()]
    folder(tmp_path, [f"my set/{name}" for name in FLAT], project_csv=lines("image,choice", rows))
    assert "--columns label=COLUMN" in refusal(tmp_path)
    assert list(said(load_dataset(tmp_path, columns="label=choice")).values()) == list(FLAT.values())


def test_an_id_means_the_picture_and_not_its_mask(tmp_path):
    pictures = [f"{kind}/{name}" for kind in ("annotations", "images") for name in FLAT]
    folder(
        tmp_path, pictures, labels_csv=lines("id,label", [(name[:-4], label) for name, label in FLAT.items()])
    )
    assert said(load_dataset(tmp_path)) == {f"images/{name}": label for name, label in FLAT.items()}


def test_any_column_of_numbers_can_be_named_as_the_ids(tmp_path):
    labels = {f"{n}.png": CLASSES[n % 3] for n in range(12)}
    folder(tmp_path, labels, sheet_csv=lines("specimen,animal", enumerate(labels.values())))
    assert said(load_dataset(tmp_path, columns="path=specimen,label=animal")) == labels


def test_names_beside_numbered_labels_name_the_classes(tmp_path):
    rows = [(name, CLASSES.index(label), label) for name, label in FLAT.items()]
    assert said(load_dataset(folder(tmp_path, FLAT, labels_csv=lines("file,label,label_name", rows)))) == FLAT


def test_splits_by_other_names(tmp_path):
    def table(*splits):
        rows = [(name, label, splits[CLASSES.index(label)]) for name, label in FLAT.items()]
        return folder(tmp_path, FLAT, metadata_csv=lines("file,label,split", rows))

    assert load_dataset(table("trainval", "id_val", "ood_test")).classes["split"].tolist() == [
        "train",
        "val",
        "test",
    ]
    assert "--columns split= " in refusal(table(0, 1, 2))
    assert said(load_dataset(tmp_path, columns="split=")) == FLAT


def test_the_list_of_a_domain_that_is_not_there_is_no_fault(tmp_path):
    labels = {f"real/{name}": label for name, label in IN_FOLDERS.items()}
    text = "".join(f"sketch/{name} {CLASSES.index(label)}\n" for name, label in IN_FOLDERS.items())
    assert said(load_dataset(folder(tmp_path, labels, sketch_train_txt=text))) == labels


@pytest.mark.parametrize("place", ["{kind}/{label}", "{label}/{kind}"])
def test_masks_are_neither_pictures_nor_a_domain(tmp_path, place):
    folders = [
        place.format(kind=kind, label=label) for kind in ("images", "segmentations") for label in CLASSES
    ]
    dataset = load_dataset(write_tree(tmp_path, folders))
    assert (dataset.labels, dataset.domains, len(dataset)) == (CLASSES, ["all"], 6)


def test_a_manifest_whose_files_are_not_there_is_never_passed_over(tmp_path):
    pictures = {
        f"{['monday', 'tuesday'][n % 2]}/{name}": label for n, (name, label) in enumerate(FLAT.items())
    }
    text = lines("path,label", pictures.items()).replace(".png", ".jpg")
    assert "None of the files in data.csv" in refusal(folder(tmp_path, pictures, data_csv=text))

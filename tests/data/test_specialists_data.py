"""Data as specialists hold it: nothing is guessed, and whatever is not used is named."""

import json

import numpy as np
import pandas as pd
import pytest
import tifffile
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from torch import nn
from torchvision.datasets import ImageFolder
from torchvision.transforms import ToTensor

import fslviz
from fslviz.app.datasets import DatasetRegistry, Request
from fslviz.data.framing import TILED, squares
from fslviz.data.images import decode
from fslviz.data.opening import load_dataset
from fslviz.data.tables.columns import UnclearColumns, format_columns, parse_columns
from fslviz.storage import data_dir, write_json
from tests.support import write_pictures, write_tree

MEAN = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())


def photo(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    Image.fromarray(coarse).resize((48, 48), Image.Resampling.BICUBIC).save(path)


def mask(path, seed, ink=255, paper=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("L", (48, 48), paper)
    if seed % 5:  # A sound part has an empty mask.
        ImageDraw.Draw(image).ellipse((seed, 10, seed + 14, 24), ink)
    image.save(path)


@pytest.mark.parametrize(
    ("picture", "its_mask", "colours"),
    [
        ("{c}/Imgs/x{n}.jpg", "{c}/Imgs/x{n}.png", (255, 0)),
        ("{c}/{n}.png", "{c}/{n}_gt.png", (1, 0)),
        ("{c}/img_{n}.png", "{c}/seg_{n}.png", (0, 255)),
        ("test/{c}/{n}.png", "ground_truth/{c}/{n}_mask.png", (255, 0)),
        ("{c}/scans/{n}.png", "{c}/truth/{n}.png", (128, 0)),
    ],
)
def test_masks_are_left_out_under_any_name(tmp_path, picture, its_mask, colours):
    for number in range(12):
        name = {"c": ("crack", "dent", "rust")[number % 3], "n": number}
        photo(tmp_path / picture.format(**name), number)
        mask(tmp_path / its_mask.format(**name), number, *colours)
    dataset = load_dataset(tmp_path)
    assert (len(dataset), dataset.labels, dataset.domains) == (12, ["crack", "dent", "rust"], ["all"])
    assert ["12 files", "not used: the mask of another image"] in dataset.account().to_numpy().tolist()


def test_sketches_and_a_class_of_flat_shapes_are_no_masks(tmp_path):
    for number in range(1, 10):
        photo(tmp_path / f"a/photo/{('cat', 'dog')[number % 2]}/{number}.png", number)
        mask(tmp_path / f"a/sketch/{('cat', 'dog')[number % 2]}/{number}.png", 5 * number // 4 + 1, 0, 255)
        photo(tmp_path / f"b/cat/{number}.png", number)
        photo(tmp_path / f"b/dog/{number}.png", 20 + number)
        mask(tmp_path / f"b/moon/{number}.png", number)
    assert load_dataset(tmp_path / "a").domains == ["photo", "sketch"]
    assert load_dataset(tmp_path / "b").labels == ["cat", "dog", "moon"]


@pytest.mark.parametrize("opened", ["", "labels.csv"])
def test_an_id_means_the_picture_and_not_its_mask(tmp_path, opened):
    for number in range(1, 9):
        photo(tmp_path / f"{number:03}.bmp", number)
        mask(tmp_path / f"{number:03}.png", number)
    pd.DataFrame({"image ID": range(1, 9), "class label": ["a", "b"] * 4}).to_csv(
        tmp_path / "labels.csv", index=False
    )
    assert load_dataset(tmp_path / opened).images["name"].tolist() == [f"{n:03}.bmp" for n in range(1, 9)]


@pytest.mark.parametrize(
    ("diseases", "inner", "turned", "named_alike"),
    [
        (2, ("orig", "rotated"), False, False),
        (4, ("left", "right"), False, False),
        (3, ("a", "b"), True, False),
        (3, ("uv", "ir"), False, True),
    ],
)
def test_versions_of_pictures_are_not_taken_for_classes(tmp_path, diseases, inner, turned, named_alike):
    for number in range(4 * diseases):
        folder = tmp_path / ("blight", "blast", "tungro", "smut")[number % diseases]
        photo(first := folder / inner[0] / f"{number}.png", number)
        photo(second := folder / inner[1] / f"{number + (0 if named_alike else 50)}.png", 50 + number)
        if turned:
            Image.open(first).rotate(90).save(second)
    with pytest.raises(UnclearColumns, match=r"either 'blast', 'blight'.* --layout class/domain"):
        load_dataset(tmp_path)
    assert len(load_dataset(tmp_path, layout="class/*").labels) == diseases


def with_table(root, folders, **columns):
    names = sorted(
        path.relative_to(root).as_posix() for path in write_tree(root, folders, count=6).rglob("*.png")
    )
    table = pd.DataFrame(
        {"path": names} | {heading: values * (12 // len(values)) for heading, values in columns.items()}
    )
    table.to_csv(root / "info.csv", index=False)
    return root


@pytest.mark.parametrize(
    ("folders", "heading"),
    [
        *((["batch0", "batch1"], each) for each in ("texture", "artist", "formation", "size")),
        (["monday", "friday"], "texture"),
    ],
)
def test_a_column_that_competes_with_the_folders_is_asked_about(tmp_path, folders, heading):
    with pytest.raises(UnclearColumns, match=f"--columns label={heading}"):
        load_dataset(with_table(tmp_path, folders, **{heading: ["x", "y", "z"]}))
    assert load_dataset(tmp_path, columns={"label": heading}).labels == ["x", "y", "z"]


def test_a_data_set_that_the_last_release_opened_keeps_its_reading(tmp_path, monkeypatch):
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path / "home"))
    request = vars(Request(str(with_table(tmp_path / "mine", ["batch0", "batch1"], artist=["x", "y", "z"]))))
    write_json(data_dir() / "opened" / "a.json", {"name": "mine", "request": request})
    (registry := DatasetRegistry()).recall()
    assert registry.workspace("mine").dataset.labels == ["batch0", "batch1"]


def test_the_account_names_every_column(tmp_path):
    dataset = load_dataset(
        with_table(tmp_path, ["cat", "dog"], licence=["by", "nc"], domain=["a", "b"], age=[1, 2, 3])
    )
    assert dataset.report.parts == {
        "the column 'path' of info.csv": "pictures",
        "the columns 'licence', 'age' of info.csv": "",
        "the column 'domain' of info.csv": "domains",
    }
    assert dataset.report.unused_parts() == ["Not used: the columns 'licence', 'age' of info.csv."]


@pytest.mark.parametrize(
    "labels", [["10", "10,000", "50", "50,000"], ["1", "1.000", "2", "2 000"], ["+", "-"]]
)
def test_labels_that_differ_stay_apart(tmp_path, labels):
    assert sorted(load_dataset(with_table(tmp_path, ["a", "b"], label=labels) / "info.csv").labels) == sorted(
        labels
    )


@pytest.mark.parametrize("both", ["cat bicycle", "cat and bicycle", "cat/bicycle", "bicycle+cat"])
def test_several_labels_in_one_cell_are_said(tmp_path, both):
    dataset = load_dataset(with_table(tmp_path, ["a", "b"], label=["cat", "bicycle", both]) / "info.csv")
    assert f"{both!r} could be several labels" in " ".join(dataset.report.notes)


@given(st.dictionaries(st.sampled_from(["path", "label", "domain"]), st.text("ab1 ,=\"'()").map(str.strip)))
def test_any_picks_of_columns_survive_as_text(picks):
    assert parse_columns(format_columns(picks)) == picks


def test_a_heading_with_commas_and_signs_can_be_typed(tmp_path):
    heading = "Diagnosis (0=normal, 1=abnormal, x=other)"
    root = with_table(tmp_path, ["a", "b"], **{heading: ["0", "1"]})
    assert load_dataset(root / "info.csv", columns=f"label={heading},path=path").labels == ["0", "1"]


def test_cocos_fields_of_an_image_can_be_domains(tmp_path):
    write_pictures(tmp_path, *(f"{n}.png" for n in range(9)))
    coco = {
        "images": [{"id": n, "file_name": f"{n}.png", "location": 38 + n // 4 % 2} for n in range(9)],
        "annotations": [{"image_id": n, "category_id": n % 2} for n in range(8)],
        "categories": [{"id": 0, "name": "fox"}, {"id": 1, "name": "owl"}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    assert "'location'" in load_dataset(tmp_path).report.unused_parts()[0]
    dataset = load_dataset(tmp_path, columns="domain=location")
    assert dataset.domains == ["38", "39"] and "8.png" in dict(dataset.report.skipped)


@pytest.mark.parametrize(
    ("shard", "domains"),
    [
        ("{}/train-00000-of-00001.parquet", ["photo", "sketch"]),
        ("data/{}-00000-of-00001-ab12.parquet", ["photo", "sketch"]),
        ("data/train-0000{1}-of-00002.parquet", ["all"]),
    ],
)
def test_hugging_faces_configs_and_splits_are_domains(tmp_path, shard, domains):
    for place, name in enumerate(("photo", "sketch")):
        files = write_pictures(tmp_path / "scratch", *(f"{name}{n}.png" for n in range(4))).glob(f"{name}*")
        (path := tmp_path / "set" / shard.replace("{}", "{0}").format(name, place)).parent.mkdir(
            exist_ok=True, parents=True
        )
        images = [{"bytes": file.read_bytes(), "path": file.name} for file in files]
        pd.DataFrame({"image": images, "label": ["cat", "dog"] * 2}).to_parquet(path)
    assert load_dataset(tmp_path / "set").domains == domains


def test_an_image_folder_with_its_own_numbers_keeps_its_names(tmp_path):
    class Own(ImageFolder):
        def find_classes(self, directory):
            return ["bad", "good", "ugly"], {"good": 0, "ugly": 1, "bad": 7}

    images = load_dataset(Own(write_tree(tmp_path, ["bad", "good", "ugly"]))).images
    assert images["label"].tolist() == [name.split("/")[0] for name in images["name"]]


class Items(torch.utils.data.Dataset):
    def __init__(self, items, **attributes):
        self.items = items
        vars(self).update(attributes)

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]


def test_metadata_can_be_domains_and_groups():
    torch.manual_seed(0)
    items = [(torch.rand(3, 8, 8), n % 2, torch.tensor([n // 8, n // 2, n % 2])) for n in range(16)]
    data = Items(items, metadata_fields=["hospital", "slide", "y"], metadata_map={"y": ["sound", "tumour"]})
    assert "'hospital'" in load_dataset(data).report.unused_parts()[0]
    dataset = load_dataset(data, columns="domain=hospital")
    assert (dataset.domains, dataset.labels, dataset.images["group"].nunique()) == (
        ["0", "1"],
        ["sound", "tumour"],
        8,
    )
    with_dicts = Items([(image, label, {"site": int(more[0])}, "spare") for image, label, more in items])
    dataset = load_dataset(with_dicts, columns="domain=site")
    assert dataset.domains == ["0", "1"] and "'value 4'" in dataset.report.unused_parts()[0]


def test_a_module_may_return_its_channels_last(tmp_path):
    swin = timm.create_model(
        "swin_tiny_patch4_window7_224",
        depths=(1, 1, 1, 1),
        embed_dim=12,
        num_heads=(1, 1, 1, 1),
        num_classes=0,
        global_pool="",
    ).eval()
    workspace = fslviz.open(write_tree(tmp_path, ["a", "b"]), backbones=swin, space="given")
    with torch.no_grad():
        wanted = swin(workspace.in_use[0].source.inputs(workspace.dataset)(0)).mean((1, 2))
    torch.testing.assert_close(workspace.vectors([0]), wanted)


def test_thirteen_bands_reach_the_users_module_whole():
    torch.manual_seed(0)
    items = [
        (torch.rand(13, 8, 8) + (n % 2) * (torch.arange(13) == 9).view(13, 1, 1), n % 2) for n in range(12)
    ]
    workspace = fslviz.open(Items(items), backbones=MEAN, space="given")
    torch.testing.assert_close(
        workspace.vectors(np.arange(12)), torch.stack([each.mean((1, 2)) for each, _ in items])
    )
    assert fslviz.evaluate(workspace, "protonet", 5, way=2, queries=3).accuracies.min().item() == 100
    assert fslviz.heat_map(workspace, workspace.episode(way=2, queries=3), 0).values.shape == (32, 32)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("bands", "options"),
    [(2, {}), (3, {}), (5, {}), (6, {"planarconfig": "separate"}), (5, {"planarconfig": "contig"})],
)
def test_every_page_and_band_of_a_tiff_is_seen(tmp_path, dtype, bands, options):
    rng = np.random.default_rng(0)
    for number in range(8):
        values = rng.integers(0, 60, (bands, 16, 16)).astype(dtype)
        values[-1] += 150 * (number % 2)
        (path := tmp_path / ("off", "on")[number % 2] / f"{number}.tif").parent.mkdir(exist_ok=True)
        tifffile.imwrite(
            path,
            np.moveaxis(values, 0, -1) if "contig" in str(options) else values,
            photometric="minisblack",
            **options,
        )
    dataset = load_dataset(tmp_path)
    colours = np.array([np.asarray(dataset.picture(row, 16)).mean((0, 1)) for row in range(8)])
    assert (colours[4:].min(0) - colours[:4].max(0))[min(bands, 3) - 1] > 40
    assert f"with {bands} bands" in str(dataset.report.parts)


def thermal(root, levels):
    rng = np.random.default_rng(len(str(root)))
    for number in range(12):
        name = list(levels)[number % len(levels)]
        (path := root / name / f"{number}.png").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.normal(levels[name], 40, (16, 16)).astype(np.uint16)).save(path)
    return root


def test_deep_pictures_share_one_scale_which_a_classifier_keeps(tmp_path):
    root = thermal(tmp_path / "all", {"cool": 7000, "warm": 7600})
    workspace = fslviz.open(root, backbones=(MEAN, ToTensor()), space="given")
    assert fslviz.evaluate(workspace, "protonet", 5, way=2, queries=3).accuracies.min().item() == 100
    before = workspace.vectors([0])
    assert (
        abs(np.mean(squares(workspace.dataset.picture(0, 16), 16, TILED)[0]) - 128) < 30
    )  # as earlier models saw it
    wider = fslviz.open(thermal(root, {"hot": 9000}), backbones=(MEAN, ToTensor()), space="given")
    assert (wider.vectors([0]) < 0.8 * before).all()

    shape = nn.Sequential(MEAN, nn.Linear(3, 8))
    done = fslviz.classify(
        root,
        thermal(tmp_path / "new", {"a": 7000, "b": 7600, "c": 9000}),
        backbones=shape,
        transform=ToTensor(),
    )
    done.save(tmp_path / "classifier")
    classifier = fslviz.load_classifier(tmp_path / "classifier", shape, transform=ToTensor())
    alone, together = classifier.predict(tmp_path / "new/a"), classifier.predict(tmp_path / "new")
    np.testing.assert_allclose(alone.filter(like="p("), together.filter(like="p(")[:4], atol=1e-3)


def test_the_further_frames_of_a_colour_file_are_named(tmp_path):
    root = write_tree(tmp_path, ["a", "b"])
    frames = [Image.new("RGB", (8, 8), colour) for colour in ("red", "blue")]
    frames[0].save(root / "a/film.gif", save_all=True, append_images=frames[1:])
    assert "frames but the first, in 1 of the files" in load_dataset(root).report.unused_parts()[0]


def strokes(path, seed, ink=255, paper=0, over=None):
    """A thin line, alone or drawn dark into the picture at `over` too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    points = [tuple(each) for each in np.random.default_rng(seed).integers(6, 42, (3, 2)).tolist()]
    image = Image.new("L", (48, 48), paper)
    ImageDraw.Draw(image).line(points, ink)
    image.save(path)
    if over:
        cracked = Image.open(over)
        ImageDraw.Draw(cracked).line(points, 0)
        cracked.save(over)


@pytest.mark.parametrize(
    ("picture", "drawing", "colours"),
    [
        ("photo/{c}/{n}.jpg", "doodle/{c}/{n}.png", (255, 0)),
        ("{c}/photo_{n}.jpg", "{c}/sketch_{n}.png", (0, 255)),
        ("noise/{n}.png", "track/{n}.png", (255, 0)),
        ("{c}/{c}_{n}.png", "track/track_{n}.png", (255, 0)),
    ],
)
def test_drawings_that_only_share_a_number_with_a_picture_are_kept(tmp_path, picture, drawing, colours):
    for number in range(18):
        name = {"c": ("crack", "dent", "rust")[number % 3], "n": number}
        photo(tmp_path / picture.format(**name), number)
        strokes(tmp_path / drawing.format(**name), 100 + number, *colours)
    assert len(load_dataset(tmp_path)) == 36


def test_strokes_that_trace_their_pictures_are_masks(tmp_path):
    for number in range(18):
        name = f"{('crack', 'dent', 'rust')[number % 3]}/{number}.png"
        photo(tmp_path / "scans" / name, number)
        strokes(tmp_path / "truth" / name, 100 + number, over=tmp_path / "scans" / name)
    assert load_dataset(tmp_path).images["name"].str.startswith("scans/").tolist() == [True] * 18


def test_a_mask_may_be_a_jpeg_of_another_shape(tmp_path):
    for number in range(12):
        folder = tmp_path / ("crack", "dent")[number % 2]
        photo(folder / f"{number}.png", number)
        image = Image.new("L", (128, 96))
        ImageDraw.Draw(image).ellipse((10 + number, 10, 90, 80), 120)
        ImageDraw.Draw(image).ellipse((40, 30, 70, 60 + number), 255)
        image.save(folder / f"{number}_gt.jpg", quality=75)
    assert len(load_dataset(tmp_path)) == 12


def test_a_split_of_sound_parts_alone_is_pooled(tmp_path):
    folders = ("train/good", "test/good", "test/crack", "test/dent", "test/hole")
    write_pictures(tmp_path, *(f"{folder}/{number}.png" for folder in folders for number in range(3)))
    assert load_dataset(tmp_path).images["label"].value_counts()["good"] == 6


def test_magnifications_are_not_taken_for_classes(tmp_path):
    folders = [
        f"{disease}/{power}X"
        for disease in ("adenosis", "fibroma", "tubular")
        for power in (40, 100, 200, 400)
    ]
    write_pictures(tmp_path, *(f"{folder}/{place}.png" for place, folder in enumerate(folders)))
    with pytest.raises(UnclearColumns, match="could be the classes"):
        load_dataset(tmp_path)


def test_a_fourth_band_is_opacity_only_if_it_looks_like_it(tmp_path):
    colours = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    cut_out = np.full((32, 32), 255, np.uint8)
    cut_out[:16] = 0
    for name, band in {"infrared": colours[..., 0] // 4, "cut out": cut_out}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", np.dstack([colours, band]))
    infrared, cut = (
        np.asarray(decode((tmp_path / f"{name}.tif").read_bytes(), 32)) for name in ("infrared", "cut out")
    )
    assert (infrared[..., 1] == colours[..., 2]).all() and (infrared[..., 2] == colours[..., 0] // 4).all()
    assert (cut[:16] == 255).all() and (cut[16:] == colours[16:]).all()


def test_icons_that_share_a_number_with_other_pictures_are_kept(tmp_path, demo):
    for label in ("apple", "bus", "camera"):
        (tmp_path / label).mkdir()
        for domain in demo.dataset.domains:
            for number, row in enumerate(demo.dataset.pool(demo.dataset.labels.index(label), domain)[:6]):
                demo.dataset.picture(row, 128).save(tmp_path / label / f"{domain}-{number}.png")
    assert len(load_dataset(tmp_path)) == 54


def test_a_wrapper_folder_does_not_turn_a_class_of_shapes_into_masks(tmp_path):
    for number in range(1, 10):
        photo(tmp_path / f"all/cat/{number}.png", number)
        mask(tmp_path / f"all/moon/{number}.png", 5 * number // 4 + 1, 0, 255)
    assert load_dataset(tmp_path).labels == ["cat", "moon"]

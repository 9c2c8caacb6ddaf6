import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

import fslviz
from fslviz.data.opening import load_dataset
from tests.support import write_demo_classes

LABELS = ["apple", "bicycle", "cat"]


def resaved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return Image.open(buffer)


CHANGES = {
    "jpeg": lambda image: resaved(image, "JPEG", quality=70),
    "webp": lambda image: resaved(image, "WEBP", quality=80),
    "half": lambda image: image.resize((64, 64), Image.Resampling.LANCZOS),
    "double": lambda image: image.resize((256, 256), Image.Resampling.BICUBIC),
    "smaller jpeg": lambda image: resaved(image.resize((100, 100)), "JPEG", quality=85),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_picture_saved_again_is_one_picture(tmp_path, demo, change):
    write_demo_classes(tmp_path, demo, LABELS, 6)
    originals = sorted(tmp_path.rglob("*.png"))
    for path in originals:
        CHANGES[change](Image.open(path)).save(path.with_suffix(".copy.bmp"))
    dataset = load_dataset(tmp_path)
    pairs = dataset.duplicates()[["name", "same_as"]].map(lambda name: name.split(".")[0])
    assert len(pairs) == len(originals) and (pairs["name"] == pairs["same_as"]).all()
    assert [len(dataset.pool(class_id)) for class_id in range(3)] == [6, 6, 6]


def test_copies_in_two_domains_never_meet_in_an_episode(tmp_path, demo):
    for domain in ("a", "b"):
        write_demo_classes(tmp_path / domain, demo, LABELS, 8)
    for path in list((tmp_path / "b").rglob("*.png")):
        Image.open(path).save(path.with_suffix(".jpg"), quality=80)
        path.unlink()
    data = fslviz.open(tmp_path)
    for domains in ({}, {"support_domain": "a", "query_domain": "b"}):
        for index in range(20):
            episode = data.episode(index, way=3, shot=3, queries=4, **domains)
            names = data.dataset.images["name"].iloc[[*episode.support, *episode.query]]
            assert names.str.extract(r"/(.*)\.")[0].is_unique


def test_distinct_icons_and_sketches_stay_apart(tmp_path, demo):
    for label in LABELS:
        (tmp_path / label).mkdir()
        for row in demo.dataset.pool(demo.dataset.labels.index(label)):
            demo.dataset.picture(row, 128).save(tmp_path / label / f"{row}.png")
    assert load_dataset(tmp_path).duplicates().empty


def test_so_do_pictures_that_differ_in_colour_or_in_one_detail(tmp_path):
    for label in ("disc", "square"):
        (tmp_path / label).mkdir()
        for number, (colour, dot) in enumerate([("red", 0), ("green", 0), ("red", 30), ("red", 55)]):
            image = Image.new("RGB", (96, 96), "white")
            pen = ImageDraw.Draw(image)
            (pen.ellipse if label == "disc" else pen.rectangle)((16, 16, 80, 80), colour)
            if dot:
                pen.ellipse((dot, 44, dot + 7, 51), "white")
            image.save(tmp_path / label / f"{number}.png")
    assert load_dataset(tmp_path).duplicates().empty


def test_synthetic_domains_still_mix(tmp_path, demo):
    dataset = load_dataset(write_demo_classes(tmp_path, demo, LABELS, 8), synthetic="blur")
    assert set(dataset.domain_of[np.concatenate([dataset.pool(n) for n in range(3)])]) == {0, 1}

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

import fslviz
from fslviz.data import copies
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


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_mirrored_and_turned_copies_stay_on_one_side(tmp_path, demo, suffix):
    write_demo_classes(tmp_path, demo, LABELS, 6)
    for path in list(tmp_path.rglob("*.png")):
        image = Image.open(path).crop((0, 10, 128, 110))
        image.save(path)
        for turn in Image.Transpose:
            image.transpose(turn).save(path.with_suffix(f".{turn}.{suffix}"))
    data = fslviz.open(tmp_path)
    sources = data.dataset.images["name"].str.extract(r"/(\d+)\.")[0]
    assert sources.groupby(data.dataset.group_of).nunique().max() == 1 and data.dataset.group_of.max() == 17
    assert len(data.dataset.duplicates()) == 7 * 18 and "mirrored or turned" in data.dataset.report.notes[0]
    for episode in data.episodes(20, way=3, shot=5, queries=10):
        assert set(sources[episode.support]).isdisjoint(sources[episode.query])


def camera_frames(folder, count, size=(640, 480), animal=(18, 12), contrast=40):
    """A textured scene with sensor noise, and a small animal in another place each time."""
    rng = np.random.default_rng(0)
    layers = (Image.fromarray(rng.integers(40, 220, (n, n, 3), dtype=np.uint8)) for n in (5, 40))
    coarse, fine = (np.asarray(each.resize(size, Image.Resampling.BICUBIC), float) for each in layers)
    for label in ("fox", "hare"):
        (folder / label).mkdir()
        for number in range(count):
            frame = 0.75 * coarse + 0.25 * fine + rng.normal(0, 2, coarse.shape)
            x, y = rng.integers(np.subtract(size, animal))
            frame[y : y + animal[1], x : x + animal[0]] -= contrast
            Image.fromarray(frame.clip(0, 255).astype(np.uint8)).save(folder / label / f"{number}.jpg")


def test_frames_of_a_fixed_camera_stay_apart_and_a_copy_among_them_is_found(tmp_path, monkeypatch):
    camera_frames(tmp_path, 12)
    Image.open(tmp_path / "fox/3.jpg").resize((480, 360)).save(tmp_path / "fox/again.jpg", quality=70)
    assert load_dataset(tmp_path).duplicates()[["name", "same_as"]].to_numpy().tolist() == [
        ["fox/again.jpg", "fox/3.jpg"]
    ]
    monkeypatch.setattr(copies, "_matches", lambda *_: pytest.fail("an unchanged class was searched again"))
    assert len(load_dataset(tmp_path).duplicates()) == 1


def test_the_search_finds_copies_beyond_its_first_block():
    rng = np.random.default_rng(0)
    pictures = rng.integers(0, 256, (600, 16, 16), dtype=np.uint8)
    sources = np.concatenate([np.arange(600), rng.integers(600, size=300)])
    thumbnails = [np.rot90(pictures[source], place // 600).tobytes() for place, source in enumerate(sources)]
    found = list(copies._matches(list(map(str, sources)), thumbnails, lambda a, b, _: a == b))
    assert [row for row, _ in found] == sources.tolist() and {turn for _, turn in found[600:]} == {3}

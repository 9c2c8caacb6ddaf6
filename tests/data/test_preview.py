import pytest

from fslviz.data import preview
from fslviz.data.opening import load_dataset
from fslviz.data.preview import preview_of
from tests.support import write_pictures


@pytest.fixture
def slow(monkeypatch):
    monkeypatch.setattr(preview, "_BYTES_WORTH_WAITING_FOR", 4_000_000)


def split_folders(root):
    classes = [("train", name, 30) for name in "abc"] + [("test", name, 12) for name in "xyz"]
    return write_pictures(
        root, *(f"{split}/{name}/{n}.png" for split, name, count in classes for n in range(count))
    )


def test_a_preview_is_part_of_the_whole_and_keeps_to_its_test_classes(tmp_path, slow):
    root = str(split_folders(tmp_path / "data"))
    few, whole = preview_of(root, None, None), load_dataset(root)
    assert few.name == whole.name and few.labels == list("xyz") and len(few) == 30
    assert len(few.images.merge(whole.images, on=["name", "label", "digest"])) == 30
    assert preview_of(root, None, None) is None  # Its files have been checked now.


def test_data_that_opens_quickly_has_none(tmp_path):
    assert preview_of(str(split_folders(tmp_path / "data")), None, None) is None
    assert preview_of("demo", None, None) is None


def test_data_that_is_refused_has_none(tmp_path, slow):
    root = write_pictures(tmp_path / "data", *(f"only/{n}.png" for n in range(120)))
    assert preview_of(str(root), None, None) is None


def test_files_that_are_never_checked_do_not_count(tmp_path, slow):
    names = [f"{name}/{n}.png" for name in "ab" for n in range(60)]
    root = write_pictures(
        tmp_path / "data", *(f"{kind}/{name}" for kind in ("images", "masks") for name in names)
    )
    assert preview_of(str(root), None, None) and load_dataset(root)
    assert preview_of(str(root), None, None) is None

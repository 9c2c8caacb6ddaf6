from dataclasses import replace

import pytest

import fslviz
from fslviz.data.targets import with_target
from fslviz.errors import FslvizError
from tests.support import toy_dataset

DOMAINS = {"Art": 2, "Clipart": 3, "Product": 4, "Real World": 5}


@pytest.fixture(scope="module")
def office_home():
    dataset = toy_dataset({f"class {number}": DOMAINS for number in range(65)})
    return replace(
        dataset, classes=dataset.classes.assign(split=["train"] * 38 + ["val"] * 12 + ["test"] * 15)
    )


def classes_by_domain(dataset, split):
    return dataset.images.iloc[dataset.rows_in(split)].groupby("domain")["label"].nunique().to_dict()


@pytest.mark.parametrize(
    ("name", "target"), [("easy-office-home", "Product"), ("Hard-Office-Home", "Clipart")]
)
def test_the_settings_are_the_papers(office_home, name, target):
    few, mixed, full = (with_target(office_home, name, setting) for setting in ("tgt", "src+tgt", "fulltgt"))
    assert classes_by_domain(few, "train") == {target: 12}
    assert classes_by_domain(mixed, "train") == dict.fromkeys(DOMAINS, 38) | {target: 12}
    assert classes_by_domain(full, "train") == {target: 38}
    assert set(few.images["name"]) == set(mixed.images["name"]) & set(full.images["name"])
    for each in (few, mixed, full):
        assert [classes_by_domain(each, split) for split in ("val", "test")] == [{target: 12}, {target: 15}]


def test_a_part_keeps_its_pictures_and_features(demo):
    part = fslviz.open("demo", "dinov2", target="SKETCH")
    row = demo.dataset.images["name"].tolist().index(part.dataset.images["name"].iat[-1])
    assert part.dataset.picture(len(part.dataset) - 1, 8).tobytes() == demo.dataset.picture(row, 8).tobytes()
    features = [each.providers["dinov2"].stage("features")[0]["features"] for each in (part, demo)]
    assert features[0][-1].equal(features[1][row])


@pytest.mark.parametrize(
    ("target", "setting", "message"),
    [
        (None, "tgt", "needs a --target"),
        ("photo", None, "no domain 'photo'"),
        ("icon", "src", "no setting 'src'"),
        ("easy-office-home", None, "demo has 58, 12 and 20"),
    ],
)
def test_what_the_data_lacks_is_refused(demo, target, setting, message):
    with pytest.raises(FslvizError, match=message):
        with_target(demo.dataset, target, setting)

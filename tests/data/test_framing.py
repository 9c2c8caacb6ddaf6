from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fslviz
from fslviz.data.framing import CENTRAL_SQUARE, SQUEEZED, TILED, squares, thumbnail
from fslviz.data.synthetic import with_synthetic_domains
from tests.support import toy_dataset


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8))


@pytest.mark.parametrize("steps", [TILED, SQUEEZED, CENTRAL_SQUARE])
@pytest.mark.parametrize(("width", "height"), [(60, 60), (80, 60), (60, 90)])
def test_models_that_were_trained_on_central_squares_keep_them(steps, width, height):
    picture, left, top = noise(width, height), (width - 60) // 2, (height - 60) // 2
    (square,) = squares(picture, 60, steps)
    assert np.array_equal(square, np.asarray(picture)[top : top + 60, left : left + 60])


def test_a_wide_picture_is_cut_into_its_squares():
    picture = noise(96, 32)
    assert np.array_equal(np.hstack(squares(picture, 32, TILED)), picture)
    assert np.array_equal(np.hstack(squares(picture, 32, CENTRAL_SQUARE)), np.asarray(picture)[:, 32:64])


@given(
    st.integers(1, 20), st.floats(1.6, 60), st.floats(0, 1), st.booleans(), st.sampled_from([TILED, SQUEEZED])
)
def test_no_part_of_a_long_picture_is_lost(short, ratio, place, tall, steps):
    pixels = np.zeros((short, int(np.ceil(short * ratio)), 3), np.uint8)
    pixels[:, round(place * (pixels.shape[1] - 1))] = 255
    picture = Image.fromarray(pixels.swapaxes(0, 1) if tall else pixels)
    seen = np.stack(squares(picture, 64, steps))
    assert seen.shape[1:] == (64, 64, 3) and seen.any() and len(seen) <= (9 if steps == TILED else 1)
    assert thumbnail(picture, 16).size == (16, 16)


def test_only_the_first_release_s_framing_takes_the_first_release_s_tones():
    picture = Image.new("RGB", (8, 8), "white")
    picture.info["toned_alone"] = lambda stretch: Image.new("RGB", (8, 8), "white" if stretch else "black")
    assert [np.max(squares(picture, 8, steps)[0]) for steps in (TILED, CENTRAL_SQUARE)] == [255, 0]


def test_a_synthetic_domain_keeps_the_ends_unless_the_model_never_saw_them():
    picture = Image.new("RGB", (384, 128), "black")
    picture.paste("white", (0, 0, 100, 128))
    wide = replace(toy_dataset({"ant": {"all": 2}}), picture=lambda row, size: picture)
    blurred = with_synthetic_domains(wide, {"blur": 0.2}).picture(2, 32)
    assert [np.max(square) for square in squares(blurred, 32, TILED)] == [255, 0, 0]
    assert [np.max(square) for square in squares(blurred, 32, CENTRAL_SQUARE)] == [0]
    assert np.max(squares(blurred, 32, SQUEEZED)[0]) == 255


def test_an_object_at_one_end_is_classified_as_well_as_one_alone(demo, hub, tmp_path):
    dataset, accuracies = demo.dataset, []
    for width in (128, 384):
        root = tmp_path / str(width)
        for class_id in dataset.classes_in("test")[:5]:
            for number, row in enumerate(dataset.pool(class_id, "clipart")[:8]):
                folder = root / ("support" if number < 3 else "queries") / f"c{class_id:02}"
                folder.mkdir(parents=True, exist_ok=True)
                canvas = Image.new("RGB", (width, 128), "white")
                canvas.paste(dataset.picture(row, 128), (number % 2 * (width - 128), 0))
                canvas.save(folder / f"{number}.png")
        table = fslviz.classify(root / "support", root / "queries", backbones="dinov2").table()
        accuracies.append(np.mean([row.label in row.file for row in table.itertuples()]))
    assert accuracies[1] >= accuracies[0] - 0.05 > 0.7

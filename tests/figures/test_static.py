import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import fslviz
from fslviz.errors import FslvizError


@pytest.fixture(scope="module")
def figures(demo):
    episode, run = demo.episode(3, queries=4), fslviz.diagnose(demo, "protonet,gpn", 20)
    return {
        "board": fslviz.episode_board(demo, episode, demo.run("protonet", episode)),
        "lam": fslviz.lam_view(demo, episode, many=fslviz.accuracy_by_lam(demo, 5)),
        "map": fslviz.shift_map(demo, episode, "pca"),
        "dots": fslviz.shift_map(demo, fslviz.Selection.of_split(demo.dataset, "val"), "pca", "class"),
        "matrix": fslviz.domain_grid(demo.dataset, fslviz.domain_matrix(demo, episodes=3)),
        "confusions": fslviz.confusion_grid(demo.dataset, run.confusion()),
        "step": fslviz.gml_player(demo, episode, step=12),
        "changes": fslviz.class_changes(run.compare("protonet", "gpn")),
        "strip": fslviz.harmful_strip(run),
    }


@pytest.mark.parametrize(
    "name", ["board", "lam", "map", "dots", "matrix", "confusions", "step", "changes", "strip"]
)
def test_each_format_is_what_its_name_says(figures, name, tmp_path):
    for suffix in ("svg", "pdf", "PNG"):
        figures[name].save(tmp_path / f"f.{suffix}")
    assert ET.parse(tmp_path / "f.svg").getroot().tag == "{http://www.w3.org/2000/svg}svg"
    pdf = (tmp_path / "f.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
    with Image.open(tmp_path / "f.PNG") as picture:
        assert picture.format == "PNG" and picture.width > 700 and np.asarray(picture).std() > 10


def texts_in(figure):
    return [text.get_text() for axes in figure.axes for text in axes.texts]


def test_the_numbers_are_the_engines(demo, figures):
    episode = demo.episode(3, queries=4)
    curve = figures["lam"].figure().axes[0].lines[0]
    assert curve.get_ydata()[30] == pytest.approx(demo.run("gpn", episode, lam=0.3).accuracy)
    result, board = demo.run("protonet", episode), figures["board"].figure()
    assert f"ProtoNet\n{result.accuracy:.0f}%" in texts_in(board)
    assert (len(board.axes[0].images), len(board.axes[0].lines)) == (
        25,
        2 * (~result.correct).sum(),
    )  # ✗ and dot
    total = sum(term.weights for term in demo.trace("gml", episode).steps[11].terms)
    np.testing.assert_allclose(
        [float(text.replace("−", "-")) for text in texts_in(figures["step"].figure())[-5:]], total, atol=0.006
    )
    accuracies = [float(text.split()[0]) for text in texts_in(figures["matrix"].figure())]
    np.testing.assert_allclose(accuracies, fslviz.domain_matrix(demo, episodes=3)["accuracy"], atol=0.051)


def test_names_stay_text_and_features_alone_get_markers(tmp_path):
    names = [r"$\frac{a", "_b$ & <c>"]
    workspace = fslviz.open({"features": np.random.default_rng(0).normal(size=(20, 4)), "labels": names * 10})
    workspace = replace(
        workspace, dataset=replace(workspace.dataset, classes=workspace.dataset.classes.assign(title=names))
    )
    episode = workspace.episode(way=2, queries=3)
    for figure in (
        fslviz.episode_board(workspace, episode),
        fslviz.shift_map(workspace, episode, "pca", "class"),
    ):
        figure.save(tmp_path / "f.svg")
        assert set(names) <= {text.strip() for text in ET.parse(tmp_path / "f.svg").getroot().itertext()}


@pytest.mark.parametrize("suffix", ["svg", "pdf", "png"])
def test_only_an_earlier_figure_is_replaced(figures, tmp_path, suffix):
    figures["matrix"].save(path := tmp_path / f"f.{suffix}")
    first = path.read_bytes()
    figures["matrix"].save(path)
    assert path.read_bytes() == first
    path.write_bytes(b"my own fslviz figure")
    with pytest.raises(FslvizError, match="not an earlier output"):
        figures["matrix"].save(path)


def test_what_cannot_be_drawn_says_so(demo, figures, tmp_path):
    with pytest.raises(FslvizError, match="savefig"):
        figures["lam"].save(tmp_path / "f.jpg")
    assert not list(tmp_path.iterdir())


def test_the_figure_object_saves_with_its_headings_and_real_fonts(figures, tmp_path):
    figures["matrix"].save(tmp_path / "ours.png")
    for name in ("theirs.png", "theirs.pdf"):
        figures["matrix"].figure().savefig(tmp_path / name)
    with Image.open(tmp_path / "ours.png") as ours, Image.open(tmp_path / "theirs.png") as theirs:
        assert np.array_equal(ours, theirs)
    assert b"/Type3" not in (tmp_path / "theirs.pdf").read_bytes()


def test_legends_fit_their_figure_and_hide_nothing(demo, figures):
    for name in ("lam", "dots"):
        figure = figures[name].figure()
        figure.draw_without_rendering()
        legend = figure.legends[0].get_window_extent()
        assert legend.width <= figure.bbox.width and not legend.overlaps(figure.axes[0].get_window_extent())
    assert set(demo.dataset.domains) < {text.get_text().strip() for text in figure.legends[0].texts}

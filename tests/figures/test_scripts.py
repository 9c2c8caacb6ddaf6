"""Every kind of figure: what Python sends against the scripts' types, and its static picture."""

import io
import json
import subprocess

import numpy as np
import pytest
from PIL import Image

import fslviz
from fslviz.analysis.classification.jobs import Job
from fslviz.analysis.classification.session import LabellingSession
from fslviz.app.assets import component_script
from fslviz.data.unlabelled import ToClassify
from fslviz.figures import charts, failures, grids
from fslviz.figures.changes import changed_heat
from fslviz.figures.found_styles import style_gallery
from fslviz.figures.labelling import DOUBTFUL, labelling_view
from fslviz.figures.newcomer import newcomer_view
from fslviz.figures.pages import KINDS, WEB
from fslviz.figures.remedy_list import remedy_list
from fslviz.figures.style import class_styles
from fslviz.figures.widget import Widget
from fslviz.workspace.joining import joined
from served import ROOT
from tests.support import missing


@pytest.fixture(scope="module")
def figures(demo, hub):
    episode, run = demo.episode(1, queries=3), fslviz.diagnose(demo, "protonet,gml", 5, queries=3)
    results = [demo.run(method, episode) for method in ("protonet", "gpn")]
    outsiders = demo.episode(queries=2, outsiders=3)
    done = fslviz.classify({"a": [[1.0, 0.1]], "b": [[0.0, 1.0]]}, [[0.1, 0.8], [0.6, 0.6], [1.0, 0.2]])
    session = LabellingSession(Job({"id": "test"}, None), ToClassify(done.workspace.dataset, done.episode))
    return [
        fslviz.episode_board(demo, episode),
        fslviz.episode_board(demo, outsiders, demo.run("mixture", outsiders)),
        fslviz.lam_view(demo, episode, many=fslviz.accuracy_by_lam(demo, 3)),
        fslviz.wordnet_paths(demo, episode),
        *(fslviz.gml_player(demo, episode, demo.trace(preset, episode)) for preset in ("gml", "gml-paper")),
        fslviz.shift_map(demo, episode, "pca"),
        charts.accuracy_charts(run, "protonet", "gml"),
        grids.confusion_grid(demo.dataset, run.confusion("protonet")),
        failures.ranked_episodes(run, run.ranking("protonet")),
        fslviz.harmful_strip(run),
        fslviz.failure_cards(fslviz.explain(demo, episode, "protonet")),
        fslviz.before_and_after(demo.dataset, *results),
        style_gallery(demo),
        *(fslviz.heat_map(demo, episode, 0, method) for method in ("gpn", "gml")),
        changed_heat(run.compare("protonet", "gml"), fixed=True),
        Widget("pad", {"classes": class_styles(demo.dataset, episode.classes), "key": "", "removed": ""}),
        newcomer_view(
            *(both := joined(demo, episode, demo.dataset.picture(0, 128), 0, False)),
            both[0].methods(),
            "auto",
            None,
        ),
        remedy_list(fslviz.remedies(demo, "protonet", 4, queries=2)),
        fslviz.doubt_gallery(done.workspace, done.result),
        labelling_view(session, session.classification(done), DOUBTFUL, 0, "10", str),
        *(fslviz.lesson(number, umap=False) for number in (1, 2, 11)),
    ]


def test_every_figure_of_the_library_has_a_small_picture(figures):
    for figure in (each for each in figures if each.kind not in ("pad", "newcomer", "labelling", "pair")):
        picture = Image.open(io.BytesIO(figure._repr_png_()))
        assert len(figure._repr_png_()) < 150_000 and np.asarray(picture.convert("L")).std() > 10, figure.kind
        assert len(figure._repr_html_()) < (
            2e6 if figure.kind == "player" else 1.5e6 if figure.data.get("number") == 11 else 7e5
        ), figure.kind


def test_every_payload_has_its_type(figures, tmp_path):
    if not (compiler := ROOT / "node_modules/.bin/tsc").exists():
        missing("npm ci")
    assert {figure.kind for figure in figures} == set(KINDS)
    lines = [
        f"({json.dumps(each.data)}) satisfies "
        f"{each.kind.capitalize().replace('Map', 'Maps').replace('Heat', 'HeatFigure')};"
        for each in figures
    ]
    (tmp_path / "payloads.ts").write_text("\n".join(lines))
    command = [compiler, "--noEmit", "--strict", WEB / "types.d.ts", "payloads.ts"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout[:3000]


def test_user_select_has_the_prefix_that_safari_needs():
    sheets = [path.read_text(encoding="utf-8") for path in (ROOT / "fslviz").rglob("*.css")]
    counts = [(sheet.count(" user-select:"), sheet.count(" -webkit-user-select:")) for sheet in sheets]
    assert any(plain for plain, _ in counts) and all(plain == prefixed for plain, prefixed in counts)


def test_a_components_script_has_no_top_level_await_which_fails_in_safari(page):
    body = component_script("component.js").replace("export default", "return")
    assert (
        page.evaluate("body => typeof new Function(body)", body) == "function"
    )  # where await is a syntax error

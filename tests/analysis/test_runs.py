"""Whatever stands for a method, and whatever stands for the episodes."""

import json
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch

import fslviz
from fslviz.cli import main
from fslviz.errors import FslvizError
from fslviz.features import discovery, sources, spaces
from tests.support import write_demo_classes


def nearest(task):
    return -torch.cdist(task.joined()[:, task.n_support :], task.joined()[:, : task.n_support])


def test_a_name_a_function_and_a_classifier_agree(demo, easyfsl):
    methods = [
        "protonet",
        nearest,
        easyfsl.PrototypicalNetworks(),
        easyfsl.PrototypicalNetworks(use_softmax=True),
    ]
    run = fslviz.diagnose(demo, methods, 10)
    assert list(run.methods) == ["protonet", "nearest", "PrototypicalNetworks", "PrototypicalNetworks 2"]
    assert (run.accuracies.nunique(axis=1) == 1).all()
    plain, softened = (demo.run(method, run.episode(0)).probabilities for method in methods[2:])
    np.testing.assert_allclose(plain, softened, atol=1e-6)
    assert run.explain(3, "nearest").counts() == run.explain(3, "protonet").counts()


def test_a_function_gets_cpu_tensors_unless_it_asks(demo, monkeypatch):
    moves = []
    monkeypatch.setattr("fslviz.devices._resolved", lambda name: torch.device("cuda"))
    monkeypatch.setattr(fslviz.Task, "to", lambda task, device: moves.append(str(device)) or task)
    fslviz.register_method("eager", device="auto")(lambda task: nearest(task))
    for method, expected in ((nearest, {"cpu"}), ("eager", {"cpu", "cuda"})):
        for call in (lambda m: fslviz.evaluate(demo, m, 2), lambda m: demo.run(m, demo.episode())):
            moves.clear()
            call(method)
            assert set(moves) <= expected and moves[-1] == max(expected)


@pytest.mark.parametrize(
    ("name", "backbones", "space"),
    [
        ("gpn+gml@dinov2", "dinov2", "adapted"),
        ("GPN@dinov2+resnet18:raw", "dinov2,resnet18", "raw"),
        ("protonet@:given", None, "given"),
        ("protonet@raw", None, "raw"),
    ],
)
def test_a_name_says_which_features(demo, name, backbones, space):
    episode, base = demo.episode(), name.partition("@")[0]
    expected = demo.using(backbones, space).run(base, episode)
    np.testing.assert_array_equal(demo.run(name, episode).probabilities, expected.probabilities)


def test_the_player_s_what_ifs_run_on_the_named_features(demo):
    episode, alone = demo.episode(4, queries=6), demo.using("resnet18", "raw")
    named = fslviz.gml_player(demo, episode, demo.trace("gml@resnet18:raw", episode, corrected=[0]))
    assert named.data == fslviz.gml_player(alone, episode, alone.trace("gml", episode, corrected=[0])).data


def test_the_matrix_has_every_method(demo):
    matrix = fslviz.domain_matrix(demo, "protonet,protonet@:raw", episodes=5)
    raw = fslviz.domain_matrix(demo.using(space="raw"), "protonet", episodes=5)
    assert matrix.query("method == 'protonet@:raw'")["accuracy"].tolist() == raw["accuracy"].tolist()
    assert (
        "ProtoNet, raw space gets" in fslviz.domain_grid(demo.dataset, matrix, "protonet@:raw").data["lead"]
    )


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (lambda demo: demo.run(3, demo.episode()), "a function of one task"),
        (lambda demo: demo.run(lambda support, queries: 0, demo.episode()), "other arguments"),
        (lambda demo: demo.run(torch.nn.Linear(2, 2), demo.episode()), "backbones="),
        (lambda demo: demo.run("protonet", 0), "workspace.episode"),
        (lambda demo: demo.run("protonet,gml", demo.episode()), "one method"),
        (lambda demo: demo.run("protonet@dinov2:rare", demo.episode()), "A space is one of"),
        (lambda demo: demo.run("gpn", demo.episode(), lam="high"), "must be a number"),
        (lambda demo: demo.episode(shots=5), "Choose from: way, shot"),
        (lambda demo: fslviz.evaluate(demo, "protonet", 2.5), "DataFrame or a file"),
        (lambda demo: fslviz.evaluate(demo, []), "at least one"),
    ],
)
def test_anything_else_is_refused_with_what_would_work(demo, call, way_out):
    with pytest.raises(FslvizError, match=way_out):
        call(demo)


def test_leaving_one_domain_out(demo, capsys):
    episodes = demo.episodes(60, shot=3, support_domain=["icon", "clipart"], query_domain="sketch")
    domains = episodes.table().groupby("role")["domain"].agg(set)
    assert domains.to_dict() == {"support": {"clipart", "icon"}, "query": {"sketch"}}
    assert demo.episode(support_domain="sketch,icon,clipart").rows.tolist() == demo.episode().rows.tolist()
    options = "--method=protonet --episodes=60 --shot=3 --query-domain=sketch --json"
    for domains in (["--support-domain=clipart,icon"], ["--support-domain=icon", "--support-domain=clipart"]):
        assert main(["evaluate", "demo", *options.split(), *domains]) == 0
        accuracy = json.loads(capsys.readouterr().out)["results"][0]["accuracy"]
        assert accuracy == fslviz.evaluate(demo, "protonet", episodes).accuracies["protonet"].mean().round(3)


def answered(demo, episodes):
    """By the user's own code, which knows only the table and its own features."""
    table, rows = episodes.table(), pd.Series(range(len(demo.dataset)), demo.dataset.images["name"])
    table["prediction"] = None
    for _, episode in table.groupby("episode"):
        support, queries = (episode[episode["role"] == role] for role in ("support", "query"))
        ours, theirs = (demo.vectors(rows[side["file"].astype(str)]) for side in (queries, support))
        table.loc[queries.index, "prediction"] = support["label"].to_numpy()[
            torch.cdist(ours, theirs).argmin(1)
        ]
    return table


FORMS = {
    "as it is": lambda table: table,
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "queries alone": lambda table: table.query("role == 'query'")[["episode", "file", "prediction"]],
    "whole paths": lambda table: table.assign(file="C:\\data\\" + table["file"].astype(str)),
    "numbered classes": lambda table: table.assign(
        **{
            name: table[name].map(lambda label: label and hash(label) % 10**9, "ignore")
            for name in ("label", "prediction")
        }
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_answers_from_elsewhere_are_a_run(demo, tmp_path, form):
    FORMS[form](answered(demo, demo.episodes(12))).to_csv(tmp_path / "mine.csv", index=False)
    run = fslviz.diagnose(demo, [demo.load_answers(tmp_path / "mine.csv"), "protonet"])
    assert len(run.accuracies) == 12 and run.accuracies["mine"].equals(run.accuracies["protonet"])
    assert run.confusion().equals(run.confusion("protonet"))
    assert (
        run.harmful_support()
        .set_index("row")
        .sort_index()
        .equals(run.harmful_support("protonet").set_index("row").sort_index())
    )


def test_what_needs_a_rerun_says_that_it_cannot_be_had(demo):
    answers = demo.load_answers(answered(demo, demo.episodes(6)), "theirs")
    run = fslviz.diagnose(demo, [answers, "gpn"])
    assert set(run.explain(0).counts()) <= {"needs a rerun", "overlap or odd image"}
    assert np.isnan(run.evaluation.summary().loc["theirs", "calibration_error"])
    assert "theirs cannot be run again" in (page := fslviz.report(run)) and "cannot be tested" in page
    for call in (
        lambda: fslviz.evaluate(demo, answers, 7),
        lambda: fslviz.evaluate(demo, answers, seed=1),
        lambda: fslviz.domain_matrix(demo, answers),
        lambda: fslviz.suggest_support(demo, run.episode(0), answers, 0),
    ):
        with pytest.raises(FslvizError, match="cannot be run again"):
            call()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop(columns="prediction"), "in a column prediction"),
        (
            lambda table: table.assign(prediction=table["prediction"].mask(table.index == 9)),
            "row 10: no answer",
        ),
        (lambda table: table.assign(prediction="yeti"), "row 6: 'yeti' is no class"),
        (lambda table: table.assign(file="gone.png"), "row 1: the file 'gone.png' is not an image"),
        (lambda table: table.assign(probability=80), "is not from 0 to 1"),
        (lambda table: table.assign(label="cat"), "row 2: the label 'cat' does not fit"),
    ],
)
def test_a_bad_table_of_answers_names_the_row(demo, change, cause):
    with pytest.raises(FslvizError, match=cause):
        demo.load_answers(change(answered(demo, demo.episodes(2))))


def test_episodes_of_many_sizes_from_elsewhere(demo):
    shapes = [{"way": 2 + n % 3, "shot": 1 + n % 2, "queries": 3 + n} for n in range(6)]
    drawn = {10 * (n + 1): demo.episode(n, **shape) for n, shape in enumerate(shapes)}
    parts = [demo.episodes([episode]).table().assign(episode=number) for number, episode in drawn.items()]
    run = fslviz.diagnose(demo, "gml,protonet", pd.concat(parts).drop(columns=["label", "domain"]))
    assert run.accuracies["gml"].to_dict() == pytest.approx(
        {n: demo.run("gml", e).accuracy for n, e in drawn.items()}
    )
    answers = pd.concat([demo.run("gml", episode).table() for episode in drawn.values()])
    cells = run.confusion().stack()
    assert cells[cells > 0].to_dict() == Counter(zip(answers["truth"], answers["label"], strict=True))
    assert f"Episode {run.ranking().index[0]}, one of the worst" in fslviz.report(run)


def test_the_round_trip_on_the_command_line(demo, tmp_path, capsys):
    def accuracies(*options):
        assert main(["evaluate", "demo", "--json", *map(str, options)]) == 0
        return {row["method"]: row["accuracy"] for row in json.loads(capsys.readouterr().out)["results"]}

    listed, queries = tmp_path / "episodes.csv", tmp_path / "queries.csv"
    first = accuracies(
        "--method=gpn", "--episodes=8", "--shot=2", "--export-episodes", listed, "--per-query", queries
    )
    assert accuracies("--method=gpn", "--episodes-from", listed) == first
    again = accuracies("--method=protonet", "--answers", queries, "--episodes-from", listed)
    assert list(again) == ["protonet", "gpn"] and again["gpn"] == first["gpn"]
    assert (
        main(["diagnose", "demo", "--shot=2", "--answers", str(queries), "--out", str(tmp_path / "r.html")])
        == 0
    )
    assert main(["evaluate", "demo", "--way=3", "--episodes-from", str(listed)]) == 2
    assert "Leave out --way" in capsys.readouterr().err


SOURCE = """
import torch
RANK = 5
class Greys:
    name = title = key = identity = "greys"
    has_maps = False
    def features(self, dataset):
        pictures = (dataset.picture(row, 8).convert("L").resize((4, 4)) for row in range(len(dataset)))
        return torch.tensor([list(picture.tobytes()) for picture in pictures]).float()
    def classifier_rows(self):
        return None
def find(dataset, name, steps):
    return Greys() if name == "greys" else None
"""
SPACE = """
from fslviz.features.provider import Space
RANK = 5
def signs(vectors):
    return vectors.sign() / vectors.shape[1] ** 0.5
SPACE = Space("signs", "", lambda p: signs(p.features("raw")), lambda p: "no more",
             for_new_pictures=lambda p: lambda x, row: signs(x))
"""


def test_a_source_or_a_space_is_one_file(demo, tmp_path, monkeypatch):
    for package, text in ((sources, SOURCE), (spaces, SPACE)):
        (folder := tmp_path / package.__name__).mkdir()
        (folder / "added.py").write_text(text)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    discovery.ranked_modules.cache_clear()
    try:
        few = fslviz.open(write_demo_classes(tmp_path / "few", demo, ["apple", "bus"], 4))
        vectors = few.method("protonet@greys:signs").workspace.vectors(range(8))
        assert vectors.shape == (8, 16) and vectors.abs().unique().tolist() == [0.25]
    finally:
        monkeypatch.undo()
        discovery.ranked_modules.cache_clear()
        for package in (sources, spaces):
            sys.modules.pop(f"{package.__name__}.added", None)


@pytest.fixture(scope="module")
def numbered():
    """A workspace, and right answers to two of its episodes."""
    labels = torch.arange(60) % 6
    workspace = fslviz.open({"features": torch.eye(60), "labels": labels})
    table = workspace.episodes(2, queries=3).table()
    return workspace, table.assign(prediction=labels.numpy()[table["index"]])


def test_a_table_s_files_count_before_an_index_of_another_order(numbered):
    workspace, table = numbered
    for changed in (table.drop(columns="index").reset_index(), table.assign(file="unknown.png")):
        answers = workspace.load_answers(changed)
        assert answers.episodes.table()["index"].tolist() == table["index"].tolist()
        assert fslviz.evaluate(workspace, answers).accuracies["answers"].tolist() == [100, 100]


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (
            lambda w, table: w.load_answers(table.iloc[[*range(40), 39]]),
            "row 41: episode 1 has this query already",
        ),
        (lambda w, table: w.load_answers(table, w), "name is text"),
        (lambda w, table: w.episodes(table)[:2], "goes by its number"),
        (lambda w, table: fslviz.report(w), "what fslviz.diagnose returns"),
        (lambda w, table: fslviz.harmful_strip(w), "what fslviz.diagnose returns"),
        (lambda w, table: fslviz.failure_cards(w), "what fslviz.explain returns"),
        (lambda w, table: fslviz.training_curves("mine"), "fslviz.load_model"),
        (lambda w, table: fslviz.doubt_gallery(w, table), r"the \.result of"),
        (lambda w, table: fslviz.with_support_image(w, w.episode(queries=3), 0), r"workspace\.dataset"),
        (lambda w, table: fslviz.suggest_support(w, 0, "protonet", 0), r"workspace\.episode"),
        (lambda w, table: fslviz.diagnose(w, "protonet", table).confusion(len), r"methods \(protonet\)"),
        (
            lambda w, table: fslviz.before_and_after(
                w.dataset, *(w.run("protonet", e) for e in w.episodes(table))
            ),
            "on the same queries",
        ),
    ],
)
def test_the_wrong_thing_is_refused_with_the_right_one(numbered, call, way_out):
    with pytest.raises(FslvizError, match=way_out):
        call(*numbered)

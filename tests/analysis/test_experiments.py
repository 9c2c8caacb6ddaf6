import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fslviz
from fslviz.analysis.tables import formats, grid
from fslviz.analysis.tables.table import ResultTable
from fslviz.cli import main
from tests.support import write_features, write_tree

TEN_MORE = ["banana", "book", "cake", "camera", "fish", "guitar", "hammer", "house", "pencil", "pizza"]


def reproduce(name, data, out, *options):
    return main(["reproduce", name, str(data), f"--out={out}", "--episodes=4", *map(str, options)])


def cells(out, name):
    return pd.read_csv(out / f"{name}.csv", dtype={"row": str}).set_index(["group", "row", "column"])


@pytest.fixture(scope="module")
def features(demo, tmp_path_factory):
    """Sixteen dimensions, so that the many models train in no time."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("features")
    narrow = demo.using("dinov2").vectors(np.arange(len(demo.dataset))).numpy() @ rng.normal(size=(384, 16))
    demo.dataset.classes[["label", "synset", "split"]].to_csv(folder / "classes.csv", index=False)
    return write_features(folder / "narrow.npz", demo, features=narrow)


def test_tables_agree_with_evaluate(demo, tmp_path):
    names = "gpn-table1,gpn-figure3b,gpn-figure3c,gml-table1,gml-table4,gml-table5,gml-figure5"
    assert reproduce(names, "demo", tmp_path) == 0
    assert len([*tmp_path.glob("g*")]) == 28

    def accuracy(view, method, episodes=4, **settings):
        return pytest.approx(
            fslviz.evaluate(view, {"it": method}, episodes, **settings).accuracies["it"].mean(), abs=1e-3
        )

    find, one, five = fslviz.find_method, "5-way 1-shot", "5-way 5-shot"
    for name, place, expected in [
        ("gpn-table1", ("DINOv2-S", "GPN", five), accuracy(demo.using("dinov2"), find("gpn"), shot=5)),
        ("gpn-figure3c", ("GPN", "0.3", one), accuracy(demo, find("gpn", lam=0.3))),
        (
            "gml-table1",
            ("Gradual", "GML (paper)", one),
            accuracy(demo, find("gml-paper", labels_per_step=10)),
        ),
        ("gml-table4", ("GML", "ResNet-18", one), accuracy(demo.using("resnet18"), find("gml"))),
        ("gml-table5", ("GML", "k = 9", five), accuracy(demo, find("gml", k=9), shot=5)),
        ("gml-figure5", ("PT-MAP", "30", one), accuracy(demo, find("pt-map"), 2, queries=30)),
    ]:
        assert cells(tmp_path, name).at[place, "mean"] == expected
    assert cells(tmp_path, "gpn-figure3b")["mean"].between(0, 100).all()


def test_a_table_that_trains_resumes_where_it_stopped(features, glove, tmp_path, monkeypatch):
    options = "--classes", features.with_name("classes.csv"), "--glove", glove, "--seeds=2", "--steps=1"
    evaluate, calls = grid.evaluate, []

    def counted(*arguments, **settings):
        calls.append(settings)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return evaluate(*arguments, **settings)

    monkeypatch.setattr(grid, "evaluate", counted)
    assert reproduce("gpn-table3", features, tmp_path, *options) == 130
    models = {path: path.stat().st_mtime_ns for path in tmp_path.glob(".work/*/model.json")}
    assert len(models) == 2 * 14 and not (tmp_path / "gpn-table3.csv").exists()
    assert reproduce("gpn-table3", features, tmp_path, *options) == 0
    assert len(calls) == 1 + 2 * 4 and {path: path.stat().st_mtime_ns for path in models} == models
    table = cells(tmp_path, "gpn-table3")
    assert len(table) == 15 * 5 and table["ci95"].notna().all()
    cards = [fslviz.load_model(path).card for path in models]
    assert {card.setting for card in cards} == {"tgt", "src+tgt", "fulltgt"} and len(
        {card.target for card in cards}
    ) == 1
    assert reproduce("gpn-table4", features, tmp_path, *options, "--seeds=1", "--target=icon") == 0
    assert "in the domain icon" in (tmp_path / "gpn-table4.md").read_text(encoding="utf-8")


def test_a_model_from_other_data_meets_only_new_classes(demo, tmp_path, capsys):
    classes = demo.dataset.classes[["label", "synset", "split"]].copy()
    classes.loc[demo.dataset.classes_in("train")[:3], "split"] = "test"
    classes.to_csv(tmp_path / "classes.csv", index=False)
    assert reproduce("gml-table3", "demo", tmp_path) == 2
    assert "--source" in capsys.readouterr().err
    assert (
        reproduce("gml-table3", "demo", tmp_path, "--source=demo", "--classes", tmp_path / "classes.csv") == 0
    )
    assert "20 test classes are new to it" in capsys.readouterr().out


def test_what_would_mislead_is_refused(demo, tmp_path, capsys):
    labels = demo.dataset.labels[:6]
    nameless = write_features(tmp_path / "own.npz", demo, labels, [f"c{number}" for number in range(6)])
    for arguments, message in [
        (("gpn-figure3c", nameless), "has a knowledge prototype"),
        (("gpn-table4", nameless), "too few train or val classes"),
        (("gpn-figure3b", "demo", "--target=icon"), "--target has no part"),
        (("gml-table3", "demo", "--source=demo"), "must come from other data"),
        (("gml-table4,gml-table1", nameless), "Could not run gml-table4."),
    ]:
        assert reproduce(*arguments[:2], tmp_path, *arguments[2:]) == 2
        assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.glob("*.csv")] == ["gml-table1.csv"]


def test_end_to_end_it_trains_the_papers_backbones(glove, tmp_path):
    data = write_tree(tmp_path / "data", ["apple", "bus", "cat", "dog", "axe", *TEN_MORE], count=2)
    splits = ["test"] * 5 + ["val"] * 2 + ["train"] * 8
    pd.DataFrame({"label": ["apple", "bus", "cat", "dog", "axe", *TEN_MORE], "split": splits}).to_csv(
        tmp_path / "c.csv", index=False
    )
    options = "--end-to-end", "--steps=0", "--seeds=1", "--glove", glove, "--classes", tmp_path / "c.csv"
    assert reproduce("gpn-table1", data, tmp_path, *options) == 0
    recipes = [fslviz.load_model(path).card.recipe for path in tmp_path.glob(".work/*/model.json")]
    assert sorted((each.backbone, each.name, each.frozen) for each in recipes) == [
        (backbone, name, False)
        for backbone in ("convnet", "resnet12")
        for name in ("gpn-scratch", "protonet")
    ]


def test_a_users_file_is_not_replaced(tmp_path):
    (tmp_path / "gml-table1.md").write_text("my notes")
    assert reproduce("gml-table1", "demo", tmp_path) == 2
    assert (tmp_path / "gml-table1.md").read_text() == "my notes"


def test_differences_are_paired_and_names_stay_text():
    first, second = np.random.default_rng(0).normal(size=(2, 9))
    outcome = ResultTable(("a", "b"), ["<b>|"], against=lambda line, column: ("g", "base"))
    outcome.add("g", "base", "c", first)
    outcome.add("g", "x|[y](z)", "c", second)
    low, high = stats.ttest_rel(second, first).confidence_interval()
    row = outcome.records().iloc[1]
    assert (row.difference, row.difference_ci95) == pytest.approx(
        ((low + high) / 2, (high - low) / 2), abs=1e-3
    )
    assert r"| x\|\[y\](z) |" in formats.markdown(outcome) and "<b>" not in formats.markdown(outcome)

import re
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import fslviz
from fslviz.analysis.tables import grid
from fslviz.cli import main
from fslviz.errors import FslvizError

AWKWARD = ["R&D_50% 猫", "[a|b]#1 кот", "\\x{y}^~$é ząb «ð» 🙂"]


def test_cells_equal_evaluate_and_the_command_in_the_file_makes_it_again(demo, tmp_path):
    arguments = [
        "sweep",
        "demo",
        "--method",
        "protonet,gpn@dinov2",
        "--shot",
        "1,5",
        "--episodes",
        "8",
        "--lam",
        "0.4",
    ]
    assert (
        main([*arguments, "--domains", "leave-one-out", "--seed", "3", "--out", str(tmp_path / "a.csv")]) == 0
    )
    table = pd.read_csv(tmp_path / "a.csv")
    cell = table.query("method == 'gpn@dinov2' and shot == 5 and query == 'icon'").iloc[0]
    settings = {
        "support_domain": "clipart,sketch",
        "query_domain": "icon",
        "queries": cell["queries"],
        "seed": 3,
    }
    expected = (
        fslviz.evaluate(demo, demo.method("gpn@dinov2", lam=0.4), 8, shot=5, **settings).summary().iloc[0]
    )
    assert (cell["accuracy"], cell["ci95"]) == pytest.approx(
        (expected["accuracy"], expected["ci95"]), abs=1e-3
    )
    means, cells = (
        table[(table["query"] == "mean") == wanted].groupby(["method", "shot"])["accuracy"].mean()
        for wanted in (True, False)
    )
    np.testing.assert_allclose(means, cells, atol=2e-3)
    assert table[table["best"]]["accuracy"].sum() == pytest.approx(
        table.groupby(["shot", "query"])["accuracy"].max().sum()
    )
    assert main([*shlex.split(cell["command"])[1:], "--out", str(tmp_path / "b.csv")]) == 0
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


def test_a_stopped_sweep_goes_on_from_its_finished_cells(demo, monkeypatch):
    calls, real = [], grid.evaluate

    def counted(*arguments, **settings):
        calls.append(settings)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return real(*arguments, **settings)

    monkeypatch.setattr(grid, "evaluate", counted)
    with pytest.raises(KeyboardInterrupt):
        fslviz.sweep(demo, "protonet", 7, domains="pairs")
    assert len(fslviz.sweep(demo, "protonet", 7, domains="pairs").table()) == 7 and len(calls) == 7


def test_names_stay_text_in_latex_and_markdown(tmp_path):
    rng = np.random.default_rng(0)
    labels, domains = np.tile(np.arange(5), 18), np.repeat(AWKWARD, 30)
    workspace = fslviz.open(
        {"features": np.eye(5)[labels] + 0.4 * rng.normal(size=(90, 5)), "labels": labels, "domains": domains}
    )
    table = fslviz.sweep(
        workspace,
        {"*ours*": "simpleshot", "α_1": "protonet"},
        4,
        domains="leave-one-out",
        out=tmp_path / "t.tex",
    )
    rows = [re.split(r"(?<!\\)\|", line) for line in table.markdown().splitlines() if line.startswith("|")]
    assert {len(row) for row in rows} == {8} and r"\*ours\*" in table.markdown()
    assert r"R\&D\_50\%" in table.latex() and r"\toprule" in table.latex()
    assert r"\'e z\fslvizchar{ą}{a}b" in table.latex() and r"\fslvizchar{猫}{[U+732B]}" in table.latex()
    if shutil.which("pdflatex"):
        document = (
            r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{t}\end{document}"
        )
        subprocess.run(
            ["pdflatex", "-halt-on-error", document],
            cwd=tmp_path,
            check=True,
            capture_output=True,
            stdin=subprocess.DEVNULL,
        )


def test_what_cannot_be_swept_is_refused_before_the_work(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "evaluate", lambda *_, **__: pytest.fail("work"))
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}")
    for options, words in (
        ({"out": tmp_path / "paper.tex"}, "not an earlier output"),
        ({"out": tmp_path / "t.xlsx"}, "suffix"),
        ({"way": [5, 50]}, "20 classes"),
        ({"domains": "all"}, "leave-one-out"),
        ({"domains": "pairs", "query_domain": "icon"}, "leave out"),
        ({"domains": "pairs", "queries": 15}, "most that works"),
    ):
        with pytest.raises(FslvizError, match=words):
            fslviz.sweep(demo, "protonet", 5, **options)


def test_a_command_is_given_only_if_it_makes_the_same_table(demo):
    for methods in ([demo.using("dinov2").method("protonet")], {"gml": "protonet"}):
        assert fslviz.sweep(demo, methods, 2).table()["command"].isna().all()
    assert "--shot 1,2" in fslviz.sweep(demo, "protonet@dinov2", 2, shot=np.array([1, 2])).markdown()


def test_the_protocol_says_which_method_has_which_options(demo):
    methods = {"low": demo.method("gpn", lam=0.1), "high": demo.method("gpn", lam=0.9)}
    text = fslviz.sweep(demo, methods, 2, queries=1, query_domain="icon").markdown()
    assert "low has λ = 0.1. high has λ = 0.9." in text and "1 query a class" in text
    assert "The support is from all domains, and the queries from icon." in text

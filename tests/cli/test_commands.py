import json
import subprocess
import sys

import pandas as pd
import pytest

import fslviz
from fslviz.cli import main


def test_json_is_all_that_is_printed_and_agrees_with_the_library(capsys, demo):
    command = "evaluate demo --method gpn,protonet --episodes 30 --shot 2 --lam 0.3 --backbone dinov2 --json"
    assert main([*command.split(), "--support-domain", "icon", "--space", "raw", "--seed", "4"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert list(printed) == ["settings", "results"]
    assert [list(row) for row in printed["results"]] == [
        [
            "method",
            "accuracy",
            "ci95",
            "ci95_data",
            "chance",
            "balanced_accuracy",
            "calibration_error",
            "seconds",
            "macro",
            "classes",
        ]
    ] * 2
    methods = {"gpn": fslviz.find_method("gpn", lam=0.3)}
    expected = fslviz.evaluate(
        demo.using("dinov2", "raw"), methods, 30, shot=2, support_domain="icon", seed=4
    )
    assert printed["results"][0]["accuracy"] == pytest.approx(expected.accuracies["gpn"].mean(), abs=1e-3)


def test_one_episode_has_no_interval(capsys):
    assert main(["evaluate", "demo", "--episodes", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["results"][0]["ci95"] is None
    assert main(["evaluate", "demo", "--episodes", "1"]) == 0
    assert "nan" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evaluate demo --method gpm", "no method 'gpm'"),
        ("evaluate demo --way five", "--way"),
        ("evaluate demo --way 21", "way=20"),
        ("evaluate demo --episodes 0", "episodes must be"),
        ("evaluate demo --lam 2", "lam must be"),
        ("evaluate demo --space warped", "adapted, raw"),
        ("evaluate demo --query-domain clipart", "'alarm_clock' has 14 images in domain 'clipart'"),
        ("evaluate", "DATA"),
        ("prepare nowhere", "nowhere"),
        ("app nowhere", "nowhere"),
        ("classify nowhere .", "nowhere"),
    ],
)
def test_a_mistake_is_one_line_and_exit_code_2(capsys, arguments, cause):
    assert main(arguments.split()) == 2
    out, err = capsys.readouterr()
    assert out == "" and err.count("\n") == 1 and cause in err


def test_preparing_the_demo_computes_nothing(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("FSLVIZ_HOME", str(tmp_path))
    assert main(["prepare", "demo"]) == 0
    assert "5,761 images" in capsys.readouterr().out
    assert list(tmp_path.iterdir()) == []


def test_help_needs_no_torch():
    code = "import sys, fslviz.cli; fslviz.cli.main([]); sys.exit('torch' in sys.modules)"
    assert (
        "evaluate"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    )


def test_results_are_written_as_csv_or_parquet(tmp_path, capsys):
    episodes, queries = tmp_path / "new" / "episodes.csv", tmp_path / "queries.parquet"
    command = [
        *["evaluate", "demo", "--method", "all", "--episodes", "3"],
        "--per-episode",
        str(episodes),
        "--per-query",
        str(queries),
    ]
    assert main(command) == main(command) == 0
    by_query = 100 * pd.read_parquet(queries).groupby(["method", "episode"], observed=True)["correct"].mean()
    assert (
        by_query.tolist() == pytest.approx(pd.read_csv(episodes)["accuracy"].tolist())
        and len(by_query) == 3 * 19
    )
    pd.DataFrame({"path": ["mine"]}).to_parquet(queries)
    assert main(command) == 2
    assert "not an earlier output" in capsys.readouterr().err

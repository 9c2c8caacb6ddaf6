"""docs/walkthrough.md is run as it is written. If its output changes, run `python scripts/walkthrough.py`."""

import re
import shlex

import pandas as pd
import pytest

from fslviz.analysis.causes import DOMAIN
from fslviz.cli import main
from walkthrough import PAGE, run

TEXT = PAGE.read_text(encoding="utf-8")
NUMBER = re.compile(r"\d+")


def test_the_walkthrough_is_true(hub, tmp_path, monkeypatch):
    """One test, so that the pictures are embedded only once."""
    printed, made = run(TEXT, tmp_path)
    assert NUMBER.sub("#", printed) == NUMBER.sub("#", TEXT)
    stated, measured = (list(map(int, NUMBER.findall(page))) for page in (TEXT, printed))
    assert measured == pytest.approx(stated, abs=1)  # Another processor may round a figure the other way.

    pictures = {f"{path.stem}.webp" for path in tmp_path.glob("*.png")}
    assert pictures == set(re.findall(r"\]\(walkthrough/(.*?)\)", TEXT))
    assert pictures == {path.name for path in PAGE.with_suffix("").iterdir()}

    # The sketches of the worst episode go to the classes whose example is a sketch.
    workspace, worst = made["workspace"], made["worst"]
    sketch = (workspace.dataset.domain_names == "sketch").to_numpy()
    before, after = (workspace.run(method, worst) for method in ("protonet", "gpn+gml"))
    assert f"{len(worst.query)} pictures to classify" in TEXT
    assert (
        sketch[worst.support][before.labels[sketch[worst.query]]].mean() > 0.9 > sketch[worst.support].mean()
    )
    assert before.correct.mean() < 0.5 and after.correct.mean() > 0.8

    assert made["causes"].idxmax() == DOMAIN and f"The chief cause is **{DOMAIN}**" in TEXT

    first, second, *others = made["found"]
    assert "every image's domain is known" in first.assumes
    assert second is made["remedy"] and f"The second, **{second.name}**" in TEXT
    assert first.gain - 5 < second.gain > second.ci95_data
    assert 5 in [each.run.settings.shot for each in others]

    # To save time, the commands run fewer episodes, and the report draws none, with their heat maps.
    monkeypatch.setattr("fslviz.figures.report.WORST", 0)
    monkeypatch.chdir(tmp_path)
    for command in re.findall(r"(?m)^fslviz (\w+ .*)$", TEXT.partition("```sh")[2]):
        assert main(shlex.split(command.replace("--episodes 100", "--episodes 4"))) == 0
    assert "Where ProtoNet fails on pictures" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert pd.read_csv("later.csv")["label"].tolist() == made["table"]["label"].tolist()

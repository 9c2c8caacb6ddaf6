"""A workspace from the user's own process, in the app."""

import sys
from types import ModuleType

import pytest
from playwright.sync_api import expect

import fslviz
from served import serving
from tests.browser import choose, filled_in, query_of, settle, visit

SCRIPT = """
import sys, torch, fslviz

labels = torch.arange(180) % 6
centres = torch.eye(6, 8)[labels]
data = {"features_good": centres + torch.rand(180, 8) / 9, "features_poor": torch.randn(180, 8), "labels": labels}
mine = fslviz.open(data | {"domains": ["a"] * 60 + ["b"] * 60 + ["c"] * 60}, space="given")

def first_class(task):
    assert sys.modules["__main__"].__dict__ is globals() and len(sys.argv) == 2
    return torch.eye(task.n_way)[0].expand(len(task.support_labels), task.n_query, -1)

shape = {"queries": 4, "support_domain": "a,b", "query_domain": "c"}
table = mine.episodes(3, **shape).table()
table["prediction"] = table.groupby("episode")["label"].transform("first")
methods = ["protonet@good", first_class, mine.load_answers(table, "<i>theirs")]
fslviz.explore(mine, methods, port=int(sys.argv[1]), browser=False)
"""


def test_its_functions_runs_and_answers_are_on_the_pages(page, tmp_path):
    (tmp_path / "mine.py").write_text(SCRIPT)
    link = "?queries=4&support_domain=a,b&query_domain=c"
    with serving([sys.executable, tmp_path / "mine.py"], tmp_path) as url:
        visit(page, f"{url}/{link}")
        assert page.locator(".fv-row-title b").all_inner_texts()[1:] == [
            "ProtoNet on good",
            "first_class",
            "<i>theirs",
        ]
        assert page.locator(".fv-score").all_inner_texts() == ["100%", "20%", "20%"]
        assert (query_of(page)["data"], query_of(page)["space"]) == ("your data", "given")
        assert page.locator("[data-testid=stMultiSelect]").first.bounding_box()["width"] > 200
        page.get_by_role("button", name="Methods").click()
        choose(page, "Add a run of", "first_class")
        choose(page, "in the space", "raw")
        page.get_by_role("button", name="Add", exact=True).click()
        settle(page)
        expect(page.locator(".fv-row-title b").last).to_have_text("first_class, raw space")
        visit(page, f"{url}/{link}&episode=3&methods=protonet@poor:raw,protonet@resnet50,<i>theirs")
        assert page.locator(".fv-row-title b").all_inner_texts()[1:] == ["ProtoNet on poor, raw space"]
        expect(page.get_by_text("has no answers for episode 3")).to_be_visible()
        visit(page, f"{url}/diagnose{link}&method=<i>theirs")
        filled_in(page)
        expect(page.get_by_text("<i>theirs averages 20.0%")).to_be_visible()
        visit(page, f"{url}/diagnose{link}&method=<i>theirs&view=why")
        expect(page.locator(".fv-lead")).to_contain_text("cannot be tested")


def test_on_colab_no_link_is_given_that_cannot_be_opened(demo, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", ModuleType("google.colab"))
    monkeypatch.setattr("fslviz.app.beside_python._started", lambda port: pytest.fail("a server"))
    with pytest.raises(fslviz.FslvizError, match="cannot be opened from Google Colab"):
        fslviz.explore(demo, browser=False, wait=False)

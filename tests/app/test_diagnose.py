import re
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect

import fslviz
from fslviz.cli import main
from tests.browser import choose, query_of, settle, visit

RUN = "diagnose?episodes=100&methods=protonet,gpn"


def test_from_the_ranking_to_one_episode_on_every_page(page, app, demo):
    visit(page, f"{app}/{RUN}")
    run = fslviz.diagnose(demo, "protonet,gpn", 100)
    choose(page, "With class", "cat")
    worst = run.ranking(label="cat").index[0]
    expect(page.locator("button.fv-episode").first).to_contain_text(f"#{worst}")
    with page.expect_download() as download:
        page.get_by_role("button", name="Ranking CSV").click()
    assert pd.read_csv(download.value.path())["episode"].tolist() == run.ranking(label="cat").index.tolist()

    page.locator("button.fv-episode").first.click()
    explanation = run.explain(worst)
    expect(page.locator(".fv-failure")).to_have_count(len(explanation.failures))
    cause, count = explanation.counts().most_common(1)[0]
    page.get_by_role("button", name=cause).click()
    expect(page.locator(".fv-failure:visible")).to_have_count(count)
    settle(page)
    page.get_by_role("link", name="Episode").click()
    expect(page.locator("[data-method=ProtoNet]")).to_contain_text(f"{75 - len(explanation.failures)} of 75")


def test_a_cell_of_the_confusions_shows_its_pictures(page, app):
    visit(page, f"{app}/{RUN}&view=confusions")
    page.get_by_role("button", name="pencil labelled paintbrush").click()
    expect(page.get_by_test_id("stMain")).to_contain_text("“pencil” was labelled “paintbrush”")
    expect(page.locator(".fv-captioned").first).to_contain_text("pencil")


def test_an_edit_travels_by_link_and_by_file_and_can_be_undone(page, app, tmp_path):
    visit(page, f"{app}/{RUN}&view=what-if&episode=2&method=gpn")
    before, after = (
        page.locator(f"[data-side={side}] .fv-side-title > b").last for side in ("Before", "After")
    )
    start = before.inner_text()
    page.locator("button.fv-captioned").first.click()
    expect(after).not_to_have_text(start)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("This episode is edited")
    settle(page)
    edited, link = after.inner_text(), page.url
    assert int(edited[:-1]) > int(start[:-1])

    page.get_by_role("button", name="Keep").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save this episode").click()
    download.value.save_as(tmp_path / "episode.json")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Redraw the support from").click()
    page.get_by_role("menuitem", name="icon").click()
    expect(page.locator("[data-side=After] [data-differs]")).to_have_count(5)
    for accuracy in (edited, start):
        settle(page)
        page.get_by_role("button", name="Undo").click()
        expect(after).to_have_text(accuracy)

    visit(page, link)
    expect(after).to_have_text(edited)
    visit(page, f"{app}/{RUN}&view=why&way=3&seed=8")
    page.get_by_role("button", name="Keep").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "episode.json")
    expect(after).to_have_text(edited)
    expect(before).to_have_text(start)


def edit_of(page, other_than=None):
    """Wait until the link's edit is no longer `other_than`, and return it."""
    page.wait_for_function(
        "old => new URLSearchParams(location.search).get('images') !== old", arg=other_than
    )
    settle(page)
    return query_of(page).get("images")


@pytest.mark.parametrize("place", ["0.0", "0.add"])
def test_a_suggestion_that_is_clicked_again_makes_one_edit(page, app, place):
    address = f"{app}/{RUN}&view=what-if&episode=2&method=gpn&support_image={place}"
    suggestion = page.locator("button.fv-captioned").first
    visit(page, address)
    suggestion.click()
    once = edit_of(page)

    visit(page, address)
    entries = page.evaluate("history.length")
    # The first click's answer may arrive at any moment among these.
    suggestion.evaluate("each => [0, 30, 80, 150].forEach(delay => setTimeout(() => each.click(), delay))")
    assert edit_of(page) == once
    suggestion.dispatch_event("click", {"detail": 2})  # the rest of a double click, on the new suggestions
    settle(page)
    assert (query_of(page)["images"], page.evaluate("history.length")) == (once, entries + 1)
    page.get_by_role("button", name="Undo").dblclick(delay=30)
    assert edit_of(page, once) is None
    expect(page.get_by_test_id("stAlert")).to_have_count(0)


def test_undo_after_back_goes_further_back(page, app):
    visit(page, f"{app}/{RUN}&view=what-if&episode=2&method=gpn&support_image=0.add")
    undo, edits = page.get_by_role("button", name="Undo"), [None]
    for _ in range(2):
        page.locator("button.fv-captioned").first.click()
        edits.append(edit_of(page, edits[-1]))
    added = page.locator("[data-side=After] [data-differs]")
    expect(added).to_have_count(2)
    page.go_back()
    expect(added).to_have_count(1)
    settle(page)
    undo.click()
    assert edit_of(page, edits[1]) is None
    expect(undo).to_be_disabled()


def test_a_report_outlasts_a_change_of_its_settings(page, app):
    visit(
        page, f"{app}/diagnose?view=why&episodes=20&methods=protonet,gpn&method=gpn&lam=0.3&queries=2&way=2"
    )
    page.get_by_role("button", name="Keep").click()
    page.get_by_role("button", name="Report on the run").click()
    expect(page.get_by_text("Making the report")).to_be_visible()
    page.keyboard.press("Escape")
    choose(page, "Method", "ProtoNet")
    expect(page.get_by_test_id("stMain")).to_contain_text(
        "GPN, ProtoNet on 20 episodes of demo, with λ = 0.3."
    )
    expect(page.get_by_role("button", name="Download the earlier report")).to_be_visible(timeout=120_000)
    choose(page, "Method", "GPN")
    expect(page.get_by_role("button", name="Download the report")).to_be_visible()
    expect(page.get_by_role("button", name="Download the earlier report")).to_have_count(0)


def test_a_link_to_data_that_has_changed_says_so(page, app):
    visit(page, f"{app}/?data=demo&version=000000&images=abcdef_1.2.3")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("The data has changed")
    assert "images" not in query_of(page)


def test_shift_shows_the_domain_matrix_for_any_method(page, app, demo):
    visit(page, f"{app}/shift?projection=pca&method=bd-cspn")
    cell = fslviz.domain_matrix(demo, "bd-cspn", 100).iloc[2]
    expect(page.locator(".fv-grid-table").last).to_contain_text(f"{cell.accuracy:.1f} ± {cell.ci95:.1f}")
    expect(page.locator(".fv-plot-area[data-ready]")).to_have_count(2)


def test_the_report_opens_offline(page, tmp_path):
    path = tmp_path / "report.html"
    command = ["diagnose", "demo", "--method", "gpn", "--episodes", "12", "--out", str(path)]
    assert main(command) == 0
    page.goto(path.as_uri())
    expect(page.locator("h2")).to_contain_text(["Summary", "Shift", "Causes", "Episode"])
    expect(page.locator(".fv-plot-area[data-ready]")).to_have_count(6)
    expect(page.locator(".fv-board")).to_have_count(5)
    assert page.requests_made == [path.as_uri()]
    path.write_text("<h1>my own page</h1>")
    assert main(command) == 2


def test_a_remedy_is_told_applied_and_compared(page, app, demo):
    visit(page, f"{app}/?space=raw&methods=protonet&queries=5&episodes=100")
    page.get_by_role("button", name=re.compile(r"\+\d+ points")).first.click()
    expect(page.locator(".fv-lead").first).to_contain_text("Each gain is measured")
    found = fslviz.remedies(
        demo.using(space="raw"), "protonet", min(500, int(query_of(page)["episodes"])), queries=5
    )
    best = page.locator(".fv-remedy").first
    expect(best).to_contain_text(f"to {found[0].accuracy:.1f}%")
    best.locator("summary").click()
    expect(best).to_contain_text(found[0].command)
    best.get_by_role("button", name="Apply").click()
    expect(page.locator(".fv-lead").first).to_contain_text("averages 9")
    settle(page)
    assert (query_of(page)["space"], query_of(page)["method"]) == (found[0].run.space, found[0].run.method)
    page.get_by_role("radio", name="Compare").click()
    expect(page.locator(".fv-lead").first).to_contain_text(
        re.compile(rf"where ProtoNet \(.*raw space\) gets {found.accuracy:.1f}%")
    )
    expect(page.get_by_text("The accuracy falls in no episode.")).to_be_attached()
    page.locator("button.fv-captioned").first.click()
    expect(page.get_by_role("radio", name="Why")).to_be_checked()


@pytest.mark.parametrize("remedy", ["best", "5 shots", "Support from sketch", "λ = "])
def test_compare_shows_the_run_before_any_remedy(page, app, demo, remedy):
    drawn = {"queries": 4, "support_domain": "icon", "query_domain": "sketch"}
    found = fslviz.remedies(demo.using(space="raw"), fslviz.find_method("gpn", lam=0.9), 20, **drawn)
    chosen = next(each for each in found if remedy == "best" or each.name.startswith(remedy))
    visit(page, f"{app}/diagnose?view=remedies&space=raw&method=gpn&lam=0.9&episodes=20&{urlencode(drawn)}")
    expect(page.locator(".fv-lead").first).to_contain_text("Each gain is measured")
    page.locator(".fv-remedy").nth(list(found).index(chosen)).get_by_role("button", name="Apply").click()
    expect(page.get_by_role("radio", name="Episodes")).to_be_checked()
    settle(page)
    page.get_by_role("radio", name="Compare").click()
    both = re.compile(rf"gets {chosen.accuracy:.1f}% where GPN .*gets {found.accuracy:.1f}%")
    expect(page.locator(".fv-lead").first).to_contain_text(both)
    settle(page)
    page.reload()
    expect(page.locator(".fv-lead").first).to_contain_text(both)


def test_a_lone_run_on_other_features_has_something_to_be_compared_with(page, app):
    visit(page, f"{app}/diagnose?view=compare&methods=protonet@dinov2&episodes=100&before=gml@nothing")
    expect(page.locator(".fv-lead").first).to_contain_text("where ProtoNet gets")

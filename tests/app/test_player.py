import numpy as np
from playwright.sync_api import expect

from fslviz.methods import METHODS
from tests.browser import query_of, settle, visit


def images_in(locator):
    return locator.locator(".fv-tile").evaluate_all("all => all.map(tile => +tile.dataset.image)")


def test_the_funnel_and_the_sigmoids_follow_the_trace(page, app, demo):
    visit(page, f"{app}/gml?preset=gml-paper&step=10&k=4&m=30&n=5")
    steps = demo.trace("gml-paper", demo.episode(), k=4, m=30, n=5).steps
    page.get_by_role("tab", name="Funnel").click()
    stages = [images_in(page.locator(f"[data-stage='{stage}']")) for stage in range(4)]
    assert [len(stage) for stage in stages] == [66, 30, 5, 1]
    assert stages[1:] == [steps[9].supported.tolist(), steps[9].promising.tolist(), [steps[9].variable]]

    page.locator("[data-stage='2'] [data-dropped]").first.click()
    clicked = next(variable for variable in stages[2] if variable != steps[9].variable)
    expect(page.locator(".fv-counter")).to_have_text(f"{[s.variable for s in steps].index(clicked) + 1} / 75")

    page.get_by_role("tab", name="Sigmoids").click()
    plot = page.locator("[data-feature='ccd 1']")
    for position in (10, 70):
        page.get_by_role("slider", name="Step").fill(str(position))
        expect(plot).to_contain_text(f"τ −{-steps[position - 1].fits[0].tau[1]:.1f}")
        assert plot.locator(".fv-match").get_attribute("d").count("M") == position - 1


def test_a_click_on_the_graph_goes_to_that_images_step(page, app, demo):
    visit(page, f"{app}/gml")
    variable = demo.trace("gml", demo.episode()).steps[49].variable
    graph = page.locator(".fv-vis")
    graph.click(
        position=graph.evaluate("(e, id) => e.network.canvasToDOM(e.network.getPosition(id))", variable)
    )
    expect(page.locator(".fv-counter")).to_have_text("50 / 75")


def test_a_mistake_can_be_found_and_replayed_as_a_marked_what_if(page, app, demo):
    visit(page, f"{app}/gml?episode=2&preset=gml-paper")
    episode, counter = demo.episode(2), page.locator(".fv-counter")
    steps = demo.trace("gml-paper", episode).steps
    mistakes = [n for n, step in enumerate(steps, start=1) if step.label != episode.labels[step.variable]]
    for position in mistakes[:2]:
        page.get_by_role("button", name="Next mistake").click()
        expect(counter).to_have_text(f"{position} / 75")
    expect(page.locator(".fv-timeline-key b")).to_have_text(f"{(position - 2) / position:.0%}")
    replayed = demo.trace("gml-paper", episode, [steps[position - 1].variable - 5]).labels
    real = demo.run("gml-paper", episode)
    expect(page.locator(".fv-swayed")).to_have_count(int(np.sum(replayed != real.labels)) - 1)

    page.get_by_role("button", name="What if this one had been right?").click()
    banner = page.locator(".fv-what-if")
    expect(banner).to_contain_text(
        f"{np.sum(replayed == episode.query_labels)} of 75 right, where GML alone has {real.correct.sum()}"
    )
    expect(counter).to_have_text(f"{position} / 75")
    settle(page)
    visit(page, page.url)
    expect(banner).to_contain_text("given 1 true label")
    page.get_by_role("button", name="Back to the real run").click()
    expect(banner).to_have_count(0)
    expect(page.locator(".fv-mistake")).to_be_visible()


def test_hidden_truth_stays_hidden(page, app):
    visit(page, f"{app}/gml?episode=2&step=75")
    expect(page.locator(".fv-track-plot > span").first).to_be_visible()
    page.keyboard.press("h")
    page.wait_for_url("**truth=hidden*")
    page.locator(".fv-verdict .fv-tile").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("labelled")
    markup = page.locator(".fv").inner_html()
    assert "✗" not in markup and "✓" not in markup and ".webp" not in markup and "right so far" not in markup
    page.reload()
    page.get_by_role("button", name="New episode").click()
    expect(page.locator(".fv-counter")).to_have_text("1 / 75")
    expect(page.get_by_role("button", name="Show truth")).to_be_visible()


def test_options_change_the_run_and_reset_with_the_preset(page, app):
    visit(page, f"{app}/gml?k=3&backbone=dinov2")
    page.get_by_role("button", name="Options").click()
    page.get_by_role("dialog").get_by_role("button", name="Neighbours").click()
    expect(page.locator("[data-term=knn]")).to_have_count(0)
    expect(page.locator("[data-term=ccd]")).to_have_count(1)
    page.keyboard.press("Escape")
    settle(page)
    page.get_by_role("radio", name="GML (paper)").click()
    expect(page.locator("[data-term=following]")).to_have_count(0)
    settle(page)
    assert (query_of(page)["k"], query_of(page)["factors"]) == ("6", "ccd,knn")


def test_every_method_can_be_chosen_on_the_episode_page(page, app, demo):
    visit(page, f"{app}/?methods={','.join(METHODS).replace('+', '%2B').replace(',tim,', ',')}")
    page.get_by_role("button", name="Methods").click()
    page.get_by_role("button", name="TIM", exact=True).click()
    for name in METHODS:
        result = demo.run(name, demo.episode())
        expect(page.locator(f"[data-method='{result.title}']")).to_contain_text(
            f"{result.correct.sum()} of 75"
        )

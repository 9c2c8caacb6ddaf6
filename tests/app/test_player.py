import re

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.special import softmax

from fslviz.figures.player import gml_player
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
        expect(plot).to_contain_text(f"× −{-steps[position - 1].fits[0].tau[1]:.1f} ×")
        assert plot.locator(".fv-match").get_attribute("d").count("M") == position - 1


@pytest.mark.parametrize(
    ("preset", "backbones"),
    [("gml", "resnet18,dinov2"), ("gml-paper", "resnet18,dinov2"), ("gpn+gml", "dinov2,clip")],
)
def test_every_number_shown_is_the_engines(page, demo, tmp_path, preset, backbones):
    view = demo.using(backbones, "raw")
    episode = view.episode(1, support_domain="clipart", query_domain="sketch")
    trace = view.trace(preset, episode)
    gml_player(view, episode, trace).save(tmp_path / "player.html")
    page.goto((tmp_path / "player.html").as_uri())

    def numbers(selector):
        return [
            [float(n) for n in re.findall(r"-?[\d.]+", re.sub(r"−(?=\d)", "-", t.replace("·", "0")))]
            for t in page.locator(selector).all_inner_texts()
        ]

    for position in (7, 23, 49, 74):
        step = trace.steps[position - 1]
        page.get_by_role("slider", name="Step").fill(str(position))
        page.get_by_role("tab", name="Evidence").click()
        weights = np.array([term.weights for term in step.terms])
        np.testing.assert_allclose(
            np.reshape(numbers(".fv-evidence tbody td"), weights.shape), weights, atol=0.006
        )
        np.testing.assert_allclose(np.ravel(numbers(".fv-evidence tfoot td")), weights.sum(0), atol=0.006)
        np.testing.assert_allclose(np.ravel(numbers(".fv-odds b")), 100 * step.probabilities, atol=0.51)
        for backbone, shown in enumerate(numbers(".fv-backbone-votes > span")):
            own = softmax(sum(term.weights for term in step.terms if term.backbone == backbone))
            assert shown[-1] == pytest.approx(100 * own.max(), abs=1)
        page.get_by_role("tab", name="Sigmoids").click()
        for term in (term for term in step.terms if term.x is not None and term.weights.any()):
            ((strength, theta, tau, x, alpha, weight),) = numbers(
                f"[data-feature='{term.kind} {term.backbone}'] .fv-working"
            )
            assert (x, weight) == pytest.approx((term.x[step.label], term.weights[step.label]), abs=0.006)
            assert strength * theta * tau * (x - alpha) == pytest.approx(
                weight, rel=0.08, abs=0.02 + 0.011 * strength * theta * abs(tau)
            )
    page.get_by_role("tab", name="Evidence").click()
    assert ("recentred" in page.locator(".fv-details").inner_text()) == (preset != "gml-paper")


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
    markup = page.locator(".fv[data-figure]").inner_html()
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

"""What a newcomer meets first: the app's purpose, two ways in, and only a few controls."""

from playwright.sync_api import expect

from tests.browser import choose, query_of, settle, visit


def test_the_welcome_leads_in_and_stays_dismissed(page, app):
    for button, heading in (("Start lesson 1", "1. "), ("Label my pictures", "What is in my pictures?")):
        visit(page, app)
        expect(page.locator(".st-key-welcome")).to_contain_text("few-shot image classification")
        page.get_by_role("button", name=button).click()
        expect(page.locator(".st-key-heading h3")).to_contain_text(heading)
    visit(page, app)
    page.get_by_role("button", name="Dismiss").click()
    page.wait_for_function("document.cookie.includes('welcomed')")
    visit(page, app)
    expect(page.locator(".st-key-welcome")).to_have_count(0)


def test_settings_are_folded_away_unless_they_were_changed(page, app):
    visit(page, f"{app}/?space=raw&methods=gml@resnet18+dinov2:aligned".replace("+", "%2B"))
    sidebar = page.get_by_test_id("stSidebar")
    expect(sidebar).to_contain_text("Feature space")
    expect(sidebar).not_to_contain_text("Backbones")
    expect(page.locator(".fv-board")).to_contain_text("GML on ResNet-18 + DINOv2-S, style-aligned space")
    sidebar.get_by_text("More settings").click()
    choose(page, "Imbalance", "natural")
    page.get_by_role("link", name="Data").click()
    page.wait_for_url("**/data?*")
    page.get_by_role("link", name="GPN").click()
    expect(sidebar).to_contain_text("Backbones")
    sidebar.get_by_text("More settings").click()
    expect(sidebar).not_to_contain_text("Backbones")
    expect(sidebar).to_contain_text("Imbalance")


def test_a_chosen_lam_outlasts_a_reload_even_if_it_is_the_default(page, app):
    slider = page.get_by_role("slider", name="λ", exact=True)
    for link, wanted in (("", "70"), ("?lam=0.5", "50")):
        visit(page, f"{app}/gpn{link}")
        visit(page, page.url)
        choose(page, "Shot", "5")
        page.wait_for_url("**shot=5*")
        settle(page)
        expect(slider).to_have_value(wanted)
    assert query_of(page)["lam"] == "0.5"

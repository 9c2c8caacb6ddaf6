import re

from playwright.sync_api import expect

from served import fslviz_app, serving
from tests.browser import query_of, settle


def click(page, name):
    page.get_by_role("button", name=re.compile(f"{name}$")).first.click()
    settle(page)


def test_a_run_outlives_a_reload_stops_resumes_and_loads_into_every_page(page, tmp_path):
    with serving(fslviz_app(), tmp_path) as url:
        page.goto(f"{url}/train?recipe=protonet%2Bcoral")
        page.get_by_text("Freeze the backbone").click()
        expect(page.get_by_role("spinbutton", name="Steps")).to_have_value("1000")
        page.get_by_role("textbox", name="Name").fill("demo-protonet+coral")
        page.keyboard.press("Enter")
        click(page, "Start")
        expect(page.get_by_role("button", name="Stop")).to_be_visible()
        expect(page.get_by_test_id("stAlert")).to_have_count(0)
        page.reload()
        click(page, "Stop")  # at once: it is still starting, or at its first steps
        expect(page.get_by_text("stopped at step")).to_be_visible()
        click(page, "Resume")
        expect(page.get_by_text("ProtoNet + CORAL went from 39.")).to_be_visible(timeout=120_000)
        expect(page.locator(".st-key-models")).to_contain_text(
            re.compile(r"protonet\+coral, frozen\s*5\d\.\d%")
        )
        click(page, "Load")
        page.get_by_role("link", name="Episode").click()
        expect(page.locator("[data-method='ProtoNet + CORAL']")).to_be_visible()
        assert query_of(page)["model"] == "demo-protonet+coral"
        link = page.url.partition("?")[2]
        page.goto(f"{url}/diagnose?episodes=100&method=protonet%2Bcoral&{link}")
        expect(page.get_by_text("ProtoNet + CORAL averages")).to_be_visible()
        (tmp_path / "home/data/models/demo-protonet+coral/model.safetensors").unlink()
        (tmp_path / "home/data/models/demo-protonet+coral/model.json").write_text("{}")
        page.goto(f"{url}/?{link}")
        expect(page.get_by_text("is damaged")).to_be_visible()
        expect(page.locator("[data-method='GPN']")).to_be_visible()

"""A user's mistake in a callback reaches the page as a warning."""

import ast
import re

from playwright.sync_api import expect

from served import ROOT, serving, streamlit_run
from tests.browser import settle

CANNOT_REFUSE = ("link.want", "setattr")
SCRIPT = """
import streamlit as st

from fslviz.app import shell
from fslviz.app.callbacks import guarded
from fslviz.errors import FslvizError


def refuse():
    raise FslvizError("That *cannot* be done.")


def body(view, link, heading):
    st.button("Refused", on_click=guarded(refuse))
    st.button("Harmless")
    return True


shell._body = body
shell.run()
"""


def test_every_callback_is_guarded():
    callbacks = []
    for path in (ROOT / "fslviz" / "app").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if (
                isinstance(node, ast.Call)
                and isinstance(node.func, ast.Attribute)
                and node.func.attr == "button"
            ):
                callbacks += [(path.name, each) for each in node.args[3:4]]  # `on_click` by position
            if isinstance(node, ast.keyword) and re.fullmatch(
                r"on_\w*(click|change|select|submit|dismiss)", node.arg or ""
            ):
                callbacks.append((path.name, node.value))
    given = [(name, ast.unparse(each)) for name, each in callbacks if not isinstance(each, ast.Constant)]
    assert given
    assert [
        each for each in given if each[1] not in CANNOT_REFUSE and not each[1].startswith("guarded(")
    ] == []


def test_a_refusal_is_shown_once_above_a_page_that_still_works(page, tmp_path):
    script = tmp_path / "refusing.py"
    script.write_text(SCRIPT, encoding="utf-8")
    app = (ROOT / "app.py").read_text(encoding="utf-8").replace("App(SCRIPT", f"App({str(script)!r}")
    (tmp_path / "refusing_app.py").write_text(app, encoding="utf-8")
    with serving(streamlit_run(tmp_path / "refusing_app.py"), tmp_path) as url:
        page.goto(url)
        page.get_by_role("button", name="Refused").click()
        expect(page.get_by_test_id("stAlert")).to_have_text("That *cannot* be done.")
        settle(page)
        page.get_by_role("button", name="Harmless").click()
        expect(page.get_by_test_id("stAlert")).to_have_count(0)

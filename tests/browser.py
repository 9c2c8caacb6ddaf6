"""Driving Chromium, for the tests of the app and of the figures."""

from contextlib import ExitStack, contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import Error, expect

from served import PROJECTOR, chromium
from tests.support import missing

expect.set_options(timeout=45_000)


@pytest.fixture(scope="module")
def browser():
    with ExitStack() as stack:
        try:
            launched = stack.enter_context(chromium())
        except Error:
            missing("No Chromium: install it, or run `playwright install chromium`.")
        yield launched


@contextmanager
def watched_page(browser, **options):
    """Projector-sized, unless told otherwise. Fails the test on a script error, or on a request to any other host."""
    page = browser.new_page(**{"viewport": PROJECTOR} | options)
    page.set_default_timeout(60_000)
    errors, page.requests_made, page.frames_sent = [], [], []
    page.on("pageerror", lambda error: errors.append(error.stack or str(error)))
    page.on(
        "request",
        lambda request: request.url.startswith(("data:", "blob:")) or page.requests_made.append(request.url),
    )
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: page.frames_sent.append(frame)))
    yield page
    assert page.locator("[data-testid=stException]").all_inner_texts() == []
    page.close()
    assert errors == [], errors
    assert {urlsplit(url).hostname for url in page.requests_made} <= {
        "127.0.0.1",
        "127.0.0.2",
        "127.0.0.3",
        None,
    }


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


def visit(page, url):
    page.goto(url)
    page.wait_for_selector(".fv[data-figure]")
    settle(page)


def settle(page):
    page.wait_for_timeout(300)
    page.wait_for_selector("[data-test-script-state=notRunning]", state="attached")


def filled_in(page):
    """Nothing is left to come from the background."""
    expect(page.locator("[data-testid=stProgress], .st-key-waiting p")).to_have_count(0)
    settle(page)


def query_of(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).query, keep_blank_values=True))


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def download(page, button, path):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).first.click()
    started.value.save_as(path)
    return path

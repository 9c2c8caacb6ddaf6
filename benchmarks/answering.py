"""In Chromium: the time from a key on `/classify` until every picture is labelled again on screen.

python benchmarks/answering.py EXAMPLES PICTURES

Beside it stands the time to show another page of the same labels, which labels nothing.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from huggingface_hub.constants import HF_HOME
from playwright.sync_api import Page

from fslviz.storage import cache_dir
from served import PROJECTOR, chromium, fslviz_app, serving


def timed(page: Page, key: str | None) -> float:
    page.wait_for_selector("[data-test-script-state=notRunning]", state="attached")
    page.wait_for_timeout(500)
    before, start = page.locator(".fv[data-figure]").get_attribute("data-figure"), time.perf_counter()
    if key:
        page.keyboard.press(key)
    else:
        page.get_by_role("button", name="Next page").dispatch_event("click")
    page.wait_for_function("before => document.querySelector('.fv').dataset.figure !== before", arg=before)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("pictures", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (home := Path(scratch) / "home").mkdir()
        (home / "cache").symlink_to(cache_dir())  # so that only the first run embeds the pictures
        with serving(fslviz_app(), Path(scratch), HF_HOME=HF_HOME) as url, chromium() as browser:
            tab = browser.new_page(viewport=PROJECTOR)
            tab.goto(f"{url}/classify")
            tab.get_by_role("radio", name="A path").click()
            tab.get_by_role("textbox", name="Path of the examples").fill(str(given.examples.resolve()))
            tab.get_by_role("textbox", name="Or their path").fill(str(given.pictures.resolve()))
            tab.get_by_role("button", name="Classify").click()
            opening = time.perf_counter()
            tab.wait_for_selector(".fv-ask", timeout=0)
            print(f"Open after {time.perf_counter() - opening:.0f} s")
            answer, paging = (statistics.median(timed(tab, key) for _ in range(9)) for key in ("1", None))
    print(f"An answer: {answer:.2f} s. Another page: {paging:.2f} s. Ratio: {answer / paging:.1f}")

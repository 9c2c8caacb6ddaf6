"""The time from a click on New episode until the new figure is painted, against a bare Streamlit page.

python benchmarks/new_episode.py

The bare page has one button and one line of text. Both are served and clicked in turn, in one browser.
"""

import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from served import chromium, serving, streamlit_run

PAGES = ("", "gpn", "gml", "shift?projection=pca", "shift", "diagnose?view=why")
CLICKS, PAUSE = 9, 1200  # The pause, in milliseconds, is a short look at the figure.
BARE = """import streamlit as st
st.session_state.count = st.session_state.get("count", 0) + st.sidebar.button("New episode")
st.html(f'<p class="fv" data-figure="{st.session_state.count}">An episode</p>')
"""
_CLICK = """async () => {
  const figure = () => document.querySelector(".fv[data-figure]")?.dataset.figure;
  const [before, start] = [figure(), performance.now()];
  document.querySelector("[data-testid=stSidebar] [data-testid=stButton] button").click();
  while ([before, undefined].includes(figure())) await new Promise(requestAnimationFrame);
  await new Promise((done) => setTimeout(done));
  return performance.now() - start;
}"""


def timed_click(page: Page) -> float:
    page.wait_for_timeout(PAUSE)
    return page.evaluate(_CLICK)


def main() -> None:
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        Path(theirs, "bare.py").write_text(BARE, encoding="utf-8")
        with (
            serving(streamlit_run(), Path(ours)) as app,
            serving(streamlit_run("bare.py"), Path(theirs), Path(theirs)) as bare,
            chromium() as browser,
        ):
            page, plain = (browser.new_page(viewport={"width": 1366, "height": 768}) for _ in range(2))
            plain.goto(bare)
            for path in PAGES:
                page.goto(f"{app}/{path}")
                page.wait_for_selector(".fv[data-figure]", timeout=120_000)
                times = [(timed_click(page), timed_click(plain)) for _ in range(CLICKS)]
                own, least = np.median(times, axis=0)
                print(f"/{path:22} {own:4.0f} ms, bare {least:4.0f} ms: {own / least:.1f} times", flush=True)


if __name__ == "__main__":
    main()

"""Film the README's animation from a running app: python scripts/animation.py [URL]"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

OUT = Path(__file__).resolve().parent.parent / "assets" / "tour.webp"
WIDTH = 1000
EPISODE = "episode=3&space=raw&method=gml&methods=gml"
CAPTION = """text => {
  const bar = document.getElementById("caption") ?? document.body.appendChild(document.createElement("div"));
  bar.id = "caption";
  bar.textContent = text;
  bar.style = `position: fixed; inset: auto 0 0; z-index: 9999999; padding: 16px; text-align: center;
    background: #1f2430; color: white; font: 600 28px "Source Sans", sans-serif`;
}"""


def frame(page: Page, caption: str) -> Image.Image:
    page.wait_for_selector(".fv[data-figure]", timeout=60_000)
    page.wait_for_timeout(1500)
    page.evaluate(CAPTION, caption)
    shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    shot.thumbnail((WIDTH, WIDTH), Image.Resampling.LANCZOS)
    return shot


def story(page: Page, url: str) -> list[Image.Image]:
    page.goto(f"{url}/?{EPISODE}")
    frames = [frame(page, "1. A failure: with mixed styles, GML sorts by style and not by class")]
    page.goto(f"{url}/diagnose?{EPISODE}&view=why")
    frames.append(frame(page, "2. Its cause, found by changing one thing and running again"))
    page.goto(f"{url}/diagnose?{EPISODE}&view=remedies")
    apply = page.get_by_role("button", name="Apply").first
    apply.wait_for(timeout=60_000)
    page.get_by_test_id("stProgress").wait_for(state="hidden", timeout=180_000)
    frames.append(frame(page, "3. Remedies, ranked by their gain on other episodes"))
    apply.click()
    page.wait_for_timeout(4000)
    page.get_by_role("link", name="Episode").click()
    page.wait_for_selector(".fv-board")
    return [*frames, frame(page, "4. The same episode, one click later")]


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        first, *others = story(page, sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8501")
    first.save(OUT, save_all=True, append_images=others, duration=4000, loop=0, quality=70)
    print(f"{OUT.name}: {OUT.stat().st_size / 1e6:.2f} MB")

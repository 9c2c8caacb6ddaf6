"""Take the README's screenshot of a running app: python scripts/screenshots.py [URL]"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

ASSETS = Path(__file__).resolve().parent.parent / "assets"

if __name__ == "__main__":
    url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8501"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(f"{url}/gpn?episode=841")
        page.wait_for_selector(".fv-paths", timeout=60_000)
        page.wait_for_timeout(1000)
        page.screenshot(path=ASSETS / "gpn.png")

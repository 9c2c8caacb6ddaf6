"""From `fslviz app FOLDER` on new pictures until an episode is painted, with the models downloaded.

python benchmarks/first_picture.py [--images 10000] [--pixels 800] [--keep FOLDER] [--screenshot FILE.png]
"""

import argparse
import tempfile
import time
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from embedding import write_photos
from served import PROJECTOR, chromium, fslviz_app, serving

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--pixels", type=int, default=800)
    parser.add_argument("--keep", type=Path, help="Write the pictures there, unless it holds some.")
    parser.add_argument("--screenshot", type=Path)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as photos,
        tempfile.TemporaryDirectory() as home,
        chromium() as browser,
    ):
        folder = options.keep or Path(photos)
        if not any(folder.iterdir()):
            write_photos(folder, options.images, options.pixels)
        page, start = browser.new_page(viewport=PROJECTOR), time.perf_counter()
        with serving(fslviz_app(folder), Path(home), HF_HOME=HF_HOME) as url:
            served = time.perf_counter() - start
            page.goto(url)
            page.wait_for_selector(".fv-board img", timeout=600_000)
            print(f"Serving after {served:.1f} s, an episode after {time.perf_counter() - start:.1f} s")
            if options.screenshot:
                page.wait_for_timeout(12_000)
                page.screenshot(path=options.screenshot)

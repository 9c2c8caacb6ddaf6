"""Run docs/walkthrough.md, and write what its code prints and draws back into the docs.

python scripts/walkthrough.py
"""

import io
import os
import re
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any

from PIL import Image

PAGE = Path(__file__).resolve().parent.parent / "docs" / "walkthrough.md"
WIDTH = 1400  # of a picture, in pixels
_STEP = re.compile(r"^(```python\n(.*?)^```\n)(?:\n```text\n.*?^```\n)?", re.DOTALL | re.MULTILINE)


def run(page: str, folder: Path) -> tuple[str, dict[str, Any]]:
    """Run the page's Python in the folder. Return the page with each block's output under it, and the variables."""
    variables: dict[str, Any] = {}

    def with_output(step: re.Match[str]) -> str:
        with chdir(folder), redirect_stdout(io.StringIO()) as printed:
            exec(step[2], variables)
        return step[1] + (f"\n```text\n{printed.getvalue()}```\n" if printed.getvalue() else "")

    return _STEP.sub(with_output, page), variables


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # As in the tests, so that the features are the same on every processor.
        os.environ |= {"FSLVIZ_FLOAT32": "1", "FSLVIZ_HOME": str(Path(scratch, "home"))}
        page, _ = run(PAGE.read_text(encoding="utf-8"), Path(scratch))
        PAGE.write_text(page, encoding="utf-8")
        for drawn in Path(scratch).glob("*.png"):
            picture = Image.open(drawn).convert("RGB")
            picture.thumbnail((WIDTH, WIDTH), Image.Resampling.LANCZOS)
            picture.save(PAGE.with_suffix("") / f"{drawn.stem}.webp", quality=80)


if __name__ == "__main__":
    main()

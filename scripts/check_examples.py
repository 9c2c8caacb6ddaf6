"""Type-check the Python examples in the README and the docs, as a user's editor would see them.

python scripts/check_examples.py
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def program_of(page: str) -> str:
    """Its examples, each on the line that it has there, with the rest blank."""
    parts = re.split(r"(?<=^```python\n)(.*?)(?=^```)", page, flags=re.DOTALL | re.MULTILINE)
    return "".join(part if place % 2 else "\n" * part.count("\n") for place, part in enumerate(parts))


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            if (program := program_of(page.read_text(encoding="utf-8"))).strip():
                Path(scratch, f"{page.stem.lower()}_md.py").write_text(program, encoding="utf-8")
        return subprocess.call([sys.executable, "-m", "mypy", scratch], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())

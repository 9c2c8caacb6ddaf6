"""Build the manual from the repository's Markdown with Sphinx."""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from fslviz.errors import FslvizError
from fslviz.progress import tell
from fslviz.site.folder import SiteFolder

_REPOSITORY = Path(__file__).parent.parent.parent
_SOURCES = (
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "docs",
    "notebooks",
    "assets/tour.webp",
    "fslviz/bundled/CREDITS.md",
    "fslviz/bundled/licences",
)
_CONFIG = """
project, root_doc, language = "fslviz", "index", "en"
extensions, myst_heading_anchors = ["myst_parser"], 4
html_theme, html_title, html_copy_source, html_show_copyright = "furo", "fslviz manual", False, False
"""


def _without_app_links(markdown: str, to_site: str) -> str:
    """Point links to the app's lessons at the site's own. Any other link to the app becomes text."""

    def static(link: re.Match[str]) -> str:
        title, address = link.groups()
        if lesson := re.match(r"/learn\?lesson=(\d+)", address):
            return f'<a href="{to_site}lesson-{lesson[1]}.html">{title}</a>'
        return f"{title} (in the app)"

    return re.sub(r"\[([^\]]+)\]\(http://localhost:\d+([^)]*)\)", static, markdown)


def add_manual(folder: SiteFolder) -> bool:
    """Build the manual into the site. If its sources or Sphinx are missing, tell the user and return False."""
    if not (_REPOSITORY / "docs" / "api.md").is_file():
        tell(
            "The manual is left out: its sources are in fslviz's repository, and not in the installed package."
        )
        return False
    if not all(map(find_spec, ("sphinx", "myst_parser", "furo"))):
        tell('The manual is left out. For it, run `pip install ".[site]"` in the repository.')
        return False
    with tempfile.TemporaryDirectory() as scratch:
        sources = Path(scratch, "sources")
        for name in _SOURCES:
            (sources / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (_REPOSITORY / name).is_dir() else shutil.copyfile)(
                _REPOSITORY / name, sources / name
            )
        readme = (sources / "README.md").read_text(encoding="utf-8")
        pages = dict.fromkeys(
            re.findall(r"(?m)^\| \[.*?\]\(([\w/-]+)\.md\)", readme)
        )  # its table of contents
        contents = "\n".join(["```{toctree}", ":hidden:", *pages, "fslviz/bundled/CREDITS", "```"])
        (sources / "README.md").unlink()
        (sources / "index.md").write_text(f"{readme}\n{contents}\n", encoding="utf-8")
        for page in sources.rglob("*.md"):
            to_site = "../" * len(page.relative_to(sources).parts)
            page.write_text(_without_app_links(page.read_text(encoding="utf-8"), to_site), encoding="utf-8")
        (sources / "conf.py").write_text(_CONFIG, encoding="utf-8")
        options = ["--quiet", "--fail-on-warning", "--doctree-dir", scratch]
        command = [sys.executable, "-m", "sphinx", *options, str(sources), str(folder.draft / "manual")]
        built = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if built.returncode:
        raise FslvizError(f"Sphinx could not build the manual: {built.stderr.strip()[:1000]}")
    return True

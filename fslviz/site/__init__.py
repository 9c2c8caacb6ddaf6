"""Write the course and the explorer as static pages, which need no server."""

from dataclasses import replace
from pathlib import Path

from fslviz.data.demo import is_demo
from fslviz.errors import FslvizError
from fslviz.lessons import LESSONS, lesson
from fslviz.progress import progress, tell
from fslviz.site.explorer import VIEWS, Explorer, linked_view
from fslviz.site.folder import SiteFolder
from fslviz.site.manual import add_manual
from fslviz.site.pages import Anchor, Card, Pages
from fslviz.workspace.joining import prepare_for_pictures

_MAPPED = 3  # the number of queries in each episode that get heat maps


def write_site(explorer: Explorer, out: Path, episodes: int, course: bool, umap: bool) -> Path:
    """Write a site of episodes, and return the path of its first page. `course` adds the lessons and the manual."""
    workspace, folder = explorer.workspace, SiteFolder(out)
    try:
        prepare_for_pictures(workspace)
    except FslvizError as error:
        tell(f"The site gets no heat maps. {error}")
    with folder.writing():
        has_manual = course and add_manual(folder)
        top = [Anchor("Lessons", "index.html#lessons")] * course + [Anchor("Episodes", "index.html#episodes")]
        top += [Anchor("Manual", "manual/index.html")] * has_manual
        pages = Pages(folder, top, credits=is_demo(workspace.dataset))
        with progress("Writing the site", course * len(LESSONS) + episodes, "page") as advance:
            lessons = []
            for number in range(1, course * len(LESSONS) + 1):
                lessons.append(_add_lesson(pages, number, umap))
                advance(1)
            cards = []
            for index in range(episodes):
                cards.append(_add_episode(pages, explorer, index, episodes))
                advance(1)
        about = f"{workspace.dataset.describe()}. {explorer.settings.describe()}. {workspace.describe_features()}."
        pages.add_index(workspace.dataset.name, about, lessons, cards)
    return out / "index.html"


def _add_lesson(pages: Pages, number: int, umap: bool) -> Card:
    widget, title, written = lesson(number, umap), list(LESSONS.values())[number - 1], dict[str, str]()
    here = Anchor(f"{number}. {title}", f"lesson-{number}.html")

    def static_link(link: str | None) -> str | None:
        """Write the page for a link into the app, and return its address. Links that differ in λ or step share one."""
        if link is None:
            return None
        key, state, make = linked_view(link)
        if key not in written:
            written[key] = f"lesson-{number}-{len(written) + 1}.html"
            question, figure = make()
            pages.add_figure(written[key], question, figure, [Anchor("Back to the lesson", here.address)])
        return written[key] + (f"#{state}" if state else "")

    frames = [frame | {"link": static_link(frame["link"])} for frame in widget.data["frames"]]
    numbers = [Anchor(str(each), f"lesson-{each}.html") for each in range(1, len(LESSONS) + 1)]
    following = [Anchor("Next", f"lesson-{number + 1}.html")] if (number < len(LESSONS)) else []
    pages.add_figure(
        here.address, here.title, replace(widget, data=widget.data | {"frames": frames}), numbers + following
    )
    panel = widget.data["frames"][widget.data["start"]]["panel"]
    rows = [*(own[0] for own in panel.get("support", ())), *panel["queries"]][:5]
    return here, [{"src": widget.data["images"][str(row)]["src"], "name": ""} for row in rows]


def _add_episode(pages: Pages, explorer: Explorer, index: int, count: int) -> Card:
    for view, (_, question) in VIEWS.items():
        links = [Anchor(title, f"episode-{index}-{other}.html") for other, (title, _) in VIEWS.items()]
        links.append(Anchor("Next episode", f"episode-{(index + 1) % count}-{view}.html"))
        pages.add_figure(
            f"episode-{index}-{view}.html",
            f"Episode {index}: {question}",
            explorer.figure(view, index, _MAPPED),
            links,
        )
    return Anchor(f"Episode {index}", f"episode-{index}-board.html"), explorer.examples(index)

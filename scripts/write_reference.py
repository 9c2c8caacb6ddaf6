"""Write docs/reference.md from the docstrings of the public names, and the copies of the glossary.

python scripts/write_reference.py
"""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import fslviz
from fslviz.figures.pages import WEB
from fslviz.glossary import TERMS

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference.md"
HEAD = """\
# API reference

Everything public is an attribute of `fslviz`. The examples assume `import fslviz, torch`.
`python scripts/write_reference.py` writes this page from the docstrings.
"""
NOT_PUBLIC = {  # members that have a docstring for the developers' sake
    "Answers": "to",
    "BoundMethod": "device",
    "Workspace": "following",
    "Dataset": "fingerprint draws_key has_same_images original_of has_groups drawn_classes drawable "
    "picture_keys only thumbnail",
    "Episodes": "splits query_count chunks kept first",
    "Remedies": "search",
}
GROUPS = {  # by the packages that define them
    "Data and workspaces": ("workspace", "data", "features", "errors", "devices", "app"),
    "Methods and models": ("methods", "training"),
    "Analysis": ("analysis",),
    "Figures": ("figures", "lessons"),
}


def call_of(name: str, function: Any) -> str:
    """Without annotations, which an editor shows."""
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
    ]
    return f"{name}{signature.replace(parameters=parameters, return_annotation=signature.empty)}"


def markdown_of(docstring: str) -> str:
    """Convert a Google-style docstring to Markdown."""
    text, *sections = re.split(r"^(Args|Attributes|Returns|Example):\n", docstring, flags=re.MULTILINE)
    parts = [text.strip()]
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(indented).strip()
        if title == "Example":
            parts.append(f"```pycon\n{body}\n```")
        elif title == "Returns":
            parts.append(f"**Returns.** {body}")
        else:
            parts.append(re.sub(r"^(\S+): ", r"- `\1`: ", body, flags=re.MULTILINE).replace("\n    ", "\n  "))
    return "\n\n".join(parts)


def members_of(kind: type) -> Iterator[tuple[str, str]]:
    """The call and the docstring of each method or property. One without a docstring is not public."""
    private_bases = [
        base
        for base in kind.__bases__
        if base.__module__.startswith("fslviz") and base.__name__ not in fslviz.__all__
    ]
    for name, member in (item for each in (*private_bases, kind) for item in vars(each).items()):
        is_property = isinstance(member, property | cached_property)
        hidden = name.startswith("_") or name in NOT_PUBLIC.get(kind.__name__, "").split()
        if not hidden and (is_property or inspect.isroutine(member)) and member.__doc__:
            yield (
                name if is_property else call_of(name, getattr(kind, name)),
                inspect.cleandoc(member.__doc__),
            )


def entry_of(name: str) -> str:
    thing = getattr(fslviz, name)
    about = markdown_of(inspect.getdoc(thing) or "")
    if not inspect.isclass(thing):
        return f"### {name}\n\n`{call_of(name, thing)}`\n\n{about}"
    members = (f"**`.{call}`**: {markdown_of(docstring)}" for call, docstring in members_of(thing))
    return "\n\n".join([f"### {name}", about, *members])


def reference() -> str:
    parts = [HEAD.rstrip()]
    for title, packages in GROUPS.items():
        names = [
            name for name in fslviz.__all__ if getattr(fslviz, name).__module__.split(".")[1] in packages
        ]
        names.sort(key=lambda name: (name != "open", name[0].isupper(), name))
        parts += [
            f"## {title}",
            " · ".join(f"[{name}](#{name.lower()})" for name in names),
            *map(entry_of, names),
        ]
    return "\n\n".join(parts) + "\n"


def glossary_files() -> dict[Path, str]:
    """The glossary as a page of the manual, and as a module for the figures' tooltips."""
    entries = (f"**{term}**: {TERMS[term]}" for term in sorted(TERMS, key=str.casefold))
    head = "# Glossary\n\nThe app's tooltips and the lessons use these same definitions."
    origin = "This file is written by scripts/write_reference.py, from fslviz/glossary.py."
    terms = json.dumps(TERMS, ensure_ascii=False, indent=2)
    return {
        PAGE.with_name("glossary.md"): "\n\n".join([head, *entries]) + "\n",
        WEB / "glossary.js": f"// {origin}\n\nexport const GLOSSARY = {terms};\n",
    }


if __name__ == "__main__":
    for path, text in glossary_files().items():
        path.write_text(text, encoding="utf-8")
    PAGE.write_text(reference(), encoding="utf-8")

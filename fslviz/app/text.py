"""Users' names in Streamlit's labels, which are Markdown."""

import re


def plain(text: str) -> str:
    """Markdown that shows `text` as it is.

    Streamlit finds emoji codes, links and arrows even in escaped text, so invisible word joiners
    go around the marks that make them.
    """
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
    return re.sub(r"(\\[:@<>=.-])(?=\S)", "\u2060\\1\u2060", escaped)

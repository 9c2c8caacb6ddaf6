"""Users' names in Streamlit's labels, which are Markdown."""

import re


def plain(text: str) -> str:
    """Markdown that shows `text` as it is.

    Streamlit finds emoji codes, links and arrows even in escaped text, so an invisible word joiner
    follows the marks that start them.
    """
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
    return re.sub(r"(\\[:@<>=.-])(?=\S)", "\\1\u2060", escaped)

"""Bring a user's mistake in a callback to the page.

Streamlit runs callbacks before the script, where the page's own `except` cannot catch their errors.
"""

from collections.abc import Callable
from typing import ParamSpec

from fslviz.app.visit import visit
from fslviz.errors import FslvizError

P = ParamSpec("P")


def guarded(action: Callable[P, object]) -> Callable[P, None]:
    """Wrap a callback, so that the next page shows its `FslvizError` as a warning above the usual content."""

    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            action(*args, **kwargs)
        except FslvizError as error:
            visit().mistakes.append(str(error))

    return run

"""What was decided when the server was started."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from fslviz.errors import FslvizError


@dataclass
class Launch:
    models: list[Path] = field(default_factory=list)
    trusts_visitors: bool = False
    public_url: str | None = None  # at which a proxy offers the app
    class_url: str | None = None  # that a class's visitors open
    shares_process: bool = False  # with the user's own code

    def public_address(self) -> tuple[str, str]:
        """Its host's name, and its path without a last slash. Both are empty if there is none."""
        if self.public_url is None:
            return "", ""
        with suppress(ValueError):
            parts = urlsplit(self.public_url)
            if parts.scheme in ("http", "https") and parts.hostname and not (parts.query or parts.fragment):
                return parts.hostname, unquote(parts.path).rstrip("/")
        raise FslvizError(
            f"--public-url takes an address such as https://example.org/fslviz/, not {self.public_url!r}."
        )


LAUNCH = Launch()

"""What was understood of the data, on standard error, which leaves standard output to the result."""

from typing import TYPE_CHECKING

from fslviz.progress import tell

if TYPE_CHECKING:
    from fslviz.data.dataset import Dataset

_MOST_LISTED = 10


def tell_skipped(skipped: list[tuple[str, str]], most: int | None = None) -> None:
    """Broken images come before files that were never images."""
    ordered = sorted(skipped, key=lambda entry: entry[1] == "not an image file")
    tell(*(f"Skipped {name}: {reason}." for name, reason in ordered[:most]))
    if most is not None and len(skipped) > most:
        tell(f"Skipped {len(skipped) - most:,} more. `fslviz prepare` and the app's Data page list them all.")


def tell_understood(dataset: "Dataset", in_full: bool = False) -> None:
    if dataset.name == "demo" and not dataset.report.notes:
        return
    used = [f"{part}, as {role}" for part, role in dataset.report.parts.items() if role]
    tell(dataset.describe_reading(), *([f"Used: {'; '.join(used[:_MOST_LISTED])}."] if used else []))
    tell(*dataset.report.unused_parts(), *dataset.report.notes)
    tell_skipped(dataset.report.skipped, None if in_full else _MOST_LISTED)
    if repeats := len(dataset.duplicates()):
        tell(
            f"Images that are copies of another, and are never on the other side of an episode from it: {repeats:,}."
        )

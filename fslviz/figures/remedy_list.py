"""Remedies with their gains, and pictures whose labels are suspect."""

from typing import Any

import pandas as pd

from fslviz.analysis.remedies import Remedies
from fslviz.analysis.remedies.results import Proposal
from fslviz.analysis.uncertainty import clearly_wider
from fslviz.data.dataset import Dataset
from fslviz.errors import FslvizError, require_kind
from fslviz.figures.failures import picture_strip
from fslviz.figures.style import count_of
from fslviz.figures.widget import Widget


def remedy_list(found: Remedies, searching: bool = False, can_edit_classes: bool = True) -> Widget:
    """In the app, a click reports the remedy's or the offer's name."""

    def how(proposal: Proposal) -> dict[str, Any]:
        edits = (proposal.run.senses, proposal.run.wordings) != (found.run.senses, found.run.wordings)
        return {
            "command": proposal.command,
            "python": proposal.python,
            "applies": can_edit_classes or not edits,
        }

    rows = [
        {
            "name": each.name,
            "gain": round(each.gain, 1),
            "ci95": round(each.ci95, 1),
            "wider": round(each.ci95_data, 1) if clearly_wider(each.ci95_data, each.ci95) else None,
            "accuracy": round(each.accuracy, 1),
            "about": each.describe(),
        }
        | how(each)
        for each in found
    ]
    offers = [
        {"name": each.name, "about": f"Not tried: it needs {each.needs}. {each.costs}"} | how(each)
        for each in found.offered
    ]
    lead = "More remedies are being tried, and fill in as they come." if searching else found.summary()
    return Widget(
        "remedies", {"lead": lead, "rows": rows, "offers": offers}, 80 + 86 * (len(rows) + len(offers))
    )


def fewer_episodes_note(found: Remedies, whole_run: int) -> str:
    """Say why the accuracy above the remedies differs from that of the whole run. Return "" if it does not."""
    if found.measured_on == whole_run:
        return ""
    return (
        f"Remedies are measured on only {found.measured_on:,} of the run's {whole_run:,} episodes, so the "
        "starting accuracy here can differ from that of the whole run."
    )


def suspect_strip(dataset: Dataset, suspects: pd.DataFrame, count: int = 24) -> Widget:
    """Show the pictures whose labels are most suspect.

    Args:
        dataset: `workspace.dataset`.
        suspects: From `suspect_labels`.
        count: The most to show.

    Returns:
        A `Widget`.
    """
    require_kind(dataset, Dataset, "workspace.dataset")
    require_kind(count, int, "a whole number as count")
    if not isinstance(suspects, pd.DataFrame) or "suspicion" not in suspects:
        raise FslvizError("This takes what fslviz.suspect_labels returns.")
    titles, shown = dict(zip(dataset.labels, dataset.titles, strict=True)), suspects[:count]
    captions = [f"{titles[label]}?" if label else "off topic?" for label in shown["suggested"]]
    lead = "No picture in the data set looks mislabelled."
    if len(suspects):
        lead = (
            f"In the whole data set, {count_of(len(suspects), 'picture lies', 'pictures lie')} far from the rest of "
            "the class, and may be mislabelled. The most suspect come first, each with what it seems to be."
        )
    return picture_strip(dataset, shown["row"].tolist(), captions, lead)

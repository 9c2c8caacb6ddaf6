"""The styles that were found in a data set, each with sample pictures."""

import numpy as np
import pandas as pd

from fslviz.analysis.shift import sample_rows
from fslviz.errors import FslvizError
from fslviz.features.styles.found import found_styles
from fslviz.figures.style import count_of, image_payload
from fslviz.figures.widget import Widget
from fslviz.workspace import Workspace, require_workspace

SAMPLES = 12


def style_gallery(workspace: Workspace) -> Widget:
    """Show random pictures of each style that the space `aligned` finds and removes.

    Args:
        workspace: From `open`, on pictures.

    Returns:
        A `Widget`.
    """
    require_workspace(workspace)
    dataset = workspace.with_found_styles().dataset
    if not dataset.picture:
        raise FslvizError(f"Styles are found in pictures, and {dataset.name} has only features.")
    styles, groups, rows = found_styles(dataset), [], list[int]()
    for style in range(styles.count if styles.count > 1 else 0):
        members = np.flatnonzero(styles.of == style)
        about = count_of(len(members), "picture")
        if len(dataset.domains) > 1 and not dataset.find_styles:
            shares = pd.Series(dataset.domain_of[members]).value_counts(normalize=True)
            about += f", {shares.iloc[0]:.0%} {dataset.domain_title(dataset.domains[shares.index[0]])}"
        shown = sample_rows(members, SAMPLES).tolist()
        groups.append(
            {"name": f"style {style + 1} (found)", "about": about, "first": len(rows), "count": len(shown)}
        )
        rows += shown
    lead = (
        f"{len(groups)} styles were found, with no labels or domain names. These are random pictures of each."
        if groups
        else f"No style was found: {styles.why_none}."
    )
    data = image_payload(dataset, [], np.array(rows, dtype=int)) | {"lead": lead, "groups": groups}
    return Widget("styles", data, height=70 + 76 * len(groups))

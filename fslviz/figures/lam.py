"""GPN as λ moves: every value of λ is computed here, and the browser only replays."""

import numpy as np
import torch

from fslviz.analysis.evaluating import LAMS
from fslviz.analysis.projections import class_compass
from fslviz.analysis.uncertainty import mean_and_interval
from fslviz.data.episodes.episode import Episode
from fslviz.figures.closer import Closer
from fslviz.figures.decision import Decision
from fslviz.figures.layout import fit_to, picture_size, spread
from fslviz.figures.style import image_payload
from fslviz.figures.widget import Widget
from fslviz.methods import gpn
from fslviz.workspace import Workspace, require_workspace

CANVAS = (680, 500)
SUPPORT_SIZE = 46
ROOMY_WAYS = 7
NAME_BOX = (62, 40)
OWN_ROOM = 2.6  # picture widths, for the ring around a visitor's own picture


def lam_view(
    workspace: Workspace, episode: Episode, lam: float | str | None = None, many: np.ndarray | None = None
) -> Widget:
    """Show GPN's prototypes and answers, with a slider for λ.

    Args:
        workspace: From `open`.
        episode: The episode.
        lam: Where the slider starts. The default is GPN's, which with text knowledge is also marked.
        many: From `accuracy_by_lam`, to draw beside this episode's curve.

    Returns:
        A `Widget`.
    """
    require_workspace(workspace)
    task = workspace.task([episode], knowledge=True)
    auto, from_text = round(float(gpn.auto_lam(task.rescaled())), 2), bool(task.text_backbones().any())
    lam = auto if gpn.GPN(lam).lam in (None, gpn.AUTO) else lam
    ways = len(episode.classes)
    parts = task.support_means(), task.knowledge_prototypes(), task.queries()
    means, known, queries = (task.joined(part)[0] for part in parts)
    vectors = torch.cat([means, known, queries])
    # True labels only aim the camera: they choose the plane, and GPN never sees them.
    if episode.labelled:
        members = [workspace.dataset.pool(class_id)[:500] for class_id in episode.classes]
    else:
        guessed = workspace.run("protonet", episode).labels
        members = [
            episode.rows[np.concatenate([episode.support_labels, guessed]) == way] for way in range(ways)
        ]
    centres = torch.stack([workspace.vectors(rows, episode).mean(0) for rows in members])
    points = fit_to(class_compass(centres.numpy(), vectors.numpy()) * [1, -1], CANVAS, margin=40)
    scale = min(1, (ROOMY_WAYS / ways) ** 0.5)  # of each class's support, prototypes and name
    size = picture_size(len(episode.query) + 3 * ways, CANVAS, largest=32)
    # Pictures also keep off the middle of each prototype's way, and off its name there.
    halfway = (points[:ways] + points[ways : 2 * ways]) / 2 - [0, 10]
    boxes = np.array([(SUPPORT_SIZE + 6,) * 2, (22, 22), ((size + 4) / scale,) * 2, NAME_BOX]) * scale
    sizes = np.repeat(boxes, [ways, ways, len(episode.query), ways], axis=0)
    data = image_payload(workspace.dataset, episode.classes, episode.rows, episode.edited)
    own = np.flatnonzero([image.get("own") for image in data["images"][len(episode.support) :]])
    sizes[2 * ways + own] = OWN_ROOM * size
    pinned = np.repeat([True, False, True], [2 * ways, len(episode.query), ways])
    points = spread(np.concatenate([points, halfway]), sizes, CANVAS, pinned)[:-ways].round(1)
    data |= {
        "supports": len(episode.support),
        "canvas": CANVAS,
        "size": size,
        "supportSize": SUPPORT_SIZE,
        "scale": scale,
        "means": points[:ways].tolist(),
        "knowledge": points[ways : 2 * ways].tolist(),
        "queries": points[2 * ways :].tolist(),
        "labels": gpn.sweep(task, LAMS)[:, 0].tolist(),
        "knowledgeless": torch.equal(means, known),
        "auto": auto if from_text else None,
        "usual": auto,  # where "auto" puts the slider, even if it is not an estimate
        "many": None,
        "state": {"lam": lam},
    }
    if many is not None:
        mean, interval = mean_and_interval(many)
        data["many"] = {
            "count": many.shape[1],
            "mean": mean.round(2).tolist(),
            "interval": np.nan_to_num(interval).round(2).tolist(),
        }
    return Widget(
        "lam", data, closer=Closer(workspace, (Decision(workspace.method("gpn", lam=lam), episode),))
    )

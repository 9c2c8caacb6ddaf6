"""What stands behind a figure's pictures: their originals, the backbones' inputs, and the decisions that can be
mapped.
"""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image

from fslviz.analysis.heat.geometry import Framing, channels_first, picture_of
from fslviz.analysis.heat.seeing import embedder_of, require_pictures
from fslviz.data.images import data_uri
from fslviz.errors import FslvizError
from fslviz.features.downloads import download_notice
from fslviz.features.sources import Source
from fslviz.figures.decision import Decision
from fslviz.workspace import Result, Workspace

_MOST_LOSSLESS_PIXELS = 2_000_000
_LONGEST_JPEG = 65_500


@dataclass(frozen=True, eq=False)
class Closer:
    """The app answers a figure's requests from it. A page that opens offline gets a few answers by `carrying`."""

    workspace: Workspace
    decisions: tuple[Decision, ...] = ()

    @classmethod
    def of_results(cls, results: Iterable[Result], titles: Iterable[str] = ()) -> "Closer | None":
        names, results = iter(titles), list(results)
        decisions = [Decision(each.by, each.episode.mixed(), next(names, "")) for each in results if each.by]
        return cls(decisions[0].method.workspace, tuple(decisions)) if decisions else None

    def about(self, row: int) -> dict[str, Any]:
        """What the closer look offers for this picture. It needs no network's weights."""
        dataset = self.workspace.dataset
        if not dataset.picture:
            raise FslvizError(
                f"{dataset.name} has features and no pictures, so there is nothing to enlarge or to map."
            )
        sources = [] if dataset.features else [each.source for each in self.workspace.in_use]
        return {
            "inputs": [each for source in sources if (each := self._inputs(source, row))],
            "decisions": [each.name for each in self.deciding(row)],
        }

    def original(self, row: int) -> tuple[bytes, str]:
        """The picture at full resolution, in a format that every browser shows, and its media type."""
        picture, buffer = picture_of(self.workspace.dataset, row), io.BytesIO()
        if picture.width * picture.height <= _MOST_LOSSLESS_PIXELS or max(picture.size) > _LONGEST_JPEG:
            picture.save(buffer, "PNG", compress_level=1)
            return buffer.getvalue(), "image/png"
        picture.save(buffer, "JPEG", quality=95, subsampling=0)
        return buffer.getvalue(), "image/jpeg"

    def deciding(self, row: int) -> list[Decision]:
        return [each for each in self.decisions if each.query_at(row) is not None]

    def _inputs(self, source: Source, row: int) -> dict[str, Any] | None:
        dataset = self.workspace.dataset
        inputs = source.inputs(dataset)(row)
        if inputs.ndim != 4:
            return None
        views = channels_first(inputs).float()
        black, white = Framing.of(source, dataset, row, len(views)).levels or (views.min(), views.max())
        levels = ((views - black.view(-1, 1, 1)) / (white - black).view(-1, 1, 1)).nan_to_num().clamp(0, 1)
        colours = levels if levels.shape[1] == 3 else levels.mean(1, keepdim=True).expand(-1, 3, -1, -1)
        pixels = (255 * colours).round().to(torch.uint8).permute(0, 2, 3, 1).numpy()
        sources = [data_uri(Image.fromarray(each), lossless=True) for each in pixels]
        return {"title": source.title, "views": sources, "size": [views.shape[3], views.shape[2]]}


def download_for(decision: Decision) -> str | None:
    """Say what its maps would download first. Raises FslvizError if the data can have none."""
    require_pictures(workspace := decision.method.workspace)
    return download_notice(map(embedder_of, workspace.in_use))

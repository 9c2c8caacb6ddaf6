"""What `fslviz app --host` does before the first visitor comes."""

import ctypes
import platform
import threading
from contextlib import suppress

import numpy as np

from fslviz.analysis.projections import project
from fslviz.app.datasets import DATASETS
from fslviz.app.launch import LAUNCH
from fslviz.app.work.cores import use_cores
from fslviz.app.work.turns import in_background
from fslviz.errors import FslvizError
from fslviz.lessons import LESSONS, lesson
from fslviz.progress import listening, tell
from fslviz.workspace import workspace_of
from fslviz.workspace.joining import prepare_for_pictures

LESSONS_READY = "The lessons are ready."
_M_ARENA_MAX = -8  # of glibc's malloc.h


def prepare_for_class() -> None:
    """Visitors can neither download nor store, and all of them will open the same lesson at once."""
    if platform.libc_ver()[0] == "glibc":
        # Limit glibc to one arena: one for each thread costs about 600 MB.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    for opened in (DATASETS.workspace(each.name) for each in DATASETS.at_launch):
        opened.prepare()
        try:
            prepare_for_pictures(opened)
        except FslvizError as error:
            tell(f"Visitors will not be able to draw. {error}")
        if LAUNCH.models:
            vectors = opened.providers.vectors
            workspace_of(opened.dataset, vectors=vectors, model=LAUNCH.models, seen_classes="skip").prepare()
    threading.Thread(target=_prepare_lessons, daemon=True).start()


def _prepare_lessons() -> None:
    """While the server starts. UMAP's own lesson comes last, because it compiles for a minute."""
    use_cores(0.5)
    with listening(lambda *progress: None), in_background():
        for number in range(1, len(LESSONS) + 1):
            lesson(number, umap=False)
    print(LESSONS_READY, flush=True)
    with suppress(FslvizError):  # The first visitor who asks for it will be told.
        project(np.random.default_rng(0).normal(size=(80, 50)).astype(np.float32), "umap")

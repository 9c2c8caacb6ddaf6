"""What `fslviz app --host` does before the first visitor comes."""

import ctypes
import platform
import threading
from contextlib import suppress

import numpy as np

from fslviz.analysis.projections import project
from fslviz.app.datasets import DATASETS
from fslviz.app.launch import LAUNCH
from fslviz.errors import FslvizError
from fslviz.lessons import LESSONS, lesson
from fslviz.progress import progress
from fslviz.workspace import workspace_of

_M_ARENA_MAX = -8  # of glibc's malloc.h


def prepare_for_class() -> None:
    """Visitors can neither download nor store, and all of them will open the same lesson at once."""
    if platform.libc_ver()[0] == "glibc":
        # Limit glibc to one arena: one for each thread costs about 600 MB.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    for opened in (DATASETS.workspace(each.name) for each in DATASETS.at_launch):
        opened.prepare()
        if LAUNCH.models:
            vectors = opened.providers.vectors
            workspace_of(opened.dataset, vectors=vectors, model=LAUNCH.models, seen_classes="skip").prepare()
    threading.Thread(target=_compile_umap, daemon=True).start()
    with progress("Preparing the lessons", len(LESSONS), "lesson") as advance:
        for number in range(1, len(LESSONS) + 1):
            lesson(number, umap=False)
            advance(1)


def _compile_umap() -> None:
    with suppress(FslvizError):  # The first visitor who asks for it will be told.
        project(np.random.default_rng(0).normal(size=(80, 50)).astype(np.float32), "umap")

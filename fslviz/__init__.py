"""fslviz: an explorer for few-shot image classification under data shift.

>>> import fslviz
>>> demo = fslviz.open("demo")
>>> episode = demo.episode(way=5, shot=1)
>>> fslviz.episode_board(demo, episode, demo.run("gpn", episode))
<fslviz figure: board>
"""

import os

import lazy_loader

__version__ = "0.2.0"

# Without huge pages, torch spends most of its time on a large table in page faults. It reads this at its first tensor.
if os.access("/sys/kernel/mm/transparent_hugepage", os.F_OK):
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

# The public names are in __init__.pyi. Each is imported on first use, so that the command line starts without torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

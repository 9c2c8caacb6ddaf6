"""An edit that touches none of the first pictures must still end the cached features."""

import subprocess
import sys

import pytest

from fslviz.features.fingerprints import fingerprint

CODE = """
from functools import partial
import numpy as np, torch
from torchvision import transforms as v1
from torchvision.transforms import v2

LIMIT, ANGLES = 500, np.zeros(2000)
def helper(picture): return picture.rotate(90 + ANGLES[1000])
def f(picture, turn=True):
    return [helper(each) for each in [picture]][0] if picture.width in {LIMIT, "a", "b"} else picture
class Turn:
    def __call__(self, picture): return f(picture)
class Net(torch.nn.Module):
    @torch.no_grad()
    def forward(self, inputs): return f(inputs)
"""
HOLDERS = [
    "v1.Compose([v1.Lambda(f), v1.ToTensor()])",
    "v2.Compose([v2.Lambda(lambda picture: f(picture))])",
    "v1.Compose([v1.Compose([partial(f, turn=False)])])",
    "v1.Compose([Turn()])",
    "Turn().__call__",
    "torch.nn.Sequential(Net())",
]
EDITS = [
    ("else picture", "else None"),
    ("(90", "(180"),
    ("= 500", "= 400"),
    ("np.zeros(2000)", "np.eye(2000)[1000]"),
]


def made(code, holder):
    exec(code, scope := {"__name__": "mine"})
    return fingerprint(eval(holder, scope))


@pytest.mark.parametrize("holder", HOLDERS)
def test_an_edit_anywhere_inside_changes_it_and_a_comment_does_not(holder):
    assert made(CODE, holder) == made(f"# a comment\n{CODE}", holder)
    assert len({made(code, holder) for code in (CODE, *(CODE.replace(*edit) for edit in EDITS))}) == 5


def test_it_is_the_same_in_another_process():
    script = f"{CODE}\nfrom fslviz.features.fingerprints import fingerprint\nprint(fingerprint([{', '.join(HOLDERS)}]))"
    first, second = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert first == second

"""Segmentation masks among the pictures, known by their content and by having a picture that they belong to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from fslviz.data.files import Files
from fslviz.data.findings import cached_rows
from fslviz.data.held_pictures import spread
from fslviz.data.images import decode
from fslviz.data.names import words_in
from fslviz.errors import FslvizError
from fslviz.progress import progress

_MASK_FOLDER = re.compile(r"(^|/)(?:masks?|segmentations?)/", re.IGNORECASE)
_LEAST_SHARE, _MOST_TRAITS = 0.05, 24  # of the files that share a trait, and of the traits that are tried
_FLAT, _FEW_COLOURS, _BLACK, _SIDE = 0.85, 8, 8, 128


def masks_among(files: Files, names: Sequence[str], keep_folders: bool = False) -> set[str]:
    """Masks share an extension, a word or a folder. A few files of each such trait are looked at first.

    With `keep_folders`, the user has said what the folders mean, so only masks beside their pictures count.
    """
    by_trait, by_subject, masks = (
        defaultdict(list),
        defaultdict(list),
        set() if keep_folders else _called_masks(names),
    )
    siblings = defaultdict(set)
    for name in names:
        *folders, file = name.split("/")
        stem, extension = posixpath.splitext(file)
        words = [word for word in words_in(stem) if not word.isdecimal()]
        traits = {
            extension.lower(),
            *words[:1],
            *words[-1:],
            *(f"{each}/" for each in folders if not keep_folders),
        }
        for trait in traits:
            by_trait[trait].append(name)
        for subject in _subjects(name):
            by_subject[subject].append(name)
        siblings[tuple(folders[:-1])].update(folders[-1:])
    classes = {f"{folder}/" for own in siblings.values() if len(own) > 2 for folder in own}
    traits = {trait for trait, own in by_trait.items() if _LEAST_SHARE <= len(own) / len(names) < 1} - classes
    with cached_rows("masks", files.location) as known:

        def look(name: str) -> list:
            if known.get(name, [None])[0] != (stamp := files.stamp(name)):
                known[name] = [stamp, *_described(files, name)]
            return known[name][1:]

        def has_picture(name: str, own: set[str]) -> bool:
            flat, dark, _, size = look(name)
            others = [
                each for subject in _subjects(name) if flat for each in by_subject[subject] if each not in own
            ]
            others.sort(key=lambda each: -SequenceMatcher(None, each[::-1], name[::-1]).quick_ratio())
            # Away from its picture, a flat drawing on white is more likely a sketch of it.
            others = [
                each
                for each in others
                if posixpath.dirname(each) == posixpath.dirname(name) or (dark and not keep_folders)
            ]
            return any(not (theirs := look(each))[0] and theirs[3] == size for each in others[:4])

        for trait in sorted(traits, key=lambda trait: (-len(by_trait[trait]), trait))[:_MOST_TRAITS]:
            sample, own = spread(by_trait[trait]), set(by_trait[trait])
            if not own <= masks and look(sample[len(sample) // 2])[0] | look(sample[0])[0]:
                paired = [name for name in sample if has_picture(name, own)]
                if 2 * len(paired) > len(sample) and any(look(name)[2] for name in paired):
                    with progress("Checking the masks", len(own), "image") as advance:
                        for name in own:
                            masks |= {name} if look(name)[0] else set()
                            advance(1)
    return masks


def _called_masks(names: Sequence[str]) -> set[str]:
    """A folder such as CUB's `segmentations`, which repeats the files of `images`, need not be looked into."""
    stems = {name: posixpath.splitext(name)[0] for name in names}
    pictures = {name: _MASK_FOLDER.sub(r"\1images/", stem, 1) for name, stem in stems.items()}
    every = set(stems.values())
    return {name for name, stem in pictures.items() if stem != stems[name] and stem in every}


def _subjects(name: str) -> set[tuple[str, ...]]:
    """What a mask's name shares with its picture's: the numbers, or all the words but one at either end."""
    words = tuple(words_in(posixpath.splitext(posixpath.basename(name))[0]))
    return {words, words[1:], words[:-1], tuple(filter(str.isdecimal, words))} - {()}


def _described(files: Files, name: str) -> list:
    """Whether it is a few flat colours, whether its border is black, whether it shows anything, and its shape."""
    try:
        image = decode(files.read(name), _SIDE)
    except FslvizError:
        return [False, False, False, 0]
    step = max(1, min(image.size) // _SIDE)
    colours = np.asarray(image)[::step, ::step].astype(np.int32)
    codes = colours @ (1 << 16, 1 << 8, 1)
    counts = np.sort(np.unique(codes, return_counts=True)[1])
    flat = (
        counts[-_FEW_COLOURS:].sum() >= _FLAT * codes.size
        and (codes[:, 1:] == codes[:, :-1]).sum() >= _FLAT * codes[:, 1:].size
    )
    border = np.concatenate([colours[0], colours[-1], colours[:, 0], colours[:, -1]])
    return [
        bool(flat),
        bool(np.median(border) < _BLACK),
        len(counts) > 1,
        round(image.width / image.height, 1),
    ]

"""Find segmentation masks among the pictures, by their flat colours and by the pictures that they belong to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from fslviz.data.files import Files
from fslviz.data.findings import cached_rows
from fslviz.data.held_pictures import spread
from fslviz.data.images import decode
from fslviz.data.names import words_in
from fslviz.errors import FslvizError
from fslviz.progress import progress

_MASK_FOLDER = re.compile(r"(^|/)(?:masks?|segmentations?)/", re.IGNORECASE)
_LEAST_SHARE, _MOST_TRAITS = 0.05, 24  # a trait's least share of the files, and the most traits to try
_FLAT, _FEW_COLOURS, _BLACK, _SIDE = 0.85, 8, 8, 128
_RINGING = 24  # how far JPEG moves a flat colour near an edge, in grey levels
_CODE = (1 << 16, 1 << 8, 1)  # makes one number of a colour
_STEPS = [(down, across) for down in (-5, 0, 5) for across in (-5, 0, 5) if down or across]  # in pixels


class _Looks(NamedTuple):
    flat: bool = False  # It has a few flat colours.
    dark: bool = False  # Its border is black.
    shows_something: bool = False
    lines: bool = False  # What it shows is thin strokes, and not regions.
    crisp: bool = False  # Its edges are not smoothed, as those of icons and drawings are.
    aspect: float = 0


def masks_among(files: Files, names: Sequence[str], keep_folders: bool = False) -> set[str]:
    """Return the names that are masks. Files that share an extension, a word or a folder are judged by a sample.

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
    tops = siblings.get((), set())
    classes |= {word for folder in tops for word in words_in(folder) if len(tops) > 2}
    traits = {trait for trait, own in by_trait.items() if _LEAST_SHARE <= len(own) / len(names) < 1} - classes
    with cached_rows("masks", files.location) as known:

        def look(name: str) -> _Looks:
            if known.get(name, [None])[0] != (stamp := files.stamp(name)):
                known[name] = [stamp, *_looks_of(_pixels(files, name))]
            return _Looks(*known[name][1:])

        def is_mask_of(name: str, picture: str) -> bool:
            own, theirs, words, their_words = look(name), look(picture), {*_words(name)}, {*_words(picture)}
            beside = posixpath.dirname(name) == posixpath.dirname(picture)
            if beside and words >= their_words:
                return True
            if not (own.dark or own.crisp):
                return False
            # Away from its picture, a flat drawing on white is more likely a sketch of it.
            of_one_class = (
                name.split("/")[:-2] == picture.split("/")[:-2] and len(siblings) > 1 and not own.lines
            )
            if own.aspect != theirs.aspect or not (
                beside or ((own.dark or of_one_class) and not keep_folders)
            ):
                return False
            # Strokes may be a drawing that only shares a running number with the picture.
            return (
                not own.lines or words > their_words or _traces(_pixels(files, name), _pixels(files, picture))
            )

        def has_picture(name: str, own: set[str]) -> bool:
            subjects = sorted(_subjects(name)) if look(name).flat else []
            others = [each for subject in subjects for each in by_subject[subject] if each not in own]
            others.sort(key=lambda each: -SequenceMatcher(None, each[::-1], name[::-1]).quick_ratio())
            nearest = [each for each in others if posixpath.dirname(each) == posixpath.dirname(name)][
                :2
            ] + others[:4]
            photographs = [each for each in nearest if not look(each).flat]
            return any(is_mask_of(name, each) for each in photographs[: 1 if look(name).lines else None])

        for trait in sorted(traits, key=lambda trait: (-len(by_trait[trait]), trait))[:_MOST_TRAITS]:
            sample, own = spread(by_trait[trait]), set(by_trait[trait])
            if not own <= masks and look(sample[len(sample) // 2]).flat | look(sample[0]).flat:
                paired = [name for name in sample if has_picture(name, own)]
                if 2 * len(paired) > len(sample) and any(look(name).shows_something for name in paired):
                    with progress("Checking the masks", len(own), "image") as advance:
                        for name in own:
                            masks |= {name} if look(name).flat else set()
                            advance(1)
    return masks


def _called_masks(names: Sequence[str]) -> set[str]:
    """Return the files in a mask folder, such as CUB's `segmentations`, that repeat the names in `images`."""
    stems = {name: posixpath.splitext(name)[0] for name in names}
    pictures = {name: _MASK_FOLDER.sub(r"\1images/", stem, 1) for name, stem in stems.items()}
    every = set(stems.values())
    return {name for name, stem in pictures.items() if stem != stems[name] and stem in every}


def _words(name: str) -> tuple[str, ...]:
    return tuple(words_in(posixpath.splitext(posixpath.basename(name))[0]))


def _subjects(name: str) -> set[tuple[str, ...]]:
    """Return what a mask's name may share with its picture's: the numbers, or all the words but one at either end."""
    words, whole_numbers = _words(name), re.findall(r"(?<![^\W_])\d+(?![^\W_])", posixpath.basename(name))
    return {words, words[1:], words[:-1], tuple(filter(str.isdecimal, words)), tuple(whole_numbers)} - {()}


def _pixels(files: Files, name: str) -> np.ndarray:
    try:
        image = decode(files.read(name), _SIDE)
    except FslvizError:
        return np.zeros((0, 0, 3), np.int32)
    step = max(1, min(image.size) // _SIDE)
    colours = np.asarray(image)[::step, ::step].astype(np.int32)
    return _without_ringing(colours) if name.lower().endswith((".jpg", ".jpeg")) else colours


def _without_ringing(colours: np.ndarray) -> np.ndarray:
    """Restore the few distinct colours of a mask that was saved as JPEG. Other pictures stay as they are."""
    _, first, counts = np.unique(colours @ _CODE, return_index=True, return_counts=True)
    snapped, near, levels = colours.copy(), np.zeros(colours.shape[:2], bool), 0
    for place in np.argsort(-counts)[:_FEW_COLOURS]:
        level = colours.reshape(-1, 3)[first[place]]
        distances = np.abs(colours - level).max(axis=2)
        if counts[place] > 0.005 * near.size and not (near & (distances < 2 * _RINGING)).mean() > 0.005:
            snapped[distances < _RINGING], near, levels = level, near | (distances < _RINGING), levels + 1
    return snapped if levels > 1 and near.mean() > 0.95 else colours


def _ink(colours: np.ndarray) -> np.ndarray:
    """Return where the picture differs from its border."""
    border = np.concatenate([colours[0], colours[-1], colours[:, 0], colours[:, -1]])
    return (colours != np.median(border, axis=0)).any(axis=2)


def _looks_of(colours: np.ndarray) -> _Looks:
    if not colours.size:
        return _Looks()
    codes, ink = colours @ _CODE, _ink(colours)
    counts = np.sort(np.unique(codes, return_counts=True)[1])
    smooth = (codes[:, 1:] == codes[:, :-1]).sum() >= _FLAT * codes[:, 1:].size
    inside = ink & np.all([np.roll(ink, step, axis) for step in (-2, 2) for axis in (0, 1)], axis=0)
    return _Looks(
        bool(smooth and counts[-_FEW_COLOURS:].sum() >= _FLAT * codes.size),
        bool(colours[~ink].sum() < _BLACK * colours[~ink].size),
        len(counts) > 1,
        bool(inside.sum() < 0.2 * ink.sum()),
        len(counts) <= _FEW_COLOURS,
        round(colours.shape[1] / colours.shape[0], 1),
    )


def _traces(strokes: np.ndarray, picture: np.ndarray) -> bool:
    """Return whether the picture is darkest or brightest just under the strokes, as it is along a crack or a vessel."""
    rows, columns = (
        np.arange(own) * theirs // own
        for own, theirs in zip(strokes.shape[:2], picture.shape[:2], strict=True)
    )
    grey, ink = picture.mean(axis=2)[np.ix_(rows, columns)], _ink(strokes)
    moved = [grey[np.roll(ink, step, (0, 1))].mean() for step in _STEPS]
    return not min(moved) <= grey[ink].mean() <= max(moved)

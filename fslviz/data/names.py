"""Compare and parse names, allowing for the ways in which people vary them."""

import re
import unicodedata
from collections.abc import Collection

import pandas as pd

OWN_DATA = "your data"  # the name of a data set that was given in memory
OWN_DOMAIN = "yours"  # the domain of a picture that a visitor adds to an episode
OWN_PICTURES = "your pictures"  # the name of the data set that `classify` makes

_SPLIT_WORDS = {  # These name a split inside a longer name too, as in `clipart_train.txt`.
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
_SPLIT_NAMES = {
    "train": ("base", "trainval", "metatrain", "metatraining", "imagesbackground"),
    "val": ("dev", "metaval", "metavalidation"),
    "test": ("novel", "metatest", "metatesting", "imagesevaluation"),
}
_SPLIT_OF_WORD = {word: split for split, words in _SPLIT_WORDS.items() for word in words}
_SPLIT_OF = _SPLIT_OF_WORD | {name: split for split, names in _SPLIT_NAMES.items() for name in names}
_BESIDE_A_SPLIT = re.compile("(image|img|picture|photo|file|set|dataset|split)s?|data|seg")
_NO_VALUE = re.compile(
    r"|-1|\?+|-+|n/a|nan|null|<na>|#[a-z/0 ]+[!?]|#n/?[avdb]|err:\d+"  # as pandas and spreadsheets write it
    r"|(un ?labell?ed|unsorted|unclassified|no ?label|to ?(sort|label))( (images|data|photos))?"
)


def name_key(name: str) -> str:
    """Return a key that ignores letter case, spaces against underscores, and how accents are stored."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name).casefold()).strip()


def value_key(name: str) -> str:
    """Return a key like `name_key`'s that also equates the forms of a whole number: 7, 007 and 7.0, but not 7,000."""
    number = re.fullmatch(r"(-?)0*(\d+)(?:[.,](?!000$)0+)?", name.strip())
    return number[1] + number[2] if number else name_key(name)


def words_in(name: str) -> list[str]:
    """Split a name into lower-case words and numbers: `trainLabels_v2` gives train, labels, v and 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def means_no_value(name: str) -> bool:
    return bool(_NO_VALUE.fullmatch(value_key(name)))


def split_named(name: str) -> str | None:
    """Return the split that a cell or folder names, or None. `train_images` names one; `train_station` does not."""
    words = words_in(name)
    telling = [word for word in words if not _BESIDE_A_SPLIT.fullmatch(word)]
    return _SPLIT_OF.get("".join(words)) or _SPLIT_OF.get("".join(telling))


def split_mentioned(name: str) -> str | None:
    """Return the split that a name mentions among other words, as `test-00000-of-00002` does, or None."""
    splits = {_SPLIT_OF_WORD[word] for word in words_in(name) if word in _SPLIT_OF_WORD}
    return splits.pop() if len(splits) == 1 else split_named(name)


def respellings(names: pd.Series) -> dict[str, str]:
    """Map each rarer spelling of a name to the usual one. Single letters stay apart: "a" is not "A"."""
    usual: dict[str, str] = {}
    commonest_first = names.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    plain_numbers_first = sorted(commonest_first, key=lambda name: not name.isdecimal())
    spelled = {
        name: usual.setdefault(value_key(name), name)
        for name in plain_numbers_first
        if len(name) > 1 or name.isdecimal()
    }
    return {name: spelling for name, spelling in spelled.items() if name != spelling}


def names_joined_by(separator: str, text: str, known: Collection[str]) -> list[str]:
    """Split a list whose `known` names may hold the separator themselves. The longest match wins."""
    pieces, names = text.split(separator), []
    while pieces:
        count = next((n for n in range(len(pieces), 1, -1) if separator.join(pieces[:n]).strip() in known), 1)
        names.append(separator.join(pieces[:count]).strip())
        pieces = pieces[count:]
    return list(dict.fromkeys(filter(None, names)))


def some(names: list[str], most: int = 3) -> str:
    """Return the first few names in quotes, and a count of the rest, for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(shortened(name)) for name in names[:most]) + rest


def shortened(text: str, most: int = 60) -> str:
    """Cut the middle out of a long text, so that no cell of a table can flood a message."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"

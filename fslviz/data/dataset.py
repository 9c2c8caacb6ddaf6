"""A data set: one table of images, one of classes, and a way to reach the pictures."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fslviz.data import framing
from fslviz.data.images import data_uri
from fslviz.data.scientific import Scales
from fslviz.data.tables.columns import Columns
from fslviz.errors import require_choice
from fslviz.storage import digest, key_of

SPLITS = ("train", "val", "test")
ONE_DOMAIN = "all"
THUMBNAIL_PIXELS, _PARTS_NAMED = 96, 8
FEWEST_TO_TRAIN = {"train": 8, "val": 2}  # the fewest classes in each split

# Equal values in one of these columns of `images` put pictures into one group. A blank links to nothing.
_LINKS = ("group", "turned", "near_twin")

PictureReader = Callable[[int, int], Image.Image]
"""A function from a row and a least size in pixels to the picture."""
Domains = str | tuple[str, ...] | None
"""One domain, several, or None for all."""


@dataclass(frozen=True)
class OwnInputs:
    """The tensors and transforms of a user's torch `Dataset`, which their own module expects as inputs."""

    tensor: Callable[[str], Any]  # returns the tensor for an image's name
    # Turns a picture into such a tensor, if all parts share one transform.
    transform: Callable[[Image.Image], Any] | None
    transforms: list[Any]  # the transforms of all the `Dataset`'s parts


@dataclass
class Report:
    """A record of how a data set was read: what gave its labels, and what was skipped or left unused."""

    layout: str = ""  # what gave the labels, in words that follow "Labels come from"
    notes: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # (file, reason)
    tables: list[str] = field(default_factory=list)  # the tables that were used
    columns: Columns | None = None  # of the first table that lists the pictures
    groups: str = ""  # what gave the groups, such as a column
    # Maps each part of the input, such as "the column 'age' of labels.csv", to its role, or to "" if it is unused.
    parts: dict[str, str] = field(default_factory=dict)
    # The scales by which pictures of more than 8 bits are mapped to 8.
    scales: Scales = field(default_factory=dict)

    def unused_parts(self) -> list[str]:
        """Return a sentence on the columns, bands and pages that are not used, if there are any."""
        unused = [part for part, role in self.parts.items() if not role]
        more = f"; and {len(unused) - _PARTS_NAMED:,} more" if unused[_PARTS_NAMED:] else ""
        return [f"Not used: {'; '.join(unused[:_PARTS_NAMED])}{more}."] if unused else []


@dataclass(frozen=True, eq=False)
class Dataset:
    """A data set as fslviz understood it. Images are known by their row in `images`, classes by theirs in `classes`.

    Attributes:
        name: Of the folder or file.
        images: `name`, `label`, `domain`, `digest` and any `group`. Data from memory also has
            each image's `index` there.
        classes: `label`, `synset`, `split` and `title`.
        report: What gave the labels (`layout`), `notes`, and the files that were `skipped`, each with its reason.
    """

    name: str
    images: pd.DataFrame  # name, label ("" if unknown), domain, digest, and any of `_LINKS` and `original`
    classes: (
        pd.DataFrame
    )  # label, synset ("" if none), split, any wording, and with senses: title, sense_from
    picture: PictureReader | None
    side: int  # the typical picture's shorter side, in pixels
    report: Report = field(default_factory=Report)
    features: dict[str, np.ndarray] = field(default_factory=dict)  # the user's own, by name
    # Domains made by transforming the originals. The table then repeats the originals once for each.
    synthetic: tuple[str, ...] = ()
    setting: str | None = None  # see targets.py
    target: str | None = None
    own_inputs: OwnInputs | None = None
    # Gives each image's found style. Those then stand as the domains of data that names none.
    find_styles: Callable[[], np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"Dataset({self.describe()})"

    def describe(self) -> str:
        """Describe the data set's size, splits and domains in words."""
        splits = ", ".join(f"{len(rows)} {split}" for split in SPLITS if len(rows := self.classes_in(split)))
        if self.find_styles or len(self.domains) == 1:
            domains = "no named domains" if self.find_styles else "one domain"
        else:
            domains = f"domains {', '.join(map(self.domain_title, self.domains))}"
        return f"{self.name}: {len(self):,} images, {len(self.labels):,} classes ({splits}), {domains}"

    def describe_reading(self) -> str:
        return f"{self.describe()}. Labels come from {self.report.layout}."

    def account(self) -> pd.DataFrame:
        """List everything in the input with its `use`: the files, and each column, band, page and part of an item."""
        left_out = Counter(re.sub(r" \(.*\)$", "", reason) for _, reason in self.report.skipped)
        kind = "pictures" if self.picture else "rows"
        rows = [(f"{len(self) // (1 + len(self.synthetic)):,} {kind}", "the data set's images")]
        rows += [
            (f"{count:,} {'file' if count == 1 else 'files'}", f"not used: {why}")
            for why, count in left_out.items()
        ]
        rows += [(part, role or "not used") for part, role in self.report.parts.items()]
        return pd.DataFrame(rows, columns=["part", "use"])

    def domain_title(self, domain: str) -> str:
        if self.find_styles and domain != ONE_DOMAIN:
            return f"{domain} (found)"
        return f"{domain} (synthetic)" if domain in self.synthetic else domain

    @cached_property
    def labels(self) -> list[str]:
        return self.classes["label"].tolist()

    @cached_property
    def titles(self) -> list[str]:
        """The classes' names as figures show them."""
        return self.classes.get("title", self.classes["label"]).tolist()

    @cached_property
    def domain_names(self) -> pd.Series:
        """The name of each image's domain, or of its found style."""
        if self.find_styles and (styles := self.find_styles()).any():
            return "style " + pd.Series(styles + 1, self.images.index, name="domain").astype(str)
        return self.images["domain"]

    @cached_property
    def domains(self) -> list[str]:
        names = self.domain_names.unique()
        return list(names) if self.synthetic else sorted(names)

    @cached_property
    def class_of(self) -> np.ndarray:
        """For each image, its row in `classes`, or −1 if its class is unknown."""
        return pd.Index(self.labels).get_indexer(self.images["label"])

    @cached_property
    def domain_of(self) -> np.ndarray:
        """For each image, its place in `domains`."""
        return pd.Index(self.domains).get_indexer(self.domain_names)

    @cached_property
    def fingerprint(self) -> str:
        """A digest that changes with any image, label, domain or split."""
        images = self.images[["digest", "label", "domain"]].to_csv(lineterminator="\n")
        return digest((images + self.classes[["label", "split"]].to_csv(lineterminator="\n")).encode())

    @cached_property
    def draws_key(self) -> str:
        """A key for everything that decides a fit: the `fingerprint`, and which pictures count as copies."""
        return key_of(self.fingerprint, digest(self._first_copies.astype("<i8").tobytes()))

    def has_same_images(self, other: "Dataset") -> bool:
        """Return whether each row has the same class, and the same image or path, in both. Features may differ."""
        if other.images is self.images:
            return True
        same_rows = np.array_equal(other.class_of, self.class_of)
        return same_rows and (
            np.array_equal(other.digests, self.digests) or other.images["name"].equals(self.images["name"])
        )

    @cached_property
    def labelled(self) -> bool:
        """Whether every image has a class. It is False for a folder of pictures to classify."""
        return bool((self.class_of >= 0).all())

    @property
    def trainable(self) -> bool:
        """Whether there are enough train and val classes to fit and validate an adapter."""
        return all(len(self.classes_in(split)) >= count for split, count in FEWEST_TO_TRAIN.items())

    def classes_in(self, split: str) -> np.ndarray:
        require_choice("split", split, SPLITS)
        return self._classes_by_split[split]

    def rows_in(self, split: str) -> np.ndarray:
        return np.flatnonzero(np.isin(self.class_of, self.classes_in(split)))

    def pool(self, class_id: int, domain: Domains = None) -> np.ndarray:
        """Return the rows of a class's images that episodes draw from: in one domain, in several, or in all."""
        if isinstance(domain, tuple) and (class_id, domain) not in self._pools:
            rows = np.concatenate([self.pool(class_id, each) for each in domain])
            rows = rows[np.argsort(self.digests[rows], kind="stable")]  # as for mixed domains
            self._pools[class_id, domain] = np.sort(
                rows[np.unique(self._first_copies[rows], return_index=True)[1]]
            )
        return self._pools.get((class_id, domain), np.empty(0, dtype=np.int64))

    def original_of(self, rows: np.ndarray) -> np.ndarray:
        """Return an id for each row that is equal for copies of a picture: saved again, resized or synthetic."""
        return self._first_copies[rows % (len(self) // (1 + len(self.synthetic)))]

    @cached_property
    def group_of(self) -> np.ndarray:
        """For each image, the number of its group. No group is in both the support and the queries of an episode.

        A group has the pictures that the data names together, such as one patient's, and all the copies of those.
        """
        count = len(self) // (
            1 + len(self.synthetic)
        )  # A synthetic domain repeats the originals, row for row.
        rows, firsts = np.arange(count), [self._first_copies[:count]]
        for _, names in self.images[:count].filter(_LINKS).items():
            _, first, codes = np.unique(names.factorize()[0], return_index=True, return_inverse=True)
            firsts.append(np.where(names == "", rows, first[codes]))
        links = coo_array(
            (np.ones(count * len(firsts)), (np.tile(rows, len(firsts)), np.concatenate(firsts))),
            (count, count),
        )
        return np.tile(connected_components(links, directed=False)[1], 1 + len(self.synthetic))

    @cached_property
    def has_groups(self) -> bool:
        """Whether any group holds different pictures, and not only copies of one."""
        return bool(self.group_of.max() + 1 < len(np.unique(self.original_of(np.arange(len(self))))))

    def drawn_classes(self, split: str) -> np.ndarray:
        """Return the classes of a split that episodes draw from. A class with only one group is left out."""
        classes = self.classes_in(split)
        return classes[self._group_counts[classes] > 1] if self.has_groups else classes

    @cached_property
    def _group_counts(self) -> np.ndarray:
        groups = pd.Series(self.group_of[self.drawable]).groupby(self.class_of[self.drawable]).nunique()
        return groups.reindex(range(len(self.labels)), fill_value=0).to_numpy()

    @cached_property
    def drawable(self) -> np.ndarray:
        """A mask of the images that episodes may use."""
        return drawable(self.images).to_numpy()

    def only(self, rows: np.ndarray) -> "Dataset":
        """Return a data set of only these images and their classes. Synthetic domains become ordinary ones."""
        images, picture = self.images.iloc[rows].reset_index(drop=True), self.picture
        return replace(
            self,
            images=images,
            classes=self.classes[self.classes["label"].isin(images["label"])].reset_index(drop=True),
            picture=picture and (lambda row, size: picture(int(rows[row]), size)),
            features={name: array[rows] for name, array in self.features.items()},
            synthetic=(),
            find_styles=None,
            own_inputs=None if self.synthetic else self.own_inputs,
        )

    def counts(self) -> pd.DataFrame:
        """Count the images of each class (rows) in each domain (columns)."""
        known = self.images.assign(domain=self.domain_names)[self.class_of >= 0]
        return pd.crosstab(known["label"], known["domain"]).reindex(
            index=self.labels, columns=self.domains, fill_value=0
        )

    def duplicates(self) -> pd.DataFrame:
        """List each image that repeats another: byte for byte, saved again, resized, mirrored or turned.

        The two are never on opposite sides of an episode.
        """
        firsts, turned = self._first_copies, self.images.get("turned", pd.Series("", self.images.index))
        if (turned != "").any():
            places = pd.Series(firsts).groupby(
                [turned.to_numpy(), np.arange(len(self)) * (1 + len(self.synthetic)) // len(self)]
            )
            firsts = np.where(turned == "", firsts, places.transform("first"))
        images, first = self.images[["name", "label"]], self.images.iloc[firsts]
        table = images.assign(same_as=first["name"].to_numpy(), its_label=first["label"].to_numpy())
        return table[firsts != np.arange(len(self))].reset_index(drop=True)

    def thumbnail(self, row: int) -> str | None:
        """Return a small square picture of the image as a data URI, or None if the data has no pictures."""
        return self._thumbnail(int(row)) if self.picture else None

    @cached_property
    def _thumbnail(self) -> Callable[[int], str]:
        """A cached function from a row to its thumbnail. The cache is freed with the data set."""
        picture = self.picture
        assert picture
        if hasattr(picture, "thumbnail"):  # A reader may have them ready.
            return picture.thumbnail
        return lru_cache(20_000)(
            lambda row: data_uri(framing.thumbnail(picture(row, THUMBNAIL_PIXELS), THUMBNAIL_PIXELS))
        )

    @cached_property
    def digests(self) -> np.ndarray:
        return self.images["digest"].to_numpy()

    @cached_property
    def picture_keys(self) -> list[str]:
        """Each picture's key in the feature cache: its digest, plus any scale that maps it to 8 bits."""
        return (
            [key_of(each, self.report.scales) for each in self.digests]
            if self.report.scales
            else self.digests.tolist()
        )

    @cached_property
    def _classes_by_split(self) -> dict[str, np.ndarray]:
        return {split: np.flatnonzero(self.classes["split"] == split) for split in SPLITS}

    @cached_property
    def _first_copies(self) -> np.ndarray:
        """For each image, the row of the best copy of its picture."""
        originals = _originals(self.images)
        best_first = np.argsort((originals != self.images["digest"]).to_numpy(), kind="stable")
        return (
            pd.Series(best_first, best_first)
            .groupby(originals.to_numpy()[best_first])
            .transform("first")
            .sort_index()
            .to_numpy()
        )

    @cached_property
    def _pools(self) -> dict[tuple[int, Domains], np.ndarray]:
        table = self.images[["digest"]].assign(
            domain=self.domain_names, class_id=self.class_of, picture=self._first_copies
        )
        table = table.reset_index(drop=True)[self.drawable]
        # Of a picture's copies in several domains, the digest picks one, so that mixed episodes stay mixed.
        mixed = table.sort_values("digest").drop_duplicates("picture").sort_index()
        return {
            **{
                (class_id, None): rows.to_numpy(copy=True)
                for class_id, rows in mixed.groupby("class_id").groups.items()
            },
            **{
                key: rows.to_numpy(copy=True)
                for key, rows in table.groupby(["class_id", "domain"]).groups.items()
            },
        }


def drawable(images: pd.DataFrame) -> pd.Series:
    """Return a mask of the images that episodes may use: one copy of a picture in each domain.

    A file that is in two classes is left out, because its true class is unknown.
    """
    labels = images["label"].where(images["label"] != "").groupby(images["digest"]).transform("nunique")
    once = images[~images["digest"].duplicated() & (labels < 2)]
    originals = _originals(once)
    best_first = once.assign(original=originals, is_copy=originals != once["digest"]).sort_values(
        "is_copy", kind="stable"
    )
    return pd.Series(
        images.index.isin(best_first.drop_duplicates(["original", "domain"]).index), images.index
    )


def _originals(images: pd.DataFrame) -> pd.Series:
    return images.get("original", images["digest"])

"""Read features that the user's own model made, from an `.npz` or a dict of arrays."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from fslviz.data.dataset import PictureReader, Report
from fslviz.data.files import Files, Folder, open_zip
from fslviz.data.labels import settle_labels
from fslviz.data.names import some, split_named
from fslviz.data.readers import Listing
from fslviz.data.readers.locating import Locator
from fslviz.data.survey import picture_reader, survey
from fslviz.data.tables.columns import GROUP_HEADINGS, heading_key
from fslviz.errors import FslvizError
from fslviz.storage import digest

MAX_DIMENSIONS = 16_384
_NAMES = {  # of the array in each role, best first
    "features": ("features", "feature", "embeddings", "embedding", "feats", "x"),
    "label": ("labels", "label", "targets", "target", "y"),
    "domain": ("domains", "domain"),
    "group": (*GROUP_HEADINGS, *(f"{heading}s" for heading in GROUP_HEADINGS)),
    "split": ("splits", "split"),
    "path": ("paths", "path", "files", "filenames", "file_names", "image_paths"),
}
# Within 2 to the power of plus or minus this, float32 holds a number with room to spare.
_SAFE_EXPONENT = 100


def read_features(path: Path, columns: Mapping[str, str]) -> Listing:
    open_zip(path, path.name).close()
    with np.load(path, allow_pickle=False) as file:

        def load(key: str) -> np.ndarray:
            try:
                return np.asarray(file[key])
            except (ValueError, zipfile.BadZipFile, zlib.error, EOFError) as error:
                fault = (
                    "is a pickle, which fslviz never loads. Save it as plain numbers, or with .astype(str)"
                    if "pickle" in str(error)
                    else "is damaged. Save it again"
                )
                raise FslvizError(f"In {path.name}, {key!r} {fault}.") from error

        return read_arrays(file.files, load, columns, Folder(path.parent), path.name)


def read_arrays(
    keys: Iterable[str],
    load: Callable[[str], np.ndarray],
    columns: Mapping[str, str],
    files: Files,
    title: str,
) -> Listing:
    """Read features and labels from named arrays. Only those with a role are loaded, and `columns` may name them."""
    keys = list(keys)
    by_lower = (
        {heading_key(key): key for key in keys}
        | {key.lower(): key for key in keys}
        | {key: key for key in keys}
    )
    roles = {}
    for role, names in _NAMES.items():
        wanted = columns.get(role)
        if wanted and wanted not in by_lower:
            raise FslvizError(f"{title} has no array {wanted!r}. It has {some(keys, 8)}.")
        if name := wanted if wanted is not None else next((name for name in names if name in by_lower), None):
            roles[role] = by_lower[name]
    named = {key[len("features_") :]: key for key in keys if re.match("(?i)features_", key)}
    if "features" in columns:
        named = {}
    if "features" in roles and (not named or roles["features"].lower() == "features"):
        named["features"] = roles["features"]
    roles.pop("features", None)
    if not named or "label" not in roles:
        raise FslvizError(
            f"{title} needs the arrays 'features' (or 'features_NAME') and 'labels', and has {some(keys, 8)}. "
            "--columns features=ARRAY,label=ARRAY names others."
        )
    count = len(np.atleast_1d(load(roles["label"])))
    rows = pd.DataFrame({role: texts_of(load(key), key, count, title) for role, key in roles.items()})
    if "split" in rows:
        if unknown := [value for value in rows["split"].unique() if not split_named(value)]:
            raise FslvizError(f"In {title}, the splits {some(unknown)} are not train, val or test.")
        rows["split"] = rows["split"].map(split_named)
    report = Report(f"the array {roles['label']!r}")
    report.groups = f"the array {roles['group']!r}" if "group" in roles else ""
    uses = {key: f"{role}s" for role, key in roles.items()} | dict.fromkeys(named.values(), "features")
    report.parts = {f"the array {key!r}": uses.get(key, "") for key in keys}
    # In the file's order, on which the rows' digests depend.
    features = {name: load(key) for name, key in sorted(named.items(), key=lambda each: keys.index(each[1]))}
    return features_listing(rows.rename(columns={"path": "name"}), features, report, files, title)


def features_listing(
    rows: pd.DataFrame, features: Mapping[str, np.ndarray], report: Report, files: Files, title: str
) -> Listing:
    """Check the features, and build their listing.

    `rows` has a row for each vector: its `label`, any `domain`, `group` and `split`, and any path as its `name`.
    """
    checked = {name: checked_features(array, name, len(rows), title) for name, array in features.items()}
    has_paths = "name" in rows and rows["name"].ne("").any()
    images = rows.assign(
        digest=[digest(b"".join(array[row].tobytes() for array in checked.values())) for row in rows.index],
        side=0,
        index=rows.index,
        **{} if has_paths else {"name": [f"row {row}" for row in rows.index]},
    )
    report.layout += ", with " + ", ".join(
        f"{name} ({a.shape[1]:,} dimensions)" for name, a in checked.items()
    )

    def pictures(kept: pd.DataFrame) -> PictureReader | None:
        if not has_paths:
            return None
        names = [
            found[0] if len(found) == 1 else None
            for found in Locator(files).locate(list(kept["name"]), title)
        ]
        whole = set(survey(files, pd.DataFrame({"name": list(filter(None, names))}), Report())["name"])
        absent = [given for given, name in zip(kept["name"], names, strict=True) if name not in whole]
        if absent:
            report.notes.append(
                f"Markers stand in for the pictures, because {some(absent, 1)} cannot be read."
            )
            return None
        return picture_reader(files, list(filter(None, names)), None)

    # One picture may have several vectors, of its crops say, so equal names are no conflict.
    return Listing(settle_labels(images, report, one_row_each=False), report, pictures, checked)


def texts_of(array: np.ndarray, key: str, count: int, title: str) -> list[str]:
    if array.shape not in ((count,), (count, 1)):
        raise FslvizError(f"In {title}, {key!r} must have the shape ({count},), not {array.shape}.")
    values = array.ravel().tolist()
    if array.dtype.kind == "S":
        return [value.decode(errors="replace").strip() for value in values]
    if array.dtype.kind == "f":
        return ["" if np.isnan(value) else f"{value:.15g}" for value in values]
    return ["" if value is None else str(value).strip() for value in values]


def checked_features(array: np.ndarray, name: str, count: int, title: str) -> np.ndarray:
    where = f"In {title}, the features" + ("" if name == "features" else f" {name!r}")
    if array.ndim > 2 and array.size == len(array) * max(array.shape[1:]):  # as (images, dimensions, 1, 1)
        array = array.reshape(len(array), max(array.shape[1:]))
    if array.dtype.kind not in "fiub" or array.ndim != 2 or len(array) != count:
        raise FslvizError(
            f"{where} must be numbers of the shape ({count}, dimensions), not {array.dtype} {array.shape}."
        )
    if not 2 <= array.shape[1] <= MAX_DIMENSIONS:
        raise FslvizError(f"{where} must have 2 to {MAX_DIMENSIONS:,} dimensions, not {array.shape[1]:,}.")
    if "," in name or not name.strip():
        raise FslvizError(f"{where} need a name without commas.")
    bad = np.flatnonzero(~np.isfinite(array).all(1))
    if len(bad):
        raise FslvizError(
            f"{where} hold NaN or infinity in {len(bad):,} of {count:,} rows, first in row {bad[0]}. "
            "Drop those rows or compute them again."
        )
    if array.dtype.kind == "f" and array.itemsize > 4 and count:
        exponent = np.frexp(max(array.max(), -array.min()))[1]
        array = np.ldexp(array, -exponent) if abs(exponent) > _SAFE_EXPONENT else array
    return np.ascontiguousarray(array, dtype=np.float32)

"""Features from the user's own model, in an `.npz`."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from fslviz.data.dataset import PictureReader, Report
from fslviz.data.files import Folder, open_zip
from fslviz.data.names import some, split_named
from fslviz.data.readers import Listing
from fslviz.data.readers.manifests import locate
from fslviz.data.survey import picture_reader, survey
from fslviz.errors import FslvizError
from fslviz.storage import digest

MAX_DIMENSIONS = 16_384
_COLUMNS = {"labels": "label", "domains": "domain", "splits": "split", "paths": "name"}


def read_features(path: Path) -> Listing:
    arrays = _load(path)
    features = {key.removeprefix("features_"): a for key, a in arrays.items() if key.startswith("features")}
    if not features or "labels" not in arrays:
        raise FslvizError(f"{path.name} needs the arrays 'features' (or 'features_NAME') and 'labels'.")
    count = len(np.atleast_1d(arrays["labels"]))
    columns = {
        column: _texts(arrays[key], key, count, path) for key, column in _COLUMNS.items() if key in arrays
    }
    features = {name: _checked(array, name, count, path) for name, array in features.items()}
    images = pd.DataFrame({"name": [f"row {row}" for row in range(count)]} | columns)
    if "split" in images:
        unknown = [value for value in images["split"].unique() if not split_named(value)]
        if unknown:
            raise FslvizError(f"In {path.name}, the splits {some(unknown)} are not train, val or test.")
        images["split"] = images["split"].map(split_named)
    images["digest"] = [
        digest(b"".join(array[row].tobytes() for array in features.values())) for row in range(count)
    ]
    report = Report(
        "features: " + ", ".join(f"{name} ({a.shape[1]} dimensions)" for name, a in features.items())
    )
    for column in images.columns.intersection(["label", "domain"]):
        report.skipped += [(name, f"no {column}") for name in images["name"][images[column] == ""]]
        images = images[images[column] != ""]
    files = Folder(path.parent)

    def pictures(kept: pd.DataFrame) -> PictureReader | None:
        if "paths" not in arrays:
            return None
        names = locate(files, kept["name"].tolist(), path.name)
        whole = set(survey(files, pd.DataFrame({"name": list(filter(None, names))}), Report())["name"])
        absent = [given for given, name in zip(kept["name"], names, strict=True) if name not in whole]
        if absent:
            report.notes.append(
                f"Markers stand in for the pictures, because {some(absent, 1)} cannot be read."
            )
            return None
        return picture_reader(files, list(filter(None, names)), None)

    return Listing(images.assign(side=0), report, pictures, features)


def _load(path: Path) -> dict[str, np.ndarray]:
    open_zip(path, path.name).close()
    arrays = {}
    with np.load(path, allow_pickle=False) as file:
        for key in file.files:
            if key in _COLUMNS or key == "features" or key.startswith("features_"):
                try:
                    arrays[key] = np.asarray(file[key])
                except (ValueError, zipfile.BadZipFile, zlib.error, EOFError) as error:
                    fault = (
                        "is a pickle, which fslviz never loads. Save it as plain numbers, or with .astype(str)"
                        if "pickle" in str(error)
                        else "is damaged. Save it again"
                    )
                    raise FslvizError(f"In {path.name}, {key!r} {fault}.") from error
    return arrays


def _texts(array: np.ndarray, key: str, count: int, path: Path) -> list[str]:
    if array.shape not in ((count,), (count, 1)):
        raise FslvizError(f"In {path.name}, {key!r} must have the shape ({count},), not {array.shape}.")
    values = array.ravel().tolist()
    if array.dtype.kind == "S":
        return [value.decode(errors="replace").strip() for value in values]
    if array.dtype.kind == "f":
        return ["" if np.isnan(value) else f"{value:.15g}" for value in values]
    return [str(value).strip() for value in values]


def _checked(array: np.ndarray, name: str, count: int, path: Path) -> np.ndarray:
    where = f"In {path.name}, the features" + ("" if name == "features" else f" {name!r}")
    if array.dtype.kind not in "fiub" or array.ndim != 2 or len(array) != count:
        raise FslvizError(
            f"{where} must be numbers of the shape ({count}, dimensions), not {array.dtype} {array.shape}."
        )
    if not 2 <= array.shape[1] <= MAX_DIMENSIONS:
        raise FslvizError(f"{where} must have 2 to {MAX_DIMENSIONS:,} dimensions, not {array.shape[1]:,}.")
    if "," in name or not name.strip():
        raise FslvizError(f"{where} need a name without commas.")
    with np.errstate(over="ignore"):
        array = array.astype(np.float32, copy=False)
    bad = np.flatnonzero(~np.isfinite(array).all(1))
    if len(bad):
        raise FslvizError(
            f"{where} hold NaN or infinity in {len(bad):,} of {count:,} rows, first in row {bad[0]}. "
            "Drop those rows or compute them again."
        )
    return array

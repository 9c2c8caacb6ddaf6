"""Read data that is given in Python: arrays in a dict, a DataFrame, or a torch or Hugging Face `Dataset`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fslviz.data.files import Folder
from fslviz.data.held_pictures import is_picture, is_vector
from fslviz.data.names import split_named
from fslviz.data.readers import Listing
from fslviz.data.readers.arrays import read_arrays
from fslviz.data.readers.items import read_items
from fslviz.data.readers.named_tables import read_named_table
from fslviz.data.tables.records import table_of
from fslviz.errors import FslvizError, kind_of


class Items(Protocol):
    """A map-style data set, as torch and Hugging Face have them."""

    def __getitem__(self, index: Any, /) -> Any: ...


def read(data: object, columns: Mapping[str, str]) -> Listing:
    here = Folder(Path.cwd())
    if isinstance(data, pd.DataFrame):
        return _read_frame(data, columns, here)
    if isinstance(data, Mapping) and data and all(map(_is_data_set, data.values())):
        role = "split" if all(split_named(str(name)) for name in data) else "domain"
        return read_items({str(name): part for name, part in data.items()}, role, columns)
    if isinstance(data, Mapping):
        arrays = {str(key): value for key, value in data.items()}
        if isinstance(arrays.get("features"), Mapping):
            arrays |= {f"features_{name}": value for name, value in arrays.pop("features").items()}
        listing = read_arrays(arrays, lambda key: as_array(arrays[key], repr(key)), columns, here, "the dict")
        # The arrays are copied, because the user may later change theirs in place.
        return replace(listing, features={name: array.copy() for name, array in listing.features.items()})
    if _is_data_set(data) or (isinstance(data, list) and data and isinstance(data[0], tuple | Mapping)):
        return read_items({"": data}, None, columns)
    hint = (
        " Features need their labels: {'features': X, 'labels': y}."
        if (isinstance(data, Tensor | np.ndarray | tuple))
        else ""
    ) + (" Give its .dataset." if isinstance(data, torch.utils.data.DataLoader) else "")
    raise FslvizError(
        "The data is a path, a dict of features and labels, a DataFrame, or a torch or Hugging Face Dataset with a "
        f"length, and not {kind_of(data)}.{hint}"
    )


def as_array(given: object, title: str) -> np.ndarray:
    """Convert an array, a tensor on any device, or a list of those to NumPy."""
    if isinstance(given, Tensor):
        narrow = given.is_floating_point() and given.element_size() < 4  # NumPy has no bfloat16
        return (given.float() if narrow else given).to_dense().numpy(force=True)
    try:
        if isinstance(given, list | tuple) and given and isinstance(given[0], Tensor):
            return np.stack([as_array(each, title) for each in given])
        array = np.asarray(given)
        nested = array.dtype == object and array.ndim == 1 and len(array) and np.ndim(array[0])
        return np.stack([as_array(each, title) for each in array]) if nested else array
    except ValueError as error:
        raise FslvizError(f"The rows of {title} differ in length. Make it one array.") from error


def _is_data_set(given: object) -> bool:
    if isinstance(given, torch.utils.data.IterableDataset):
        return False
    plain = isinstance(given, str | bytes | list | tuple | range | Mapping | torch.nn.Module)
    is_array = hasattr(given, "__array__") or hasattr(given, "dtype")
    return not (plain or is_array) and hasattr(type(given), "__getitem__") and hasattr(type(given), "__len__")


def _read_frame(frame: pd.DataFrame, columns: Mapping[str, str], here: Folder) -> Listing:
    frame = frame.reset_index(
        drop=not any(frame.index.names) or not set(frame.index.names).isdisjoint(frame.columns)
    )
    if frame.empty:
        raise FslvizError("The DataFrame is empty.")
    if any(map(is_picture, frame.iloc[0])):
        return read_items({"": frame.to_dict("records")}, None, columns)
    for heading in [
        heading
        for heading, cell in frame.iloc[0].items()
        if isinstance(cell, Tensor) or (is_vector(cell) and cell.ndim > 1)
    ]:
        frame[heading] = [as_array(cell, repr(heading)).squeeze().tolist() for cell in frame[heading]]
    table = table_of(frame, "the DataFrame")
    listing = read_named_table(here, table, columns)
    if "index" not in listing.images:
        listing.images = listing.images.assign(index=listing.images["line"] - 1)
    return listing

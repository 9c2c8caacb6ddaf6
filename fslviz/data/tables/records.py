"""Read tables whose cells have types: Parquet, JSON lines and JSON."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO

import pandas as pd
import pyarrow
import pyarrow.parquet

from fslviz.data.images import could_be_picture, is_image
from fslviz.data.tables.columns import known_heading
from fslviz.data.tables.table import Table, distinct, line_of


def read_parquet(file: BinaryIO, name: str) -> Table:
    """Read a Parquet table without its columns of pictures. Hugging Face's class numbers become their names."""
    try:
        parquet = pyarrow.parquet.ParquetFile(file)
        first = next(parquet.iter_batches(16), None)
        schema = parquet.schema_arrow
        pictures = [h for h in schema.names if first and any(map(_is_picture, first[h].to_pylist()))]
        arrow = parquet.read([heading for heading in schema.names if heading not in pictures])
        cells = arrow.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    except (pyarrow.ArrowException, OSError, KeyError):
        return Table(name, fault=f"{name} is damaged, or is not a Parquet file.")
    with suppress(KeyError, TypeError, ValueError, AttributeError):  # Other writers have no such metadata.
        for heading, feature in json.loads(schema.metadata[b"huggingface"])["info"]["features"].items():
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
                cells[heading] = cells[heading].map(dict(enumerate(feature["names"])))
    return table_of(cells.reindex(range(parquet.metadata.num_rows)), name, tuple(pictures))


def read_json_lines(text: str, name: str) -> Table:
    records, fault = {}, None
    for line, content in enumerate(text.split("\n"), start=1):
        if content.strip():
            if isinstance(record := _parsed(content), dict):
                records[line] = record
            else:
                fault = fault or f"{line_of(name, line)}: this is not one whole JSON object."
    cells = pd.DataFrame(list(records.values()), list(records), dtype=object)
    return Table(name, cells.set_axis(distinct(list(cells.columns)), axis=1), fault)


def read_json(text: str, name: str) -> Table:
    """Read JSON as pandas' records, rows or columns, as COCO, or as an object from pictures to labels or records."""
    content = _parsed(text)
    if content is None and isinstance(_parsed(text.partition("\n")[0]), dict):
        return read_json_lines(text, name)  # which pandas and Hugging Face also write as .json
    with suppress(KeyError, TypeError, ValueError):
        rows = _rows_in(content) if isinstance(content, dict) else content
        if isinstance(rows, list) and (kinds := set(map(type, rows))) in (set(), {dict}, {list}, {str}):
            cells = pd.DataFrame(rows, dtype=object)
            if kinds != {dict}:
                cells.columns += 1
            return replace(table_of(cells, name), has_header=kinds == {dict})
    # The pictures that it names tell whether it was meant as a manifest.
    paths = pd.DataFrame({"path": list(filter(is_image, text.split('"')))}, dtype=object)
    return Table(name, paths, f"{name} is damaged, or is not a JSON list of records.")


def _rows_in(content: dict[str, Any]) -> list[Any]:
    if {"images", "annotations", "categories"} <= content.keys():
        labels, of_image = {each["id"]: each["name"] for each in content["categories"]}, defaultdict(list)
        for each in content["annotations"]:
            of_image[each["image_id"]].append(labels[each["category_id"]])
        return [
            {"path": image["file_name"], "label": label}
            | {key: value for key, value in image.items() if key not in ("id", "file_name", "path", "label")}
            for image in content["images"]
            for label in of_image.get(image["id"], [""])
        ]
    if {"columns", "data"} <= content.keys():
        return [dict(zip(content["columns"], row, strict=True)) for row in content["data"]]
    tables = [
        rows for rows in content.values() if isinstance(rows, list) and rows and type(rows[0]) in (dict, list)
    ]
    if len(tables) == 1:  # One table may stand beside notes about it.
        return tables[0]
    if any(map(known_heading, content)) and set(map(type, content.values())) in ({dict}, {list}):
        with suppress(ValueError):  # Lists of different lengths are no columns.
            return pd.DataFrame(content, dtype=object).reset_index().to_dict("records")
    return [
        {"path": key} | value if isinstance(value, dict) else {"id": key, "label": value}
        for key, value in content.items()
    ]


def table_of(cells: pd.DataFrame, name: str, pictures: tuple[str, ...] = ()) -> Table:
    """Make a `Table` from a DataFrame, with distinct headings and rows that count from 1."""
    cells = cells.set_axis(distinct(list(cells.columns)), axis=1).set_axis(range(1, len(cells) + 1))
    for heading in cells.select_dtypes(object, exclude="string").columns:
        if any(isinstance(cell, dict) and "bytes" in cell for cell in cells[heading].iloc[:16]):
            # Hugging Face's form of a picture that is kept in a file of its own
            cells[heading] = cells[heading].map(lambda cell: cell and cell.get("path"))
    return Table(name, cells, pictures=pictures)


def picture_bytes(cell: object) -> bytes:
    """Return the bytes in a cell, or in its `bytes` entry. They are empty if it has none."""
    content = cell.get("bytes") if isinstance(cell, dict) else cell
    return content if isinstance(content, bytes) else b""


def _is_picture(cell: object) -> bool:
    return could_be_picture(picture_bytes(cell))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None

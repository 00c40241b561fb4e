"""Reads `boxes.csv`: one boxed object a row."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.evaluation.labels import COLUMN_ALIASES, read_text
from tracker_ros.geometry import Box, parse_box


class Still(NamedTuple):
    image: Path
    box: Box
    label: str
    mask: Path | list[np.ndarray] | None = None
    """An image that is non-zero on the object, or polygons."""


def read_stills_table(table: Path) -> Iterator[Still]:
    """Lines above the header are a title. A `.png` beside an image masks its first object."""
    seen = set()
    lines = read_text(table).splitlines()
    start, delimiter, names = _header(table, lines)
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    for cells in rows:
        row = dict(zip(names, map(str.strip, cells), strict=False))
        if not any(row.values()):
            continue
        try:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InputError("the row has more cells than the header")
            sides = [row.get(key, "") for key in "xywh"]
            box = parse_box(sides if delimiter == "," else [s.replace(",", ".") for s in sides])
        except InputError as error:
            raise InputError(f"{table}:{start + 1 + rows.line_num}: {error}") from None
        image = table.parent / row.get("file", "").replace("\\", "/")
        mask = image.with_suffix(".png")
        has_mask = image not in seen and mask != image and mask.is_file()
        seen.add(image)
        yield Still(image, box, row.get("label", ""), mask if has_mask else None)


def _header(table: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines):
        names = [name.strip('" ') for name in re.split("[,;\t|]", line.lower())]
        names = [COLUMN_ALIASES.get(name, name) for name in names]
        if {"file", *"xywh"} <= set(names):
            return index, max(",;\t|", key=line.count), names
    raise InputError(f"{table}: needs the header file,x,y,w,h,label")

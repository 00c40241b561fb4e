"""Label files: text with one row of numbers a line."""

from __future__ import annotations

import math
import re
from array import array
from pathlib import Path

import numpy as np

from tracker_ros.errors import InputError

MAX_LABEL_BYTES = 64 << 20
BOX_COLUMNS = ["x", "y", "w", "h"]
BOX_COLUMN_NAME = re.compile(r"c?[xywh]_?([0-2]|min|max)?|right|bottom")
COMMENT = re.compile(r"#(?!N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)")
"""A spreadsheet's error cell starts with # too."""
COLUMN_ALIASES = {"left": "x", "top": "y", "width": "w", "height": "h"}


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise InputError(f"{path}: a label file may have at most {MAX_LABEL_BYTES >> 20} MB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_rows(path: Path, columns: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, and the line that each row is on.

    Empty rows, and title or header lines before the first numbers, are skipped.
    """
    cells, lines, expected = array("d"), array("q"), ", ".join(columns)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = _split(line, len(columns))
        if not fields or COMMENT.match(fields[0]):
            continue
        numbers = [value for value in map(_number, fields) if value is not None]
        if len(numbers) == len(fields) == len(columns) and not any(map(math.isinf, numbers)):
            cells.extend(numbers)
            lines.append(number)
        elif lines or 2 * len(numbers) > len(fields):
            raise InputError(f"{path}:{number}: expected {expected} but found {line.strip()!r:.80}")
        elif _names_other_columns(fields, columns):
            raise InputError(f"{path}:{number}: the columns must be {expected}, in that order")
    return np.array(cells).reshape(-1, len(columns)), np.array(lines)


def read_boxes(path: Path) -> np.ndarray:
    """An (n, 4) array, with NaN rows where the target is absent."""
    boxes, _ = read_rows(path, BOX_COLUMNS)
    if not len(boxes):
        raise InputError(f"{path}: holds no boxes")
    boxes[np.isnan(boxes).any(axis=1) | (boxes[:, 2:] <= 0).any(axis=1)] = np.nan
    return boxes


def write_boxes(path: Path, boxes: np.ndarray) -> None:
    np.savetxt(path, boxes, fmt="%.3f", delimiter=",")


def _split(line: str, count: int) -> list[str]:
    line = line.replace('"', "").strip(" \t,;")
    # Only beside semicolons or tabs can a comma be a decimal mark.
    cells = re.split(r"[;\t]", line)
    if len(cells) == count:
        return [cell.strip().strip(",").replace(",", ".") for cell in cells]
    return [field for field in re.split(r"[,;|\s]+", line) if field]


def _number(field: str) -> float | None:
    try:
        return float(field)
    except ValueError:
        return None


def _names_other_columns(fields: list[str], columns: list[str]) -> bool:
    """Whether this is a header with known names in other places, or with corners for sizes."""
    names = [field.lower().removeprefix("bb_") for field in fields]
    names = [COLUMN_ALIASES.get(name, name) for name in names]
    return len(names) == len(columns) and any(
        name != column and (name in columns or BOX_COLUMN_NAME.fullmatch(name))
        for name, column in zip(names, columns, strict=True)
    )

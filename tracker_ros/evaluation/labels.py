"""Label files: text with one row of numbers a line."""

from __future__ import annotations

import math
import re
from array import array
from pathlib import Path

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.files.writing import replacing

MAX_LABEL_BYTES = 64 << 20
BOX_COLUMNS = ["x", "y", "w", "h"]
TLP_COLUMNS = ["frame", *BOX_COLUMNS, "lost"]
COLUMN_ALIASES = {"left": "x", "top": "y", "width": "w", "height": "h"}
COLUMN_NAMES = {
    "x": r"x[01]?|l|x(min|tl|left|topleft)|(min|tl|left|topleft)x",
    "y": r"y[01]?|t|y(min|tl|top|topleft)|(min|tl|top|topleft)y",
}
NAME_TRIMMINGS = re.compile(r"^(b?box|bb|gt|rect|target|object)|(px|pixels?)$")
CORNER_OR_CENTRE = re.compile(r"[xy](\d|max|br|c|cent.*)|(max|br|c|cent.*)[xy]|right|bottom")
COMMENT = re.compile(r"#(?!N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)")
"""A spreadsheet's error cell starts with # too."""


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise InputError(f"{path}: a label file may have at most {MAX_LABEL_BYTES >> 20} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_rows(path: Path, columns: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, and the line that each row is on.

    Empty rows, and title or header lines before the first numbers, are skipped.
    """
    cells, lines, expected = array("d"), array("q"), ", ".join(columns)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = _split(line, len(columns))
        if not fields:
            continue
        is_comment = bool(COMMENT.match(fields[0]))
        if is_comment and (lines or not _names_other_columns(line, columns)):
            continue
        numbers = [value for value in map(_number, fields) if value is not None]
        if len(numbers) == len(fields) == len(columns) and not any(map(math.isinf, numbers)):
            cells.extend(numbers)
            lines.append(number)
        elif lines or 2 * len(numbers) > len(fields):
            raise InputError(f"{path}:{number}: expected {expected} but found {line.strip()!r:.80}")
        elif _names_other_columns(line, columns):
            raise InputError(
                f"{path}:{number}: the columns must be {expected}, in that order, with x and y "
                f"at the top left; convert or rename those of {line.strip()!r:.80}"
            )
    return np.array(cells).reshape(-1, len(columns)), np.array(lines)


def read_boxes(path: Path) -> np.ndarray:
    """An (n, 4) array, with NaN rows where the target is absent."""
    return absent_as_nan(path, read_rows(path, BOX_COLUMNS)[0])


def is_tlp(path: Path) -> bool:
    rows = (_split(line, len(BOX_COLUMNS)) for line in read_text(path).splitlines())
    first = next((row for row in rows if row and _number(row[0]) is not None), [])
    return len(first) == len(TLP_COLUMNS)


def read_tlp(path: Path) -> np.ndarray:
    rows, lines = read_rows(path, TLP_COLUMNS)
    is_wrong = (rows[:, 0] != rows[:1, 0] + np.arange(len(rows))) | ~np.isin(rows[:, 5], (0, 1))
    if is_wrong.any():
        raise InputError(
            f"{path}:{lines[is_wrong][0]}: six columns must be TLP's: "
            "the next frame's number, x, y, w, h, and 1 or 0 for lost"
        )
    rows[rows[:, 5] == 1] = np.nan
    return absent_as_nan(path, rows[:, 1:5])


def absent_as_nan(path: Path, boxes: np.ndarray) -> np.ndarray:
    if not len(boxes):
        raise InputError(f"{path}: holds no boxes")
    boxes[np.isnan(boxes).any(axis=1) | (boxes[:, 2:] <= 0).any(axis=1)] = np.nan
    return boxes


def write_boxes(path: Path, boxes: np.ndarray) -> None:
    with replacing(path) as partial:
        np.savetxt(partial, boxes, fmt="%.3f", delimiter=",")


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


def _names_other_columns(line: str, columns: list[str]) -> bool:
    """Whether this is a header that does not name the box's columns as ours, and not a title."""
    line = line.replace('"', "").strip(" \t,;|")
    cells = re.split(r"[,;|\t]", line.lstrip("# "))
    words = re.sub(r"\s*[(\[].*?[)\]]", "", line.lstrip("# ")).split()
    is_table = len(cells) == len(columns)
    if not is_table and len(words) != len(columns):
        return False
    names = [_column(cell) for cell in (cells if is_table else words)]
    is_header = any(name in BOX_COLUMNS or CORNER_OR_CENTRE.fullmatch(name) for name in names)
    return (is_header or (is_table and not line.startswith("#"))) and any(
        name != column and (name in columns or column in BOX_COLUMNS)
        for name, column in zip(names, columns, strict=True)
    )


def _column(cell: str) -> str:
    name = NAME_TRIMMINGS.sub("", re.sub(r"[\W_]", "", cell.lower()))
    name = COLUMN_ALIASES.get(name, name)
    return next((own for own, names in COLUMN_NAMES.items() if re.fullmatch(names, name)), name)

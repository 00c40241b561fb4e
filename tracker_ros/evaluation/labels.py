"""Text files with one `x, y, w, h` line a frame."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from tracker_ros.errors import InputError

MAX_LABEL_BYTES = 64 << 20
BOX_COLUMNS = ["x", "y", "w", "h"]
COLUMN_ALIASES = {"left": "x", "top": "y", "width": "w", "height": "h"}


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise InputError(f"{path}: a label file may have at most {MAX_LABEL_BYTES >> 20} MB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_boxes(path: Path) -> np.ndarray:
    """An (n, 4) array, with NaN rows where the target is absent.

    Empty rows, and title or header lines before the first box, are skipped.
    """
    rows: list[list[float]] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = _split(line)
        if not fields or fields[0].startswith("#"):
            continue
        values = [_number(field) for field in fields]
        numbers = [value for value in values if value is not None]
        if len(numbers) == len(values) == 4 and not np.isinf(numbers).any():
            rows.append(numbers)
        elif rows or 2 * len(numbers) > len(values):
            raise InputError(f"{path}:{number}: expected x, y, w, h but found {line.strip()!r:.80}")
        elif _names_other_columns(fields):
            raise InputError(f"{path}:{number}: the columns must be x, y, w, h, in that order")
    if not rows:
        raise InputError(f"{path}: holds no boxes")
    boxes = np.array(rows)
    boxes[np.isnan(boxes).any(axis=1) | (boxes[:, 2:] <= 0).any(axis=1)] = np.nan
    return boxes


def write_boxes(path: Path, boxes: np.ndarray) -> None:
    np.savetxt(path, boxes, fmt="%.3f", delimiter=",")


def _split(line: str) -> list[str]:
    line = line.replace('"', "").strip(" \t,;")
    # Only beside semicolons or tabs can a comma be a decimal mark.
    cells = re.split(r"[;\t]", line)
    if len(cells) == 4:
        return [cell.strip().strip(",").replace(",", ".") for cell in cells]
    return [field for field in re.split(r"[,;|\s]+", line) if field]


def _number(field: str) -> float | None:
    try:
        return float(field)
    except ValueError:
        return None


def _names_other_columns(fields: list[str]) -> bool:
    names = [COLUMN_ALIASES.get(field.lower(), field.lower()) for field in fields]
    is_header = all(re.fullmatch(r"c?[xywh]_?([0-2]|min|max)?|right|bottom", n) for n in names)
    return is_header and len(names) == 4 and names != BOX_COLUMNS

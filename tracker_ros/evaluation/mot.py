"""MOTChallenge's files, and the single-person runs that a scene holds. Frames count from 1."""

from __future__ import annotations

import configparser
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.evaluation.labels import BOX_COLUMNS, read_rows, read_text
from tracker_ros.evaluation.metrics import HALF_VISIBLE

LABELS, RUNS, INFO = "gt.txt", "runs.txt", "seqinfo.ini"
LABEL_COLUMNS = ["frame", "id", *BOX_COLUMNS, "consider", "class", "visibility"]
RUN_COLUMNS = ["id", "first", "last"]
PEDESTRIAN = 1
START_VISIBILITY, START_HEIGHT = 0.85, 50
MIN_VISIBLE_SECONDS = 2.0
SECONDS_AFTER_LEAVING = 8.0


def read_info(path: Path) -> tuple[Path, float]:
    """The folder of images, and their rate."""
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_text(path))
        rate = parser.getfloat("Sequence", "frameRate")
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{path}: cannot read [Sequence] frameRate: {error}") from None
    if not 0 < rate < math.inf:
        raise InputError(f"{path}: frameRate must be a positive number, not {rate:g}")
    return path.parent / parser.get("Sequence", "imDir", fallback="img1"), rate


class Crowd:
    """Everyone's labels in one scene. `length` is None for a video that does not state it."""

    def __init__(self, path: Path, size: tuple[int, int], rate: float, length: int | None) -> None:
        rows, lines = read_rows(path, LABEL_COLUMNS)
        if not len(rows):
            raise InputError(f"{path}: holds no boxes")
        frames, considered, visibility = rows[:, 0], rows[:, 6] != 0, rows[:, 8]
        self._rate, self._length = rate, length or int(np.nan_to_num(frames).max())
        for is_wrong, cause in (
            (np.isnan(rows).any(axis=1), "a value is not a number"),
            ((rows[:, :2] % 1).any(axis=1), "the frame and the id must be whole numbers"),
            ((frames < 1) | (frames > self._length), f"frames go from 1 to {self._length}"),
            ((rows[:, 4:6] < 0).any(axis=1), "the box has a negative size"),
            (considered & ((visibility < 0) | (visibility > 1)), "visibility goes from 0 to 1"),
            (_repeats(rows[:, :2]), "this id already has a box in this frame"),
        ):
            _refuse(path, lines[is_wrong], cause)
        self._frames, self._ids = rows[:, :2].astype(int).T
        low = rows[:, 2:4] - 1
        high = low + rows[:, 4:6]
        is_whole = ((low >= 0) & (high <= size)).all(axis=1)
        low, high = low.clip(0, size), high.clip(0, size)
        self._boxes = np.hstack([low, high - low])
        self._visibility = visibility * considered
        is_clear = (self._visibility >= START_VISIBILITY) & (rows[:, 5] >= START_HEIGHT)
        self._may_start = is_whole & is_clear & (rows[:, 7] == PEDESTRIAN)

    def choose_runs(self) -> Iterator[tuple[int, int, int]]:
        """The id, first frame and last frame of each person who can be followed."""
        for person in np.unique(self._ids[self._may_start]).tolist():
            own = self._ids == person
            frames, first = self._frames[own], int(self._frames[own & self._may_start].min())
            visible = (frames >= first) & (self._visibility[own] >= HALF_VISIBLE)
            if visible.sum() >= MIN_VISIBLE_SECONDS * self._rate:
                last = int(frames.max()) + round(SECONDS_AFTER_LEAVING * self._rate)
                yield person, first, min(last, self._length)

    def read_runs(self, path: Path) -> Iterator[tuple[int, int, int]]:
        rows, lines = read_rows(path, RUN_COLUMNS)
        if not len(rows):
            raise InputError(f"{path}: holds no runs; without this file they are chosen for you")
        _refuse(path, lines[(rows % 1).any(axis=1)], "expected whole numbers")
        _refuse(path, lines[_repeats(rows[:, :1])], "this id already has a run")
        for (person, first, last), line in zip(rows.tolist(), lines, strict=True):
            if not 1 <= first <= last <= self._length:
                raise InputError(f"{path}:{line}: expected 1 <= first <= last <= {self._length}")
            if not ((self._ids == person) & (self._frames == first)).any():
                raise InputError(f"{path}:{line}: id {person:g} has no box in frame {first:g}")
            yield int(person), int(first), int(last)

    def labels_of(self, person: int, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """0-based boxes cut to the image, and visibility; NaN and 0 where there is no label."""
        own = (self._ids == person) & (self._frames >= first) & (self._frames <= last)
        boxes, visibility = np.full((last - first + 1, 4), np.nan), np.zeros(last - first + 1)
        index = self._frames[own] - first
        boxes[index], visibility[index] = self._boxes[own], self._visibility[own]
        return boxes, visibility


def _repeats(rows: np.ndarray) -> np.ndarray:
    is_repeat = np.ones(len(rows), bool)
    is_repeat[np.unique(rows, axis=0, return_index=True)[1]] = False
    return is_repeat


def _refuse(path: Path, lines: np.ndarray, cause: str) -> None:
    if len(lines):
        raise InputError(f"{path}:{lines[0]}: {cause}")

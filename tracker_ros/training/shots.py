"""Boxed images that are decoded only when asked for, so that large data sets need little memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
from cachetools import LRUCache, cached

from tracker_ros.errors import InputError
from tracker_ros.evaluation import sequences
from tracker_ros.geometry import Box
from tracker_ros.media.frame_names import list_frames
from tracker_ros.media.images import image_size, read_image

KEPT_SIZE = 72.0
"""Targets are shrunk to this: no crop shows more, and warping then does not alias."""
SURROUNDINGS = 10.0
"""The part of an image that is kept, in target sizes."""
SCENE_SIDE = 384
CACHE_BYTES = 1 << 30
"""For shots, and as much again for backgrounds."""
Item = TypeVar("Item")


class Shot(NamedTuple):
    image: np.ndarray
    box: Box


class Lazy(Sequence[Item]):
    """`load(key)` for each key."""

    def __init__(self, load: Callable[[Any], Item], keys: Sequence[Any]) -> None:
        self._load, self._keys = load, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        keys = self._keys[index]
        return Lazy(self._load, keys) if isinstance(index, slice) else self._load(keys)


def video_shots(sequence: sequences.Sequence, is_usable: np.ndarray) -> Sequence[Shot]:
    """The frames that `is_usable` marks."""
    boxes = sequence.boxes
    if sequence.source.is_dir():
        names = [path.name for path in list_frames(sequence.source)]
        if sequence.first_image is not None:
            names = names[sequence.first_image :][: len(boxes)]
        if len(names) != len(boxes):
            raise InputError(f"{sequence.source}: {len(names)} frames but {len(boxes)} labels")
        ends, size = boxes[:, :2] + boxes[:, 2:], image_bounds(sequence.source / names[0])[2:]
        if (is_outside := is_usable & ((boxes[:, :2] >= size) | (ends <= 0)).any(axis=1)).any():
            raise InputError(
                f"{sequence.source}: label {is_outside.argmax() + 1} is outside the image"
            )
        return Lazy(
            lambda index: read_shot((sequence.source / names[index], Box(*boxes[index]))),
            np.flatnonzero(is_usable).tolist(),
        )
    # A video file cannot be read at random, so its frames are kept, compressed.
    frames = zip(sequence.frames(), boxes, is_usable, strict=True)
    shots = (_shrunk(image, Box(*box), sequence.source) for image, box, usable in frames if usable)
    return Lazy(
        lambda kept: Shot(np.asarray(cv2.imdecode(kept[0], cv2.IMREAD_COLOR)), kept[1]),
        [(cv2.imencode(".jpg", image)[1], box) for image, box in shots],
    )


@cached(LRUCache(CACHE_BYTES, lambda shot: shot.image.nbytes))
def read_shot(still: tuple[Path, Box]) -> Shot:
    path, box = still
    return _shrunk(read_image(path), box, path)


@cached(LRUCache(CACHE_BYTES, lambda image: image.nbytes))
def read_scene(path: Path) -> np.ndarray:
    image = read_image(path)
    return reduced(image, SCENE_SIDE / max(image.shape))


@cache
def image_bounds(path: Path) -> Box:
    return Box(0, 0, *image_size(path))


def reduced(image: np.ndarray, factor: float) -> np.ndarray:
    size = [max(round(side * min(factor, 1.0)), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _shrunk(image: np.ndarray, box: Box, source: Path) -> Shot:
    bounds = Box(0, 0, *image.shape[1::-1])
    if box.intersection(bounds).area <= 0:
        raise InputError(f"{source}: a box at {box.x:g},{box.y:g} is outside the image")
    x, y, w, h = map(int, box.window(SURROUNDINGS).intersection(bounds))
    small = reduced(image[y : y + h, x : x + w], KEPT_SIZE / box.size)
    return Shot(small, box.shifted(-x, -y).rescaled(small.shape[1] / w, small.shape[0] / h))

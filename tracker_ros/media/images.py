"""Reads image files, and folders of them as a camera's frames."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from tracker_ros.camera.compressed import decompress
from tracker_ros.camera.encodings import image_bounds
from tracker_ros.errors import InputError
from tracker_ros.frame import check_size
from tracker_ros.media.frame_names import list_frames
from tracker_ros.media.source import Numbered, Source

EXIF_ORIENTATION, FIRST_TURNED = 274, 5


def image_size(path: Path) -> tuple[int, int]:
    """From the header alone, turned as OpenCV will turn the image."""
    with _opened(path) as image:
        is_turned = image.getexif().get(EXIF_ORIENTATION, 1) >= FIRST_TURNED
        return image.size[::-1] if is_turned else image.size


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> np.ndarray:
    """A still. Values wider than a byte are stretched to 0..255: cameras use few of their bits."""
    _opened(path).close()
    image = _decoded(path, path.read_bytes(), flags)
    if image.dtype != np.uint8:
        return cv2.normalize(image, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return image


class ImageFolder(Source):
    """Its frames are 1/30 s apart. `ahead` of them are decoded on other threads meanwhile."""

    def __init__(self, folder: Path, ahead: int = 0) -> None:
        super().__init__(folder)
        self._paths, self._ahead = list_frames(folder), ahead
        if not self._paths:
            raise InputError(f"{folder}: the folder holds no images")
        self.length = len(self._paths)

    def _read(self) -> Iterator[Numbered]:
        paths = self._paths[self._first :]
        with ThreadPoolExecutor(self._ahead + 1) as pool:
            started = (_start_decoding(pool, path) for path in paths)
            queue = deque(islice(started, self._ahead))
            for number, path in enumerate(paths, self._first):
                queue.extend(islice(started, 1))
                try:
                    yield number, self._from_array(queue.popleft().result(), number / self.fps)
                except InputError as error:
                    self.faults.append(f"{path.name}: {str(error).removeprefix(f'{path}: ')}")


def _start_decoding(pool: ThreadPoolExecutor, path: Path) -> Future[np.ndarray]:
    """The header is read on this thread, since Python's warning filters are shared."""
    try:
        with _opened(path) as image:
            check_size(*image.size)
        data = path.read_bytes()
        if isinstance(image, JpegImageFile):
            image_bounds(SimpleNamespace(format="jpeg", data=data))  # It refuses a cut one.
    except InputError as error:
        refused: Future[np.ndarray] = Future()
        refused.set_exception(error)
        return refused
    return pool.submit(_decoded, path, data, cv2.IMREAD_ANYCOLOR)


def _opened(path: Path) -> Image.Image:
    """Reads the header alone. OpenCV would fill all the memory that it declares."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            return Image.open(path)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"{path}: has more than {Image.MAX_IMAGE_PIXELS:,} pixels") from None
    except (OSError, ValueError):
        raise InputError(f"{path}: not a readable image") from None


def _decoded(path: Path, data: bytes, flags: int) -> np.ndarray:
    try:
        return decompress(data, flags | cv2.IMREAD_ANYDEPTH)
    except InputError:
        raise InputError(f"{path}: not a readable image") from None

"""Reads image files, and folders of them as a camera's frames."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from PIL import Image

from tracker_ros.camera.encodings import image_bounds
from tracker_ros.errors import InputError
from tracker_ros.frame import Frame, check_size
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
    """Its frames are 1/30 s apart."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._paths = list_frames(folder)
        if not self._paths:
            raise InputError(f"{folder}: the folder holds no images")
        self.length = len(self._paths)

    def _read(self) -> Iterator[Numbered]:
        for number, path in enumerate(self._paths[self._first :], self._first):
            try:
                yield number, self._frame(path, number / self.fps)
            except InputError as error:
                self.faults.append(f"{path.name}: {str(error).removeprefix(f'{path}: ')}")

    def _frame(self, path: Path, stamp: float) -> Frame:
        with _opened(path) as image:
            check_size(*image.size)
        data = path.read_bytes()
        if image.format == "JPEG":
            image_bounds(SimpleNamespace(format="jpeg", data=data))  # It refuses a cut one.
        return self._from_array(_decoded(path, data, cv2.IMREAD_ANYCOLOR), stamp)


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
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise InputError(f"{path}: not a readable image")
    return image

"""NanoTrack v2 on ONNX Runtime, which runs its graphs faster than OpenCV does.

It tracks as SiamBAN does (Chen et al., 2020), with the settings that its author gives for v2.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tracker_ros import BackendError, Box
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.model import Model

TEMPLATE, SEARCH = 127, 255
CELLS, STRIDE = 16, 16
CONTEXT = 0.5
CHANGE_PENALTY, WINDOW_SHARE, SIZE_RATE = 0.15, 0.49, 0.385
SMALLEST_SIDE = 10
WINDOW = np.outer(np.hanning(CELLS), np.hanning(CELLS)).ravel()
POINTS = STRIDE * (np.indices((CELLS, CELLS))[::-1].reshape(2, -1) - CELLS // 2)
"""Each cell's x and y, from the middle of the search crop."""


class NanoTrack:
    """It has the calls of OpenCV's trackers."""

    def __init__(self, backbone: Path, head: Path, threads: int) -> None:
        self._backbone, self._head = backbone.stem, head.stem
        graphs = dict.fromkeys((self._backbone, self._head), True)
        self._runtime = CpuRuntime(Model(backbone.parent, "nanotrack", graphs, {}, {}), threads)
        # The file fixes the search crop's size, and ONNX Runtime holds to that. OpenCV does not,
        # so it describes the template, once for each target.
        try:
            self._template_backbone = cv2.dnn.readNetFromONNX(str(backbone))
        except cv2.error:
            raise BackendError(f"OpenCV {cv2.__version__} cannot read {backbone}") from None
        self.score = 1.0

    def init(self, image: np.ndarray, box: Iterable[float]) -> None:
        self._box, self._fill = Box(*box), cv2.mean(image)
        side = _with_context(self._box.w, self._box.h)
        self._template_backbone.setInput(self._crop(image, side, TEMPLATE))
        self._template = self._template_backbone.forward()

    def update(self, image: np.ndarray) -> tuple[bool, Box]:
        last = self._box
        zoom = TEMPLATE / _with_context(last.w, last.h)
        crop = self._crop(image, SEARCH / zoom, SEARCH)
        (search,) = self._runtime.run(self._backbone, input=crop).values()
        answers = self._runtime.run(self._head, input1=self._template, input2=search)
        logits, reaches = (x.reshape(-1, CELLS**2) for x in answers.values())

        # Each cell gives a chance, and its distances to the box's four sides.
        chances = 1 / (1 + np.exp(logits[0] - logits[1]))
        before, after = reaches[:2], reaches[2:]
        w, h = (before + after) / zoom

        # Sudden changes of size or shape are unlikely, and so are long moves.
        growth, stretch = _with_context(w, h) * zoom / TEMPLATE, w / h * last.h / last.w
        change = np.maximum(growth, 1 / growth) * np.maximum(stretch, 1 / stretch)
        scores = chances * np.exp(CHANGE_PENALTY * (1 - change))
        best = np.argmax((1 - WINDOW_SHARE) * scores + WINDOW_SHARE * WINDOW)

        # The centre moves at once, and the size as far as the score allows.
        centre = last.centre + (POINTS[:, best] + (after - before)[:, best] / 2) / zoom
        size = last[2:] + SIZE_RATE * scores[best] * np.subtract((w[best], h[best]), last[2:])
        extent = image.shape[1::-1]
        self._box = Box.around(*centre.clip(0, extent), *size.clip(SMALLEST_SIDE, extent))
        self.score = float(chances[best])
        return True, self._box

    def _crop(self, image: np.ndarray, side: float, pixels: int) -> np.ndarray:
        """`(1, 3, pixels, pixels)`. Beyond the image is its mean colour."""
        step = side / pixels
        x, y = np.subtract(self._box.centre, (side + 1 - step) / 2)
        warp, flags = (
            np.array([[step, 0, x], [0, step, y]]),
            cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        crop = cv2.warpAffine(image, warp, (pixels, pixels), flags=flags, borderValue=self._fill)
        return np.array([cv2.split(crop)], np.float32)


def _with_context(w: Any, h: Any) -> Any:
    """The side of the square that a template shows of such a target."""
    margin = CONTEXT * (w + h)
    return np.sqrt((w + margin) * (h + margin))

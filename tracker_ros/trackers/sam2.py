"""SAM 2.1 on a crop that moves with the target. The box is drawn round its mask."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.mask import Mask
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Calibration, Candidate, ShortTermTracker
from tracker_ros.trackers.search_crop import CropSettings, SearchCrop
from tracker_ros.trackers.segmenter import Segmenter

BACKGROUND = -10.0
"""The logit of mask cells that are taken away."""
FIRST_ROOM, LONGEST_PERIOD = 0.4, 0.4
ABSENT_BELOW = 0.35
LEAST_PART = 0.1
"""Beside a mask's main part, smaller ones than this share of it are specks."""


@dataclass(frozen=True)
class Sam2Settings(CropSettings):
    widest: float = 5.5
    """The crop's largest side, in target sizes."""
    least_side: float = 96.0
    """In the image's pixels: enlarging a tiny target further shows only blur."""
    speed: float = 5.0
    """Target sizes by which the crop widens for each second between frames."""
    motion_weight: float = 0.3
    """The share that overlap with the expected box has in the choice among the masks."""
    size_rate: float = 0.6
    correction: float = 0.6
    """The share of the first mask's difference from the user's box that later boxes keep."""
    remember_above: float = 0.4
    memory_seconds: float = 0.12
    """Between the bank's older memories. The newest is always of the last confident frame."""
    leniency: float = 1.0
    """Added to the object score, which is low for small and blurred targets in a small crop."""


@dataclass(frozen=True)
class ChosenMask(Candidate):
    choice: int = 0


class Sam2(ShortTermTracker):
    calibration = Calibration(-5.0, 6.0, 3.0, -1.0, -1.0, -1.0, -0.5, trust=1.0)
    tiles_a_frame, lesson_seconds = 8, 0.0

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings = model.settings_as(Sam2Settings)
        self._crop, self._segmenter = SearchCrop(runtime, self._settings), Segmenter(runtime)

    def start(self, frame: Frame, box: Box) -> None:
        self._size, self._room, self._seen = box.size, FIRST_ROOM, frame.stamp
        self._pushed = -math.inf
        self._stretch, self._offset = np.ones(2), np.zeros(2)
        window = self._window_for(frame, box)
        self._crop.start(frame, window)
        masks = self._segmenter.prompt(box.to_crop(window, self._settings.crop))

        # The user decides what the target is, be it only a part of an object.
        inside = _box_logits(box.grown(1.05).to_crop(window, masks.logits.shape[-1]), masks.logits)
        fits = [self._outline(Mask(logits, window), box)[0].overlap(box) for logits in masks.logits]
        choice = int(np.argmax(masks.qualities * fits))
        logits = np.minimum(masks.logits[choice], inside)
        outline, _ = self._outline(Mask(logits, window), box)
        if outline.overlap(box) < 0.25:
            outline, logits = box, inside
        self._segmenter.remember(logits, choice)
        self.first_mask = Mask(logits, window)

        share = self._settings.correction
        self._stretch = np.divide(box[2:], outline[2:]) ** share
        self._offset = share * np.subtract(box.centre, outline.centre) / outline[2:]

    def locate(self, frame: Frame, prior: Box) -> list[Candidate]:
        settings, window = self._settings, self._window_for(frame, prior)
        self._crop.show(frame, window)
        masks = self._segmenter.segment()
        outlines = [self._outline(Mask(logits, window), prior) for logits in masks.logits[1:]]
        overlaps = np.array([box.overlap(prior) for box, _ in outlines])
        weight = settings.motion_weight
        best = int(np.argmax((1 - weight) * masks.qualities[1:] + weight * overlaps))
        box, mask = outlines[best]

        presence = 0.5 + 0.5 * math.tanh((masks.presence + settings.leniency) / 4)
        if presence < ABSENT_BELOW or not box.area:
            return [ChosenMask(prior, min(presence, ABSENT_BELOW) / 2, window)]
        size = prior[2:] * np.divide(box[2:], prior[2:]) ** settings.size_rate
        score = presence * math.sqrt(masks.qualities[best + 1])
        return [ChosenMask(Box.around(*box.centre, *size), score, window, mask, best + 1)]

    def learn(self, frame: Frame, candidate: Candidate) -> None:
        assert isinstance(candidate, ChosenMask)
        box, window = candidate.box, candidate.window
        seconds = min(frame.stamp - self._seen, LONGEST_PERIOD)
        rate = 1 - math.exp(-2 * seconds)
        self._size *= (box.size / self._size) ** rate
        room = 2 * box.distance(window) / self._size
        room += self._settings.speed * max(seconds - NOMINAL_PERIOD, 0.0)
        self._room += rate * (room - self._room)
        self._seen = frame.stamp
        if candidate.mask and candidate.score > self._settings.remember_above:
            if self._crop.show(frame, window):
                self._segmenter.segment()  # The pointers on the device were another crop's.
            replace = frame.stamp < self._pushed + self._settings.memory_seconds
            self._segmenter.remember(candidate.mask.logits, candidate.choice, replace)
            self._pushed = self._pushed if replace else frame.stamp

    def _window_for(self, frame: Frame, box: Box) -> Box:
        """Wider for a target that strays from where it is expected, and for a slow frame rate.

        It changes slowly: the network misses a target whose size differs from its memories'.
        """
        settings = self._settings
        # A half-hidden target has a small box, and must not take the crop with it.
        size = min(max(self._size, box.size), 2 * box.size)
        factor = settings.crop / settings.target + self._room
        side = min(min(factor, settings.widest) * size, max(frame.bounds[2:]))
        length = max(box.w / box.window(1).w, box.h / box.window(1).h) * box.size
        return box.window(max(side, 1.4 * length, settings.least_side) / box.size)

    def _outline(self, mask: Mask, expected: Box) -> tuple[Box, Mask]:
        """The box round the parts of a mask that belong together, and the mask of only those."""
        side, cells = self._settings.crop, len(mask.logits)
        is_on = (cv2.resize(mask.logits, (side, side)) > 0).astype(np.uint8)
        count, labels, stats, _ = cv2.connectedComponentsWithStats(is_on)
        if count == 1:
            return Box.around(*expected.centre, 0, 0), mask
        parts, areas = [Box(*row[:4]) for row in stats[1:].tolist()], stats[1:, 4]
        near = expected.grown(1.2).to_crop(mask.window, side)
        shares = np.array([part.intersection(near).area / part.area for part in parts])
        main = np.argmax(areas * (shares + 0.2))
        is_kept = (shares > 0.6) & (areas > LEAST_PART * areas[main])
        is_kept[main] = True
        box = Box.bounding(c for i in np.flatnonzero(is_kept) for c in parts[i].corners())

        dropped = np.concatenate([[0], ~is_kept]).astype(np.float32).take(np.asarray(labels, int))
        is_dropped = cv2.resize(dropped, (cells, cells), interpolation=cv2.INTER_AREA) > 0
        box = box.from_crop(mask.window, side)
        box = Box.around(*box.centre + self._offset * box[2:], *self._stretch * box[2:])
        return box, Mask(np.where(is_dropped, np.float32(BACKGROUND), mask.logits), mask.window)


def _box_logits(box: Box, like: np.ndarray) -> np.ndarray:
    """A map that is positive inside a box given in its cells."""
    centres = np.arange(like.shape[-1], dtype=np.float32) + 0.5
    along_x, along_y = (s / 2 - abs(centres - c) for c, s in zip(box.centre, box[2:], strict=True))
    return np.asarray(-BACKGROUND * np.minimum(along_x, along_y[:, None]).clip(-1, 1))

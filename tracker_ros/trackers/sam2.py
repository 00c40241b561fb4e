"""SAM 2.1 on a crop that moves with the target. The box is drawn round its mask."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.mask import Mask
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Candidate, ShortTermTracker, TrackerState
from tracker_ros.trackers.pointing import box_under
from tracker_ros.trackers.rates import compounded
from tracker_ros.trackers.search_crop import CropSettings, SearchCrop, padding_colour
from tracker_ros.trackers.segmenter import Masks, Segmenter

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


@dataclass(eq=False, kw_only=True)
class Sam2State(TrackerState):
    size: float
    room: float = FIRST_ROOM
    """Running averages that set the crop: the target's size, and the extra width in such sizes."""
    remembered: int = 0
    pushed: float = -math.inf
    """The stamp at which the bank's older memories last moved on."""
    stretch: np.ndarray = field(default_factory=lambda: np.ones(2))
    offset: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """In target sizes. With `stretch`, it turns a mask's box into the user's."""


class Sam2(ShortTermTracker[Sam2State]):
    update_seconds = 0.0

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(Sam2Settings), runtime
        self._crop, self._segmenter = SearchCrop(runtime, self._settings), Segmenter(runtime)
        self._takes_points = "point" in model.graphs
        self._pointers_of: object = None
        """The crop and the bank whose object pointers are in the runtime's scratch."""

    def start(self, frame: Frame, box: Box) -> Sam2State:
        device, fill = self._runtime.new_state(), padding_colour(self._settings, frame)
        state = Sam2State(device=device, fill=fill, updated=frame.stamp, size=box.size)
        window = self._window_for(state, frame, box)
        self._crop.show(frame, window, fill)
        self._pointers_of = None
        masks = self._segmenter.prompt(box.to_crop(window, self._settings.crop))

        # The user decides what the target is, be it only a part of an object.
        inside = _box_logits(box.grown(1.05).to_crop(window, masks.logits.shape[-1]), masks.logits)
        fits = [
            self._outline(state, Mask(logits, window), box)[0].overlap(box)
            for logits in masks.logits
        ]
        choice = int(np.argmax(masks.qualities * fits))
        logits = np.minimum(masks.logits[choice], inside)
        outline, _ = self._outline(state, Mask(logits, window), box)
        if outline.overlap(box) < 0.25:
            outline, logits = box, inside
        state.remembered = self._segmenter.remember(device, 0, logits, choice)
        state.first_mask = Mask(logits, window)

        share = self._settings.correction
        state.stretch = np.divide(box[2:], outline[2:]) ** share
        state.offset = share * np.subtract(box.centre, outline.centre) / outline[2:]
        return state

    def box_at(self, frame: Frame, point: tuple[float, float]) -> Box:
        if not self._takes_points:
            raise InputError(
                "this sam2 model was exported before it took points; "
                "run `python -m tracker_ros export sam2` again"
            )

        def segment(window: Box) -> Masks:
            self._crop.show(frame, window, None)
            place = Box(*point, 0, 0).to_crop(window, self._settings.crop)
            return self._segmenter.point(place.centre)

        return box_under(point, frame.bounds, segment, self._settings.least_side)

    def locate(
        self, state: Sam2State, frame: Frame, prior: Box, seconds: float = NOMINAL_PERIOD
    ) -> list[Candidate]:
        settings, window = self._settings, self._window_for(state, frame, prior)
        self._crop.show(frame, window, state.fill)
        masks = self._segment(state)
        outlines = [
            self._outline(state, Mask(logits, window), prior) for logits in masks.logits[1:]
        ]
        overlaps = np.array([box.overlap(prior) for box, _ in outlines])
        weight = settings.motion_weight
        best = int(np.argmax((1 - weight) * masks.qualities[1:] + weight * overlaps))
        box, mask = outlines[best]

        presence = 0.5 + 0.5 * math.tanh((masks.presence + settings.leniency) / 4)
        if presence < ABSENT_BELOW or not box.area:
            return [ChosenMask(prior, min(presence, ABSENT_BELOW) / 2, window)]
        size = prior[2:] * np.divide(box[2:], prior[2:]) ** compounded(settings.size_rate, seconds)
        score = presence * math.sqrt(masks.qualities[best + 1])
        return [ChosenMask(Box.around(*box.centre, *size), score, window, mask, best + 1)]

    def _update(self, state: Sam2State, frame: Frame, candidate: Candidate, seconds: float) -> None:
        assert isinstance(candidate, ChosenMask)
        box, window = candidate.box, candidate.window
        seconds = min(seconds, LONGEST_PERIOD)
        rate = 1 - math.exp(-2 * seconds)
        state.size *= (box.size / state.size) ** rate
        room = 2 * box.distance(window) / state.size
        room += self._settings.speed * max(seconds - NOMINAL_PERIOD, 0.0)
        state.room += rate * (room - state.room)
        if candidate.mask and candidate.score > self._settings.remember_above:
            self._crop.show(frame, window, state.fill)
            if self._pointers_of != (self._crop.shown, state.device.version):
                self._segment(state)
            replace = frame.stamp < state.pushed + self._settings.memory_seconds
            state.remembered = self._segmenter.remember(
                state.device, state.remembered, candidate.mask.logits, candidate.choice, replace
            )
            state.pushed = state.pushed if replace else frame.stamp

    def _segment(self, state: Sam2State) -> Masks:
        masks = self._segmenter.segment(state.device, state.remembered)
        self._pointers_of = self._crop.shown, state.device.version
        return masks

    def _window_for(self, state: Sam2State, frame: Frame, box: Box) -> Box:
        """Wider for a target that strays from where it is expected, and for a slow frame rate.

        It changes slowly: the network misses a target whose size differs from its memories'.
        """
        settings = self._settings
        # A half-hidden target has a small box, and must not take the crop with it.
        size = min(max(state.size, box.size), 2 * box.size)
        factor = settings.crop / settings.target + state.room
        side = min(min(factor, settings.widest) * size, max(frame.bounds[2:]))
        length = max(box.w / box.window(1).w, box.h / box.window(1).h) * box.size
        return box.window(max(side, 1.4 * length, settings.least_side) / box.size)

    def _outline(self, state: Sam2State, mask: Mask, expected: Box) -> tuple[Box, Mask]:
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
        box = Box.around(*box.centre + state.offset * box[2:], *state.stretch * box[2:])
        return box, Mask(np.where(is_dropped, np.float32(BACKGROUND), mask.logits), mask.window)


def _box_logits(box: Box, like: np.ndarray) -> np.ndarray:
    """A map that is positive inside a box given in its cells."""
    centres = np.arange(like.shape[-1], dtype=np.float32) + 0.5
    along_x, along_y = (s / 2 - abs(centres - c) for c, s in zip(box.centre, box[2:], strict=True))
    return np.asarray(-BACKGROUND * np.minimum(along_x, along_y[:, None]).clip(-1, 1))

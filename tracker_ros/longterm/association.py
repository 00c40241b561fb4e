"""Links a detector's boxes over time, and keeps a belief of which of them are the target."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker_ros.geometry import MIN_TARGET_SIDE, Box
from tracker_ros.longterm import matching
from tracker_ros.longterm.detections import LATEST_SECONDS, Detection
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.neighbours import meets
from tracker_ros.longterm.trail import Moment, Trail

MOST_TRACKLETS, MOST_WAITING = 24, 64
SAME_THING = 0.45
"""The overlap of a detection with the box of what it shows."""
FIRST_MATCH = 0.35
"""The same for a box that the detector has not corrected yet."""
LEARNING_RATE = 0.35
"""Of beliefs, for each detection."""
KNOWN = 0.5
FORGOTTEN_AFTER = 3.0
CROWDED_SHARE, CROWDED_SECONDS = 0.35, 1.0
"""Two things that overlap get one detection, which may be either's, so the other counts longer."""
FRESH_SECONDS = 0.3
"""For so long a detector's word counts fully, and in as long again it fades."""
PULL, PULL_SECONDS = 0.6, (0.1, 1.0)
"""How far a box moves to its detection, and the delay that spoils the place and the size."""
SAME_EXTENT = 1.3
"""A side of the user's box within this factor of the detector's means the same."""
UNIT = Box(0.0, 0.0, 1.0, 1.0)


@dataclass(eq=False)
class Tracklet:
    """The detections of one thing."""

    detection: Detection
    motion: Motion
    """At its last detection, with the camera's shifts taken out."""
    seen: float
    belief: float = 0.0
    """1 for the target, -1 for something else, and 0 for not known."""
    misses: int = 0
    described: float = -math.inf
    """When the identity model last looked at it."""


class Support(NamedTuple):
    """What the detector says of a box, each from 0 to 1."""

    detected: float = 0.0
    undetected: float = 0.0
    taken: float = 0.0


class Association:
    def __init__(self) -> None:
        self.tracklets: list[Tracklet] = []
        self.label: str | None = None
        self.detection_rate = 0.0
        """How often the detector sees the target while tracking is sure."""
        self._extent: Box | None = None
        """The user's box, in units of the detector's."""
        self._waiting: deque[tuple[float, list[Detection]]] = deque(maxlen=MOST_WAITING)
        self._linked, self._arrived = -math.inf, -math.inf
        """The time of the newest image with detections, and of the frame on which they came."""
        self._now, self._camera = 0.0, 0j

    def offer(self, stamp: float, detections: list[Detection]) -> None:
        self._waiting.append((stamp, detections))

    def forget_extent(self) -> None:
        """The user has drawn the box anew."""
        self._extent = None

    def advance(self, trail: Trail, present: Moment, expected: Box, bounds: Box) -> None:
        """Takes in the detections of all images up to the present one."""
        self._now, self._camera = present.now, present.camera
        for _ in range(len(self._waiting)):
            stamp, detections = self._waiting.popleft()
            if present.stamp < stamp <= present.stamp + LATEST_SECONDS:
                self.offer(stamp, detections)
            elif (moment := trail.at(stamp, present)) and moment.now > self._linked:
                usable = [each for each in detections if _is_usable(each.box, bounds)]
                usable.sort(key=lambda each: expected.distance(each.box))
                self._link(usable[:MOST_TRACKLETS], moment)
                self._linked, self._arrived = moment.now, present.now

    def support(self, box: Box) -> Support:
        trust = min(2 - (self._now - self._linked) / FRESH_SECONDS, 1.0)
        if trust <= 0:
            return Support()
        tracklet, overlap = self._nearest(box)
        match = min(max(overlap / SAME_THING * 2 - 1, 0.0), 1.0)
        belief = tracklet.belief * match * trust if tracklet else 0.0
        # A detector that has seen nothing at all for long may be blind.
        missing = self.detection_rate * (1 - match) * trust * bool(self.tracklets)
        own = self._own()
        elsewhere = own.belief * trust * min(max(1.5 - overlap / 0.25, 0.0), 1.0) if own else 0.0
        return Support(max(belief, 0.0), missing, max(-belief, elsewhere))

    def pulled(self, box: Box, least_belief: float = KNOWN) -> Box:
        """The box, moved towards a detection of it that has just come."""
        if self._arrived != self._now or self._extent is None:
            return box
        tracklet, overlap = self._nearest(box)
        if not tracklet or tracklet.misses or tracklet.belief < least_belief or overlap < 0.3:
            return box
        place, size = (PULL * math.exp((self._linked - self._now) / s) for s in PULL_SECONDS)
        return box.towards(self.box_of(tracklet), place, size)

    def visible(self) -> list[Tracklet]:
        """Those in the detector's last image, unless that is too long ago."""
        is_recent = self._now - self._linked <= LATEST_SECONDS
        return [each for each in self.tracklets if is_recent and not each.misses]

    def is_at(self, box: Box) -> bool:
        return any(self.box_of(each).overlap(box) > SAME_THING for each in self.visible())

    def own_box(self) -> Box | None:
        """Where the detector has just seen the target."""
        own = self._own()
        return self.box_of(own) if own and self._now - own.seen < FRESH_SECONDS else None

    def is_crowded(self, box: Box) -> bool:
        """Whether a view of the box would show much of something else."""
        there = [
            each
            for each in self.tracklets
            if self._now - each.seen < CROWDED_SECONDS
            and self.box_of(each).intersection(box).area > CROWDED_SHARE * box.area
        ]
        return len(there) > 1 or any(each.belief < 0 for each in there)

    def next_candidate(self, expected: Motion, besides: Box | None) -> Box | None:
        """Detections that may be the target take turns, and likely ones come more often."""

        def urgency(tracklet: Tracklet) -> float:
            place = expected.plausibility(self.box_of(tracklet))
            chance = (1.1 + tracklet.belief) ** 2 * (0.3 + place)
            return min(self._now - tracklet.described, 2.0) * chance

        waiting = [
            each
            for each in self.visible()
            if each.described < self._arrived
            and not (besides and self.box_of(each).overlap(besides) > SAME_THING)
        ]
        if not waiting:
            return None
        tracklet = max(waiting, key=urgency)
        tracklet.described = self._now
        return self.box_of(tracklet)

    def next_distractor(self, target: Box) -> Box | None:
        """The known others take turns, and near ones come more often."""
        others = [
            (each, box)
            for each in self.visible()
            if each.belief < -KNOWN
            and self._now - each.seen < FRESH_SECONDS
            and not meets(box := self.box_of(each), target)
        ]
        if not others:
            return None
        tracklet, box = max(
            others,
            key=lambda pair: min(self._now - pair[0].described, 5.0) / pair[1].distance(target),
        )
        tracklet.described = self._now
        return box

    def box_of(self, tracklet: Tracklet) -> Box:
        """Where it should be now, drawn as the user draws."""
        shift = self._camera + tracklet.motion.place.velocity * (self._now - tracklet.seen)
        box = tracklet.motion.box.shifted(shift.real, shift.imag)
        return box.changed_like(UNIT, self._extent or UNIT)

    def _recent(self) -> list[Tracklet]:
        """A detector misses now and then, so a tracklet counts for a while after."""
        since = self._linked - FRESH_SECONDS
        return [each for each in self.tracklets if each.seen > since or each.misses == 1]

    def _own(self) -> Tracklet | None:
        own = max(self._recent(), key=lambda each: each.belief, default=None)
        return own if own and own.belief > KNOWN else None

    def _nearest(self, box: Box) -> tuple[Tracklet | None, float]:
        overlaps = [(each, self.box_of(each).overlap(box)) for each in self._recent()]
        return max(overlaps, key=lambda pair: pair[1] + 0.1 * pair[0].belief, default=(None, 0.0))

    def _link(self, detections: list[Detection], moment: Moment) -> None:
        back = -moment.camera.real, -moment.camera.imag
        boxes = [each.box.shifted(*back) for each in detections]
        tracked = moment.box.shifted(*back) if moment.box else None
        tracked = tracked and tracked.changed_like(self._extent or UNIT, UNIT)
        old = [each for each in self.tracklets if moment.now - each.seen < FORGOTTEN_AFTER]
        motions = [each.motion.predicted(moment.now - each.seen) for each in old]
        likelihoods = matching.by_motion(motions, boxes)
        likelihoods *= matching.by_hints([each.detection for each in old], detections)
        beliefs = np.array([each.belief for each in old])
        if tracked and beliefs.max(initial=0) > KNOWN:
            # The tracker follows a turn that no motion model foresees.
            by_tracker = matching.by_motion([Motion.starting_at(tracked)], boxes)[0]
            likelihoods[beliefs.argmax()] += np.minimum(by_tracker, 5 * matching.NEWCOMER)

        pairs = matching.assignment(likelihoods)
        for tracklet in old:
            tracklet.misses += 1
        for row, column in pairs.items():
            tracklet = old[row]
            # After a long break, the detection may be of anything that came out there.
            unseen = max(moment.now - tracklet.seen - FRESH_SECONDS, 0.0) * (tracklet.misses > 1)
            tracklet.belief = matching.mixed_belief(likelihoods, beliefs, pairs, row)
            tracklet.belief *= math.exp(-unseen / FORGOTTEN_AFTER * 2)
            tracklet.motion = motions[row].corrected(boxes[column], moment.now - tracklet.seen)
            tracklet.detection, tracklet.seen, tracklet.misses = detections[column], moment.now, 0
        new = [
            Tracklet(detection, Motion.starting_at(box, matching.JITTER), moment.now)
            for column, (detection, box) in enumerate(zip(detections, boxes, strict=True))
            if column not in pairs.values()
        ]
        self.tracklets = sorted(old + new, key=lambda each: each.misses)[: 2 * MOST_TRACKLETS]
        if moment.box and tracked and moment.is_sure:
            self._learn(tracked, moment.box)

    def _learn(self, tracked: Box, drawn: Box) -> None:
        """While tracking is sure, what lies on the box is the target and the rest is not."""
        overlaps = {x: x.motion.box.overlap(tracked) for x in self.tracklets if not x.misses}
        own = max(overlaps, key=lambda each: overlaps[each] + 0.3 * each.belief, default=None)
        if own and (overlaps[own] < FIRST_MATCH or own.belief < -KNOWN):
            own = None
        if own:
            if self._extent is None:
                own.belief = self.detection_rate = 1.0
            elif not self._is_contested(own):
                own.belief += LEARNING_RATE * (1 - own.belief)
            self.label = own.detection.label or self.label
            self._extent = self._extent or _extent(drawn, own.detection.box)
        self.detection_rate += LEARNING_RATE / (1 if own else 8) * (bool(own) - self.detection_rate)
        for tracklet, overlap in overlaps.items():
            # A detector may give one thing two boxes.
            is_apart = overlap < SAME_THING if own else not meets(tracklet.motion.box, tracked)
            # An unbroken path outweighs a box on which the detector sees nothing.
            if is_apart and tracklet is not own and (own or tracklet.belief < KNOWN):
                tracklet.belief -= LEARNING_RATE * (1 + tracklet.belief)

    def _is_contested(self, own: Tracklet) -> bool:
        """Whether its detection may be that of something else, which has vanished there."""
        return any(
            other.belief < -KNOWN
            and 0 < (unseen := own.seen - other.seen) < CROWDED_SECONDS
            and other.motion.predicted(unseen).box.overlap(own.motion.box) > FIRST_MATCH
            for other in self.tracklets
        )


def _is_usable(box: Box, bounds: Box) -> bool:
    return min(box.intersection(bounds)[2:]) >= MIN_TARGET_SIDE and box.size < 2 * bounds.size


def _extent(drawn: Box, detected: Box) -> Box:
    x, y, w, h = drawn.to_crop(detected, 1.0)
    (x, w), (y, h) = (
        (0.0, 1.0) if 1 / SAME_EXTENT < side < SAME_EXTENT else (start, side)
        for start, side in ((x, w), (y, h))
    )
    return Box(x, y, w, h)

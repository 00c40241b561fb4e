"""Runs a pipeline on one thread, with a clock that only the test moves."""

import numpy as np
from drawn import START, encode

from tracker_ros import InputError, Result
from tracker_ros.longterm.multi_tracker import Target
from tracker_ros.pipeline.outputs import Answer, Event, Overview
from tracker_ros.pipeline.stream import Pipeline

BLANK = encode(np.zeros((320, 480, 3), np.uint8))


class ScriptedTracker:
    """Gives each target's first box for as long as `is_visible`."""

    def __init__(self):
        self.is_visible, self.boxes, self.targets, self.detected = True, {}, {}, []

    @property
    def ids(self):
        return list(self.targets)

    def target(self, key):
        return self.targets[key]

    def add(self, frame, box):
        key = len(self.boxes) + 1
        self.boxes[key], self.targets[key] = box, Target("tracking", Result(box, 1.0), None, None)
        return key

    def update(self, frame, only):
        for key in only:
            self.targets[key] = Target("tracking", Result(self.boxes[key], 0.9), None, None)
            if not self.is_visible:
                self.lose(key, "hidden")
        return {key: self.targets[key].result for key in only}

    def correct(self, box, stamp):
        seen = {key: target.result.box for key, target in self.targets.items()}
        return next((key for key, own in seen.items() if own and own.overlap(box) > 0.5), None)

    def detect(self, detections, stamp):
        self.detected.append((detections, stamp))

    def box_at(self, frame, point):
        raise InputError("there is no mask")

    def lose(self, key, reason):
        self.targets[key] = Target("lost", Result(None, 0.0, reason=reason), None, None)

    def remove(self, key):
        del self.targets[key]


class Playback:
    """`meanwhile` runs inside each of the tracker's calls, as other threads would."""

    def __init__(self, tracker=None, **settings):
        self.now, self.tracker = 0.0, tracker or ScriptedTracker()
        self.settings = {
            "silence_timeout": 1.0,
            "lost_threshold": 0.3,
            "lost_timeout": 60.0,
            "reacquire": "anywhere",
            "min_detection_score": 0.3,
            "max_targets": 1,
            "primary_target": 0,
        }
        self.settings |= settings
        self.pipeline = Pipeline(self.settings, lambda: self.now)
        self.meanwhile, self.tracked_times, self._outputs = lambda: None, [], []
        for name in ("add", "update"):
            setattr(self.tracker, name, self._interrupted(getattr(self.tracker, name)))

    def _interrupted(self, method):
        def call(frame, *args, **options):
            self.tracked_times.append(frame.stamp)
            self.meanwhile()
            return method(frame, *args, **options)

        return call

    def wait(self, seconds):
        self.now += seconds
        self.pipeline.watch()

    def send(self, message=BLANK, period=0.1, speed=1):
        self.wait(period)
        return self.pipeline.add_image(message, round((100 + speed * self.now) * 1e9))

    def step(self):
        return self.pipeline.step(self.tracker)

    def run(self):
        while self.step():
            pass
        return self

    def begin(self):
        self.send()
        self.pipeline.submit(START)
        assert self.step()
        return self

    def perform(self, script, actions):
        """Each step has the names of actions before it and during it. Gives those that were run."""
        done = []

        def perform(names):
            for name in names:
                actions[name](self)
                done.append(name)

        for before, during in script:
            perform(before)
            self.meanwhile = lambda during=during: perform(during)
            self.step()
        self.pipeline.stop("the end")
        return done

    @property
    def outputs(self):
        while not self.pipeline.outputs.empty():
            self._outputs.append(self.pipeline.outputs.get())
        return self._outputs

    @property
    def answers(self):
        return [output for output in self.outputs if isinstance(output, Answer)]

    @property
    def overviews(self):
        return [output for output in self.outputs if isinstance(output, Overview)]

    @property
    def events(self):
        return [output for output in self.outputs if isinstance(output, Event)]

    @property
    def story(self):
        """Each event's name, with its reason if it has one."""
        return [": ".join(filter(None, (e.name, e.details.get("reason")))) for e in self.events]

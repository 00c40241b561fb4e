"""Runs a pipeline on one thread, with a clock that only the test moves."""

import numpy as np
from drawn import START, encode

from tracker_ros import Result
from tracker_ros.pipeline.outputs import Answer, Event
from tracker_ros.pipeline.stream import Pipeline

BLANK = encode(np.zeros((320, 480, 3), np.uint8))


class ScriptedTracker:
    """Gives its first box for as long as `is_visible`."""

    def __init__(self):
        self.state, self.is_visible = "idle", True

    def init(self, frame, box):
        self.state, self._box = "tracking", box
        return Result(box, 1.0)

    def update(self, frame):
        if not self.is_visible:
            return self.lose("hidden")
        self.state = "tracking"
        return Result(self._box, 0.9)

    def lose(self, reason):
        self.state = "lost"
        return Result(None, 0.0, reason=reason)


class Playback:
    """`meanwhile` runs inside each of the tracker's calls, as other threads would."""

    def __init__(self, tracker=None, **settings):
        self.now, self.tracker = 0.0, tracker or ScriptedTracker()
        self.settings = {
            "silence_timeout": 1.0,
            "lost_threshold": 0.3,
            "lost_timeout": 60.0,
            "reacquire": "anywhere",
        }
        self.settings |= settings
        self.pipeline = Pipeline(self.settings, lambda: self.now)
        self.meanwhile, self.tracked_times, self._outputs = lambda: None, [], []
        for name in ("init", "update"):
            setattr(self.tracker, name, self._interrupted(getattr(self.tracker, name)))

    def _interrupted(self, method):
        def call(frame, *args):
            self.tracked_times.append(frame.stamp)
            self.meanwhile()
            return method(frame, *args)

        return call

    def wait(self, seconds):
        self.now += seconds
        self.pipeline.watch()

    def send(self, message=BLANK, period=0.1, speed=1):
        self.wait(period)
        return self.pipeline.add_image(message, round((100 + speed * self.now) * 1e9))

    def step(self):
        return self.pipeline.step(self.tracker)

    def begin(self):
        self.send()
        self.pipeline.submit(START)
        assert self.step()
        return self

    @property
    def outputs(self):
        while not self.pipeline.outputs.empty():
            self._outputs.append(self.pipeline.outputs.get())
        return self._outputs

    @property
    def answers(self):
        return [output for output in self.outputs if isinstance(output, Answer)]

    @property
    def events(self):
        return [output for output in self.outputs if isinstance(output, Event)]

    @property
    def story(self):
        """Each event's name, with its reason if it has one."""
        return [": ".join(filter(None, (e.name, e.details.get("reason")))) for e in self.events]

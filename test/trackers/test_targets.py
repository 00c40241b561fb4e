"""A loaded tracker holds no target: all that it learns is in the state."""

import fake_gpu
import numpy as np
import pytest
from drawn import START, scene, walk
from names import SAM2, SHIPPED_TRACKERS

from tracker_ros import Box
from tracker_ros.frame import Frame
from tracker_ros.media import scenes
from tracker_ros.runtime.backends import open_runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.registry import TRACKERS

OTHER = Box(330, 60, 44, 70)
PERIOD, COUNT = 0.15, 6
"""Long enough for an update of every tracker, and for several of most."""


def drawn_frames():
    for index, boxes in enumerate(zip(walk(COUNT), walk(COUNT, OTHER, -2, 2), strict=True)):
        image = scene(boxes[0])
        scenes.paste(image, scenes.robot((40, 200, 90)), boxes[1])
        yield Frame(image, index * PERIOD)


FIRST, *LATER = drawn_frames()


@pytest.fixture(params=[*SHIPPED_TRACKERS, SAM2])
def model(request):
    model = Model.load(request.param)
    if model.kind == "cttrack":
        model.settings["update_above"] = 0  # Or it would learn nothing from so few frames.
    return model


@pytest.fixture(params=["cpu", "tensorrt"])
def load(request, model, monkeypatch):
    fake_gpu.install(monkeypatch)
    return lambda: TRACKERS[model.kind](model, open_runtime(model, request.param))


def follow(tracker, states, boxes, frames=LATER):
    """Each target's boxes and scores. All are located before any learns, to displace scratch."""
    tracks = [[] for _ in states]
    for frame in frames:
        found = [tracker.locate(s, frame, box)[0] for s, box in zip(states, boxes, strict=True)]
        for state, best, track in zip(states, found, tracks, strict=True):
            tracker.learn(state, frame, best)
            track.append((best.box, best.score))
        boxes = [best.box for best in found]
    return tracks


def run(tracker, *boxes):
    return follow(tracker, [tracker.start(FIRST, box) for box in boxes], boxes)


def test_two_targets_on_one_model_get_exactly_what_each_gets_alone(load):
    alone = [*run(load(), START), *run(load(), OTHER)]
    assert run(load(), START, OTHER) == alone
    assert alone[0][-1][0].overlap(walk(COUNT)[-1]) > 0.6
    assert alone[1][-1][0].overlap(walk(COUNT, OTHER, -2, 2)[-1]) > 0.6


def test_going_back_to_a_copy_undoes_learning_exactly(load, model):
    tracker = load()
    (expected,) = run(tracker, START)
    state = tracker.start(FIRST, START)
    ((box, _),) = follow(tracker, [state], [START], LATER[:1])[0]
    copy = state.copy()
    follow(tracker, [state], [box.shifted(12, 12)], LATER[1:])
    has_learned = follow(tracker, [state], [box], LATER[1:2]) != [expected[1:2]]
    assert has_learned == (model.kind != "siamfc")
    assert follow(tracker, [copy], [box], LATER[1:]) == [expected[1:]]


def test_two_states_at_one_place_share_a_crop_and_nothing_else(load):
    tracker = load()
    states = [tracker.start(FIRST, box) for box in (START, START.shifted(9, 9))]
    alone = [follow(tracker, [state.copy()], [START], LATER[:2])[0] for state in states]
    assert follow(tracker, states, [START] * 2, LATER[:2]) == alone


def test_a_state_of_nans_harms_no_later_target(load):
    tracker = load()
    expected, state = run(tracker, START), tracker.start(FIRST, START)
    best = tracker.locate(state, LATER[3], START)[0]
    state.device.restore({k: np.full_like(v, np.nan) for k, v in state.device.save().items()})
    tracker.learn(state, LATER[3], best)
    assert run(tracker, START) == expected

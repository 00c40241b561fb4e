"""A detector's boxes, and the user's corrections."""

import math

import numpy as np
import pytest
from drawn import ROBOT, START, scene, walk
from hypothesis import given
from hypothesis import strategies as st
from stage import WALL, crossing, is_on, layered

import tracker_ros
from tracker_ros import Box, InputError
from tracker_ros.longterm.association import Association
from tracker_ros.longterm.detections import Detection, parse_detections
from tracker_ros.longterm.trail import Moment, Trail


@pytest.fixture
def tracker():
    return tracker_ros.create("cacf", backend="cpu")


@pytest.mark.parametrize(
    "items",
    [
        [(1, 2, 3, 4)],
        np.array([[1, 2, 3, 4]], np.float32),
        [([1, 2, 3, 4], 1.0, None, None)],
        [(Box(1, 2, 3, 4), None)],
        iter([((1, 2, 3, 4),), ((5, 6, 7, 8), 0.1), (9, 9, 0, 5)]),
    ],
)
def test_every_form_of_a_detection_reads_alike(items):
    assert parse_detections(items, 0.3) == [Detection(Box(1, 2, 3, 4))]


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        ([(1, 2, math.nan, 4)], "detection 0: .* not a finite"),
        ([(1, 2, 3, 4), ((1, 2, 3, 4), math.inf)], "detection 1: the score"),
        ([(math.nan, 2, 0, 4)], "not a finite"),
        ([(1, 2, -3, 4)], "no area"),
        ([(1, 2, 3, 4, 0.9, 0)], "must be x, y, w, h"),
        ((1, 2, 3, 4), "must be x, y, w, h"),
        (["1234"], "must be x, y, w, h"),
        (7, "a list of boxes"),
        ([(1, 2, 3, 4)] * 10_000, "more than 1000"),
    ],
)
def test_bad_detections_are_refused_and_the_target_stays(tracker, items, cause):
    tracker.init(scene(START), START)
    with pytest.raises(InputError, match=cause):
        tracker.update(scene(START), detections=items)
    assert is_on(tracker.update(scene(START)), START)


@pytest.mark.parametrize("late", [0, 6])
def test_detections_mend_a_box_that_keeps_its_old_size(tracker, monkeypatch, late):
    locate = tracker.models.tracker.locate

    def rigid(state, frame, prior, seconds):
        best, *_ = locate(state, frame, prior, seconds)
        return [type(best)(**vars(best) | {"box": Box.around(*best.box.centre, *prior[2:])})]

    monkeypatch.setattr(tracker.models.tracker, "locate", rigid)
    path = [START.grown(1.006**index) for index in range(90)]
    tracker.init(scene(path[0]), path[0], 0.0)
    for index, box in enumerate(path[1:], 1):
        if index >= late and index % 3 == 0:
            tracker.detect([path[index - late]], (index - late) / 30)
        result = tracker.update(scene(box), index / 30)
    assert result.box.size == pytest.approx(path[-1].size, rel=0.12)


def test_a_part_that_the_user_chose_is_not_grown_to_the_detection(tracker):
    top = START._replace(h=0.6 * START.h)
    tracker.init(scene(START), top)
    results = [tracker.update(scene(START), detections=[START]) for _ in range(30)]
    assert is_on(results[-1], top, 0.8)


@pytest.mark.parametrize("later", [None, []], ids=["silent", "blind"])
def test_tracking_goes_on_when_the_detector_dies(tracker, later):
    path = walk(90, dx=2)
    tracker.init(scene(path[0]), path[0])
    for index, box in enumerate(path[1:]):
        assert is_on(tracker.update(scene(box), detections=[box] if index < 30 else later), box)


def test_a_twin_that_the_detector_saw_beside_the_target_is_never_taken_for_it(tracker):
    twins = walk(120, Box(400, 20, 56, 56), -2.5, 1.1)
    tracker.init(layered((ROBOT, START), (ROBOT, twins[0])), START)
    for index, twin in enumerate(twins[1:]):
        is_hidden = index >= 20
        image = layered((WALL, START.grown(1.5)) if is_hidden else (ROBOT, START), (ROBOT, twin))
        result = tracker.update(image, detections=[twin] if is_hidden else [twin, START])
        assert not (is_hidden and index > 25 and result.box)


def test_swapped_ids_do_not_move_the_box(tracker):
    images, own, other = crossing(ROBOT)
    tracker.init(images[0], own[0])
    for index in range(1, len(images)):
        ids = "ab" if index < 90 else "ba"
        seen = [
            (path[index], 0.9, "robot", name) for path, name in zip((own, other), ids, strict=True)
        ]
        result = tracker.update(images[index], detections=seen)
    assert is_on(result, own[-1])


def test_a_detection_is_searched_first(tracker):
    size, small = (1920, 1080), Box(100, 100, 40, 40)
    far = small.shifted(1700, 900)
    tracker.init(scene(small, size=size), small)
    for _ in range(15):
        tracker.update(scene(small, size=size), detections=[small])
    tracker.update(np.zeros((1080, 1920, 3), np.uint8))
    results = [tracker.update(scene(far, size=size), detections=[far]) for _ in range(25)]
    assert is_on(results[-1], far)


@pytest.mark.parametrize("late", [0, 9])
def test_a_stream_of_corrections_converges_and_keeps_what_was_learned(tracker, late):
    path = walk(60, dx=2)
    tracker.init(scene(path[0]), path[0].grown(1.3), 0.0)
    memory = tracker._track.memory
    for index, box in enumerate(path[1:], 1):
        result = tracker.update(scene(box), index / 30)
        assert result.event is None
        if index >= late and index % 3 == 0:
            assert tracker.correct(path[index - late], (index - late) / 30)
    assert tracker._track.memory is memory
    assert is_on(result, path[-1], 0.8)


def test_a_box_elsewhere_or_long_ago_corrects_nothing(tracker):
    tracker.init(scene(START), START, 100.0)
    assert not tracker.correct(START.shifted(40, 0))
    assert not tracker.correct(START, 90.0)
    assert is_on(tracker.update(scene(START)), START, 0.9)


BOXES = st.builds(Box, *[st.floats(-1e6, 1e6) | st.floats(0, 400)] * 2, *[st.floats(1e-3, 300)] * 2)


@given(
    st.lists(st.tuples(st.floats(-3, 3), st.lists(BOXES, max_size=5), st.booleans()), max_size=12)
)
def test_any_detections_give_bounded_evidence_and_a_sound_box(frames):
    association, trail = Association(), Trail()
    for index, (delay, boxes, is_tracked) in enumerate(frames):
        now = index / 10
        moment = Moment(now, now, 0j, START if is_tracked else None, is_tracked)
        association.offer(now - delay * (index % 2), [Detection(box) for box in [*boxes, START]])
        association.advance(trail, moment, START, Box(0, 0, 480, 320))
        trail.add(moment)
        assert all(0 <= value <= 1 for value in association.support(START))
        assert association.pulled(START).overlap(START) > 0.2


def test_a_detector_does_not_undo_a_correction(tracker):
    top = START._replace(h=0.55 * START.h)
    tracker.init(scene(START), START)
    for index in range(40):
        result = tracker.update(scene(START), detections=[START])
        if index == 10:
            assert tracker.correct(top)
    assert is_on(result, top, 0.75)

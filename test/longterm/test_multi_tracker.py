"""Several targets at once."""

import pytest
from drawn import ROBOT, START, scene, walk
from stage import LOOK_ALIKE, crossing, is_on, layered

import tracker_ros
from tracker_ros import Box, InputError
from tracker_ros.longterm import camera_motion

FAR = Box(380, 230, 56, 56)


@pytest.fixture
def many():
    return tracker_ros.MultiTracker("cacf", backend="cpu")


@pytest.mark.parametrize("sprite", [LOOK_ALIKE, ROBOT], ids=["look-alike", "twin"])
def test_two_that_cross_keep_their_ids(many, sprite):
    images, *paths = crossing(sprite)
    ids = [many.add(images[0], path[0]) for path in paths]
    for image in images[1:]:
        results = many.update(image)
        a, b = (results[key].box for key in ids)
        assert not (a and b and a.overlap(b) > 0.65)
    assert all(is_on(results[key], path[-1]) for key, path in zip(ids, paths, strict=True))


def test_a_lost_target_does_not_resume_on_its_tracked_twin(many):
    gone, stays = (many.add(scene(START, FAR), box) for box in (START, FAR))
    for image in [scene(START, FAR)] * 10 + [scene(FAR)] * 5:
        many.update(image)
    for box in walk(100, FAR, -2.8, -0.8):
        results = many.update(scene(box))
        assert is_on(results[stays], box)
        assert results[gone].box is None


def test_one_target_gives_what_a_tracker_gives(many):
    one, path = tracker_ros.create("cacf", backend="cpu"), walk(20)
    one.init(scene(path[0]), path[0])
    key = many.add(scene(path[0]), path[0])
    assert all(many.update(scene(box)) == {key: one.update(scene(box))} for box in path[1:])


def test_a_target_added_late_catches_up_alone(many):
    path = walk(12)
    images = [layered((ROBOT, box), (LOOK_ALIKE, FAR)) for box in path]
    first = many.add(images[0], FAR, 0.0)
    for index in range(1, 11):
        many.update(images[index], index / 30)
    late = many.add(images[2], path[2], 2 / 30)
    for index in range(3, 11):
        assert many.update(images[index], index / 30, only=[late]).keys() == {late}
    results = many.update(images[11], 11 / 30)
    assert is_on(results[first], FAR)
    assert is_on(results[late], path[11])


def test_the_camera_is_measured_once_for_all(many, monkeypatch):
    for box in (START, FAR):
        many.add(scene(START, FAR), box)
    many.update(scene(START, FAR))
    calls, measure = [], camera_motion._median_flow
    monkeypatch.setattr(camera_motion, "_median_flow", lambda *a: calls.append(a) or measure(*a))
    many.update(scene(START, FAR))
    assert len(calls) == 1


def test_a_box_corrects_the_target_that_it_is_on(many):
    ids = [many.add(scene(START, FAR), box) for box in (START, FAR)]
    assert many.correct(FAR.grown(1.2)) == ids[1]
    assert many.target(ids[1]).result.box == pytest.approx(FAR.grown(1.2))
    assert many.correct(Box(0, 0, 50, 50)) is None


def test_a_target_takes_its_detectors_label(many):
    key = many.add(scene(START), START)
    many.update(scene(START), detections=[(START, 0.9, 7, None), (FAR, 0.9, "cat", None)])
    assert many.target(key).label == "7"


def test_ids_are_not_reused_and_a_wrong_one_is_refused(many):
    first = many.add(scene(START), START)
    many.remove(first)
    second = many.add(scene(START), START)
    with pytest.raises(InputError, match=rf"no target {first}; the ids are \[{second}\]"):
        many.remove(first)
    with pytest.raises(InputError, match="outside"):
        many.add(scene(START), (900, 900, 20, 20))
    assert many.update(scene(START)).keys() == {second}


def test_a_target_that_times_out_is_told_once_and_dropped(many):
    many.lost_timeout = 0.2
    key = many.add(scene(START), START)
    results = [many.update(scene()) for _ in range(20)]
    assert [r[key].event for r in results if r and r[key].event] == ["lost", "stopped"]
    assert results[-1] == {}

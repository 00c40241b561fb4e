"""Staying with the target among others, and at any frame rate, on drawn scenes."""

import numpy as np
import pytest
from drawn import ROBOT, SIZE, START, scene, walk
from stage import LOOK_ALIKE, WALL, crossing, is_on, layered

import tracker_ros
from tracker_ros import Box, InputError
from tracker_ros.media import scenes

pytestmark = pytest.mark.parametrize("name", ["recrn", "cacf"])
BLACK = np.zeros((*SIZE[::-1], 3), np.uint8)
FAR = Box(380, 230, 56, 56)


def play(tracker, images, first=START, rate=30):
    tracker.init(images[0], first, 0.0)
    return [tracker.update(image, index / rate) for index, image in enumerate(images[1:], 1)]


def start(name, **options):
    return tracker_ros.create(name, backend="cpu", **options)


@pytest.mark.parametrize("sprite", [LOOK_ALIKE, ROBOT], ids=["look-alike", "twin"])
@pytest.mark.parametrize("rate", [10, 30])
def test_one_that_crosses_in_front_does_not_take_the_box(name, sprite, rate):
    images, own, _ = crossing(sprite, rate)
    results = play(start(name), images, own[0], rate)
    assert all(not r.box or is_on(r, box, 0.1) for r, box in zip(results, own[1:], strict=True))
    assert is_on(results[-1], own[-1])


def test_a_target_hidden_in_place_is_not_swapped_for_a_look_alike_across_the_stage(name):
    hidden = layered((WALL, START.grown(1.5)), (LOOK_ALIKE, FAR))
    images = [scene(START)] * 30 + [hidden] * 45 + [layered((ROBOT, START), (LOOK_ALIKE, FAR))] * 15
    results = play(start(name), images)
    assert not any(is_on(result, FAR, 0) for result in results)
    assert is_on(results[-1], START)


@pytest.mark.parametrize("frames", [4, 10])
def test_a_target_that_is_hardly_known_is_not_swapped_for_its_shape_in_other_colours(name, frames):
    stranger = scene(FAR, sprite=scenes.robot((200, 90, 40)))
    results = play(start(name), [*map(scene, walk(frames)), *[BLACK] * 10, *[stranger] * 20])
    assert not any(is_on(result, FAR, 0) for result in results)


def test_a_look_alike_out_of_the_trackers_sight_is_learned_as_it_changes(name):
    beside = START.shifted(200, 0)
    colours = np.linspace((60, 170, 60), (200, 90, 40), 45).round().tolist()
    images = [layered((ROBOT, START), (scenes.robot(tuple(each)), beside)) for each in colours]
    tracker = start(name)
    play(tracker, images)
    assert tracker._track._learner.survey.watches(beside)


@pytest.mark.parametrize("factor", [3, 4])
def test_a_target_that_returns_much_larger_is_found(name, factor):
    near = Box.around(280, 170, 56 * factor, 56 * factor)
    images = [scene(START)] * 20 + [scene(seed=8)] * 20 + [scene(near, seed=8)] * 45
    assert is_on(play(start(name), images)[-1], near)


def test_a_tall_target_is_kept_when_only_its_lower_part_fits_in_the_image(name):
    tall = np.vstack([scenes.robot((60, 60, 200)), ROBOT, scenes.robot((60, 170, 60))])
    heights = np.geomspace(150, 700, 150)
    boxes = [Box(240 - h / 6, 215 + h / 10 - h, h / 3, h) for h in heights]
    results = play(start(name), [scene(box, sprite=tall) for box in boxes], boxes[0])
    assert all(result.box for result in results)
    seen = boxes[-1].intersection(Box(0, 0, *SIZE))
    assert results[-1].box.intersection(seen).area > 0.5 * results[-1].box.area


@pytest.mark.parametrize("shade", [0, 120])
def test_a_box_on_nothing_does_not_wander(name, shade):
    results = play(start(name), [np.full_like(BLACK, shade)] * 40)
    assert all(not result.box or is_on(result, START) for result in results)


@pytest.mark.parametrize("rate", [5, 30, 120])
def test_a_loss_and_a_return_take_the_same_time_at_any_rate(name, rate):
    images = [scene(START)] * rate + [BLACK] * rate + [scene(START)] * rate
    results = play(start(name), images, rate=rate)
    seconds = {r.event: index / rate for index, r in enumerate(results, 1) if r.event}
    assert 1 <= seconds["lost"] <= 1.1
    assert 2.06 <= seconds["redetected"] <= 2.15 + 2 / rate


def test_a_still_target_is_kept_by_a_very_slow_camera(name):
    results = play(start(name), [scene(START)] * 8, rate=1 / 1.2)
    assert all(is_on(result, START) and not result.event for result in results)


def test_the_timeout_counts_seconds_on_a_very_slow_camera(name):
    results = play(start(name, lost_timeout=10), [scene(START)] * 3 + [BLACK] * 12, rate=0.5)
    seconds = {r.event: 2 * index for index, r in enumerate(results) if r.event}
    assert seconds["stopped"] - seconds["lost"] == 10


@pytest.mark.parametrize(
    ("reacquire", "place", "is_found"),
    [
        ("anywhere", FAR, True),
        ("nearby", FAR, False),
        ("nearby", START.shifted(20, 0), True),
        ("never", START, False),
    ],
)
def test_reacquire_says_where_a_target_may_return(name, reacquire, place, is_found):
    images = [scene(START)] * 30 + [BLACK] * 10 + [scene(place)] * 20
    tracker = start(name, reacquire=reacquire)
    assert is_on(play(tracker, images)[-1], place) == is_found
    assert tracker.state == ("tracking" if is_found else "lost")


@pytest.mark.parametrize("threshold", [0.3, 0.8])
def test_no_box_is_given_below_the_threshold(name, threshold):
    images = [layered((ROBOT, START), (WALL, wall)) for wall in walk(90, Box(0, 130, 80, 90), 2)]
    results = play(start(name, lost_threshold=threshold), images)
    assert {"lost", "redetected"} <= {result.event for result in results}
    assert all(result.score >= threshold if result.box else not result.score for result in results)


def test_a_loss_undoes_what_was_learned_just_before(name):
    tracker = start(name)
    play(tracker, [scene(box) for box in walk(60, dx=1)])
    memory = tracker._track.memory
    latest, sure = memory.state.device.save(), memory.checkpoint.state.device.save()
    tracker.lose("the test says so")
    restored = memory.state.device.save()
    assert all(np.array_equal(restored[key], sure[key]) for key in sure)
    assert not all(np.array_equal(restored[key], latest[key]) for key in sure)


def test_a_wrong_setting_is_refused_and_the_old_one_stays(name):
    tracker = start(name, reacquire="nearby")
    with pytest.raises(InputError, match="anywhere, nearby, never"):
        tracker.reacquire = "always"
    assert tracker.reacquire == "nearby"


def test_one_break_does_not_hide_the_next(name):
    tracker = start(name)
    tracker.init(scene(START), START)
    assert tracker.update(scene(START), 1.7e9).box
    assert tracker.update(scene(START), 1.7e9 + 3600).event == "lost"


def test_a_repeated_stamp_is_no_reason_to_lose_on_a_slow_camera(name):
    tracker = start(name)
    tracker.init(scene(START), START, 0)
    assert all(tracker.update(scene(START), stamp).box for stamp in (2, 4, 4, 6, 6 + 1e-9, 8))


def test_a_break_does_not_confirm_a_candidate(name):
    tracker = start(name)
    assert not play(tracker, [scene(START)] * 20 + [BLACK] * 4 + [scene(START)] * 3)[-1].box
    assert not tracker.update(scene(START), 500).box


def test_changes_of_the_images_shape_do_not_inflate_the_target(name):
    images = [scene(START)] * 10 + [np.zeros((*SIZE, 3), np.uint8), BLACK] * 4 + [scene(START)] * 10
    assert is_on(play(start(name), images)[-1], START)


def test_a_still_target_that_turns_up_far_away_is_found_within_seconds(name):
    size, small = (1280, 720), Box(60, 300, 40, 40)
    far = small.shifted(1000, 200)
    images = [scene(small, size=size)] * 10 + [scene(size=size)] * 10 + [scene(far, size=size)] * 60
    assert is_on(play(start(name), images, small, rate=10)[-1], far)


def test_a_correction_that_changes_nothing_does_not_displace_the_next_box(name):
    tracker, jumped = start(name), START.shifted(45, 0)
    assert is_on(play(tracker, [scene(START)] * 5 + [scene(jumped)], rate=10)[-1], jumped)
    assert tracker.correct(jumped)
    assert is_on(tracker.update(scene(jumped), 0.6), jumped, 0.85)

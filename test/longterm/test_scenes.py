"""Whole trackers, with default settings, on drawn scenes."""

import tracemalloc
from collections import Counter

import cv2
import numpy as np
import pytest
from drawn import ROBOT, SIZE, START, backdrop, scene, walk
from names import SAM2

import tracker_ros
from tracker_ros import Box, InputError
from tracker_ros.media import scenes
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.base import Candidate

BLACK = np.zeros((*SIZE[::-1], 3), np.uint8)
WARM_UP = walk(16, START.shifted(-30, 0), dx=2)
ELSEWHERE = Box(370, 220, 56, 56)


def pytest_generate_tests(metafunc):
    """The layer under test is shared, so the slower trackers run only its main scenes each time."""
    is_main = metafunc.function in MAIN_SCENES
    slow = [] if is_main else [pytest.mark.slow]
    others = [pytest.param(name, marks=slow) for name in ("siamfc", "cfnet", "cttrack")]
    metafunc.parametrize("name", ["recrn", "cacf", *others, *[SAM2] * is_main])


@pytest.fixture
def fresh(name):
    return tracker_ros.create(name, backend="cpu")


@pytest.fixture
def tracker(fresh):
    """It has followed the target up to START."""
    fresh.init(scene(WARM_UP[0]), WARM_UP[0])
    assert all(result.box for result in feed(fresh, map(scene, WARM_UP[1:])))
    return fresh


def feed(tracker, images):
    return [tracker.update(image) for image in images]


def events(results):
    return {
        result.event: index for index, result in reversed(list(enumerate(results))) if result.event
    }


def assert_follows(results, boxes, overlap=0.5):
    assert events(results) == {}
    assert (
        min(result.box.overlap(box) for result, box in zip(results, boxes, strict=True)) > overlap
    )


def covered(image, wall):
    x, y, w, h = map(int, wall)
    image[y : y + h, x : x + w] = backdrop(200, 200, 9)[::-1][:h, :w]
    return image


def test_300_black_frames_then_the_target_elsewhere(tracker):
    dark = feed(tracker, [BLACK] * 300)
    assert events(dark)["lost"] < 5
    assert not any(result.box or result.event for result in dark[5:])
    back = feed(tracker, [scene(ELSEWHERE)] * 15)
    assert back[-1].box.overlap(ELSEWHERE) > 0.6
    assert back[events(back)["redetected"]].seconds_lost == pytest.approx(10.2, abs=0.4)


def test_a_full_occlusion_in_an_unchanged_scene(tracker):
    hidden = feed(tracker, [covered(scene(START), START.grown(1.5))] * 60)
    assert events(hidden)["lost"] < 5
    assert not any(result.box for result in hidden[5:])
    assert feed(tracker, [scene(START)] * 6)[-1].box.overlap(START) > 0.7


def test_a_brief_partial_occlusion_raises_no_event(tracker):
    boxes = walk(30, dx=4)
    assert_follows(
        feed(tracker, (covered(scene(box), (170, 100, 20, 180)) for box in boxes)), boxes
    )


@pytest.mark.parametrize("step", [(-7, 0), (9, 0), (0, -7), (0, 7)])
def test_exit_through_an_edge_and_return(tracker, step):
    boxes = walk(55, START, *step)
    inside = [box.intersection(Box(0, 0, *SIZE)).area / box.area for box in boxes]
    results = feed(tracker, map(scene, boxes))
    lost = events(results)["lost"]
    assert inside[lost] < 0.9
    assert lost <= inside.index(0)
    assert not any(result.box for result in results[lost:])
    assert feed(tracker, [scene(ELSEWHERE)] * 15)[-1].box.overlap(ELSEWHERE) > 0.6


@pytest.mark.parametrize("factor", [0.5, 2])
def test_the_target_is_found_at_another_size_after_the_camera_turned_away(tracker, factor):
    away = feed(tracker, [scene(seed=8)] * 20)
    assert not any(result.box for result in away[5:])
    truth = ELSEWHERE.grown(factor)
    assert feed(tracker, [scene(truth, seed=8)] * 30)[-1].box.overlap(truth) > 0.6


@pytest.mark.parametrize("twin", [ELSEWHERE, START.shifted(85, 10)], ids=["far", "near"])
def test_it_does_not_resume_on_a_twin(fresh, twin):
    fresh.init(scene(WARM_UP[0], twin), WARM_UP[0])
    assert_follows(feed(fresh, (scene(box, twin) for box in WARM_UP[1:])), WARM_UP[1:])
    alone = feed(fresh, [scene(twin)] * 90)
    assert not any(result.box and result.box.overlap(twin) > 0.1 for result in alone)
    assert not any(result.box for result in alone[5:])
    assert feed(fresh, [scene(START, twin)] * 15)[-1].box.overlap(START) > 0.6


def test_it_does_not_choose_between_two_equal_newcomers(tracker):
    feed(tracker, [BLACK] * 50)
    image = np.full_like(BLACK, 120)
    for box in (ELSEWHERE, Box(250, 30, 56, 56)):
        scenes.paste(image, ROBOT, box)
    assert not any(result.box for result in feed(tracker, [image] * 40))


@pytest.mark.parametrize("wait", range(4))
def test_a_newcomers_twin_in_another_tile_is_found_in_time(fresh, wait):
    size, left, right = (640, 480), Box(40, 330, 56, 56), Box(520, 40, 56, 56)
    fresh.init(scene(START, size=size), START)
    feed(fresh, [scene(START, size=size)] * 3 + [0 * scene(size=size)] * (20 + wait))
    assert not any(result.box for result in feed(fresh, [scene(left, right, size=size)] * 20))
    assert feed(fresh, [scene(left, size=size)] * 25)[-1].box.overlap(left) > 0.6


def test_it_does_not_resume_on_the_same_shape_in_other_colours(tracker):
    feed(tracker, [BLACK] * 10)
    other = scene(ELSEWHERE, sprite=scenes.robot((200, 90, 40)))
    assert not any(result.box for result in feed(tracker, [other] * 40))


def test_the_score_falls_at_once_when_the_target_is_swapped(tracker):
    other = ROBOT[::-1, :, [2, 1, 0, 3]]
    before = tracker.update(scene(START)).score
    assert all(r.score < 0.8 * before for r in feed(tracker, [scene(START, sprite=other)] * 3))


def noisy(image, sigma):
    noise = np.random.default_rng(int(image.sum())).normal(0, sigma, image.shape)
    return np.clip(image + noise, 0, 255).astype(np.uint8)


POOR_PICTURES = {
    "dark": lambda image: image // 5,
    "bright": lambda image: cv2.convertScaleAbs(image, alpha=1.8, beta=20),
    "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 5),
    "noisy": lambda image: noisy(image, 35),
    "foggy": lambda image: image // 4 + 150,
    "dark, blurred and noisy": lambda image: noisy(cv2.GaussianBlur(image, (0, 0), 3) // 3, 6),
}


@pytest.mark.parametrize("spoil", POOR_PICTURES.values(), ids=POOR_PICTURES)
def test_a_visible_target_keeps_its_box_when_the_picture_suddenly_turns_poor(tracker, spoil):
    boxes = walk(100, dx=2)
    assert_follows(feed(tracker, (spoil(scene(box)) for box in boxes)), boxes)


def test_a_fast_blurred_pan_with_half_the_frames_dropped(fresh):
    # 90 degrees a second through a 60-degree lens is 1.5 image widths a second.
    world, step = scene(target := Box(620, 170, 40, 40), size=(1400, 360)), 640 * 1.5 / 30
    fresh.init(world[:, 600:1240], target.shifted(-600, 0), stamp=0)
    rng, left = np.random.default_rng(0), 600
    for index, direction in enumerate([0] * 5 + [-1] * 17 + [1] * 17 + [0] * 8, 1):
        left += round(direction * step)
        if rng.random() < 0.5 and index % 4:
            continue
        view = cv2.blur(world, (1 + 16 * abs(direction), 1))[:, left : left + 640]
        result = fresh.update(view, stamp=index / 30)
        assert result.box.overlap(target.shifted(-left, 0)) > 0.4


def test_confident_drift_onto_background_is_caught(tracker, monkeypatch):
    def drift(state, frame, prior, seconds):
        box = START.shifted(4 * len(results), -len(results))
        return [Candidate(box, 1.0, box.window(4))]

    monkeypatch.setattr(tracker.models.tracker, "locate", drift)
    results = []
    for _ in range(30):
        results.append(tracker.update(scene(START)))
    assert all(result.box.overlap(START) > 0 for result in results if result.box)
    assert "lost" in events(results)


def test_a_tracker_that_drifts_from_its_prior_is_brought_back(tracker, monkeypatch):
    def drift(state, frame, prior, seconds):
        return [Candidate(prior.shifted(4, -1), 1.0, prior.window(4))]

    monkeypatch.setattr(tracker.models.tracker, "locate", drift)
    results = feed(tracker, [scene(START)] * 30)
    assert all(result.box.overlap(START) > 0 for result in results if result.box)
    assert any(result.box for result in results[-5:])


@pytest.mark.parametrize("size", [SIZE, (3840, 2160)])
def test_searching_learns_nothing_and_its_cost_is_flat_and_bounded(name, fresh, monkeypatch, size):
    empty = cv2.resize(scene(), size)
    first = empty.copy()
    scenes.paste(first, ROBOT, START)
    fresh.init(first, START)
    feed(fresh, [empty] * 10)
    calls, run = Counter(), CpuRuntime.run
    monkeypatch.setattr(
        CpuRuntime,
        "run",
        lambda self, graph, *a, **k: calls.update([graph]) or run(self, graph, *a, **k),
    )
    tracemalloc.start()
    for _ in range(60):
        calls.clear()
        assert fresh.update(empty).box is None
        scans = calls["scan"]
        assert scans <= 2
        assert name not in ("cacf", "recrn") or scans + calls["locate"] <= 1
        assert calls["locate"] <= 1
        assert not calls["learn"]
    retained, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert retained < 400_000
    assert np.prod(Model.load("identity").settings["tile"]) <= 192**2


def test_the_search_stops_after_the_timeout(tracker):
    tracker.lost_timeout = 1
    results = feed(tracker, [BLACK] * 40 + [scene(START)] * 10)
    assert events(results)["stopped"] - events(results)["lost"] in (30, 31)
    assert (tracker.state, results[-1].box) == ("idle", None)


@pytest.mark.parametrize("size", [(960, 640), (240, 160)])
def test_the_target_is_carried_over_to_a_new_resolution(tracker, size):
    truth = START.rescaled(size[0] / SIZE[0], size[1] / SIZE[1])
    assert_follows(feed(tracker, [cv2.resize(scene(START), size)] * 3), [truth] * 3, overlap=0.7)


def test_a_cropped_camera_mode_never_misplaces_the_target(tracker):
    results = feed(tracker, [scene(START)[120:, 80:380]] * 30)
    assert all(
        result.box.overlap(START.shifted(-80, -120)) > 0.5 for result in results if result.box
    )
    assert results[-1].box


@pytest.mark.parametrize("box", [Box(60, 150, 500, 10), Box(0, 0, 640, 360), Box(300, 100, 4, 90)])
def test_extreme_boxes_are_tracked(fresh, box):
    world = backdrop(700, 360, 1)
    fresh.init(world[:, :640], box)
    results = feed(fresh, (world[:, shift : shift + 640] for shift in range(10)))
    assert results[-1].box.overlap(box.shifted(-9, 0)) > 0.4


def test_a_refused_box_or_image_leaves_the_target_alone(tracker):
    with pytest.raises(InputError, match="too small"):
        tracker.init(scene(), (10, 10, 1, 100))
    with pytest.raises(InputError, match="8-bit"):
        tracker.update(scene() / 255)
    assert_follows(feed(tracker, [scene(START)]), [START])


def test_after_a_gap_the_old_place_proves_nothing(fresh):
    fresh.init(scene(START), START, stamp=0)
    image = scene(ELSEWHERE)
    scenes.paste(image, scenes.robot((60, 200, 220)), START)
    results = [fresh.update(image, stamp=15 + index / 30) for index in range(20)]
    assert results[-1].box
    assert all(result.box.overlap(ELSEWHERE) > 0.5 for result in results if result.box)


def test_time_without_images_does_not_use_up_the_search(tracker):
    assert tracker.lose("the camera is silent").event == "lost"
    results = [tracker.update(scene(START), stamp=70 + index / 30) for index in range(15)]
    assert results[events(results)["redetected"]].seconds_lost == pytest.approx(69.7, abs=0.3)


MAIN_SCENES = (
    test_the_score_falls_at_once_when_the_target_is_swapped,
    test_a_full_occlusion_in_an_unchanged_scene,
    test_the_target_is_found_at_another_size_after_the_camera_turned_away,
    test_it_does_not_resume_on_the_same_shape_in_other_colours,
)

"""The tracker's own logic, on masks that a scripted runtime draws from the crop's bright pixels."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tracker_ros import Box, InputError
from tracker_ros.frame import Frame
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.sam2 import Sam2

TARGET = Box(280, 200, 60, 80)


class Thresholder:
    """Mask 1 is the red pixels, 2 the green ones and 3 the blue ones; 0 is the red ones too."""

    def __init__(self):
        self.qualities, self.presence, self.updates = [0.9] * 4, 8.0, []

    def new_state(self):
        return SimpleNamespace(version=0)

    def run(self, graph, state=None, **inputs):
        if graph == "describe":
            self.crop = cv2.resize(inputs["crop"][0], (64, 64), interpolation=cv2.INTER_AREA)
        elif graph == "learn":
            self.updates.append(inputs)
        masks = (np.float32(self.crop).transpose(2, 0, 1)[[2, 2, 1, 0]] - 127.5) / 12
        return {"masks": masks, "qualities": np.array(self.qualities), "presence": [self.presence]}


def frame(stamp=0.0, red=(TARGET,), green=()):
    image = np.zeros((480, 640, 3), np.uint8)
    for channel, boxes in ((2, red), (1, green)):
        for x, y, w, h in np.int32(boxes).reshape(-1, 4):
            image[y : y + h, x : x + w, channel] = 255
    return Frame(image, stamp)


@pytest.fixture
def runtime():
    return Thresholder()


@pytest.fixture
def tracker(runtime):
    return Sam2(Model(None, "sam2", {"point": True}, {"crop": 256, "target": 80}, {}), runtime)


@pytest.fixture
def state(tracker):
    return tracker.start(frame(), TARGET)


def follow(tracker, state, frames):
    box = TARGET
    for image in frames:
        (best,) = tracker.locate(state, image, box)
        tracker.learn(state, image, best)
        box = best.box
    return best


def test_box_and_mask_are_on_the_target_and_specks_are_dropped(tracker, state):
    moved = TARGET.shifted(17, -9)
    image = frame(0.03, [moved, Box(220, 150, 14, 14)])
    (best,) = tracker.locate(state, image, TARGET)
    assert best.box == pytest.approx(moved, abs=2)
    assert cv2.boundingRect(best.mask.render(image.bounds)) == pytest.approx(moved, abs=2)


def test_the_parts_of_a_target_behind_a_post_stay_together(tracker, state):
    halves = Box(280, 200, 22, 80), Box(318, 200, 22, 80)
    assert tracker.locate(state, frame(0.03, halves), TARGET)[0].box.overlap(TARGET) > 0.9


@pytest.mark.parametrize(("quality", "takes_other"), [(0.8, False), (0.3, True)])
def test_a_mask_in_the_expected_place_beats_a_slightly_better_one(
    tracker, state, runtime, quality, takes_other
):
    runtime.qualities, other = [0, quality, 0.9, 0], TARGET.shifted(70, 0)
    (best,) = tracker.locate(state, frame(0.03, green=[other]), TARGET)
    assert best.box.overlap(other if takes_other else TARGET) > 0.9


def test_a_low_object_score_means_absent_whatever_the_masks_show(tracker, state, runtime):
    runtime.presence = -5.0
    (best,) = tracker.locate(state, frame(0.03), TARGET)
    assert (best.mask, best.score < 0.1) == (None, True)


def test_only_confident_frames_are_remembered_and_older_memories_are_spaced(
    tracker, state, runtime
):
    follow(tracker, state, [frame(index / 30) for index in range(1, 10)])
    pushes = [update["push"] == [True] for update in runtime.updates]
    assert np.flatnonzero(pushes).tolist() == [0, 1, 5, 9]
    runtime.qualities = [0.1] * 4
    follow(tracker, state, [frame(1.0)])
    assert len(runtime.updates) == 10


def test_a_part_of_an_object_is_remembered_as_that_part(tracker):
    head, image = Box(280, 200, 60, 45), frame()
    state = tracker.start(image, head)
    assert Box(*cv2.boundingRect(state.first_mask.render(image.bounds))).overlap(head) > 0.9


def test_the_crop_widens_with_speed_and_with_time_between_frames(tracker):
    def crop_side(period, step):
        state = tracker.start(frame(), TARGET)
        boxes = [TARGET.shifted(step * (index % 2), 0) for index in range(1, 20)]
        return follow(
            tracker, state, [frame(period * i, [b]) for i, b in enumerate(boxes, 1)]
        ).window.w

    still = crop_side(1 / 30, 0)
    assert crop_side(1 / 30, 40) > 1.2 * still
    assert crop_side(0.3, 0) > 1.3 * still


@pytest.mark.parametrize("box", [TARGET, Box(0, 450, 14, 30), Box(200, 20, 300, 440)])
def test_a_point_gives_the_whole_thing_under_it_whatever_its_size(tracker, box):
    part = Box.around(*box.centre, box.w / 2, box.h / 2)
    image = frame(red=[box, Box(560, 40, 60, 60)], green=[part])
    assert tracker.box_at(image, box.centre).overlap(box) > 0.8


@pytest.mark.parametrize("red", [TARGET, Box(0, 0, 640, 200)], ids=["nothing", "the sky"])
def test_a_point_on_the_background_is_refused(tracker, red):
    with pytest.raises(InputError, match="nothing there stands out"):
        tracker.box_at(frame(red=[red]), (50, 50))


def test_a_folder_without_the_point_graph_says_how_to_get_it(runtime):
    tracker = Sam2(Model(None, "sam2", {}, {"crop": 256, "target": 80}, {}), runtime)
    with pytest.raises(InputError, match="export sam2"):
        tracker.box_at(frame(), TARGET.centre)

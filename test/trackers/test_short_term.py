import numpy as np
import pytest
from drawn import START, scene, walk
from names import SHIPPED_TRACKERS

from tracker_ros import Box
from tracker_ros.frame import Frame
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.registry import TRACKERS


def loaded(name):
    model = Model.load(name)
    return TRACKERS[name](model, CpuRuntime(model))


def started(tracker):
    return tracker.start(Frame(scene(START), 0), START)


def follow(tracker, state, boxes):
    box = START
    for index, truth in enumerate(boxes, 1):
        frame = Frame(scene(truth), index / 30)
        best = tracker.locate(state, frame, box)[0]
        tracker.learn(state, frame, best)
        box = best.box
    return box


@pytest.fixture(params=SHIPPED_TRACKERS)
def tracker(request):
    return loaded(request.param)


@pytest.fixture
def state(tracker):
    return started(tracker)


@pytest.mark.parametrize("shift", [(2, 0), (-7, 3), (25, -30)])
def test_a_shift_is_measured_finer_than_a_cell(tracker, state, shift):
    truth = START.shifted(*shift)
    most = {"Siamfc": 4, "Cttrack": 6}.get(type(tracker).__name__, 2.5)  # Cells of 9 and 19 pixels.
    assert tracker.locate(state, Frame(scene(truth), 0.1), START)[0].box.distance(truth) < most


def test_the_score_tells_the_target_from_its_absence(tracker, state):
    present, absent = (
        tracker.locate(state, Frame(image, 0.1), START)[0] for image in (scene(START), scene())
    )
    assert 0 <= absent.score < 0.6 * present.score <= 0.6


def test_locating_changes_nothing_and_starting_forgets_everything(tracker, state):
    frame = Frame(scene(START.shifted(4, 4)), 0.1)
    before = tracker.locate(state, frame, START)
    tracker.locate(state, Frame(scene(), 0.2), START.shifted(90, 0))
    assert tracker.locate(state, frame, START) == before
    follow(tracker, state, walk(50))
    assert (tracker.locate(state, frame, START) == before) == isinstance(
        tracker, TRACKERS["siamfc"]
    )
    state = started(tracker)
    assert tracker.locate(state, frame, START) == before


@pytest.mark.parametrize("growth", [1.015, 0.987])
def test_the_box_follows_size(tracker, state, growth):
    boxes = [box.grown(growth**step) for step, box in enumerate(walk(45))]
    # A fixed box would score 0.3. The tiny transformer's boxes run large on small targets.
    least = 0.6 if isinstance(tracker, TRACKERS["cttrack"]) else 0.75
    assert follow(tracker, state, boxes).overlap(boxes[-1]) > least


def test_recrn_follows_aspect_ratio():
    boxes = [
        Box.around(*box.centre, 56 * 1.008**step, 56 / 1.008**step)
        for step, box in enumerate(walk(50))
    ]
    tracker = loaded("recrn")
    found = follow(tracker, started(tracker), boxes + boxes[-1:] * 10)
    assert found.w / found.h == pytest.approx(boxes[-1].w / boxes[-1].h, rel=0.25)


@pytest.mark.parametrize("name", ["recrn", "siamfc", "cfnet", "cttrack"])
def test_size_moves_further_the_more_time_has_passed(name):
    tracker, frame = loaded(name), Frame(scene(START.grown(1.25)), 0.1)
    state = started(tracker)
    sizes = [tracker.locate(state, frame, START, s)[0].box.size for s in (0, 1 / 60, 1 / 30, 1 / 5)]
    assert sizes[0] == pytest.approx(START.size)
    assert min(np.diff(sizes)) > 0.1


def test_views_are_learned_at_the_same_times_at_any_frame_rate(tracker):
    def updates(rate):
        state, image, stamps = started(tracker), scene(START), set()
        best = tracker.locate(state, Frame(image, 0.1), START)[0]
        for index in range(rate // 10, rate // 2):
            tracker.learn(state, Frame(image, index / rate), best)
            stamps.add(state.updated)
        return sorted(stamps)

    assert updates(30) == updates(60) == pytest.approx([0.1, 0.2, 0.3, 0.4])

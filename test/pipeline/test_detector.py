"""A detector's messages, `follow_class` and points."""

import pytest
from drawn import START
from playback import Playback

from tracker_ros import Box
from tracker_ros.longterm.detections import Detection

CENTRAL = Box(220, 140, 40, 40)
PEOPLE = [
    Detection(START, 0.9, "person"),
    Detection(CENTRAL, 0.2, "person"),
    Detection(CENTRAL, 0.9, "dog"),
    Detection(Box(0, 0, 40, 40), 0.9, "person"),
    Detection(Box(239, 159, 2, 2), 0.9, "person"),
]


def detect(play, capture=None, detections=PEOPLE):
    capture = capture or play.send()
    play.pipeline.add_detections(detections, capture.stamp, class_names={"0": "person"})
    return play.run()


def test_late_and_early_detections_reach_the_tracker_once_with_their_images_time():
    play = Playback().begin()
    late, *_ = (play.send() for _ in range(19))
    play.pipeline.add_detections(PEOPLE, round((100.1 + play.now) * 1e9))
    play.pipeline.add_detections([], late.stamp)
    early = play.send()
    play.run().send()
    assert play.run().tracker.detected == [([], late.time), (PEOPLE, early.time)]


def test_a_new_target_gets_the_detections_since_its_image():
    play = Playback(max_targets=2).begin()
    captures = [detect(play).pipeline.newest for _ in range(4)]
    play.send()
    play.run().tracker.detected.clear()
    play.pipeline.submit(CENTRAL, captures[2].stamp)
    assert [time for _, time in play.run().tracker.detected] == [c.time for c in captures[2:]]


def test_a_stream_on_another_clock_is_refused_with_few_events():
    play = Playback().begin()
    for _ in range(120):
        play.pipeline.add_detections(PEOPLE, play.send().stamp - 50 * 10**9)
        play.run()
    assert [event.details.get("input") for event in play.events] == [None, *["detections"] * 2]
    status = play.pipeline.status
    assert (status.state, status.bad_detections, play.tracker.detected) == ("tracking", 120, [])
    assert "no longer kept" in status.detections_problem


@pytest.mark.parametrize("name", ["person", "Person", "0"])
def test_follow_class_starts_once_on_the_most_central(name):
    play = Playback()
    play.pipeline.follow_class(name)
    assert detect(play, detections=PEOPLE[1:3]).story == []
    assert detect(detect(play)).story == ["initialized"]
    (target,) = play.overviews[-1].targets.values()
    assert (target.result.box, target.label) == (START, "person")

    play.pipeline.stop("enough")
    assert detect(play).pipeline.status.states == {}
    play.wait(0.1)
    play.pipeline.follow_class(name)
    assert play.run().pipeline.status.states == {}
    assert detect(play).pipeline.status.states == {2: "tracking"}


@pytest.mark.parametrize("is_stop", [True, False])
def test_a_stop_or_the_users_own_choice_ends_the_wait_for_a_class(is_stop):
    play = Playback()
    play.pipeline.follow_class("dog")
    play.pipeline.stop("enough") if is_stop else play.begin()
    assert detect(play).story == ["initialized"] * (not is_stop)


def test_a_point_waits_for_the_detections_of_its_image():
    play, moved = detect(Playback()), START.shifted(200, 0)
    clicked = [play.send() for _ in range(5)][-1]
    play.pipeline.submit_point(moved.centre)
    assert play.run().story == []
    detect(play, clicked, [Detection(Box(0, 0, 400, 300)), Detection(moved)])
    assert play.answers[-1][:2] == (clicked, (moved, 1.0, None, None, None, None))


def test_a_point_on_an_old_still_finds_the_stills_detections():
    play = detect(Playback())
    still = play.pipeline.newest
    play.pipeline.hold("viewer", still.stamp)
    for _ in range(50):
        detect(play, detections=[Detection(START.grown(2))])
    play.pipeline.submit_point(START.centre, still.stamp)
    (event,) = play.run().events
    assert (event.capture, event.details["w"]) == (still, START.w)


def test_a_point_without_a_detection_takes_the_mask_or_is_rejected():
    play = detect(Playback())
    for _ in range(8):
        play.send()
    play.pipeline.submit_point(START.centre)
    for _ in range(25):  # The detector has died.
        play.send()
    assert play.run().story == ["rejected: no detection is under the point, and there is no mask"]
    play.tracker.box_at = lambda frame, point: Box.around(*point, 40, 40)
    play.pipeline.submit_point(CENTRAL.centre)
    assert play.run().answers[-1].result.box == CENTRAL

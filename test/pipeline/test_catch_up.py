"""A box on an old frame, with the real tracker and a camera that runs on while it works."""

from contextlib import closing

import numpy as np
import pytest
from drawn import START, encode, scene
from playback import Playback

import tracker_ros
from tracker_ros.frame import Frame
from tracker_ros.longterm.timeline import GAP_SECONDS, Timeline


def place(seconds):
    return START.shifted(12 * seconds, 0)


def catch_up(step_seconds, tracker=None, speed=1):
    """The box is 1.8 s old. Gives the playback at its first answer, and the seconds until then."""
    play = Playback(tracker)

    def film(seconds):
        return [
            play.send(encode(scene(place(play.now))), 0.05, speed)
            for _ in range(round(seconds / 0.05))
        ]

    first = film(1.85 / speed)[0]
    play.pipeline.submit(START, first.stamp)
    play.step()
    started, play.meanwhile = play.now, lambda: film(step_seconds)
    while not play.answers:
        assert play.step()
        assert play.now - started < 10
    return play, play.now - started


@pytest.mark.parametrize(("step_seconds", "within"), [(0.05, 0.7), (0.3, 2), (0.6, 7)])
def test_no_stride_loses_the_target_and_only_the_present_is_answered(step_seconds, within):
    with closing(tracker_ros.MultiTracker("cacf", backend="cpu")) as tracker:
        play, seconds = catch_up(step_seconds, tracker)
    assert np.diff(play.tracked_times).max() < GAP_SECONDS
    assert play.story == ["initialized"]
    (answer,) = play.answers
    assert answer.capture.received == pytest.approx(play.now - step_seconds)
    assert answer.result.box.overlap(place(answer.capture.received)) > 0.7
    assert seconds < within


@pytest.mark.parametrize("step_seconds", [0.7, 0.8, 0.95])
def test_a_slow_tracker_reaches_the_present_without_a_break(step_seconds):
    with closing(tracker_ros.MultiTracker("cacf", backend="cpu")) as tracker:
        play, seconds = catch_up(step_seconds, tracker)
    frames = [Frame(scene(), time) for time in play.tracked_times]
    timeline = Timeline(frames[0])
    assert not any(timeline.advance(frame).is_gap for frame in frames[1:])
    assert play.story == ["initialized"]
    assert seconds < 5


@pytest.mark.parametrize(("step_seconds", "speed"), [(0.9, 1), (0.35, 5)])
def test_a_tracker_that_cannot_gain_jumps_to_the_present(step_seconds, speed):
    play, seconds = catch_up(step_seconds, speed=speed)
    assert play.answers[0].capture.received == pytest.approx(play.now - step_seconds)
    assert seconds <= 1.5 + 2 * step_seconds


def test_a_loss_on_the_way_is_told_at_the_present():
    play = Playback()
    captures = [play.send() for _ in range(5)]
    play.pipeline.submit(START, captures[0].stamp)
    play.tracker.is_visible = False
    while play.step():
        pass
    assert play.story == ["initialized", "lost: hidden"]
    assert [event.capture for event in play.events] == [captures[0], captures[-1]]

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros.longterm.judge import Judge

GOOD, POOR, GONE, SO_SO = 0.9, 0.15, 0.0, 0.3


def events(scores, threshold=0.2):
    judge = Judge(threshold)
    steps = ((index, judge.step(score, index / 30)) for index, score in enumerate(scores))
    return {index: event for index, event in steps if event}


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([GOOD, GONE, GOOD, GOOD, GONE, GOOD], {}),
        ([GOOD, POOR, POOR, POOR, GOOD], {}),
        ([SO_SO] * 500, {}),
        ([GOOD, GONE, GONE, GONE], {2: "lost"}),
        ([GONE, GONE, GOOD, GOOD, GOOD], {1: "lost", 4: "redetected"}),
        ([GONE, GONE, GOOD, GOOD, GONE, GOOD, GOOD], {1: "lost"}),
        ([GONE, GONE, *[SO_SO] * 100], {1: "lost"}),
    ],
)
def test_scripted_scores(scores, expected):
    assert events(scores) == expected


def test_a_flickering_target_does_not_make_events_chatter():
    assert len(events(([GONE] * 2 + [GOOD] * 4) * 50)) == 3


def test_a_find_that_lasts_restores_quick_confirmation():
    relapse = [GONE] * 2 + [GOOD] * 3 + [GONE] * 2
    assert list(events(relapse + [GOOD] * 60 + [GONE] * 2 + [GOOD] * 3)) == [1, 4, 6, 12, 68, 71]


@given(st.lists(st.floats(0, 0.199), min_size=5, max_size=5))
def test_five_frames_below_the_threshold_always_lose(scores):
    assert list(events(scores).values()) == ["lost"]


@given(st.lists(st.sampled_from([GOOD, GOOD, POOR, GONE, SO_SO]), max_size=200))
def test_events_alternate_and_never_follow_at_once(scores):
    found = events(scores)
    assert all(event == ("lost", "redetected")[n % 2] for n, event in enumerate(found.values()))
    assert all(later - earlier >= 2 for earlier, later in pairwise(found))


def test_a_threshold_of_zero_never_loses():
    assert events([GONE] * 20, threshold=0) == {}

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import Box
from tracker_ros.pipeline.history import History

MS = 10**6


def fill(history, stamps_ms, period=0.03):
    return [
        history.add(SimpleNamespace(data=[n] * 100), Box(0, 0, 9, 9), ms * MS, n * period)
        for n, ms in enumerate(stamps_ms)
    ]


def test_it_keeps_two_seconds_and_finds_the_nearest_frame():
    history = History()
    fill(history, range(1000, 6001, 40))
    assert history.find(4400 * MS).stamp == history.find(4415 * MS).stamp == 4400 * MS
    assert history.find(3900 * MS) is None
    assert history.find(6001 * MS) is None


def test_the_byte_cap_thins_old_frames_and_keeps_the_span():
    history = History(max_bytes=1500)
    fill(history, range(1000, 2901, 20))
    kept = [capture.stamp // MS for capture in history.captures]
    assert len(kept) == 15
    assert kept[0] == 1000
    assert kept[-2] >= 2860


def test_a_held_frame_outlives_the_history():
    history = History()
    history.hold("viewer", 7, still := fill(history, [0])[0])
    fill(history, range(1000, 20000, 500))
    assert history.find(7) is still


def test_a_looped_bag_finds_the_new_lap():
    history = History()
    laps = fill(history, [1000, 1100, 1200, 1000, 1100])
    assert history.find(1100 * MS) is laps[-1]
    assert history.after(laps[2]) == laps[3:]


@pytest.mark.parametrize(
    ("stamps", "seconds"),
    [([0, 0], 0.03), ([1000, 1100], 0.1), ([1000, 10**9], 0.03), ([1000, 500], 0.03)],
)
def test_time_follows_stamps_only_where_they_make_sense(stamps, seconds):
    assert fill(History(), stamps)[1].time == pytest.approx(seconds)


@given(st.lists(st.integers(0, 5000), min_size=1, max_size=60))
def test_time_always_increases_and_the_newest_is_always_kept(stamps):
    history = History(max_bytes=500)
    captures = fill(history, stamps)
    times = [capture.time for capture in captures]
    assert times == sorted(set(times))
    assert history.newest is captures[-1]
    assert len(history.captures) <= 5


def test_an_image_can_be_held_before_it_comes():
    history = History()
    history.await_stamp("window", 1040 * MS)
    fill(history, range(1000, 6001, 40))
    assert history.find(1040 * MS).stamp == 1040 * MS


@pytest.mark.parametrize("period", [10, 33, 200])
@pytest.mark.parametrize("order", [(0, 2, -1, -1), (1, -1), (3, -1, -1, -1), (0, 0, 0, -2)])
def test_stamps_out_of_order_keep_the_history_and_the_pace(period, order):
    history = History()
    stamps = [1000 + (n + order[n % len(order)]) * period for n in range(42)]
    captures = fill(history, stamps, period / 1000)
    assert history.captures[-8:] == captures[-8:]
    assert [history.find(c.stamp).stamp for c in captures[-8:]] == [c.stamp for c in captures[-8:]]
    assert captures[-1].time - captures[5].time == pytest.approx(36 * period / 1000)


def test_a_new_lap_forgets_the_last():
    history = History()
    captures = fill(history, [*range(1000, 1400, 40), 1000, 1040])
    assert history.captures == captures[-2:]
    assert history.find(1200 * MS) is None

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker_ros import InputError
from tracker_ros.steering.backlog import NotYetError
from tracker_ros.steering.transforms import MAX_FRAMES, TransformTree

SECOND, STILL = 10**9, (0, 0, 0, 1)
vectors = st.tuples(*[st.floats(-1.7, 1.7)] * 3).map(np.array)


def quaternion(turn):
    angle = np.linalg.norm(turn)
    return (*(turn * np.sinc(angle / 2 / math.pi) / 2), math.cos(angle / 2))


def matrix(turn, shift):
    return np.vstack([np.column_stack([cv2.Rodrigues(turn)[0], shift]), [0, 0, 0, 1]])


@given(st.lists(st.tuples(vectors, vectors), min_size=4, max_size=4), vectors)
def test_a_path_up_and_down_the_tree_is_the_product_of_its_links(links, point):
    tree = TransformTree()
    names = ("map", "base"), ("/base", "head"), ("head", "eye"), ("base", "hand")
    for pair, (turn, shift) in zip(names, links, strict=True):
        tree.add(*pair, None, shift, quaternion(turn))
    _, head, eye, hand = (matrix(*link) for link in links)
    expected = (np.linalg.inv(hand) @ head @ eye @ [*point, 1])[:3]
    assert tree.find("hand", "/eye", SECOND).apply(point) == pytest.approx(expected, abs=1e-6)


@given(vectors, st.floats(0, 1), st.sampled_from([1, -1]))
def test_between_two_stamps_it_turns_and_moves_evenly(turn, share, sign):
    tree = TransformTree()
    tree.add("odom", "base", 3 * SECOND // 2, (2, 0, 0), sign * np.array(quaternion(turn)))
    tree.add("odom", "base", SECOND, (0, 0, 0), STILL)
    found = tree.find("odom", "base", round((1 + share / 2) * SECOND))
    assert found.rotation == pytest.approx(cv2.Rodrigues(share * turn)[0], abs=1e-6)
    assert found.translation == pytest.approx([2 * share, 0, 0], abs=1e-6)


def test_it_never_extrapolates_and_forgets_the_last_lap():
    tree = TransformTree()
    for seconds in range(10, 30):
        tree.add("odom", "base", seconds * SECOND, (seconds, 0, 0), STILL)
    assert tree.find("odom", "base", 0).translation[0] == 29
    with pytest.raises(NotYetError, match="stamped before the image"):
        tree.find("odom", "base", 30 * SECOND)
    with pytest.raises(InputError, match="stamped after the image"):
        tree.find("odom", "base", 12 * SECOND)
    tree.add("odom", "base", 20 * SECOND, (0, 0, 0), STILL)
    with pytest.raises(NotYetError):
        tree.find("odom", "base", 25 * SECOND)


@pytest.mark.parametrize(
    "broken",
    [
        ("odom", "base", None, (math.nan, 0, 0), STILL),
        ("odom", "base", None, (0, 0, 0), (0, 0, 0, 0)),
        ("odom", "base", None, (0, 0, 0), (0, math.nan, 0, 1)),
        ("", "base", None, (0, 0, 0), STILL),
        ("base", "base", None, (0, 0, 0), STILL),
    ],
)
def test_a_broken_transform_changes_nothing(broken):
    tree = TransformTree()
    tree.add("odom", "base", None, (1, 0, 0), STILL)
    with pytest.raises(InputError):
        tree.add(*broken)
    assert tree.find("odom", "base", 0).translation[0] == 1


def test_a_loop_and_a_flood_of_frames_do_no_harm():
    tree = TransformTree()
    tree.add("a", "b", None, (1, 0, 0), STILL)
    tree.add("b", "a", None, (-1, 0, 0), STILL)
    for number in range(MAX_FRAMES + 5):
        tree.add("a", f"object{number}", SECOND, (0, 0, 0), STILL)
    assert tree.find("a", "b", 0).translation[0] == 1
    with pytest.raises(NotYetError, match="no transform from object0 to a"):
        tree.find("a", "object0", 0)

import math
from dataclasses import replace

import numpy as np
import pytest

from tracker_ros.evaluation.metrics import Run, summarise

SHAPES = {"x": [0, 0, 100, 100], "~": [25, 0, 100, 100], "?": [500, 0, 100, 100], ".": [np.nan] * 4}


def run(truth, found, score=1.0):
    boxes = (np.array([SHAPES[mark] for mark in marks], float) for marks in (truth, found))
    return Run(*boxes, np.full(len(truth), score), np.full(len(truth), 0.002))


def test_a_perfect_tracker():
    figures = summarise([run("xx..xx", "xx..xx")])
    expected = {
        "auc": 20 / 21,
        "p20": 1,
        "f": 1,
        "phantom": 0,
        "refind": 0,
        "false_lost": 0,
        "ece": 0,
    }
    assert figures == pytest.approx(expected | {"ms": 2, "ms_lost": 2})


def test_figures_worked_by_hand():
    figures = summarise([run("xxxx..", "x~.?x.", score=0.75)])
    assert figures["auc"] == pytest.approx((20 + 12) / 21 / 4)
    assert figures["p20"] == 1 / 4
    assert figures["f"] == pytest.approx(0.4)
    assert figures["phantom"] == 1 / 2
    assert figures["ece"] == pytest.approx(0.25)


def test_sequences_weigh_the_same_whatever_their_length():
    assert summarise([run("x" * 9, "x" * 9), run("xx", "x.")])["p20"] == 0.75


def test_redetection_is_timed_from_each_return():
    assert run("x..xxxx.xx", "x...?xx...").redetection_delays() == [2, math.inf]


def test_a_loss_is_false_only_far_from_a_real_absence():
    truth, found = "x" * 20 + "..", "xxx..xxxxxxxxxxxxx...."
    assert summarise([run(truth, found)])["false_lost"] == pytest.approx(1800 / 20)


def in_crowd(truth, found, visibility):
    return replace(run(truth, found), rate=4.0, visibility=np.array(visibility, float))


def test_crowd_figures_worked_by_hand():
    # The box just after the person left is excused; the next is not.
    careful = in_crowd("xxxxx...", "x~.?.??.", [1, 1, 0.5, 1, 0.4, 0, 0, 0])
    hijacked = in_crowd("xxxxx", "x????", [1] * 5)
    figures = summarise([careful, hijacked, run("xx", "x?")])
    assert figures["kept"] == pytest.approx((2 / 4 + 1 / 5) / 2)
    assert figures["wrong"] == pytest.approx((2 / 5 + 4 / 5) / 2)
    assert figures["hijacked"] == 1 / 2


def test_a_hijack_is_an_unbroken_second():
    assert not in_crowd("x" * 8, "x???.???", [1] * 8).is_hijacked()

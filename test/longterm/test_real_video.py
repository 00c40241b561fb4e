"""Floors on a few real sequences; docs/results.md has the whole picture."""

from itertools import islice

import cv2
import pytest
from names import SHIPPED_TRACKERS

import tracker_ros
from tracker_ros.evaluation.metrics import summarise
from tracker_ros.evaluation.runner import run_sequence
from tracker_ros.evaluation.sequences import find_sequences


def figures(name, folder, only):
    trackers = {name: tracker_ros.create(name, backend="cpu")}
    return summarise([run_sequence(s, trackers)[name] for s in find_sequences(folder, only)])


@pytest.mark.parametrize("name", SHIPPED_TRACKERS)
def test_visible_targets_are_followed(real_data, name):
    assert (
        figures(name, real_data / "short", ["OTB-Crossing", "OTB-Man", "OTB-CarScale"])["auc"]
        > 0.68
    )


@pytest.mark.parametrize("name", SHIPPED_TRACKERS)
def test_absent_targets_are_lost_and_found(real_data, name):
    result = figures(name, real_data / "long", ["Away-Car4", "Away-ball"])
    assert result["f"] > 0.65
    assert result["phantom"] < 0.05
    assert result["refind"] <= 15


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_cacf_does_not_hop_to_a_neighbour_that_only_the_memory_prefers(real_data, is_mirrored):
    (sequence,) = find_sequences(real_data / "short", ["OTB-Bolt"])
    tracker = tracker_ros.create("cacf", backend="cpu")
    for index, image in enumerate(islice(sequence.frames(), 20)):
        truth = tracker_ros.Box(*sequence.boxes[index])
        if is_mirrored:
            image, truth = cv2.flip(image, 1), truth._replace(x=image.shape[1] - truth.x - truth.w)
        result = tracker.update(image) if index else tracker.init(image, truth)
        assert result.box.overlap(truth) > 0.3


def test_a_skater_is_kept_when_the_lights_change(real_data):
    assert figures("recrn", real_data / "short", ["OTB-Skating1"])["auc"] > 0.45


def test_a_fish_that_is_hardly_known_is_not_swapped_for_another_of_its_shoal(real_data):
    (sequence,) = find_sequences(real_data / "hard", ["VOT-zebrafish1"])
    tracker, wrong = tracker_ros.create(backend="cpu"), 0
    for index, image in enumerate(sequence.frames()):
        truth = tracker_ros.Box(*sequence.boxes[index])
        box = (tracker.update(image) if index else tracker.init(image, truth)).box
        wrong += bool(box) and box.overlap(truth) < 0.1
    assert wrong < 10

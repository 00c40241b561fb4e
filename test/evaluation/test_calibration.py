import shutil

import numpy as np
import pytest
from drawn import START, walk, write_sequence

import tracker_ros
from tracker_ros import InputError
from tracker_ros.cli.main import main
from tracker_ros.evaluation.calibration.episodes import Episode, lost_episodes, tracked_episodes
from tracker_ros.evaluation.calibration.fit import Examples, fit
from tracker_ros.evaluation.calibration.recording import Log
from tracker_ros.longterm.weights import FILE, TERMS, Logistic, Weights
from tracker_ros.runtime.model import default_folder

FITTED = ["similarity", "other"]


def episode(is_right, similarities, other):
    terms = np.zeros((len(similarities), len(TERMS)))
    terms[:, TERMS.index("similarity")], terms[:, TERMS.index("other")] = similarities, other
    return Episode(is_right, terms)


def log_of(labels, is_lost):
    stamps = np.arange(len(labels)) / 10
    terms = np.tile(stamps[:, None], len(TERMS))
    return Log(stamps, np.full(len(labels), is_lost), stamps, np.array(labels), stamps < 0, terms)


def test_one_low_frame_is_enough_to_tell_a_slide_and_no_weight_changes_sign():
    # `other` is higher on the right episodes here, which its sign does not allow to count.
    episodes = [episode(True, [0.8] * 4, 0.5), episode(False, [0.9, 0.1, 0.9, 0.9], 0.1)] * 20
    terms = fit(Examples(episodes, FITTED, -1), Logistic({"bias": 0}), 0.5).terms
    assert (
        terms["bias"] + 0.1 * terms["similarity"]
        < -1
        < 1
        < terms["bias"] + 0.8 * terms["similarity"]
    )
    assert terms["other"] == 0


def test_episodes_of_one_kind_alone_are_refused():
    with pytest.raises(InputError, match="both followed and lost"):
        Examples([episode(True, [0.8], 0.5)], FITTED, -1)


def test_a_slide_is_one_episode_round_its_onset():
    episodes = list(tracked_episodes(log_of([1] * 20 + [np.nan] * 2 + [0] * 15, is_lost=False)))
    (slide,) = (each for each in episodes if not each.is_right)
    assert slide.terms[[0, -1], 0] == pytest.approx([1.8, 2.8], abs=0.11)
    assert max(each.terms.max() for each in episodes if each.is_right) < 1.8


def test_a_loss_gives_its_strangers_and_the_start_of_the_return():
    episodes = list(lost_episodes(log_of([0] * 40 + [1] * 30, is_lost=True)))
    assert [each.is_right for each in episodes] == [False, False, True]
    assert len(episodes[-1].terms) == 10


def test_the_command_writes_weights_that_the_folder_then_uses(tmp_path, capsys):
    folder = shutil.copytree(default_folder("cacf"), tmp_path / "model")
    # The labels say that the robot is the target only at times, which gives both kinds of error.
    boxes = walk(30, dx=1) + [None] * 10 + walk(80, START.shifted(30, 0), dx=1)
    write_sequence(tmp_path / "data" / "one", boxes)
    labels = tmp_path / "data" / "one" / "groundtruth.txt"
    rows = labels.read_text().splitlines()
    rows[40:50] = rows[100:] = ["nan,nan,nan,nan"] * 10
    labels.write_text("\n".join([*rows, *rows[-10:]]))
    shipped = tracker_ros.create("cacf", backend="cpu").models.weights

    arguments = ["calibrate", "cacf", str(tmp_path / "data"), "--model", str(folder)]
    assert main([*arguments, "--backend", "cpu"]) == 0, capsys.readouterr().err
    own = tracker_ros.create("cacf", backend="cpu", model=folder).models.weights
    assert (
        own.tracking.terms == Weights.read(folder / FILE).tracking.terms != shipped.tracking.terms
    )

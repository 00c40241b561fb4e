import csv
import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from drawn import START, compress, encode, walk, write_sequence
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from tracker_ros import Box
from tracker_ros.cli.main import main
from tracker_ros.evaluation.labels import read_boxes
from tracker_ros.media.video import Video
from tracker_ros.media.video_writer import VideoWriter
from tracker_ros.runtime.model import SHIPPED

BOXES = [*walk(12), *[None] * 8]
BOX = "--box=100,150,56,56"


@pytest.fixture
def folder(tmp_path):
    write_sequence(tmp_path / "data" / "walk", BOXES)
    return tmp_path / "data" / "walk"


def assert_tracked(text):
    rows = list(csv.DictReader(text.splitlines()))
    assert len(rows) == len(BOXES)
    assert Box(*(float(rows[11][key]) for key in "xywh")).overlap(BOXES[11]) > 0.7
    assert [row["event"] for row in rows if row["event"]] == ["initialized", "lost"]
    assert rows[-1]["x"] == ""


def test_track_reads_a_folder_in_natural_order(folder, capsys):
    assert main(["track", str(folder), BOX]) == 0
    assert_tracked(capsys.readouterr().out)


def test_track_reads_a_video_and_writes_a_table_and_an_overlay(folder, tmp_path):
    video, table, overlay = (tmp_path / name for name in ("in.mp4", "new/boxes.csv", "overlay.mp4"))
    with closing(VideoWriter(video, 30)) as writer:
        for image in Video(folder):
            writer.write(image)
    assert main(["track", str(video), BOX, f"--out={table}", f"--overlay={overlay}"]) == 0
    assert_tracked(table.read_text())
    assert len(list(Video(overlay))) == len(BOXES)


@pytest.mark.parametrize("storage", [StoragePlugin.SQLITE3, StoragePlugin.MCAP])
def test_track_reads_a_bag(folder, tmp_path, capsys, storage):
    store, bag = get_typestore(Stores.ROS2_JAZZY), tmp_path / "bag"
    kinds = {"/raw": "sensor_msgs/msg/Image", "/small": "sensor_msgs/msg/CompressedImage"}
    with Writer(bag, version=8, storage_plugin=storage) as writer:
        connections = [writer.add_connection(*pair, typestore=store) for pair in kinds.items()]
        for index, image in enumerate(Video(folder)):
            stamp = store.types["builtin_interfaces/msg/Time"](5, index * 33_000_000)
            header = store.types["std_msgs/msg/Header"](stamp, "camera")
            for connection, fields in zip(
                connections, (encode(image, "yuyv"), compress(image)), strict=True
            ):
                fields.data = np.frombuffer(fields.data, np.uint8)
                message = store.types[connection.msgtype](header=header, **vars(fields))
                writer.write(
                    connection, stamp.nanosec, store.serialize_cdr(message, connection.msgtype)
                )
    assert main(["track", str(bag), BOX]) == 1
    assert "the bag has: /raw, /small" in capsys.readouterr().err
    for source, topic in ((bag, "/raw"), (next(bag.glob("bag*")), "small")):
        assert main(["track", str(source), BOX, "--topic", topic]) == 0
        assert_tracked(capsys.readouterr().out)


@pytest.mark.parametrize(("reacquire", "is_found"), [("anywhere", True), ("never", False)])
def test_track_takes_a_target_up_again_only_if_it_may(tmp_path, capsys, reacquire, is_found):
    write_sequence(tmp_path / "back", [*BOXES, *[BOXES[11]] * 20])
    assert main(["track", str(tmp_path / "back"), BOX, f"--reacquire={reacquire}"]) == 0
    assert ("redetected" in capsys.readouterr().out) == is_found


@pytest.mark.parametrize("command", ["track", "eval", "bench"])
def test_a_wrong_search_option_is_named(folder, tmp_path, capsys, command):
    given = {"track": [str(folder), BOX], "eval": [str(folder)], "bench": ["--size=480p"]}
    arguments = [command, *given[command], f"--out={tmp_path / 'out'}"]
    assert main([*arguments, f"--redetector={SHIPPED / 'cacf'}"]) == 1
    assert "not a redetector model" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main([*arguments, "--reacquire=always"])
    assert "invalid choice: 'always'" in capsys.readouterr().err


def test_a_refused_track_loses_no_file(folder, tmp_path, capsys):
    table = tmp_path / "earlier.csv"
    table.write_text("earlier")
    assert main(["track", str(folder), "--box=900,900,50,50", f"--out={table}"]) == 1
    assert main(["track", str(table), BOX, f"--overlay={table}"]) == 1
    assert main(["track", str(tmp_path / "none.mp4"), BOX, f"--out={table}"]) == 1
    errors = capsys.readouterr().err
    assert all(cause in errors for cause in ("outside the 480x320", "overwrite", "no such file"))
    assert table.read_text() == "earlier"


def test_eval_writes_results_a_table_and_plots(folder, tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["eval", str(folder.parent), "--only", "walk", f"--out={out}"]) == 0
    boxes = read_boxes(out / "walk.txt")
    assert (len(boxes), tuple(boxes[0])) == (len(BOXES), START)
    assert np.isnan(boxes[-1]).all()
    assert {path.name for path in out.rglob("*.png")} == {
        "success.png",
        "precision.png",
        "walk.png",
    }
    assert float(capsys.readouterr().out.split("recrn (all)")[1].split()[0]) > 0.7


def test_eval_runs_peers_beside_ours(folder, tmp_path, capsys):
    assert main(["eval", str(folder), "--tracker", "cacf", "kcf", "csrt", f"--out={tmp_path}"]) == 0
    for name in ("cacf", "kcf", "csrt"):
        assert Box(*read_boxes(tmp_path / name / "walk.txt")[5]).overlap(BOXES[5]) > 0.6
    assert main(["eval", str(folder), "--tracker", "nano"]) == 1
    assert "nano" in capsys.readouterr().err


def test_the_demo_shows_losses_and_redetections_through_the_real_node(tmp_path):
    command = [sys.executable, "-m", "tracker_ros", "demo", f"--out={tmp_path / 'demo.mp4'}"]
    lines = subprocess.check_output(command, text=True, timeout=120).splitlines()
    events = [line.split()[3] for line in lines if "/target_events" in line]
    assert events == ["INITIALIZED", "LOST", "REDETECTED", "LOST", "REDETECTED"]
    assert Video(tmp_path / "demo.mp4").length == 330


LOSSY_DEMO = """
import itertools, sys
from rclpy.publisher import Publisher
from tracker_ros.cli.main import main

publish, images = Publisher.publish, itertools.count()
def lose_three_images(self, message):
    if self.topic_name != "/image" or next(images) >= 3:
        publish(self, message)
Publisher.publish = lose_three_images
sys.exit(main(sys.argv[1:]))
"""


def test_the_demo_starts_on_the_first_frame_though_images_are_lost_at_first(folder, tmp_path):
    options = [f"--video={folder}", BOX, f"--out={tmp_path / 'demo.mp4'}"]
    command = [sys.executable, "-c", LOSSY_DEMO, "demo", *options]
    lines = subprocess.check_output(command, text=True, timeout=120).splitlines()
    frames, events = zip(
        *(line.split()[1:4:2] for line in lines if "/target_events" in line), strict=True
    )
    assert (frames[0], events) == ("0", ("INITIALIZED", "LOST"))


def test_eval_reports_the_rest_when_one_sequence_is_broken(folder, tmp_path, capsys):
    write_sequence(folder.with_name("broken"), [None, START])
    assert main(["eval", str(folder.parent), f"--out={tmp_path}"]) == 1
    printed = capsys.readouterr()
    assert "recrn walk" in printed.out
    assert "broken: the first label" in printed.err


def test_eval_gives_the_same_in_several_jobs(folder, tmp_path, capsys):
    write_sequence(folder.with_name("back"), walk(5, dx=-4))
    write_sequence(folder.with_name("down"), walk(8, dy=3))
    write_sequence(folder.with_name("broken"), [None, START])
    outcomes = []
    for jobs in (1, 2):
        out = tmp_path / str(jobs)
        assert main(["eval", str(folder.parent), f"--jobs={jobs}", f"--out={out}"]) == 1
        printed = capsys.readouterr()
        without_times = [line.split()[:-2] for line in printed.out.splitlines()]
        files = {path.name: path.read_text() for path in out.glob("*.txt")}
        outcomes.append((without_times, printed.err, files))
    assert outcomes[0] == outcomes[1]
    assert len(files) == 3
    assert main(["eval", str(folder.parent), "--jobs=2", "--tracker=nano", f"--out={out}"]) == 1
    assert capsys.readouterr().err.count("nano needs") == 1


def test_eval_scores_a_crowd(folder, tmp_path, capsys):
    hall = tmp_path / "hall"
    with closing(VideoWriter(hall / "video.mp4", 5)) as writer:
        for image in Video(folder):
            writer.write(image)
    rows = (f"{n},4,{x + 1},{y + 1},{w},{h},1,1,1" for n, (x, y, w, h) in enumerate(walk(12), 1))
    (hall / "gt.txt").write_text("\n".join(rows))
    assert main(["eval", str(hall), f"--out={tmp_path}"]) == 0
    header, row, _ = (line.split() for line in capsys.readouterr().out.splitlines())
    figures = dict(zip(header, row[2:], strict=True))
    assert (figures["kept"], figures["hijacked"]) == ("1.000", "0.000")
    assert len(read_boxes(tmp_path / "hall-4.txt")) == len(BOXES)


def test_eval_can_feed_only_some_frames(folder, tmp_path):
    assert main(["eval", str(folder), "--every=5", f"--out={tmp_path}"]) == 0
    boxes = read_boxes(tmp_path / "walk.txt")
    assert len(boxes) == 4
    assert Box(*boxes[2]).overlap(BOXES[10]) > 0.7


def test_bench_writes_a_table_and_the_same_as_json(tmp_path, capsys):
    out = tmp_path / "bench.json"
    options = ["--tracker", "cacf", "kcf", "--size=480p", "--frames=6", f"--out={out}"]
    assert main(["bench", *options]) == 0
    ours, peer = json.loads(out.read_text())["results"]
    times = ours["tracking"]
    assert (times["frames"], ours["lost"]["frames"], peer["backend"]) == (6, 6, "opencv")
    assert times["crop"] + times["graph"] + times["rest"] == pytest.approx(times["mean"], abs=0.01)
    assert min(times["crop"], times["graph"], ours["peak_mb"]) > 0
    assert f"{times['median']:.2f}" in capsys.readouterr().out.split("480p cacf")[1].split()
    (crowd,) = json.loads(out.read_text())["several_targets"]
    assert (crowd["tracker"], crowd["targets"], crowd["tracked"]) == ("cacf", 8, 8)
    assert crowd["mb_each"] < 10

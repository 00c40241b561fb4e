import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from drawn import START, scene, walk

from tracker_ros import BackendError, Box
from tracker_ros.cli.main import main
from tracker_ros.evaluation.benchmark.table import format_table, with_ratios
from tracker_ros.evaluation.peers import Peer

HEADER = '<ir_version: 7, opset_import: ["": 13]>'
BACKBONE = """graph (float[1,3,255,255] input) => (float[1,3,16,16] output) {
    output = MaxPool<kernel_shape=[15,15], strides=[16,16]>(input)
}"""
HEAD = """graph (float[1,3,8,8] input1, float[1,3,16,16] input2)
    => (float[1,2,16,16] output1, float[1,4,16,16] output2) {
    output1 = Conv(input2, gain, threshold)
    output2 = Conv(input2, zeros, reach)
}"""


@pytest.fixture
def models(tmp_path):
    """NanoTrack's shapes. They take red cells for the target, 32 crop pixels to each side."""
    backbone, head = (onnx.parser.parse_model(HEADER + text) for text in (BACKBONE, HEAD))
    weights = {
        "gain": np.reshape([0, 0, 0, 0, 0, 0.1], (2, 3, 1, 1)),
        "threshold": [0, -12],
        "zeros": np.zeros((4, 3, 1, 1)),
        "reach": [31.75] * 4,
    }
    for name, value in weights.items():
        head.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(value), name))
    onnx.save(backbone, tmp_path / "backbone.onnx")
    onnx.save(head, tmp_path / "head.onnx")
    return tmp_path


def test_the_best_cell_becomes_a_box_in_the_image(models):
    peer, image = Peer("nano-ort", models), np.zeros((600, 800, 3), np.uint8)
    box = Box(336, 236, 127, 127)  # A crop pixel is then two of the image's.
    peer.init(image, box)
    image[270:290, 470:490, 2] = 255  # In the cell that is two to the right and one up.
    assert list(peer.update(image).box) == pytest.approx(list(box.shifted(64, -32)), abs=0.01)


def test_a_damaged_graph_is_named(models):
    (models / "head.onnx").write_bytes(b"<html>")
    with pytest.raises(BackendError, match=r"head\.onnx"):
        Peer("nano-ort", models)


def test_bench_gives_the_ratio_and_the_spread(models, tmp_path_factory, capsys):
    out = tmp_path_factory.mktemp("out") / "bench.json"
    options = ["--tracker", "cacf", "nano-ort", "--size=480p", "--frames=3", f"--out={out}"]
    assert main(["bench", *options, f"--nano-models={models}"]) == 0
    ours, peer = json.loads(out.read_text())["results"]
    times = ours["tracking"]
    assert times["p99_over_median"] == pytest.approx(times["p99"] / times["median"], rel=0.01)
    assert (list(ours["mean_over"]), peer["backend"]) == (["nano-ort"], "cpu")
    assert "/ nano-ort" in capsys.readouterr().out


def test_the_table_has_the_ratio_to_each_reference():
    rest = {"size": "4k", "lost": None, "start_s": 0.5, "peak_mb": 90}
    means = {"ours": 3.0, "nano": 6.0, "nano-ort": 4.0}
    rows = [{"tracker": name, "tracking": {"mean": x}} | rest for name, x in means.items()]
    line = format_table(with_ratios(rows, ["nano", "nano-ort"])).splitlines()[1]
    assert line.split()[-4:-2] == ["0.50", "0.75"]


@pytest.mark.skipif("NANO_MODELS" not in os.environ, reason="needs NanoTrack's files: NANO_MODELS")
def test_the_real_graphs_agree_with_opencv():
    peers = [Peer(name, Path(os.environ["NANO_MODELS"])) for name in ("nano", "nano-ort")]
    for peer in peers:
        peer.init(scene(START), START)
    for box in walk(20, dy=2):
        theirs, ours = (peer.update(scene(box)).box for peer in peers)
        assert ours.overlap(theirs) > 0.8
        assert peers[1]._tracker.score == pytest.approx(
            peers[0]._tracker.getTrackingScore(), abs=0.05
        )

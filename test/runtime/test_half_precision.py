"""FP16 graphs, run with FP16's rounding by the stand-in for TensorRT."""

from itertools import islice

import fake_gpu
import numpy as np
import onnx
import onnxruntime
import pytest
from half import rounding_copy
from names import SAM2, SHIPPED_TRACKERS

import tracker_ros
from tracker_ros.evaluation.metrics import Run
from tracker_ros.evaluation.sequences import find_sequences
from tracker_ros.media import scenes
from tracker_ros.runtime.backends import open_runtime
from tracker_ros.runtime.model import Model
from tracker_ros.training.half_precision import to_half


def run_in_half(body, x):
    head = '<ir_version: 8, opset_import: ["" : 17]> g (float[1,1] x) => (float[1,1] y)'
    model = onnx.shape_inference.infer_shapes(onnx.parser.parse_model(head + body))
    session = onnxruntime.InferenceSession(rounding_copy(to_half(model)).SerializeToString())
    return session.run(None, {"x": np.float32([[x]])})[0].item()


def test_products_are_rounded_and_can_overflow():
    assert run_in_half("{y = MatMul(x, x)}", 47) == 2208
    assert run_in_half("{y = MatMul(x, x)}", 300) == np.inf


def test_squares_stay_in_fp32():
    assert run_in_half("{p = MatMul(x, x) y = Mul(p, p)}", 20) == 160_000


@pytest.mark.parametrize("kind", ["identity", "redetector"])
def test_the_long_term_layers_models_pass_the_check_in_fp16(trt, kind):
    assert open_runtime(Model.load(kind), "tensorrt").precision == "fp16"


def agreed_events(monkeypatch, name, images, truth, period):
    def closed_loop(backend):
        tracker = tracker_ros.create(name, backend=backend)
        results = [tracker.init(images[0], truth[0])]
        results += [tracker.update(image, i * period) for i, image in enumerate(images[1:], 1)]
        boxes = np.array([result.box or [np.nan] * 4 for result in results])
        auc = Run(truth, boxes, *np.zeros((2, len(truth)))).success_curve().mean()
        return tracker, [result.event for result in results if result.event], auc

    _, events, auc = closed_loop("cpu")
    fake_gpu.install(monkeypatch)
    tracker, half_events, half_auc = closed_loop("tensorrt")
    # These two are all FP32; only their identity model is not.
    assert [r.precision for r in tracker.runtimes] == [
        "fp32" if name in ("cacf", "cfnet") else "fp16",
        "fp16",
    ]
    assert half_events == events
    assert half_auc == pytest.approx(auc, abs=0.01)
    assert auc > 0.4
    return events[1:]


@pytest.mark.parametrize("name", [*SHIPPED_TRACKERS, SAM2])
def test_fp16_tracks_through_a_drawn_occlusion_as_fp32_does(monkeypatch, name):
    images = list(islice(scenes.demo_clip(), 20, 140, 2))
    truth = np.array([scenes.demo_box(index) for index in range(20, 140, 2)])
    assert agreed_events(monkeypatch, name, images, truth, 2 / 30)[-2:] == ["lost", "redetected"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SHIPPED_TRACKERS, SAM2])
def test_fp16_tracks_through_a_real_occlusion_as_fp32_does(monkeypatch, real_data, name):
    """A post hides the target so briefly that some trackers never lose it."""
    (sequence,) = find_sequences(real_data / "short", ["OTB-Jogging-1"])
    images = list(islice(sequence.frames(), 40, 130))
    events = agreed_events(monkeypatch, name, images, sequence.boxes[40:130], 1 / 30)
    assert events in ([], ["lost", "redetected"])

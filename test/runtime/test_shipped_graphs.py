import onnx
import pytest
from portable import assert_portable

from tracker_ros import BackendError
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.engine_builder import build_engine
from tracker_ros.runtime.model import SHIPPED, Model
from tracker_ros.runtime.self_check import _read_calls, find_mismatch

MODELS = [Model.load(path.parent.name) for path in sorted(SHIPPED.glob("*/model.json"))]
every_graph = pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=f"{model.kind}/{path.stem}")
        for model in MODELS
        for path in model.network_files()
        if path.suffix == ".onnx"
    ],
)


@every_graph
def test_graphs_have_allowed_operators_and_fixed_shapes(path):
    assert_portable(path)


@every_graph
def test_tensorrt_builds_the_graph(rtx, path):
    assert len(build_engine(rtx, path, exact="fp16" not in path.name)) > 1000


def test_a_graph_that_tensorrt_rejects_is_an_error(rtx, tmp_path):
    text = '<ir_version: 8, opset_import: ["" : 17]> g (float[2,2] x) => (float y) {y = Det(x)}'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "det.onnx")
    with pytest.raises(BackendError, match="cannot parse"):
        build_engine(rtx, tmp_path / "det.onnx", exact=True)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.kind)
def test_stored_outputs_cover_every_graph_and_hold_on_the_cpu(model):
    assert {graph for _, graph in _read_calls(model.check_file)} == set(model.graphs)
    assert find_mismatch(CpuRuntime(model), model.check_file) is None

import platform

import onnx
import pytest

from tracker_ros import BackendError
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.engine_builder import build_engine
from tracker_ros.runtime.model import SHIPPED, Model
from tracker_ros.runtime.self_check import _read_calls, find_mismatch

MODELS = [Model.load(path.parent.name) for path in sorted(SHIPPED.glob("*/model.json"))]
every_graph = pytest.mark.parametrize(
    ("model", "graph"),
    [
        pytest.param(model, graph, id=f"{model.kind}/{graph}")
        for model in MODELS
        for graph in model.graphs
    ],
)
# Add only what TensorRT 10.3's parser supports. TensorRT-RTX accepts more, so its pass is no proof.
ALLOWED = {
    *("Abs", "Add", "AveragePool", "BatchNormalization", "Cast", "Clip", "Concat", "Constant"),
    *("Conv", "Div", "Exp", "Gather", "Gemm", "GlobalAveragePool", "GridSample", "HardSigmoid"),
    *("HardSwish", "Log", "MatMul", "Mul", "Neg", "Pad", "ReduceMean", "ReduceSum", "Relu"),
    *("Reshape", "Resize", "Sigmoid", "Slice", "Split", "Sqrt", "Squeeze", "Sub", "Tile"),
    *("Transpose", "Unsqueeze"),
}


@pytest.fixture
def rtx():
    if platform.machine() != "x86_64":
        pytest.skip("TensorRT-RTX is built for x86-64 only")
    import tensorrt_rtx_bindings

    return tensorrt_rtx_bindings


@every_graph
def test_graphs_have_allowed_operators_and_fixed_shapes(model, graph):
    proto = onnx.shape_inference.infer_shapes(onnx.load(model.graph_file(graph)))
    assert {node.op_type for node in proto.graph.node} - ALLOWED == set()
    assert [opset.version for opset in proto.opset_import] == [17]
    for tensor in (*proto.graph.input, *proto.graph.value_info, *proto.graph.output):
        assert all(dim.dim_value for dim in tensor.type.tensor_type.shape.dim), tensor.name


@every_graph
def test_tensorrt_builds_the_graph(rtx, model, graph):
    assert len(build_engine(rtx, model.graph_file(graph), exact=model.graphs[graph])) > 1000


def test_a_graph_that_tensorrt_rejects_is_an_error(rtx, tmp_path):
    text = '<ir_version: 8, opset_import: ["" : 17]> g (float[2,2] x) => (float y) {y = Det(x)}'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "det.onnx")
    with pytest.raises(BackendError, match="cannot parse"):
        build_engine(rtx, tmp_path / "det.onnx", exact=True)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.kind)
def test_stored_outputs_cover_every_graph_and_hold_on_the_cpu(model):
    assert {graph for _, graph in _read_calls(model.check_file)} == set(model.graphs)
    assert find_mismatch(CpuRuntime(model), model.check_file) is None

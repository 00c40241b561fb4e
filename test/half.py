"""Makes ONNX Runtime round as a GPU does. Left alone, it runs FP16 graphs in FP32."""

import onnx
from onnx import TensorProto, helper


def rounding_copy(model):
    """Each FP16 operator works in FP32, and its results are then rounded to FP16."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    halves = {t.name for t in graph.initializer if t.data_type == TensorProto.FLOAT16}
    halves |= {
        t.name for t in graph.value_info if t.type.tensor_type.elem_type == TensorProto.FLOAT16
    }

    def widened(name):
        return helper.make_node("Cast", [name], [f"{name}/wide"], to=TensorProto.FLOAT)

    nodes = [widened(t.name) for t in graph.initializer if t.name in halves]
    for node in graph.node:
        rounded = [name for name in node.output if name in halves]
        nodes.append(node)
        node.input[:] = [f"{name}/wide" if name in halves else name for name in node.input]
        if node.op_type not in ("Cast", "Constant"):
            node.output[:] = [f"{name}/exact" if name in halves else name for name in node.output]
            nodes += [
                helper.make_node("Cast", [f"{n}/exact"], [n], to=TensorProto.FLOAT16)
                for n in rounded
            ]
        nodes += map(widened, rounded)
    copy = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    return helper.make_model(copy, opset_imports=model.opset_import, ir_version=model.ir_version)

"""Makes the FP16 copy of a graph that TensorRT runs.

Products run in FP16, and so does what merely carries their results on. All else stays FP32: inputs
and outputs, arithmetic on weights, LayerNorm, and sums of squares, which would overflow.
"""

from __future__ import annotations

import onnx
from onnx import TensorProto, helper

PRODUCTS = {"Conv", "ConvTranspose", "Gemm", "MatMul"}
CARRIERS = {
    *("Add", "AveragePool", "BatchNormalization", "Concat", "Div", "Erf", "Gather"),
    *("GlobalAveragePool", "HardSigmoid", "HardSwish", "LeakyRelu", "MaxPool", "Mul", "Pad"),
    *("Relu", "Reshape", "Resize", "Slice", "Softmax", "Split", "Squeeze", "Transpose"),
    "Unsqueeze",
}
HALF = ".half"
"""Ends the name of a tensor's FP16 form, also that of a stored kernel."""


def to_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """`model` must have its types inferred."""
    graph = model.graph
    tensors = *graph.input, *graph.value_info, *graph.output
    floats = {t.name for t in tensors if t.type.tensor_type.elem_type == TensorProto.FLOAT}
    floats |= {t.name for t in graph.initializer if t.data_type == TensorProto.FLOAT}
    varying = {tensor.name for tensor in graph.input}
    stored = {t.name for t in graph.initializer if t.data_type == TensorProto.FLOAT16}
    made_in_half = {name.removesuffix(HALF) for name in stored}
    cast: set[str] = set()
    nodes: list[onnx.NodeProto] = []

    def fetch(name: str, half: bool) -> str:
        """The tensor in the wanted precision, through one shared cast if need be."""
        source, wanted = (name, name + HALF) if half else (name + HALF, name)
        if half != (name in made_in_half) and name not in cast:
            kind = TensorProto.FLOAT16 if half else TensorProto.FLOAT
            nodes.append(helper.make_node("Cast", [source], [wanted], to=kind))
            cast.add(name)
        return wanted

    for original in graph.node:
        if stored.intersection(original.input):
            continue  # A stored kernel's cast to FP32: `fetch` makes it again if need be.
        node = onnx.NodeProto()
        node.CopyFrom(original)
        # Resize takes its scales as FP32 whatever it resizes.
        data = node.input[:1] if node.op_type == "Resize" else node.input
        operands = [name for name in data if name in floats]
        live = [name for name in operands if name in varying]
        is_square = node.op_type == "Mul" and node.input[0] == node.input[1]
        carries = node.op_type in CARRIERS and not is_square and made_in_half.issuperset(live)
        half = bool(live) and (node.op_type in PRODUCTS or carries)
        half |= node.op_type == "Transpose" and node.input[0] in made_in_half
        if varying.intersection(node.input):
            varying.update(node.output)
        node.input[:] = [fetch(name, half) if name in operands else name for name in node.input]
        if half:
            made_in_half.update(node.output)
            node.output[:] = [name + HALF for name in node.output]
        nodes.append(node)
    for output in graph.output:
        fetch(output.name, half=False)
    halved = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    return helper.make_model(halved, opset_imports=model.opset_import, ir_version=model.ir_version)

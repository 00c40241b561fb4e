"""Writes LayerNorm as plain arithmetic, which ONNX Runtime fuses again when it loads a graph.

For that operator, some TensorRT 10 parsers make a call that strongly typed networks reject.
"""

from __future__ import annotations

import numpy as np
import onnx
from onnx import helper, numpy_helper


def spell_out_layer_norms(graph: onnx.GraphProto) -> None:
    nodes = [
        step
        for node in graph.node
        for step in (_steps(node, graph) if node.op_type == "LayerNormalization" else [node])
    ]
    del graph.node[:]
    graph.node.extend(nodes)


def _steps(norm: onnx.NodeProto, graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    (x, scale, bias), (y,) = norm.input, norm.output
    options = {option.name: helper.get_attribute_value(option) for option in norm.attribute}
    axes = list(range(options["axis"], 0))  # torch counts it from the end.
    for name, value in (("two", 2), ("epsilon", options["epsilon"])):
        graph.initializer.append(numpy_helper.from_array(np.array(value, "f4"), f"{y}/{name}"))
    return [
        helper.make_node("ReduceMean", [x], [f"{y}/mean"], axes=axes),
        helper.make_node("Sub", [x, f"{y}/mean"], [f"{y}/centred"]),
        helper.make_node("Pow", [f"{y}/centred", f"{y}/two"], [f"{y}/squares"]),
        helper.make_node("ReduceMean", [f"{y}/squares"], [f"{y}/variance"], axes=axes),
        helper.make_node("Add", [f"{y}/variance", f"{y}/epsilon"], [f"{y}/padded"]),
        helper.make_node("Sqrt", [f"{y}/padded"], [f"{y}/spread"]),
        helper.make_node("Div", [f"{y}/centred", f"{y}/spread"], [f"{y}/unit"]),
        helper.make_node("Mul", [f"{y}/unit", scale], [f"{y}/scaled"]),
        helper.make_node("Add", [f"{y}/scaled", bias], [y]),
    ]

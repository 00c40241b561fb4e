"""Writes a network's graph as an ONNX file, and reads its weights back from such files."""

from __future__ import annotations

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx_ir
import onnxscript.optimizer
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from tracker_ros.errors import InputError
from tracker_ros.networks.graph import Graph
from tracker_ros.runtime.model import Model

OPSET = 17
WEIGHT_PREFIX = "network."
HALF_SUFFIX = ".half"


class _Traced(nn.Module):
    def __init__(self, network: nn.Module, graph: Graph) -> None:
        super().__init__()
        self.network, self._function = network, graph.function

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self._function(*inputs)


def write_graph(network: nn.Module, graph: Graph, path: Path) -> None:
    """Weights keep their names, so that the file is also the checkpoint to fine-tune from."""
    traced = io.BytesIO()
    with warnings.catch_warnings():
        # Shapes are fixed on purpose, and only the tracing exporter writes opset 17 natively.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Traced(network, graph).eval(),
            tuple(graph.inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            opset_version=OPSET,
            dynamo=False,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
        )
    model = onnx.load_from_string(traced.getvalue())
    # While the weights are inputs as well, folding takes the shape arithmetic and leaves them be.
    weights = network.state_dict()
    model = _folded(model, {*graph.inputs, *(WEIGHT_PREFIX + name for name in weights)})
    _keep_inputs(model, set(graph.inputs))
    _halve_kernels(model, {WEIGHT_PREFIX + name for name, x in weights.items() if x.ndim > 1})
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)


def load_weights(network: nn.Module, model: Model) -> None:
    stored = {
        tensor.name.removeprefix(WEIGHT_PREFIX).removesuffix(HALF_SUFFIX): tensor
        for graph in model.graphs
        for tensor in onnx.load(model.graph_file(graph)).graph.initializer
    }
    for name, value in network.state_dict().items():
        if value.is_floating_point():
            if name not in stored or tuple(stored[name].dims) != value.shape:
                raise InputError(
                    f"{model.folder} has no weight {name} of shape {list(value.shape)}"
                )
            value.copy_(torch.tensor(numpy_helper.to_array(stored[name])))


def _folded(model: onnx.ModelProto, variable: set[str]) -> onnx.ModelProto:
    _keep_inputs(model, variable)
    graph = onnx_ir.from_proto(model)
    for _ in range(2):
        onnxscript.optimizer.fold_constants(
            graph,
            onnx_shape_inference=True,
            input_size_limit=1 << 20,
            output_size_limit=1 << 20,
            should_fold=lambda _: True,
        )
        onnxscript.optimizer.remove_unused_nodes(graph)
    folded = onnx_ir.to_proto(graph)
    del folded.graph.value_info[:]
    return onnx.shape_inference.infer_shapes(folded, data_prop=True)


def _keep_inputs(model: onnx.ModelProto, names: set[str]) -> None:
    for tensor in [tensor for tensor in model.graph.input if tensor.name not in names]:
        model.graph.input.remove(tensor)


def _halve_kernels(model: onnx.ModelProto, names: set[str]) -> None:
    """Stores kernels as FP16 behind a cast. The arithmetic stays FP32."""
    for tensor in model.graph.initializer:
        if (name := tensor.name) in names:
            half = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, name + HALF_SUFFIX))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)

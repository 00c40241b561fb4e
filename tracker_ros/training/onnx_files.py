"""Writes a network's graphs as ONNX files, and reads its weights back from such files."""

from __future__ import annotations

import hashlib
import io
import warnings

import numpy as np
import onnx
import onnx_ir
import onnxscript.optimizer
import torch
from onnx import helper, numpy_helper
from onnx.external_data_helper import set_external_data
from onnx_ir.passes.common import LiftConstantsToInitializersPass
from torch import Tensor, nn

from tracker_ros.errors import InputError
from tracker_ros.networks.graph import Graph
from tracker_ros.runtime.model import WEIGHTS, Model
from tracker_ros.training.half_precision import HALF, to_half
from tracker_ros.training.layer_norm import spell_out_layer_norms

OPSET = 17
WEIGHT_PREFIX = "network."
INLINE_BYTES, ALIGNMENT = 256, 64


class _Traced(nn.Module):
    def __init__(self, network: nn.Module, graph: Graph) -> None:
        super().__init__()
        self.network, self._function = network, graph.function

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self._function(*inputs)


def write_graphs(network: nn.Module, graphs: dict[str, Graph], model: Model) -> None:
    """All graphs, and the FP16 copies of those that may have one, share one file of weights."""
    files = {}
    for name, graph in graphs.items():
        files[model.graph_file(name)] = proto = _traced(network, graph)
        if not graph.exact:
            # TensorRT gets plain kernels. A transposed copy of every matrix would double the size.
            files[model.graph_file(name, half=True)] = _folded(to_half(proto), but="Transpose")
    offsets: dict[bytes, int] = {}
    with (model.folder / WEIGHTS).open("wb") as weights:
        for path, proto in files.items():
            for tensor in proto.graph.initializer:
                # TensorRT and shape inference need small tensors, such as shapes, at hand.
                if len(data := tensor.raw_data) > INLINE_BYTES:
                    if (digest := hashlib.sha256(data).digest()) not in offsets:
                        offsets[digest] = weights.tell()
                        weights.write(data + bytes(-len(data) % ALIGNMENT))
                    set_external_data(tensor, WEIGHTS, offsets[digest], len(data))
                    tensor.ClearField("raw_data")
            del proto.graph.value_info[:]
            onnx.save(proto, path)


def _traced(network: nn.Module, graph: Graph) -> onnx.ModelProto:
    """Weights keep their names, so that the files are also the checkpoint to fine-tune from."""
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
    spell_out_layer_norms(model.graph)
    # While the weights are inputs as well, folding takes the shape arithmetic and leaves them be.
    weights = network.state_dict()
    _keep_inputs(model, {*graph.inputs, *(WEIGHT_PREFIX + name for name in weights)})
    model = _folded(model)
    _keep_inputs(model, set(graph.inputs))
    _halve_kernels(model, {WEIGHT_PREFIX + name for name, x in weights.items() if x.ndim > 1})
    onnx.checker.check_model(model, full_check=True)
    return model


def read_weights(model: Model) -> dict[str, Tensor]:
    weights = {}
    for path in map(model.graph_file, model.graphs):
        try:
            for name, value in onnx_ir.load(path.resolve()).graph.initializers.items():
                if name.startswith(WEIGHT_PREFIX) and value.const_value is not None:
                    name = name.removeprefix(WEIGHT_PREFIX).removesuffix(HALF)
                    weights[name] = torch.tensor(value.const_value.numpy())
        except Exception as error:  # Those of protobuf, ONNX and NumPy share no base class.
            raise InputError(f"{path} or its {WEIGHTS} is damaged: {error}") from None
    return weights


def load_weights(network: nn.Module, stored: dict[str, Tensor], model: Model) -> None:
    for name, value in network.state_dict().items():
        if value.is_floating_point():
            if name not in stored or stored[name].shape != value.shape:
                raise InputError(
                    f"{model.folder} has no weight {name} of shape {list(value.shape)}"
                )
            value.copy_(stored[name])


def _folded(model: onnx.ModelProto, but: str = "") -> onnx.ModelProto:
    graph = onnx_ir.from_proto(model)
    for _ in range(2):
        onnxscript.optimizer.fold_constants(
            graph,
            onnx_shape_inference=True,
            input_size_limit=1 << 20,
            output_size_limit=1 << 20,
            should_fold=lambda node: node.op_type != but,
        )
        onnxscript.optimizer.remove_unused_nodes(graph)
    LiftConstantsToInitializersPass()(graph)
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
            tensor.CopyFrom(numpy_helper.from_array(half, name + HALF))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
            full = helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, half.shape)
            model.graph.value_info.append(full)

"""What a graph must keep to, so that the oldest supported TensorRT can build it."""

import onnx

# Add only what TensorRT 10.3's parser supports. TensorRT-RTX accepts more, so its pass is no proof.
ALLOWED = {
    *("Abs", "Add", "AveragePool", "BatchNormalization", "Cast", "Clip", "Concat", "Constant"),
    *("Conv", "ConvTranspose", "Cos", "Div", "Erf", "Exp", "Expand", "Gather", "Gemm"),
    *("GlobalAveragePool", "GridSample", "HardSigmoid", "HardSwish"),
    *("LeakyRelu", "Log", "MatMul", "MaxPool", "Mul", "Neg", "Pad", "Pow", "ReduceMean"),
    *("ReduceSum", "Relu", "Reshape", "Resize", "Sigmoid", "Sin", "Slice", "Softmax"),
    *("Split", "Sqrt", "Squeeze", "Sub", "Tile", "Transpose", "Unsqueeze"),
}


def assert_portable(path):
    proto = onnx.shape_inference.infer_shapes(onnx.load(path), check_type=True, strict_mode=True)
    assert {node.op_type for node in proto.graph.node} - ALLOWED == set()
    assert [opset.version for opset in proto.opset_import] == [17]
    for tensor in (*proto.graph.input, *proto.graph.value_info, *proto.graph.output):
        assert all(dim.dim_value for dim in tensor.type.tensor_type.shape.dim), tensor.name

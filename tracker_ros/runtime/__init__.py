"""Runs fixed-shape ONNX graphs on TensorRT or ONNX Runtime."""

"""ONNX models: a reader for piecewise-linear graphs, and a writer."""

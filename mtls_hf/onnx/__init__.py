"""Writes a tagger as ONNX graphs, and runs those without `torch`."""

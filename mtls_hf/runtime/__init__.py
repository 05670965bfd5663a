"""Runs an exported tagger in ONNX Runtime, without `torch`."""

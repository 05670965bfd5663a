"""Writes annotated text in each output format."""

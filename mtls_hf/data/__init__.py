"""Reads labelled files, datasets and plain text, and writes a labelled file back with new tags."""

from mtls_hf.data.blocks import Block
from mtls_hf.data.reading import TextLine, read_for_tagging, read_labelled
from mtls_hf.text.sentence import Sentence, SurfaceToken

__all__ = ["Block", "Sentence", "SurfaceToken", "TextLine", "read_for_tagging", "read_labelled"]

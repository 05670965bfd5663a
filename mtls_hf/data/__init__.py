"""Reads labelled files, datasets and plain text, and writes a labelled file back with new tags."""

from .blocks import Block
from .formats import FORMATS
from .reading import TextLine, read_for_tagging, read_labelled
from .sentence import Sentence, SurfaceToken

__all__ = [
    "FORMATS",
    "Block",
    "Sentence",
    "SurfaceToken",
    "TextLine",
    "read_for_tagging",
    "read_labelled",
]

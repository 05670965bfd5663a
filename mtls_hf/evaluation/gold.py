"""Reads a labelled file for a tagger: the fields that it learned, split as it splits."""

from typing import Any

from mtls_hf.data import Sentence, read_labelled
from mtls_hf.files import PathLike
from mtls_hf.tagger.tagging import Tagger


def read_gold(tagger: Tagger, source: PathLike, **options: Any) -> list[Sentence]:
    """`options` are those of `read_labelled`."""
    return read_labelled(source, heads=tagger.heads, splitter=tagger.splitter, **options)

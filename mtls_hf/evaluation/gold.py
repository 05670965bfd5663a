"""Reads a labelled file for a tagger: the fields that it learned, split as it splits."""

from typing import Any

from mtls_hf.data import Sentence, read_labelled
from mtls_hf.data.field_values import only_fields
from mtls_hf.files import PathLike
from mtls_hf.tagger.tagging import Tagger


def read_gold(tagger: Tagger, source: PathLike, **options: Any) -> list[Sentence]:
    """`options` are those of `read_labelled`."""
    names = [head.name for head in tagger.heads] if tagger.has_fields else None
    sentences = read_labelled(source, field=tagger.field, fields=names, splitter=tagger.splitter, **options)
    return only_fields(sentences, names) if names else sentences

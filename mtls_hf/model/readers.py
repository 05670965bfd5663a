"""Chooses between the two readers. All other code goes through the interface of `Reader`."""

from mtls_hf.model.glyph_reader import GlyphReader
from mtls_hf.model.reader_parts import Reader
from mtls_hf.model.sentence_reader import SentenceReader
from mtls_hf.model.settings import ModelSettings


def reader_class(settings: ModelSettings) -> type[Reader]:
    return SentenceReader if settings.read_sentences else GlyphReader

"""Which field a tagger's labels fill, and whether they are entities. That is decided here, and saved with it."""

from collections.abc import Mapping
from typing import NamedTuple

from mtls_hf.text.entities import are_entity_tags

UNIVERSAL_TAGS = frozenset("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split())


class Field(NamedTuple):
    name: str | int  # a column of CoNLL-U in small letters, an attribute of MISC, a header, a key or a column's number
    is_entities: bool


def decide_field(counts: Mapping[str, int], column: str | int | None = None) -> Field:
    """From how many words have each label, and the column that they came from. Unknown counts are all 0."""
    is_entities = are_entity_tags(counts.keys())
    usual = "NER" if is_entities else "upos" if counts.keys() <= UNIVERSAL_TAGS else "xpos"
    return Field(column or usual, is_entities)

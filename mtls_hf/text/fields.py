"""Which field a tagger's labels fill, and whether they are entities. That is decided here, and saved with it."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from mtls_hf.text.entity_tags import OUTSIDE, are_entity_tags
from mtls_hf.text.sentence import UNLABELLED

CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
ENTITY_ATTRIBUTE = "NER"
ALL = "all"
USUAL_FIELDS = ("upos", "xpos", "feats", "deps", "lemma")  # as `--fields` takes them
UNIVERSAL_TAGS = frozenset("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split())
_EVER_UNIVERSAL = UNIVERSAL_TAGS | {"CONJ", "PRT", ".", "_"}  # with those of earlier versions, and no tag at all
_MIN_OUTSIDE_SHARE = 0.4  # no part of speech is that common
_FEATURES = re.compile(r"[A-Za-z][\w\[\]]*=[^|=]+(\|[^|=]+=[^|=]+)*")

# These match a name as `plain_name` spells it.
ENTITY_NAME = re.compile(r"(gold)?(ner?|(named)?entit(y|ies)|(iob|bio)2?|bioes)((tag|label)s?)?")
POS_NAME = re.compile(r"(gold)?([ux]?pos|partofspeech|wordclass)((tag|label)s?)?")
GENERAL_NAME = re.compile(r"(gold)?(tag|label)s?")


class Field(NamedTuple):
    """All three parts are saved: `Field(**field._asdict())` is the same field."""

    name: str | int  # a column of CoNLL-U in small letters, an attribute of MISC, a header, a key or a column's number
    is_entities: bool
    is_universal: bool = False  # parts of speech under a name, such as `pos` or 2, that could mean UPOS or XPOS

    @property
    def conllu_name(self) -> str:
        """The column or the attribute of MISC that holds this field in CoNLL-U."""
        if isinstance(self.name, str) and not _is_vague(self.name):
            return self.name
        return ENTITY_ATTRIBUTE if self.is_entities else "upos" if self.is_universal else "xpos"

    def renamed(self, column: str) -> "Field":
        """The same tags, under a name that the user chose."""
        name = column.lower() if column.lower() in CONLLU_COLUMNS else column
        return Field(name, self.is_entities, self.conllu_name == "upos" and _is_vague(name))


def decide_field(counts: Mapping[str, int], column: str | int | None = None) -> Field:
    """From how many words have each label, and the column that they came from. Unknown counts are all 0.

    Give `Sentence.tags_field` as the column where there is one: only the file knows that its column 8 is `deprel`.
    """
    counts = {label: count for label, count in counts.items() if label != UNLABELLED}
    is_entities = are_entity_tags(counts.keys()) or _are_kinds_of_entity(counts)
    is_universal = not is_entities and counts.keys() <= _EVER_UNIVERSAL
    if are_features(counts.keys() - {"_"}) and (not column or GENERAL_NAME.fullmatch(plain_name(str(column)))):
        return Field("feats", False)
    usual = Field(Field("tag", is_entities, is_universal).conllu_name, is_entities)
    if not column:
        return usual
    if isinstance(column, int) or column.isdecimal():
        return Field(int(column), is_entities, is_universal)
    return usual.renamed(column)


def columns_of(name: str) -> tuple[str, ...]:
    return ("deprel", "head") if name == "deps" else (name,)


def are_features(tags: Collection[str]) -> bool:
    """Whether they are all like `Case=Nom|Number=Sing`."""
    return bool(tags) and all(map(_FEATURES.fullmatch, tags))


def plain_name(name: str) -> str:
    """`Sentence ID`, `sentence_id` and `SentenceId` are one name."""
    return re.sub(r"[\W_]", "", name).casefold()


def _is_vague(name: str) -> bool:
    """Whether it only says what sort of tags a column holds. `NE` is what several treebanks call their attribute."""
    is_exact = name in (*CONLLU_COLUMNS, "NE")
    return not is_exact and any(names.fullmatch(plain_name(name)) for names in (ENTITY_NAME, POS_NAME, GENERAL_NAME))


def _are_kinds_of_entity(counts: Mapping[str, int]) -> bool:
    """Tags such as `PERSON`, with no mark, among `O`. Some sets of parts of speech have an `O` too."""
    kinds = counts.keys() - {OUTSIDE}
    if OUTSIDE not in counts or (kinds and kinds <= UNIVERSAL_TAGS):
        return False
    if words := sum(counts.values()):
        return counts[OUTSIDE] >= _MIN_OUTSIDE_SHARE * words
    return all(len(kind) > 2 for kind in kinds)  # a set with `O` for a part of speech has other short tags

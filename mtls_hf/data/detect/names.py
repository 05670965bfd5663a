"""Finds the words and the tags among the columns or keys of a file, by their names or by their looks."""

import re
from collections.abc import Sequence

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.fields import UNIVERSAL_TAGS, plain_name

LabelColumn = str | int | None

# In order of preference, and spelt as `plain_name` gives them.
WORD_NAMES = ("tokens", "token", "words", "word", "form", "forms", "wordform", "text")
NO_TAG = frozenset({"", "_", "-100", "-100.0"})  # the ways to leave a word unlabelled
TEXT_COLUMN_ADVICE = "To tag a column of texts, give --text-column."
USUAL_KINDS = re.compile("PER(S|SON)?|LOC(ATION)?|ORG(ANI[SZ]ATION)?|GPE|MISC|NAME|PLACE", re.IGNORECASE)
_TAG_NAME = re.compile(r".*(tag|label)s?|[ux]?pos|partofspeech|wordclass|ner?|entity|namedentity|(iob|bio)2?|bioes")
_ENTITY_TAG = re.compile(r"O|([BIESLUM]-|[BI]_|[bi][-_])[^\W\d]\S*|[A-Z]{2,}[-_][BI]")


def is_tag_name(name: str) -> bool:
    return bool(_TAG_NAME.fullmatch(plain_name(name))) and not is_entity_tag(name)


def is_entity_tag(text: str) -> bool:
    return bool(_ENTITY_TAG.fullmatch(text))


def is_well_known_tag(text: str) -> bool:
    return text in UNIVERSAL_TAGS or is_entity_tag(text)


def looks_like_tag(text: str) -> bool:
    return is_entity_tag(text) or (text.isupper() and " " not in text)


def parse_label_column(label_column: LabelColumn) -> LabelColumn:
    """A number from the command line arrives as a string."""
    if isinstance(label_column, str) and re.fullmatch(r"-?\d{1,9}", label_column.strip()):
        label_column = int(label_column)
    if isinstance(label_column, int) and label_column < 1:
        raise MTLSError(f"--label-column {label_column}: columns are counted from 1.")
    return label_column


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:20])) + (", …" if len(names) > 20 else "")


def find_word_column(names: Sequence[str]) -> int | None:
    plain = [plain_name(name) for name in names]
    return next((plain.index(name) for name in WORD_NAMES if name in plain), None)

"""Finds the words and the tags among the columns or keys of a file, by their names or by their looks."""

import re
from collections.abc import Sequence

from mtls_hf.errors import MTLSError, quoted

LabelColumn = str | int | None

# In order of preference, and spelt as `plain_name` gives them.
WORD_NAMES = ("tokens", "token", "words", "word", "form", "forms", "wordform", "text")
GENERAL_TAG_NAME = re.compile(r"(gold)?(tag|label)s?")
_TAG_NAME = re.compile(r".*(tag|label)s?|[ux]?pos|partofspeech|wordclass|ner?|entity|namedentity|(iob|bio)2?|bioes")
_ENTITY_TAG = re.compile(r"O|[BIESLUM]-[^\W\d]\S*")
UNIVERSAL_TAGS = frozenset("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split())


def plain_name(name: str) -> str:
    """`Sentence ID`, `sentence_id` and `SentenceId` are one name."""
    return re.sub(r"[\W_]", "", name).casefold()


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


def find_tag_column(names: Sequence[str], label_column: LabelColumn, word_column: int) -> int | None:
    """The column that `label_column` picks, or else the only one that is named like tags. `None` if there is none."""
    if isinstance(label_column, int):
        return numbered_column(label_column, len(names), word_column)
    if label_column is None:
        found = [column for column, name in enumerate(names) if is_tag_name(name)]
    else:
        found = [column for column, name in enumerate(names) if plain_name(name) == plain_name(label_column)]
        if not found:
            raise MTLSError(f"no column is named {quoted(label_column)}. Give --label-column one of {listed(names)}.")
    if len(found) > 1:
        choices = listed([names[column] for column in found])
        raise MTLSError(f"several columns hold tags: {choices}. Pick one with --label-column, by name or number.")
    return numbered_column(found[0] + 1, len(names), word_column) if found else None


def numbered_column(number: str | int, width: int, word_column: int) -> int:
    if isinstance(number, str):
        raise MTLSError(f"no header names a column {quoted(number)}. Give --label-column a number from 1 to {width}.")
    if number > width:
        raise MTLSError(f"--label-column is {number}, but the last column is number {width}.")
    if number - 1 == word_column:
        raise MTLSError(f"column {number} holds the words. Give --label-column the column of the tags.")
    return number - 1

"""The three ways in: sentences to learn from, a file to tag, and plain text."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from mtls_hf.data.blocks import Block
from mtls_hf.data.formats import guess_format, named_format, read_blocks
from mtls_hf.data.hub import is_dataset, read_dataset
from mtls_hf.data.lines import Line, Source, display_name, open_lines
from mtls_hf.data.names import LabelColumn, parse_label_column
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.entities import are_entity_tags
from mtls_hf.text.fields import Field
from mtls_hf.text.limits import MAX_LINE_CHARACTERS
from mtls_hf.text.sentence import Sentence

_LANGUAGE_PREFIX = re.compile(r"([a-z]{2,3}(-[a-z]+)*|simple):")
_PREFIX_LOOK_AHEAD_WORDS = 1_000
_SENTENCE_LIKE_WORDS = 5


@dataclass(frozen=True)
class TextLine:
    text: str  # without the line ending
    location: str  # such as "notes.txt, line 3"


def read_labelled(
    source: Source,
    *,
    format: str | None = None,
    label_column: LabelColumn = None,
    split: str = "train",
    field: Field | None = None,
) -> list[Sentence]:
    """The sentences of a file, of a `datasets` folder or of a Hub dataset, with a tag for every word.

    `field` is the one that a tagger learned. It is the default in a file that has it.
    """
    label_column = parse_label_column(label_column)
    format = named_format(source, format)
    if is_dataset(source):
        sentences = read_dataset(source, label_column, split)
    else:
        sentences = _read_labelled_file(source, format, label_column, field.name if field else None)
    if not any(word for sentence in sentences for word in sentence.words):
        raise MTLSError(f"{display_name(source)} holds no words: it is empty, or its column of words is.")
    if prefix := _shared_prefix([word for sentence in sentences if not sentence.surface for word in sentence.words]):
        for sentence in sentences:
            sentence.words = [word.removeprefix(prefix) for word in sentence.words]
    return sentences


def read_for_tagging(
    source: Source | None,
    *,
    format: str | None = None,
    label_column: LabelColumn = None,
    field: Field | None = None,
) -> Iterator[Block | TextLine]:
    """Streams the blocks of a labelled file, or the lines of plain text. `None` is standard input."""
    label_column = parse_label_column(label_column)
    format, lines = named_format(source, format), open_lines(source)
    if format is None:
        format, lines = guess_format(lines, label_column, labelled=False)
    if format == "text":
        yield from (TextLine(line.text, line.location) for line in lines)
    else:
        yield from _without_prefix(read_blocks(lines, format, label_column, field.name if field else None))


def _read_labelled_file(
    source: Source, format: str | None, label_column: LabelColumn, usual_column: LabelColumn
) -> list[Sentence]:
    name, lines = display_name(source), open_lines(source)
    if format is None:
        format, lines = guess_format(lines, label_column, labelled=True)
    if format == "text":
        raise MTLSError(
            f"{name} has no labels: it seems to be plain text. Put a word, a tab and a tag on each line, "
            "or name the file's format with --format."
        )
    sentences: list[Sentence] = []
    untagged, has_labels = None, False
    first_lines: dict[str, Line] = {}  # of each tag
    for block in read_blocks(lines, format, label_column, usual_column):
        has_labels = has_labels or any(tag not in ("", "_") for tag in block.tags)
        if untagged is None and "" in block.tags:
            index = block.tags.index("")
            untagged = block.lines[index].error(f"{quoted(block.words[index])} has no tag. Give every word one.")
        if untagged and has_labels:
            raise untagged
        if not sentences:
            _check_one_word_a_row(block)
        if block.words:
            sentences.append(Sentence(block.words, block.tags, block.surface))
        for tag, line in zip(block.tags, block.lines, strict=True):
            first_lines.setdefault(tag, line)
    if sentences and not has_labels:
        raise MTLSError(f"{name} has no labels: no word has a tag. If they are in another column, give --label-column.")
    if mistyped := _mistyped_entity_tag(Counter(tag for sentence in sentences for tag in sentence.tags)):
        raise first_lines[mistyped].error(
            f"{quoted(mistyped)} is no entity tag such as O or B-LOC, though nearly all other tags are. Correct it."
        )
    return sentences


def _mistyped_entity_tag(counts: Counter[str]) -> str | None:
    """One `0` for `O` would otherwise turn entities into parts of speech, scored by accuracy."""
    others = [tag for tag in counts if not re.fullmatch(r"O|[BIESLUM](-.+)?", tag)]
    is_rare = sum(counts[tag] for tag in others) <= 0.2 * counts.total()
    return others[0] if others and is_rare and are_entity_tags(counts.keys() - others) else None


def _check_one_word_a_row(block: Block) -> None:
    """A table with a whole sentence in each row would otherwise read as very long words."""
    sentence_rows = [
        line
        for word, tag, line in zip(block.words, block.tags, block.lines, strict=True)
        if word[:1] + word[-1:] == tag[:1] + tag[-1:] == "[]"
        or len(word.split()) == len(tag.split()) > 1
        or len(word.split()) >= _SENTENCE_LIKE_WORDS
    ]
    if 2 * len(sentence_rows) > len(block.words) and not block.surface:
        raise sentence_rows[0].error(
            "this row holds a whole sentence. Give each word its own row, or use JSON Lines. "
            "For plain text, give --format text."
        )


def _shared_prefix(words: list[str]) -> str:
    """WikiANN's language prefix, such as `ur:`, if every word has the same one."""
    match = _LANGUAGE_PREFIX.match(words[0]) if len(words) > 1 else None
    return match[0] if match and all(word.startswith(match[0]) for word in words) else ""


def _without_prefix(blocks: Iterator[Block]) -> Iterator[Block]:
    head, words, characters = [], [], 0
    for block in blocks:
        head.append(block)
        words += block.words
        characters += block.characters
        ruled_out = block.surface or not all(map(_LANGUAGE_PREFIX.match, block.words))
        if ruled_out or len(words) > _PREFIX_LOOK_AHEAD_WORDS or characters > MAX_LINE_CHARACTERS:
            break
    if first := next((block for block in head if block.words), None):
        _check_one_word_a_row(first)
    prefix = "" if head and head[-1].surface else _shared_prefix(words)
    for block in chain(head, blocks):
        if prefix:
            block.words = [word.removeprefix(prefix) for word in block.words]
        yield block

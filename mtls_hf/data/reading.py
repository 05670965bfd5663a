"""The two ways in: sentences to learn from, and a file to tag."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from mtls_hf.data.blocks import Block
from mtls_hf.data.datasets import dataset_lines, is_dataset, is_dataset_file
from mtls_hf.data.detect.foreign import refuse_foreign_format
from mtls_hf.data.detect.guessing import guess_format
from mtls_hf.data.detect.names import TEXT_COLUMN_ADVICE, LabelColumn, parse_label_column
from mtls_hf.data.documents.registry import document_format
from mtls_hf.data.field_values import Fields, parse_fields
from mtls_hf.data.folders import split_files
from mtls_hf.data.formats.annotation_tools import are_span_records, record_text
from mtls_hf.data.formats.conllu import CONLL_2009_ROW, from_conll_2009
from mtls_hf.data.formats.json_lines import JsonFile, json_blocks
from mtls_hf.data.formats.registry import PARSERS, named_format
from mtls_hf.data.formats.spans import span_blocks
from mtls_hf.data.labelling import label_sentences
from mtls_hf.data.lines import Line, Source, look_ahead, open_lines
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, located, warn_once
from mtls_hf.files import display_name
from mtls_hf.heads.base import Head
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.limits import MAX_LINE_CHARACTERS
from mtls_hf.text.sentence import Sentence

_LANGUAGE_PREFIX = re.compile(r"([a-z]{2,3}(-[a-z]+)*|simple):")
_PREFIX_LOOK_AHEAD_WORDS = 1_000
_SENTENCE_LIKE_WORDS = 5
_SPANS = re.compile(r"""\[\s*(\{.*["']start(_offset)?["']\s*:|[\[(]\d+,\s*\d+,\s*["'])""")


@dataclasses.dataclass(frozen=True)
class TextLine:
    text: str  # without the line ending
    location: str  # such as "notes.txt, line 3"
    pauses: bool = False  # nothing more has come through the pipe yet
    record: dict[str, Any] | None = None  # if the text is that of a JSON record
    after: str = dataclasses.field(default="", compare=False)  # the line's ending


def read_labelled(
    source: Source,
    *,
    format: str | None = None,
    label_column: LabelColumn = None,
    split: str = "train",
    fields: Fields | None = None,
    heads: Sequence[Head] = (),
    splitter: Splitter | None = None,
) -> list[Sentence]:
    """The sentences of `source`: a file, a folder or a Hub dataset. A word without a tag has `""`.

    `format` overrules an extension, `label_column` picks the tags, and `split` is the part of a folder or dataset.
    With `fields`, such as `"all"`, the sentences have just those of them that the file has, ready for training.
    With a model's `heads`, they have each head's columns, and their tags are the first head's.
    `splitter` splits the texts of a file of spans into words. By default Unicode's rules do.
    """
    name, asked = display_name(source), () if fields is None else parse_fields(fields)
    request = Request(parse_label_column(label_column), heads, asked, splitter=splitter)
    files: Sequence[Source] = split_files(source, split) or [source]
    blocks = chain.from_iterable(_labelled_blocks(file, format, split, request) for file in files)
    sentences = label_sentences(blocks, name, request)
    if not any(word for sentence in sentences for word in sentence.words):
        raise MTLSError(f"{name} holds no words: it is empty, or its column of words is.")
    if prefix := _shared_prefix([word for sentence in sentences if not sentence.surface for word in sentence.words]):
        for sentence in sentences:
            sentence.words = [word.removeprefix(prefix) for word in sentence.words]
    return sentences


def _labelled_blocks(source: Source, format: str | None, split: str, request: Request) -> Iterator[Block]:
    format = named_format(source, format)
    format, lines = ("jsonl", dataset_lines(source, split)) if is_dataset(source) else _open(source, format, request)
    if format == "text":
        raise MTLSError(
            f"{display_name(source)} has no labels: it seems to be plain text. Put a word, a tab and a tag on each "
            "line, or name the file's format with --format."
        )
    content = _parsed(lines, format, request)
    return span_blocks(content.records(), request) if isinstance(content, JsonFile) else content


def read_for_tagging(
    source: Source | None,
    *,
    format: str | None = None,
    label_column: LabelColumn = None,
    heads: Sequence[Head] = (),
) -> Iterator[Block | TextLine]:
    """Streams the blocks of a labelled file, or the lines of plain text. `None` is standard input.

    The blocks write the columns of the `heads`, and add those that the file lacks.
    """
    request = Request(parse_label_column(label_column), heads, is_written=True)
    format = named_format(source, format)
    if source is not None and is_dataset_file(source):
        format, lines = "jsonl", dataset_lines(source, "test")
    else:
        format, lines = _open(source, format, request)
    if format == "text":
        for line in lines:
            yield TextLine(line.text, line.location, line.pauses, after=line.ending)
    elif isinstance(content := _parsed(lines, format, request), JsonFile):
        for line, record in content.records():
            with located(line.location):
                text = record_text(record)
            yield TextLine(text, line.location, line.pauses, record)
    else:
        yield from _without_prefix(content)


def _open(source: Source | None, format: str | None, request: Request) -> tuple[str, Iterator[Line]]:
    if kind := document_format(source, format, expects_labels=True):
        raise MTLSError(
            f"{display_name(source)} is a document ({kind.upper()}), from which only text is read, and no labels. "
            "Give it to predict or correct, or save its labels in CoNLL-U or CSV."
        )
    lines = open_lines(source, notice_pauses=request.is_written, is_json=format == "jsonl")
    if format == "text":
        return format, lines
    head, lines = look_ahead(lines, 1)
    if not (head and CONLL_2009_ROW.match(head[-1].text)):
        lines = refuse_foreign_format(lines)
    elif not isinstance(request.column, int):  # a column with a number is read as in any other file
        if request.is_written:
            raise head[-1].error("this is CoNLL-2009, which can be learned from but not tagged. Convert it to CoNLL-U.")
        return "conllu", map(from_conll_2009, lines)
    return (format, lines) if format else guess_format(lines, request.column, labelled=not request.is_written)


def _parsed(lines: Iterator[Line], format: str, request: Request) -> Iterator[Block] | JsonFile:
    """The blocks, or else a file of texts with spans, which has no words yet."""
    head, lines = look_ahead(lines, 1)
    request = dataclasses.replace(request, is_piped=any(line.is_piped for line in head))
    if format != "jsonl":
        may_hold_texts = request.is_written and format in ("csv", "tsv")
        return _with_first_checked(PARSERS[format](lines, request), may_hold_texts)
    file = JsonFile(lines)
    return file if are_span_records(file.sample) else _with_first_checked(json_blocks(file, request))


def _with_first_checked(blocks: Iterator[Block], may_hold_texts: bool = False) -> Iterator[Block]:
    for block in blocks:
        _check_one_word_a_row(block)
        if may_hold_texts and any(map(_are_texts, block.read_columns().values())):
            warn_once(f"{block.lines[0].file} is read as one word a row, but seems to hold texts. {TEXT_COLUMN_ADVICE}")
        yield block
        if block.words:
            break
    yield from blocks


def _are_texts(cells: Sequence[str]) -> bool:
    """A table of words may repeat their sentence in each row."""
    return 2 * len({cell for cell in cells if len(cell.split()) >= _SENTENCE_LIKE_WORDS}) > max(len(cells), 2)


def _check_one_word_a_row(block: Block) -> None:
    """A table with a whole sentence in each row would otherwise read as very long words."""
    columns = block.read_columns()
    for line, *cells in zip(block.lines, *columns.values(), strict=True):
        if any(map(_SPANS.match, cells)):
            raise line.error(
                "this row holds a text and its spans, as in Label Studio's CSV export. Export JSON instead."
            )
    tags = columns[block.tag_column] if block.tag_column else [""] * len(block.words)
    sentence_rows = [
        line
        for word, tag, line in zip(block.words, tags, block.lines, strict=True)
        if word[:1] + word[-1:] == tag[:1] + tag[-1:] == "[]"
        or len(word.split()) == len(tag.split()) > 1
        or len(word.split()) >= _SENTENCE_LIKE_WORDS
    ]
    if 2 * len(sentence_rows) > len(block.words) and not block.surface:
        raise sentence_rows[0].error(
            "this row holds a whole sentence. Give each word its own row, or use JSON Lines. "
            f"For plain text, give --format text. {TEXT_COLUMN_ADVICE}"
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
        enough = 1 if any(line.is_piped for line in block.lines) else _PREFIX_LOOK_AHEAD_WORDS
        ruled_out = block.surface or not all(map(_LANGUAGE_PREFIX.match, block.words))
        if ruled_out or len(words) > enough or characters > MAX_LINE_CHARACTERS:
            break
    prefix = "" if head and head[-1].surface else _shared_prefix(words)
    for block in chain(head, blocks):
        if prefix:
            block.words = [word.removeprefix(prefix) for word in block.words]
        yield block

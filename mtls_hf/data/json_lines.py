"""JSON Lines: one sentence a line, with a list of words and a list of tags."""

import json
import re
from collections.abc import Iterator
from functools import partial

from mtls_hf.data.blocks import Block, clean_tag
from mtls_hf.data.lines import BYTE_ORDER_MARK, Line
from mtls_hf.data.names import LabelColumn, find_tag_column, find_word_column, listed
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.limits import check_sentence_length, check_word

# Numbers stay as they were typed, whether they are words or tags.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_PUNCTUATION = re.compile(r"[ \t:,]*")
_EXAMPLE = '{"tokens": ["Hello"], "tags": ["INTJ"]}'


def json_blocks(lines: Iterator[Line], label_column: LabelColumn) -> Iterator[Block]:
    for line in lines:
        try:
            yield _block(line, label_column)
        except MTLSError as error:
            raise line.error(error) from None


def checked_sentence(words: object, tags: object) -> tuple[list[str], list[str]]:
    """The words and the tags of a record, with an empty tag where one is missing."""
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise MTLSError(f"the words must be a list of strings, not {quoted(str(words))}.")
    check_sentence_length(len(words))
    tags = [None] * len(words) if tags in (None, []) else tags
    if not isinstance(tags, list) or not all(tag is None or type(tag) in (str, int) for tag in tags):
        raise MTLSError(f"the tags must be a list with a string or a number for each word, not {quoted(str(tags))}.")
    if len(tags) != len(words):
        raise MTLSError(f"{len(words)} words but {len(tags)} tags. Give each word one tag.")
    tags = ["" if tag is None else str(tag) for tag in tags]
    for text in (*words, *tags):
        check_word(text)
    return words, [clean_tag(tag) for tag in tags]


def _block(line: Line, label_column: LabelColumn) -> Block:
    if line.is_blank:
        return Block([], [], [], len(line.raw), lambda _: line.raw)
    try:
        record = _DECODER.decode(line.text.lstrip(BYTE_ORDER_MARK))
    except (json.JSONDecodeError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise MTLSError(f"{quoted(line.text)} is not a whole JSON object. Each line must be like {_EXAMPLE}.")
    keys = list(record)
    word_column = find_word_column(keys)
    if word_column is None:
        raise MTLSError(f"none of the keys {listed(keys)} names the words. Each line must be like {_EXAMPLE}.")
    tag_column = find_tag_column(keys, label_column, word_column)
    tag_key = "tags" if tag_column is None else keys[tag_column]
    words, tags = checked_sentence(record[keys[word_column]], record.get(tag_key))
    return Block(words, tags, [line] * len(words), len(line.raw), partial(_write, line, tag_key, tags))


def _write(line: Line, tag_key: str, old_tags: list[str], tags: list[str]) -> str:
    if tags == old_tags:
        return line.raw
    text = line.raw
    members = _item_spans(text, text.index("{"))
    keys = [_DECODER.decode(text[start:end]) for start, end in members[::2]]
    spans = dict(zip(keys, members[1::2], strict=True))
    if tag_key not in spans:
        end = members[-1][1]
        return f'{text[:end]}, "{tag_key}": {json.dumps(tags, ensure_ascii=False)}{text[end:]}'
    start, end = spans[tag_key]
    items = _item_spans(text, start) if text[start] == "[" else []
    if not items:
        return text[:start] + json.dumps(tags, ensure_ascii=False) + text[end:]
    pieces, position = [], 0
    for (start, end), old, new in zip(items, old_tags, tags, strict=True):
        if new != old:
            stays_number = text[start] != '"' and re.fullmatch(r"0|-?[1-9][0-9]*", new)
            pieces += [text[position:start], new if stays_number else json.dumps(new, ensure_ascii=False)]
            position = end
    return "".join(pieces) + text[position:]


def _item_spans(text: str, opening: int) -> list[tuple[int, int]]:
    """Where the items of the valid array at `opening` lie, or the keys and values of an object in turn."""
    spans, end = [], opening + 1
    while (gap := _PUNCTUATION.match(text, end)) and text[gap.end()] not in "]}":
        end = _DECODER.raw_decode(text, gap.end())[1]
        spans.append((gap.end(), end))
    return spans

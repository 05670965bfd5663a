"""JSON Lines, or a JSON array: an object for each sentence, with a list of words and a list of tags."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from mtls_hf.data.blocks import Block, Columns, NewValues, clean_tag, spliced, wordless_block
from mtls_hf.data.detect.column_choice import named_heading
from mtls_hf.data.detect.names import TEXT_COLUMN_ADVICE, find_word_column, listed
from mtls_hf.data.formats.annotation_tools import Record
from mtls_hf.data.formats.json_array import DECODER, array_items
from mtls_hf.data.lines import BYTE_ORDER_MARK, JSON_ARRAY, Line, look_ahead, take_sample
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.text.limits import check_sentence_length, check_word

_PUNCTUATION = re.compile(r"[ \t\r\n:,]*")
_EXAMPLE = '{"tokens": ["Hello"], "tags": ["INTJ"]}'
_MAX_KEY_SETS = 1_000
_WITH_NUMBERS = json.JSONDecoder(strict=False)
_spelt = json.JSONEncoder(ensure_ascii=False).encode


class JsonFile:
    """Its records hold lists of words, or else texts with spans."""

    def __init__(self, lines: Iterator[Line]) -> None:
        head, lines = look_ahead(lines, 1)
        is_array = bool(head and JSON_ARRAY.match(head[-1].text))
        sample, lines = take_sample(lines, ends_sentence=lambda _: not is_array)
        self.sample: list[Record] = []
        with suppress(MTLSError):  # the fault is reported when its turn comes
            for item in array_items(iter(sample)) if is_array else sample:
                self.sample += [_decode(item)] if isinstance(item, Line) and not item.is_blank else []
        self.items: Iterator[Line | str] = array_items(lines) if is_array else lines

    def records(self) -> Iterator[tuple[Line, Record]]:
        for item in self.items:
            if isinstance(item, Line) and not item.is_blank:
                with located(item.location):
                    record = _decode(item, _WITH_NUMBERS)
                yield item, record


def json_blocks(file: JsonFile, request: Request) -> Iterator[Block]:
    chosen: dict[tuple[str, ...], tuple[str, dict[str, str]]] = {}  # for each set of keys
    for item in file.items:
        if isinstance(item, str) or item.is_blank:
            block = wordless_block(item if isinstance(item, str) else item.raw)
        else:
            with located(item.location):
                record = _decode(item)
                if (keys := tuple(record)) not in chosen:
                    chosen = chosen if len(chosen) < _MAX_KEY_SETS else {}
                    chosen[keys] = _choose_keys(keys, [*file.sample, record], request)
                block = _block(item, record, *chosen[keys])
        block.pauses = isinstance(item, Line) and item.pauses
        yield block


def _decode(line: Line, decoder: json.JSONDecoder = DECODER) -> Record:
    try:
        record = decoder.decode(line.text.lstrip(BYTE_ORDER_MARK))
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise MTLSError(f"{quoted(line.text)} is not a whole JSON object. Each sentence must be like {_EXAMPLE}.")
    return record


def _choose_keys(keys: Sequence[str], records: list[Record], request: Request) -> tuple[str, dict[str, str]]:
    """That of the words, and that of each wanted field, which may be new."""
    word_column = find_word_column(keys)
    if word_column is None:
        advice = f"Each sentence must be like {_EXAMPLE}. {TEXT_COLUMN_ADVICE * request.is_written}".strip()
        raise MTLSError(f"none of the keys {listed(keys)} names the words. {advice}")
    samples = {
        column: [tag or "" for record in records if _are_tags(record.get(key)) for tag in record[key]]
        for column, key in enumerate(keys)
        if column != word_column
    }
    heading = named_heading(keys, samples, word_column, request, "tags")
    return keys[word_column], {name: keys[column] for name, column in heading.places.items()} | dict(heading.added)


def _are_tags(value: object) -> bool:
    return isinstance(value, list) and all(tag is None or isinstance(tag, str) for tag in value)


def _block(line: Line, record: Record, word_key: str, keys: Mapping[str, str]) -> Block:
    words = record[word_key]
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise MTLSError(f"the words must be a list of strings, not {quoted(str(words))}.")
    check_sentence_length(len(words))
    places = {name: key for name, key in keys.items() if record.get(key) not in (None, [])}
    for key in places.values():
        if not _are_tags(tags := record[key]):
            raise MTLSError(
                f"{quoted(key)} must be a list with a string or a number for each word, not {quoted(str(tags))}."
            )
        if len(tags) != len(words):
            raise MTLSError(f"{len(words)} words but {len(tags)} tags in {quoted(key)}. Give each word one tag.")
    for text in chain(words, *(record[key] for key in places.values())):
        check_word(text or "")

    def read_columns() -> Columns:
        lists = {key: value for key, value in record.items() if key != word_key and _are_tags(value)}
        return {key: [tag or "" for tag in value] for key, value in lists.items() if len(value) == len(words)}

    return Block(
        words=words,
        lines=[line] * len(words),
        characters=len(line.raw),
        write=partial(_write, line.raw, record, keys) if words else lambda _: line.raw,
        read_columns=read_columns,
        first_without_column=None if places or not words else 0,
        places=places,
    )


def _write(text: str, record: Record, keys: Mapping[str, str], fields: NewValues) -> str:
    members = _item_spans(text, text.index("{"))
    spans = dict(zip((DECODER.decode(text[start:end]) for start, end in members[::2]), members[1::2], strict=True))
    changes = []
    for name, key in ((name, key) for name, key in keys.items() if name in fields):
        values = [int(value) if name == "head" and value.isdecimal() else value for value in fields[name]]
        if key not in record:
            changes.append(((members[-1][1], members[-1][1]), f", {_spelt(key)}: {_spelt(values)}"))
        elif not record[key]:
            changes.append((spans[key], _spelt(values)))
        else:
            for span, old, new in zip(_item_spans(text, spans[key][0]), record[key], fields[name], strict=True):
                stays_number = text[span[0]] != '"' and re.fullmatch(r"0|-?[1-9][0-9]*", new)
                changes += [(span, new if stays_number else _spelt(new))] * (new != clean_tag(old or ""))
    return spliced(text, changes)


def _item_spans(text: str, opening: int) -> list[tuple[int, int]]:
    """Where the items of the valid array at `opening` lie, or the keys and values of an object in turn."""
    spans, end = [], opening + 1
    while (gap := _PUNCTUATION.match(text, end)) and text[gap.end()] not in "]}":
        end = DECODER.raw_decode(text, gap.end())[1]
        spans.append((gap.end(), end))
    return spans

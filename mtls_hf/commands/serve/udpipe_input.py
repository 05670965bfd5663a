"""UDPipe's input formats: raw text, `conllu`, `horizontal` and `vertical`."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from mtls_hf.data.formats.conllu import conllu_blocks
from mtls_hf.data.lines import BYTE_ORDER_MARK, Line
from mtls_hf.data.plain_text import Reading
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.split.line_joining import Paragraph, paragraphs_of
from mtls_hf.split.splitter import Splitter
from mtls_hf.tagger.choosing import Taggers
from mtls_hf.text.document import Document, joined_tokens
from mtls_hf.text.limits import check_text, check_words

INNER_SPACE = "\N{NO-BREAK SPACE}"  # stands for a space inside a word of the horizontal format
_TOKENIZERS = ("tokenizer", "generic_tokenizer")

Split = Callable[[Sequence[Paragraph], Splitter], list[Document]]


class Input(NamedTuple):
    items: Iterator[Any]  # paragraphs, or else the blocks of CoNLL-U
    split: Split | None = None  # for paragraphs
    keeps_spaces: bool = False  # in MISC
    has_ranges: bool = False


def named_options(value: str) -> tuple[str, set[str]]:
    """From a format such as `tokenizer=presegmented;ranges`."""
    name, _, options = value.partition("=")
    return name, {option.partition("=")[0] for option in options.split(";") if option}


def read_input(data: str, format: str, taggers: Taggers) -> Input:
    """Options that change nothing here are ignored, as UDPipe ignores those that it does not know."""
    (name, options), data = named_options(format), data.removeprefix(BYTE_ORDER_MARK)
    if name in _TOKENIZERS:
        lines, split = ("sentences", _split_lines) if "presegmented" in options else (None, Reading().split)
        paragraphs = paragraphs_of(data, taggers.characters, lines)
        return Input(paragraphs, split, "normalized_spaces" not in options, "ranges" in options)
    if name == "conllu":
        return Input(conllu_blocks(_lines(data), Request(heads=taggers.heads, is_written=True)))
    if name in ("horizontal", "vertical"):
        return Input((_horizontal if name == "horizontal" else _vertical)(_lines(data)), _split_given)
    raise MTLSError(f"there is no input format {quoted(name)}. Choose conllu, horizontal or vertical.")


def _lines(data: str) -> Iterator[Line]:
    for number, raw in enumerate(io.StringIO(data, newline=""), 1):
        line = Line("data", number, "", text := raw.rstrip("\r\n"), raw[len(text) :])
        with located(line.location):
            check_text(text)
        yield line


def _horizontal(lines: Iterator[Line]) -> Iterator[Paragraph]:
    is_new = True
    for line in lines:
        if not line.is_blank:
            yield _given((word.replace(INNER_SPACE, " ") for word in re.findall(r"[^ \t]+", line.text)), line, is_new)
        is_new = line.is_blank


def _vertical(lines: Iterator[Line]) -> Iterator[Paragraph]:
    is_new = True
    for is_blank, (first, *others) in groupby(lines, lambda line: line.is_blank):
        if not is_blank:
            yield _given((line.text.partition("\t")[0] for line in (first, *others)), first, is_new)
        is_new = is_blank and (is_new or bool(others))


def _given(words: Iterable[str], line: Line, is_new: bool) -> Paragraph:
    """Its `source` has tabs between the words. A blank word stays, since clients match words by their places."""
    forms = [word.strip() or "_" for word in words]
    with located(line.location):
        check_words(forms)
    return Paragraph(" ".join(forms), "\t".join(forms), line.location, is_new=is_new)


def _split_given(paragraphs: Sequence[Paragraph], _: Splitter) -> list[Document]:
    return [Document.of_tokens(one.text, [joined_tokens(one.source.split("\t"))]) for one in paragraphs]


def _split_lines(paragraphs: Sequence[Paragraph], splitter: Splitter) -> list[Document]:
    splits = zip(paragraphs, splitter.split_many(one.text for one in paragraphs), strict=True)
    return [Document.of_tokens(one.text, [tokens] if tokens else []) for one, tokens in splits]

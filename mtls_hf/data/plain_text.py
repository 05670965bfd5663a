"""The sentences of a text whose tags, if it has any, are not wanted."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple, cast

from mtls_hf.data import Block, TextLine, read_for_tagging
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.lines import display_name
from mtls_hf.errors import MTLSError, located
from mtls_hf.files import PathLike
from mtls_hf.split.splitter import Splitter, Token, Word
from mtls_hf.split.wrapping import SAMPLE_LINES, Wrapping, ends_with_stop, find_wrapping
from mtls_hf.text.characters import Characters
from mtls_hf.text.limits import MAX_LINE_CHARACTERS, check_sentence_length, check_text, check_word

_LONG_PARAGRAPH = 20_000  # characters, after which one is ended at the next line that ends with a stop
_SPACE, _ODD_SPACE = re.compile(r"\s*"), re.compile(r"\s\s|[^\S ]")


class SplitSentence(NamedTuple):
    line: TextLine  # whose text the tokens' offsets point into
    tokens: list[Token]
    words: list[str]

    @property
    def starts_paragraph(self) -> bool:
        return self.line.starts_paragraph and not self.line.text[: self.tokens[0].start].strip()

    def odd_spaces(self) -> dict[int, str]:
        """The whitespace after each token where it is more than one space or none, and at -1 that before the first."""
        line, spaces = self.line, {}
        text, start, end = line.text, self.tokens[0].start, self.tokens[-1].end
        if line.before and not text[:start].strip():
            spaces[-1] = line.before
        first = 0 if line.breaks or _ODD_SPACE.search(text, start, end) else len(self.tokens) - 1
        for index, token in enumerate(self.tokens[first:], first):
            space = cast(re.Match[str], _SPACE.match(text, token.end))[0]
            is_last = token.end + len(space) == len(text)
            spaces[index] = space + (line.after or "") if is_last else line.breaks.get(token.end, space)
        return {index: space for index, space in spaces.items() if space not in ("", " ") or index < 0}


def read_sentences(
    file: PathLike | None,
    splitter: Splitter,
    format: str | None = None,
    pretokenized: bool = False,
    label_column: LabelColumn = None,
    on_block: Callable[[Block], None] | None = None,
) -> Iterator[list[str]]:
    """The words of a labelled file are kept as they are. `None` is standard input."""
    is_empty = True
    items = read_for_tagging(file, format=format or ("text" if pretokenized else None), label_column=label_column)
    for item in unwrapped(items, splitter.characters, "sentences" if pretokenized else None):
        if on_block and isinstance(item, Block) and item.words:
            on_block(item)
        for sentence in [item] if isinstance(item, Block) else split_lines([item], splitter, pretokenized):
            if sentence.words:
                is_empty = False
                yield sentence.words
    if is_empty:
        raise MTLSError(f"{display_name(file)} has no words.")


def unwrapped(
    items: Iterator[Block | TextLine], characters: Characters, lines: str | None
) -> Iterator[Block | TextLine]:
    """With the lines of wrapped text joined into paragraphs. The first lines decide that, unless `lines` does."""
    sample, size = [], 0
    for item in items:
        sample.append(item)
        size += 0 if isinstance(item, Block) else len(item.text)
        if isinstance(item, Block) or item.pauses or len(sample) == SAMPLE_LINES or size > _LONG_PARAGRAPH:
            break
    items = chain(sample, items)
    if not sample or isinstance(sample[0], Block) or sample[0].record:
        yield from items
        return
    wrapping = find_wrapping([cast(TextLine, item).text for item in sample], characters, lines)
    yield from _in_context(cast(Iterator[TextLine], items), wrapping)


def _in_context(lines: Iterator[TextLine], wrapping: Wrapping | None) -> Iterator[TextLine]:
    """The lines that have text, or the paragraphs, each with the whitespace around it.

    One is held until the next shows what follows it, but never over a pause.
    """
    held: TextLine | None = None
    text = last = gap = ""
    breaks: dict[int, str] = {}
    starts_paragraph = is_first = True

    def finished(line: TextLine, after: str, pauses: bool) -> TextLine:
        return TextLine(text, line.location, pauses, None, line.starts_paragraph, line.before, after, breaks)

    for line in lines:
        own, indent = line.text.strip(), line.text[: len(line.text) - len(line.text.lstrip())]
        if not own:
            gap, starts_paragraph = gap + line.text + (line.after or ""), True
        elif held and wrapping and _goes_on(text, last, line.text, wrapping):
            separator, text = wrapping.separator(last, line.text), text.rstrip()
            if separator:
                breaks[len(text)] = last[len(last.rstrip()) :] + gap + indent
            text, gap = text + separator + line.text.lstrip(), line.after or ""
        else:
            if held:
                yield finished(held, gap + indent, False)
            opens = starts_paragraph or bool(wrapping and len(text) <= _LONG_PARAGRAPH)
            held = TextLine("", line.location, starts_paragraph=opens, before=(gap + indent) * is_first)
            text, gap, breaks, starts_paragraph, is_first = line.text, line.after or "", {}, False, False
        last = line.text
        if held and line.pauses and not (wrapping and own):
            yield finished(held, gap, True)
            held = None
    if held:
        yield finished(held, gap, False)


def _goes_on(paragraph: str, last: str, line: str, wrapping: Wrapping) -> bool:
    is_long = len(paragraph) > _LONG_PARAGRAPH and ends_with_stop(last)
    return wrapping.joins(last, line) and not is_long and len(paragraph) + len(line) < MAX_LINE_CHARACTERS


def split_lines(lines: list[TextLine], splitter: Splitter, pretokenized: bool) -> Iterator[SplitSentence]:
    """A refusal names its line."""
    splits = map(_split_at_spaces, lines) if pretokenized else _split(splitter, lines)
    for line, tokens in zip(lines, splits, strict=True):
        for sentence in [tokens] if pretokenized and tokens else splitter.group(line.text, tokens):
            words = [word.text for token in sentence for word in token.words]
            with located(line.location):
                check_sentence_length(len(words))
            yield SplitSentence(line, sentence, words)


def _split(splitter: Splitter, lines: list[TextLine]) -> list[list[Token]]:
    try:
        return splitter.split_many([line.text for line in lines])
    except MTLSError:
        for line in lines:  # again, one by one, to name the line
            with located(line.location):
                splitter.split(line.text)
        raise


def _split_at_spaces(line: TextLine) -> list[Token]:
    words = [Word(match[0], *match.span()) for match in re.finditer(r"\S+", line.text)]
    with located(line.location):
        check_text(line.text)
        for word in words:
            check_word(word.text)
    return [Token(word.start, word.end, (word,)) for word in words]

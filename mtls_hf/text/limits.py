"""Limits on input, far above real use. They keep time and memory in proportion to the input."""

from collections.abc import Sequence

import regex

from mtls_hf.errors import MTLSError, quoted

MAX_LINE_CHARACTERS = 2_000_000
MAX_SENTENCE_WORDS = 200_000
MAX_WORD_CHARACTERS = 10_000
MAX_MARKS_IN_A_ROW = 256

# Unicode normalisation takes quadratic time in the length of a run of marks.
_TOO_MANY_MARKS = regex.compile(rf"(?<!\p{{M}})\p{{M}}{{{MAX_MARKS_IN_A_ROW + 1}}}")
_SURROGATE = regex.compile(r"\p{Cs}")


def check_text(text: str) -> None:
    """Refuses a line, or a text given in one piece, that is past the limits or is not valid Unicode."""
    if len(text) > MAX_LINE_CHARACTERS:
        raise MTLSError(f"a text of more than {MAX_LINE_CHARACTERS:,} characters. Break it into lines or paragraphs.")
    if text.isascii():
        return
    if len(text) > MAX_MARKS_IN_A_ROW and _TOO_MANY_MARKS.search(text):
        raise MTLSError(f"more than {MAX_MARKS_IN_A_ROW} combining marks in a row. Is this text?")
    if half := _SURROGATE.search(text):
        raise MTLSError(f"{quoted(half.group())} is half of a UTF-16 pair, not a character. Was the text cut there?")


def check_word(word: str) -> None:
    if len(word) > MAX_WORD_CHARACTERS:
        raise MTLSError(f"the word {quoted(word)} has more than {MAX_WORD_CHARACTERS:,} characters. Is this text?")
    check_text(word)


def check_words(words: Sequence[str]) -> None:
    if max(map(len, words), default=0) > MAX_MARKS_IN_A_ROW or _SURROGATE.search("".join(words)):
        for word in words:
            check_word(word)


def check_sentence_length(words: int) -> None:
    if words > MAX_SENTENCE_WORDS:
        raise MTLSError(f"a sentence of more than {MAX_SENTENCE_WORDS:,} words. Are the sentence breaks missing?")


def check_sentences(sentences: Sequence[Sequence[str]]) -> None:
    if any(isinstance(words, str) for words in sentences):
        raise MTLSError("give a list of sentences, each a list of words. For raw text use `pipeline`.")
    check_sentence_length(max(map(len, sentences), default=0))

"""Groups a text's tokens into sentences."""

import regex

from mtls_hf.text.characters import nfc
from mtls_hf.text.word_boundaries import Token

_LINE_BREAK = regex.compile(r"[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")
_TERMINAL = regex.compile(r"[\p{P}\p{S}]*[\p{Sentence_Terminal}།༎][\p{Pe}\p{Pf}\p{Pi}\"']*")
_CLOSING_BRACKET = regex.compile(r"\p{Pe}+")
_QUOTE = regex.compile(r"[\p{Pf}\p{Pi}\"']+")
_CONTINUES = regex.compile(r"[,;:،、，；：]")
_UNSPACED_LETTER = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]")
_GREEK_LETTER = regex.compile(r"\p{Greek}")
_QUOTATIVE = regex.compile(r"[とっ]")  # Japanese goes on after a quoted sentence: 「はい。」と言った。
# An initial, letters with stops between them, or a title that stands before a capitalised name.
_ABBREVIATION = regex.compile(
    r"(?!I$)\p{Lu}|(?:\p{L}{1,2}\.)+\p{L}|Mrs?|Ms|Mme|Mlle|Dra?|Prof|Sra?|St|Mt|Gen|Rev|Capt|Col|Lt|Sgt|Fig|vs|cf"
)
_MAX_PUNCTUATION_TOKEN = 32


def group_sentences(text: str, tokens: list[Token]) -> list[list[Token]]:
    forms = [nfc(text[token.start : token.end]) for token in tokens]
    starts = [*(token.start for token in tokens), len(text)]
    spaces = [text[token.end : start] for token, start in zip(tokens, starts[1:], strict=True)]  # after each token
    sentences: list[list[Token]] = []
    first = 0
    stop: int | None = None  # the sentence punctuation that has only closing punctuation after it so far
    has_capitals = False
    for index, form in enumerate(forms):
        has_capitals = has_capitals or form[0].isupper()
        # NFC turns the Greek question mark into a semicolon.
        is_stop = _is_terminal(form) or (form == ";" and index > first and _GREEK_LETTER.match(forms[index - 1]))
        if stop is None and is_stop and not _is_abbreviation_stop(forms, spaces, index, first):
            stop = index
        if index + 1 < len(forms) and not _LINE_BREAK.search(spaces[index]):
            if stop is None or _closes(forms, spaces, index + 1):
                continue
            if _goes_on(forms[stop], form, spaces[index], forms[index + 1], has_capitals):
                stop = None
                continue
        sentences.append(tokens[first : index + 1])
        first, stop, has_capitals = index + 1, None, False
    return sentences


def _is_terminal(form: str) -> bool:
    return _TERMINAL.fullmatch(form[-_MAX_PUNCTUATION_TOKEN:]) is not None


def _is_abbreviation_stop(forms: list[str], spaces: list[str], index: int, first: int) -> bool:
    if forms[index] != "." or index == first or spaces[index - 1]:
        return False
    numbers_a_list = index == first + 1 and forms[first].isdecimal()
    return numbers_a_list or _ABBREVIATION.fullmatch(forms[index - 1]) is not None


def _closes(forms: list[str], spaces: list[str], index: int) -> bool:
    """Whether this token still belongs to the sentence whose final punctuation came before it."""
    form = forms[index]
    if _QUOTE.fullmatch(form):
        # Which way a quotation mark faces depends on the language, so go by the spaces around it.
        opens_word = not spaces[index] and index + 1 < len(forms) and forms[index + 1][0].isalnum()
        return (form == "»" and not opens_word) if spaces[index - 1] else (form in "”’" or not opens_word)
    return _is_terminal(form) or _CLOSING_BRACKET.fullmatch(form) is not None


def _goes_on(stop: str, last: str, space: str, following: str, has_capitals: bool) -> bool:
    if _CONTINUES.match(following) or (last != stop and _QUOTATIVE.match(following)):
        return True
    if stop.isascii() and not space and not _UNSPACED_LETTER.match(following):
        return True  # inside an address or a file name
    # A small letter says nothing where the writer uses no capitals, as in Coptic.
    return has_capitals and following[0].islower()

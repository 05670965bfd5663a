"""Between words and written text: rebuilds a sentence's text, and writes split text as CoNLL-U."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from mtls_hf.data.names import UNIVERSAL_TAGS
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.entities import are_entity_tags
from mtls_hf.text.sentence import Sentence, SurfaceToken
from mtls_hf.text.word_boundaries import Token, is_unspaced

_WHITESPACE = re.compile(r"\s+")


def surface_tokens(sentence: Sentence, characters: Characters | None = None) -> list[SurfaceToken]:
    """The sentence's tokens. Without spacing marks, a space is assumed except beside a script that uses none."""
    tokens = sentence.surface or [SurfaceToken(word) for word in sentence.words]
    if not all(token.space_after for token in tokens):
        return tokens
    characters = characters or bundled_fonts().characters

    def is_spaced(before: str, after: str) -> bool:
        return not any(is_unspaced(letter, characters) for letter in before[-1:] + after[:1])

    return [
        SurfaceToken(token.form, token.word_count, is_spaced(token.form, following.form))
        for token, following in pairwise([*tokens, SurfaceToken("")])
    ]


def surface_text(sentence: Sentence, characters: Characters | None = None) -> str:
    """The sentence as it was written."""
    return "".join(token.form + " " * token.space_after for token in surface_tokens(sentence, characters)).strip()


def format_conllu(
    text: str, tokens: Sequence[Token], tags: Sequence[str], sentence_id: int, tag_set: Collection[str]
) -> str:
    """One sentence of `Splitter.sentences(text)` as CoNLL-U, in NFC as that format asks, with a tag for each word.

    `tag_set`, all of the model's tags, decides the column.
    """
    words = [word for token in tokens for word in token.words]
    column = _tag_column(tag_set)
    cells = iter([_tag_cells(tag, column) for _, tag in zip(words, tags, strict=True)])
    lines = [f"# sent_id = {sentence_id}", f"# text = {_one_line(text[tokens[0].start : tokens[-1].end])}"]
    number = 1
    for token in tokens:
        spacing = ["SpaceAfter=No"] if text[token.end : token.end + 1].strip() else []
        form = text[token.start : token.end]
        is_multiword = len(token.words) > 1
        if is_multiword:
            lines.append(_line(f"{number}-{number + len(token.words) - 1}", form, "_", "_", spacing))
        for word in token.words:
            upos, xpos, misc = next(cells)
            lines.append(_line(str(number), word.text, upos, xpos, misc if is_multiword else misc + spacing))
            number += 1
    return "\n".join(lines) + "\n\n"


def _tag_column(tags: Collection[str]) -> str:
    if UNIVERSAL_TAGS.issuperset(set(tags) - {"_"}):
        return "UPOS"
    return "MISC" if are_entity_tags(tags) else "XPOS"


def _tag_cells(tag: str, column: str) -> tuple[str, str, list[str]]:
    tag = _WHITESPACE.sub("_", tag) or "_"
    if column == "MISC":
        return "_", "_", ["NER=" + tag.replace("|", r"\p")]
    return (tag, "_", []) if column == "UPOS" else ("_", tag, [])


def _line(number: str, form: str, upos: str, xpos: str, misc: list[str]) -> str:
    return "\t".join([number, _one_line(form), "_", upos, xpos, "_", "_", "_", "_", "|".join(misc) or "_"])


def _one_line(text: str) -> str:
    return _WHITESPACE.sub(" ", nfc(text))

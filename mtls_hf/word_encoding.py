"""Turns words into positions and patches: vocabulary pieces for a covered word, one glyph position for any other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple, cast

from tokenizers import Tokenizer

from .characters import nfc
from .limits import check_word
from .rendering import Renderer
from .splitting import Word

_CACHED_WORDS = 50_000  # about 100 MB when full
_LONGEST_CACHED_WORD = 100


class Piece(NamedTuple):
    id: int
    token: str
    start: int
    end: int


class EncodedWord(NamedTuple):
    pieces: list[Piece]
    patches: bytes


@dataclass
class WordEncoder:
    backend: Tokenizer
    renderer: Renderer
    unknown_token: str
    known_scripts: frozenset[str]
    max_word_pieces: int
    use_vocabulary: bool
    use_glyphs: bool
    _cache: dict[str, EncodedWord] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self._characters = self.renderer.fonts.characters
        self._unknown_id = cast(int, self.backend.token_to_id(self.unknown_token))

    def __getstate__(self) -> dict[str, Any]:
        # `datasets` fingerprints a processor by its pickle, which must not depend on past use or on set order.
        return vars(self) | {"_cache": {}, "known_scripts": sorted(self.known_scripts)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, known_scripts=frozenset(state["known_scripts"]))

    def forget(self) -> None:
        self._cache.clear()

    def encode_word(self, word: str) -> EncodedWord:
        """At least one position, whatever the word. Offsets count from its start."""
        if (encoded := self._cache.get(word)) is None:
            check_word(word)
            encoded = EncodedWord(self._covering_pieces(word) or [self._glyph(0, len(word))], self._patches(word))
            if len(self._cache) >= _CACHED_WORDS:
                self.forget()
            if len(word) <= _LONGEST_CACHED_WORD:
                self._cache[word] = encoded
        return encoded

    def is_covered(self, word: str) -> bool:
        return self.encode_word(word).pieces[0].id != self._unknown_id

    def encode_text(self, text: str, words: Iterable[Word]) -> list[EncodedWord]:
        """Covered stretches go to the backbone's tokenizer whole, so they get exactly its pieces."""
        encoded: list[EncodedWord] = []
        done = 0
        for word in words:
            if self.use_glyphs and not self.is_covered(word.text):
                encoded += self._encode_stretch(text[done : word.start].rstrip(), done)
                encoded.append(EncodedWord([self._glyph(word.start, word.end)], self.encode_word(word.text).patches))
                done = word.end
        return [*encoded, *self._encode_stretch(text[done:], done)]

    def _encode_stretch(self, stretch: str, offset: int) -> Iterator[EncodedWord]:
        if not (stretch and self.use_vocabulary):
            return
        for _, group in groupby(self._pieces(stretch), key=lambda entry: entry[0]):
            pieces = [piece for _, piece in group]
            written = stretch[pieces[0].start : pieces[-1].end]
            shifted = [Piece(piece.id, piece.token, piece.start + offset, piece.end + offset) for piece in pieces]
            yield EncodedWord(shifted, self.encode_word(written).patches if written.strip() else b"")

    def _glyph(self, start: int, end: int) -> Piece:
        # The unknown piece is the only one that stock code prints from the original text.
        return Piece(self._unknown_id, self.unknown_token, start, end)

    def _patches(self, word: str) -> bytes:
        return self.renderer.render(word) if self.use_glyphs else b""

    def _covering_pieces(self, word: str) -> list[Piece]:
        """The word's pieces if the vocabulary covers it, else none."""
        if not self.use_vocabulary or not word.strip():
            return []
        if self.use_glyphs and not self._characters.letter_scripts(nfc(word)) <= self.known_scripts:
            return []
        pieces = [piece for _, piece in self._pieces(word, prefix=" ")]  # RoBERTa marks a word's start by its space
        if not self.use_glyphs:
            return pieces[: self.max_word_pieces]
        is_covered = len(pieces) <= self.max_word_pieces and all(piece.id != self._unknown_id for piece in pieces)
        return pieces if is_covered else []

    def _pieces(self, text: str, prefix: str = "") -> Iterator[tuple[int | None, Piece]]:
        """The pieces of the text's NFC form, each with its word number and with offsets into the text as given."""
        normal = nfc(text)
        original = range(len(text) + 1) if normal == text else self._characters.offsets_before_nfc(text)
        encoding = self.backend.encode(prefix + normal, add_special_tokens=False)
        for word, piece_id, token, span in zip(
            encoding.word_ids, encoding.ids, encoding.tokens, encoding.offsets, strict=True
        ):
            start, end = (max(0, offset - len(prefix)) for offset in span)
            start = end - len(normal[start:end].lstrip(" "))
            yield word, Piece(piece_id, token, original[start], original[end])

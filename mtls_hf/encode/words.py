"""Turns words into positions and patches: vocabulary pieces for a covered word, one glyph position for any other."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np
from tokenizers import Encoding, Tokenizer

from mtls_hf.render.patches import Renderer
from mtls_hf.text.characters import nfc
from mtls_hf.text.limits import check_word
from mtls_hf.text.privacy import is_private
from mtls_hf.text.spelling import spelling_hashes, word_digest
from mtls_hf.text.word_boundaries import Word

_CACHED_WORDS = 50_000  # about 100 MB when full
_LONGEST_CACHED_WORD = 100
_LONE_SPACE = "\N{LOWER ONE EIGHTH BLOCK}"

Pieces = tuple[tuple[int, ...], tuple[str, ...], tuple[tuple[int, int], ...]]


class EncodedWord(NamedTuple):
    """Plain tuples, which the garbage collector need not track: the cache holds many thousands."""

    ids: tuple[int, ...]
    tokens: tuple[str, ...]
    offsets: tuple[tuple[int, int], ...]
    patches: bytes
    spelling: bytes


@dataclass
class WordTokenizer:
    """The defaults are those of checkpoints from before a setting existed."""

    backend: Tokenizer
    renderer: Renderer
    unknown_token: str
    known_scripts: frozenset[str]  # or a list, as it is saved
    max_word_pieces: int
    use_vocabulary: bool
    use_glyphs: bool
    freeze_backbone: bool = False
    drawn_words: Sequence[int] = ()  # in search models of format 4: digests of words that are drawn, though coverable
    foreign_words: Sequence[int] | None = None  # digests. A text that has mostly these is drawn whole
    skips_lone_spaces: bool = False
    hides_private_words: bool = False
    _cache: dict[str, EncodedWord] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self._characters = self.renderer.fonts.characters
        self._unknown_id = cast(int, self.backend.token_to_id(self.unknown_token))
        self._skips_spaces = self.skips_lone_spaces or self.freeze_backbone
        self._drawn, self.known_scripts = dict.fromkeys(self.drawn_words), frozenset(self.known_scripts)
        self._foreign = dict.fromkeys(self.foreign_words or ())
        self.forget()

    def __getstate__(self) -> dict[str, Any]:
        # `datasets` fingerprints a processor by its pickle, which must not depend on past use or on set order.
        return vars(self) | {"_cache": {}, "known_scripts": sorted(self.known_scripts)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, known_scripts=frozenset(state["known_scripts"]))

    def forget(self) -> None:
        """Empties the cache, and takes note of tokens added to the vocabulary."""
        self._cache.clear()
        self._added_words = dict.fromkeys(token.content for token in self.backend.get_added_tokens_decoder().values())

    def encode_word(self, word: str) -> EncodedWord:
        """At least one position, whatever the word. Offsets count from its start."""
        if (encoded := self._cache.get(word)) is None:
            check_word(word)
            patches = self.renderer.render(word) if self.use_glyphs else b""
            pieces = self._pieces(word) or self._one_position(word)
            encoded = EncodedWord(*pieces, patches, self.spelling([word]).tobytes())
            if len(self._cache) >= _CACHED_WORDS:
                self.forget()
            if len(word) <= _LONGEST_CACHED_WORD:
                self._cache[word] = encoded
        return encoded

    def _one_position(self, word: str) -> Pieces:
        # The unknown piece is the only one that stock code prints from the original text.
        return (self._unknown_id,), (self.unknown_token,), ((0, len(word)),)

    def spelling(self, words: Iterable[str]) -> np.ndarray:  # [words, hashes]
        return spelling_hashes(words, self._characters, self.hides_private_words)

    def piece_ids(self, word: str) -> tuple[int, ...]:
        """The `ids` of `encode_word`, without drawing it."""
        return pieces[0] if (pieces := self._pieces(word)) else (self._unknown_id,)

    @property
    def has_lone_spaces(self) -> bool:
        """Whether the vocabulary may start a word with a piece that is only a space, as XLM-R's does."""
        return any(token.startswith(_LONE_SPACE) for token in self._tokenize("a", prefix=" ")[0].tokens)

    def is_covered(self, word: str) -> bool:
        return self.encode_word(word).ids[0] != self._unknown_id

    def encode_text(self, text: str, words: Sequence[Word]) -> list[EncodedWord]:
        """Covered stretches go to the backbone's tokenizer whole, so they get exactly its pieces.

        Where lone spaces are skipped, each word is encoded as in training instead.
        """
        if self.is_foreign([word.text for word in words]):
            return [_placed(self._drawn_unless_private(word.text), word) for word in words]
        encoded: list[EncodedWord] = []
        done = 0
        for word in words:
            if self._skips_spaces or (self.use_glyphs and not self.is_covered(word.text)):
                encoded += self._encode_stretch(text[done : word.start].rstrip(), done)
                encoded.append(_placed(self.encode_word(word.text), word))
                done = word.end
        return [*encoded, *self._encode_stretch(text[done:], done)]

    def is_foreign(self, words: Iterable[str]) -> bool:
        """Whether most are uncovered or `foreign_words`, and not only such as are English words too."""
        if self.foreign_words is None:
            return False
        spelt = [word for word in words if any(map(str.isalpha, word))]
        foreign = [word for word in spelt if word_digest(word) in self._foreign or not self.is_covered(word)]
        is_sure = any(len(self.encode_word(word).ids) > 1 or not self.is_covered(word) for word in foreign)
        return is_sure and 2 * len(foreign) > len(spelt)

    def _drawn_unless_private(self, word: str) -> EncodedWord:
        """A number is the same in any language."""
        encoded = self.encode_word(word)
        return encoded if is_private(word) else EncodedWord(*self._one_position(word), *encoded[3:])

    def _encode_stretch(self, stretch: str, offset: int) -> Iterator[EncodedWord]:
        if not (stretch and self.use_vocabulary):
            return
        encoding, offsets = self._tokenize(stretch)
        pieces = zip(encoding.word_ids, encoding.ids, encoding.tokens, offsets, strict=True)
        for _, group in groupby(pieces, key=lambda piece: piece[0]):
            _, ids, tokens, spans = zip(*group, strict=True)
            written = stretch[spans[0][0] : spans[-1][1]]
            word = self.encode_word(written)
            spans = tuple((start + offset, end + offset) for start, end in spans)
            yield EncodedWord(ids, tokens, spans, word.patches if written.strip() else b"", word.spelling)

    def _pieces(self, word: str) -> Pieces | None:
        """Nothing, if the vocabulary does not cover the word."""
        if not self.use_vocabulary or not word.strip() or (self._drawn and word_digest(word) in self._drawn):
            return None
        is_known = self._characters.letter_scripts(nfc(word)) <= self.known_scripts or nfc(word) in self._added_words
        may_refuse = self.use_glyphs or self.freeze_backbone  # the plain backbone takes whatever it can spell
        if may_refuse and not is_known:
            return None
        encoding, offsets = self._tokenize(word, prefix=" ")  # RoBERTa marks a word's start by its space
        # XLM-R spends a position on the space before most Han characters and signs, which no real text has.
        first = int(self._skips_spaces and len(encoding) > 1 and encoding.tokens[0] == _LONE_SPACE)
        ids, kept = encoding.ids[first:], slice(first, first + self.max_word_pieces)
        if not ids or (may_refuse and (len(ids) > self.max_word_pieces or self._unknown_id in ids)):
            return None
        return tuple(encoding.ids[kept]), tuple(encoding.tokens[kept]), tuple(offsets[kept])

    def _tokenize(self, text: str, prefix: str = "") -> tuple[Encoding, list[tuple[int, int]]]:
        """The backbone's pieces of the text's NFC form, and their offsets into the text as given."""
        normal, shift = nfc(text), len(prefix)
        original = range(len(text) + 1) if normal == text else self._characters.offsets_before_nfc(text)
        encoding = self.backend.encode(prefix + normal, add_special_tokens=False)
        offsets = []
        for start, end in encoding.offsets:
            end = max(0, end - shift)
            start = end - len(normal[max(0, start - shift) : end].lstrip(" "))
            offsets.append((original[start], original[end]))
        return encoding, offsets


SPECIAL_ROLES = "pad_token", "unk_token", "cls_token", "sep_token", "mask_token"
WORD_SETTINGS = [own.name for own in fields(WordTokenizer)[2:] if own.init]  # which checkpoints and exports save


def _placed(encoded: EncodedWord, word: Word) -> EncodedWord:
    """With offsets into the text. An expanded word has no letters of its own there, so its pieces share its span."""
    if word.end - word.start != len(word.text):
        return encoded._replace(offsets=((word.start, word.end),) * len(encoded.ids))
    return encoded._replace(offsets=tuple((word.start + start, word.start + end) for start, end in encoded.offsets))

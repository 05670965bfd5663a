"""Splits a bitext into words and links them, in parts of bounded size."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from mtls_hf.backbones.catalogue import LABSE
from mtls_hf.backbones.scripts import has_script
from mtls_hf.data.formats.bitexts import Pair
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.files import PathLike
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.format_names import ALIGNMENT_METHODS
from mtls_hf.text.word_boundaries import Token, Word
from mtls_hf.translation.similarity import Similarity, as_hints, mutual_maxima
from mtls_hf.translation.statistical import StatisticalAligner, WordPair

logger = logging.getLogger(__name__)

LINKED = 0.4  # the chance above which two words count as linked
MOST_WORDS = 1000  # on one side of a pair
_PART_CELLS, _CELLS_PER_WORD = 12_000_000, 10  # pairs of words. A New Testament is one part
_MOST_ENCODED_WORDS = 100_000  # with more, the encoder is slow and the counts need it less
_JUDGED_PAIRS, _JUDGED_WORDS = 40, 60  # of each side
_LEAST_LEAD = 0.18  # languages that LaBSE knows have had 0.24 or more, and others 0.13 or less


class SplitPair(NamedTuple):
    pair: Pair
    source: list[str]
    target: list[str]


class Part(NamedTuple):
    pairs: list[SplitPair]
    chances: list[np.ndarray]  # [source, target] for each


def tokens_of(text: str, splitter: Splitter | None) -> list[Token]:
    """Without a splitter only the plain space parts words, as in other aligners."""
    if splitter:
        return splitter.split(text)
    return [Token(*found.span(), (Word(found[0], *found.span()),)) for found in re.finditer(r"[^ \t]+", text)]


def split_pairs(pairs: Iterator[Pair], splitters: Sequence[Splitter | None]) -> Iterator[SplitPair]:
    known: dict[str, str] = {}  # so that a word is in memory once
    for pair in pairs:
        with located(pair.location):
            split = map(tokens_of, pair[:2], splitters)
            sides = [[known.setdefault(w.text, w.text) for token in tokens for w in token.words] for tokens in split]
            if max(map(len, sides)) > MOST_WORDS:
                raise MTLSError(f"a side has more than {MOST_WORDS:,} words. Give each sentence or verse its own line.")
        known = known if len(known) < 200_000 else {}
        yield SplitPair(pair, *sides)


class Linker:
    """With the method `auto`, the first part settles `method`."""

    def __init__(self, method: str = "auto", encoder: PathLike | None = None) -> None:
        if method not in ALIGNMENT_METHODS:
            raise MTLSError(f"there is no method {quoted(method)}. Choose one of {', '.join(ALIGNMENT_METHODS)}.")
        if encoder is not None and method == "statistical":
            raise MTLSError("the statistical method uses no encoder. Leave --backbone out.")
        self.method, self._encoder = "combined" if encoder is not None and method == "auto" else method, encoder
        self._knows: bool | None = None

    @cached_property
    def _similarity(self) -> Similarity:
        return Similarity(self._encoder)

    def parts(self, pairs: Iterator[SplitPair]) -> Iterator[Part]:
        statistics = StatisticalAligner()
        for part in _in_parts(pairs):
            words = [(one.source, one.target) for one in part]
            if self.method == "auto":
                self.method = self._method_for(words)
            if self.method == "statistical":
                yield Part(part, statistics.chances(words))
            elif self.method == "encoder":
                yield Part(part, list(map(mutual_maxima, self._similarity.matrices(words))))
            else:
                yield Part(part, statistics.chances(words, list(map(as_hints, self._similarity.matrices(words)))))

    def labse_knows(self, pairs: Sequence[WordPair]) -> bool:
        """Both languages, as judged the first time. Scripts are not enough: it has Latin letters, but no Quechua."""
        if self._knows is None:
            cut = dict.fromkeys(tuple(tuple(side[:_JUDGED_WORDS]) for side in pair) for pair in pairs if all(pair))
            sample = [(source, target) for source, target in cut][:: 1 + len(cut) // _JUDGED_PAIRS]
            has_scripts = all(has_script(LABSE, (pair[side] for pair in pairs)) for side in (0, 1))
            self._knows = has_scripts and (len(sample) < 2 or self._similarity.lead(sample) > _LEAST_LEAD)
        return self._knows

    def _method_for(self, pairs: Sequence[WordPair]) -> str:
        if sum(map(len, chain.from_iterable(pairs))) > _MOST_ENCODED_WORDS:
            logger.info("Aligning by the bitext's own counts, since it is long. --method combined adds LaBSE, slowly.")
            return "statistical"
        if not self.labse_knows(pairs):
            logger.info("Aligning by the bitext's own counts, since LaBSE does not know one of the languages.")
            return "statistical"
        logger.info("Aligning by the bitext's own counts and by LaBSE, which knows both languages.")
        return "combined"


def _in_parts(pairs: Iterator[SplitPair]) -> Iterator[list[SplitPair]]:
    part, cells = [], 0
    for pair in pairs:
        part.append(pair)
        cells += (len(pair.source) + _CELLS_PER_WORD) * (len(pair.target) + _CELLS_PER_WORD)
        if cells > _PART_CELLS:
            yield part
            part, cells = [], 0
    if part:
        yield part

"""Splits a bitext into words and links them, in parts of bounded size."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mtls_hf.backbones.catalogue import XLM_R
from mtls_hf.data.formats.bitexts import Pair
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.files import PathLike
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.format_names import ALIGNMENT_METHODS
from mtls_hf.text.word_boundaries import Token, Word
from mtls_hf.translation.statistical import StatisticalAligner, WordPair

if TYPE_CHECKING:  # these are imported where they are needed, so that the statistical method starts without `torch`
    from mtls_hf.translation.known_language import Verdict
    from mtls_hf.translation.similarity import Similarity

logger = logging.getLogger(__name__)

LINKED = 0.4  # the chance above which two words count as linked
MOST_WORDS = 1000  # on one side of a pair
_PART_CELLS, _CELLS_PER_WORD = 12_000_000, 10  # pairs of words. A New Testament is one part
_MOST_ENCODED_WORDS = 100_000  # with more, the encoder is slow and the counts need it less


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
    """With the method `auto`, the first part settles `method`, and `verdict` if XLM-R is asked about the target."""

    def __init__(self, method: str = "auto", encoder: PathLike | None = None) -> None:
        if method not in ALIGNMENT_METHODS:
            raise MTLSError(f"there is no method {quoted(method)}. Choose one of {', '.join(ALIGNMENT_METHODS)}.")
        if encoder is not None and method == "statistical":
            raise MTLSError("the statistical method uses no encoder. Leave --backbone out.")
        self.method, self._encoder = "combined" if encoder is not None and method == "auto" else method, encoder
        self.verdict: Verdict | None = None

    def parts(self, pairs: Iterator[SplitPair]) -> Iterator[Part]:
        statistics, similarity = StatisticalAligner(), None
        for part in _in_parts(pairs):
            words = [(one.source, one.target) for one in part]
            if self.method == "auto":
                similarity = self._similarity_if_it_helps(words)
                self.method = "combined" if similarity else "statistical"
            if self.method == "statistical":
                yield Part(part, statistics.chances(words))
                continue
            from mtls_hf.backbones.loading import Backbone
            from mtls_hf.translation.similarity import Similarity, as_hints, mutual_maxima

            similarity = similarity or Similarity(Backbone(self._encoder) if self._encoder else Backbone.pinned(XLM_R))
            cosines = similarity.matrices(words)
            if self.method == "encoder":
                yield Part(part, list(map(mutual_maxima, cosines)))
            else:
                yield Part(part, statistics.chances(words, list(map(as_hints, cosines))))

    def _similarity_if_it_helps(self, pairs: Sequence[WordPair]) -> "Similarity | None":
        if sum(map(len, chain.from_iterable(pairs))) > _MOST_ENCODED_WORDS:
            logger.info("Aligning by the bitext's own counts, since it is long. --method combined adds XLM-R, slowly.")
            return None
        from mtls_hf.translation.known_language import Probe
        from mtls_hf.translation.similarity import Similarity

        probe = Probe("--method statistical")
        self.verdict = probe.judge([target for _, target in pairs])
        if not (self.verdict.is_known and probe.judge([source for source, _ in pairs]).is_known):
            logger.info("Aligning by the bitext's own counts, since XLM-R does not know one of the languages.")
            return None
        logger.info("Aligning by the bitext's own counts and by XLM-R, which knows both languages.")
        return Similarity(probe.backbone, probe.model.base_model)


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

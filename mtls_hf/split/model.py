"""What a splitter has learned about some kinds of gap, and the cuts that it makes there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtls_hf.split.choices import SURE, list_choices
from mtls_hf.split.features import gap_features
from mtls_hf.split.lexicon import Lattice, Lexicon
from mtls_hf.split.passage import MAX_PASSAGE_UNITS, PADDING, Integers, Passage
from mtls_hf.text.characters import Characters
from mtls_hf.text.word_boundaries import NO_CUT, TOKEN_CUT, WORD_CUT, Units

Weights = NDArray[np.int16]  # one for each hashed feature

NO_VIEW = -1
_PADDING_CUTS = np.array([TOKEN_CUT, *[NO_CUT] * (PADDING - 2), TOKEN_CUT])
_CONTEXT_UNITS = 64  # a long text is read in passages that overlap by this much on each side


class _Piece(NamedTuple):
    """Units `start` to `end` of a text, `read` with their context. A unit's number plus `shift` is its gap."""

    text: int
    start: int
    end: int
    read: slice
    shift: int


def _pack_pieces(sizes: list[int]) -> Iterator[list[_Piece]]:
    """The pieces of each passage: many short texts, or a part of a long one."""
    step = MAX_PASSAGE_UNITS - 2 * _CONTEXT_UNITS
    pieces: list[_Piece] = []
    used = 0
    for text, size in enumerate(sizes):
        for start in range(0, size, step):
            first, last = max(0, start - _CONTEXT_UNITS), min(size, start + step + _CONTEXT_UNITS)
            if used + last - first > MAX_PASSAGE_UNITS:
                yield pieces
                pieces, used = [], 0
            pieces.append(_Piece(text, start, min(size, start + step), slice(first, last), PADDING + used - first))
            used += last - first + PADDING
    if pieces:
        yield pieces


@dataclass(frozen=True, eq=False)
class SplittingModel:
    situations: frozenset[int]  # where the training data departs from Unicode's rules; all other gaps follow them
    lexicon: Lexicon
    cut_weights: Weights  # a cut, or none
    word_cut_weights: Weights  # the cut is inside a multiword token, or between tokens
    choice_weights: Weights  # for the words that a second look at doubtful gaps would make

    def cuts(self, texts: Sequence[Units], defaults: Sequence[Integers], characters: Characters) -> list[Integers]:
        """For each text [2, units]: the cut before each unit or `NO_VIEW`, and its score. `defaults` are Unicode's."""
        cuts = [np.full((2, len(units.forms)), NO_VIEW) for units in texts]
        for pieces in _pack_pieces([len(units.forms) for units in texts]):
            # No feature sees across this many spaces, so a text splits the same whatever shares its passage.
            forms: list[str] = []
            for piece in pieces:
                forms += " " * PADDING
                forms += texts[piece.text].forms[piece.read]
            joined = np.concatenate([part for p in pieces for part in (_PADDING_CUTS, defaults[p.text][p.read])])
            passage = Passage(forms[PADDING:], characters)
            by_gap = self._passage_cuts(passage, joined[PADDING:])
            for text, start, end, _, shift in pieces:
                cuts[text][:, start:end] = by_gap[:, start + shift : end + shift]
        return cuts

    def _passage_cuts(self, passage: Passage, defaults: Integers) -> Integers:
        gaps, cuts = passage.gaps(), np.full(passage.size, NO_VIEW)
        situations = passage.situations(gaps)
        learned = np.frombuffer(bytes(map(self.situations.__contains__, situations.tolist())), bool)
        gaps = gaps[learned]
        if not len(gaps):
            return np.array([cuts, cuts])
        lattice = self.lexicon.lattice(passage)
        features = gap_features(passage, lattice, gaps, situations[learned])
        scores = sure_scores(passage, defaults)
        scores[gaps] = self.cut_weights.take(features).sum(0)
        is_cut = scores > 0
        is_cut[flips := self._flips(passage, lattice, scores)] ^= True
        scores[flips] *= -1
        made = is_cut[gaps].nonzero()[0]
        cuts[gaps] = NO_CUT
        cuts[gaps[made]] = np.where(self.word_cut_weights.take(features[:, made]).sum(0) > 0, WORD_CUT, TOKEN_CUT)
        return np.array([cuts, scores])

    def _flips(self, passage: Passage, lattice: Lattice, scores: Integers) -> list[int]:
        if abs(scores).min() >= SURE:
            return []
        choices, features, owners = list_choices(passage, lattice, scores)
        merits = np.bincount(owners, self.choice_weights.take(features).sum(0)).tolist()
        return [
            gap
            for _, rivals in groupby(zip(choices, merits, strict=True), lambda rival: rival[0].stretch)
            for gap in max(rivals, key=lambda rival: rival[1] - rival[0].penalty)[0].flips
        ]


def sure_scores(passage: Passage, defaults: Integers | list[int]) -> Integers:
    """Unicode's cuts as scores that leave no doubt, with a cut at either end of the text."""
    scores = np.full(passage.size, -SURE)
    scores[PADDING:-PADDING][np.array(defaults) != NO_CUT] = SURE
    scores[[PADDING - 1, -PADDING]] = SURE
    return scores

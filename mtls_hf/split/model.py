"""What a splitter has learned, and the JSON that it is saved as."""

import base64
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtls_hf.errors import MTLSError
from mtls_hf.split.choices import SURE, list_choices
from mtls_hf.split.expansions import Rule
from mtls_hf.split.features import FEATURE_BITS, gap_features
from mtls_hf.split.lexicon import Lattice, Lexicon
from mtls_hf.split.passage import MAX_PASSAGE_UNITS, PADDING, Integers, Passage
from mtls_hf.text.characters import Characters
from mtls_hf.text.word_boundaries import NO_CUT, TOKEN_CUT, WORD_CUT, Units

FORMAT_VERSION = 1
_PADDING_CUTS = [TOKEN_CUT, *[NO_CUT] * (PADDING - 2), TOKEN_CUT]
_CONTEXT_UNITS = 64  # a long text is read in passages that overlap by this much on each side
_MAX_ARRAY_BYTES = 2**24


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
    cut_weights: NDArray[np.int16]  # for each feature: a cut, or none
    word_cut_weights: NDArray[np.int16]  # the cut is inside a multiword token, or between tokens
    choice_weights: NDArray[np.int16]  # for the words that a second look at doubtful gaps would make
    rules: dict[str, Rule]

    def cuts(
        self, texts: Sequence[Units], defaults: Sequence[list[int]], characters: Characters
    ) -> list[dict[int, int]]:
        """For each text, the cut before each unit that this model has a view on. `defaults` has Unicode's cuts."""
        cuts: list[dict[int, int]] = [{} for _ in texts]
        for pieces in _pack_pieces([len(units.forms) for units in texts]):
            # No feature sees across this many spaces, so a text splits the same whatever shares its passage.
            forms: list[str] = []
            joined_defaults: list[int] = []
            for piece in pieces:
                forms += [*" " * PADDING, *texts[piece.text].forms[piece.read]]
                joined_defaults += [*_PADDING_CUTS, *defaults[piece.text][piece.read]]
            gaps, made = self._passage_cuts(Passage(forms[PADDING:], characters), joined_defaults[PADDING:])
            for piece in pieces:
                first, last = gaps.searchsorted([piece.start + piece.shift, piece.end + piece.shift])
                units = gaps[first:last] - piece.shift
                cuts[piece.text].update(zip(units.tolist(), made[first:last].tolist(), strict=True))
        return cuts

    def _passage_cuts(self, passage: Passage, defaults: list[int]) -> tuple[Integers, Integers]:
        gaps = passage.gaps()
        situations = passage.situations(gaps)
        learned = np.fromiter(map(self.situations.__contains__, situations.tolist()), bool, len(gaps))
        gaps = gaps[learned]
        if not len(gaps):
            return gaps, gaps
        lattice = self.lexicon.lattice(passage)
        features = gap_features(passage, lattice, gaps, situations[learned])
        scores = sure_scores(passage, defaults)
        scores[gaps] = self.cut_weights.take(features).sum(0)
        is_cut = scores > 0
        is_cut[self._flips(passage, lattice, scores)] ^= True
        made = is_cut[gaps].nonzero()[0]
        cuts = np.full(len(gaps), NO_CUT)
        cuts[made] = np.where(self.word_cut_weights.take(features[:, made]).sum(0) > 0, WORD_CUT, TOKEN_CUT)
        return gaps, cuts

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


def sure_scores(passage: Passage, defaults: list[int]) -> Integers:
    """Unicode's cuts as scores that leave no doubt, with a cut at either end of the text."""
    scores = np.full(passage.size, -SURE)
    scores[PADDING:-PADDING][np.array(defaults) != NO_CUT] = SURE
    scores[[PADDING - 1, -PADDING]] = SURE
    return scores


def model_to_json(model: SplittingModel | None) -> str:
    saved = model and {
        "situations": _pack(np.array(sorted(model.situations)), "<u4"),
        "word_keys": _pack(model.lexicon.keys, "<u4"),
        "word_costs": _pack(model.lexicon.costs, "u1"),
        "word_tags": _pack(model.lexicon.tags, "u1"),
        "unit_cost": model.lexicon.unit_cost,
        "cut_weights": _pack(model.cut_weights, "<i2"),
        "word_cut_weights": _pack(model.word_cut_weights, "<i2"),
        "choice_weights": _pack(model.choice_weights, "<i2"),
        "rules": model.rules,
    }
    return json.dumps({"version": FORMAT_VERSION, "model": saved}, sort_keys=True)


def model_from_json(text: str) -> SplittingModel | None:
    try:
        saved = json.loads(text)
        if saved["version"] == FORMAT_VERSION:
            return None if saved["model"] is None else _read_model(saved["model"])
        version = int(saved["version"])
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError, zlib.error) as error:
        raise MTLSError("splitter.json is damaged or cut off. Copy or download it again.") from error
    raise MTLSError(f"splitter.json has version {version}, but this release reads {FORMAT_VERSION}. Upgrade mtls-hf.")


def _read_model(saved: dict[str, Any]) -> SplittingModel:
    keys = _unpack(saved["word_keys"], "<u4").astype(np.int64)
    costs, tags = (_unpack(saved[name], "u1", len(keys)).astype(np.int64) for name in ("word_costs", "word_tags"))
    if saved["unit_cost"] not in range(256):
        raise ValueError("the cost of a unit is out of range")
    return SplittingModel(
        frozenset(_unpack(saved["situations"], "<u4").tolist()),
        Lexicon(keys, costs, tags, int(saved["unit_cost"])),
        _unpack(saved["cut_weights"], "<i2", 2**FEATURE_BITS),
        _unpack(saved["word_cut_weights"], "<i2", 2**FEATURE_BITS),
        _unpack(saved["choice_weights"], "<i2", 2**FEATURE_BITS),
        {ending: _read_rule(*rule) for ending, rule in saved["rules"].items()},
    )


def _read_rule(removed: int, additions: list[str]) -> Rule:
    first, *others = additions
    if not isinstance(removed, int) or removed < 0 or any(word.split() != [word] for word in ["a" + first, *others]):
        raise ValueError("a rule gives an empty word or one with whitespace")
    return removed, tuple(additions)


def _pack(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(zlib.compress(values.astype(dtype).tobytes())).decode("ascii")


def _unpack(text: str, dtype: str, size: int | None = None) -> np.ndarray:
    stream = zlib.decompressobj()
    values = np.frombuffer(stream.decompress(base64.b64decode(text), _MAX_ARRAY_BYTES), dtype)
    if not stream.eof or size not in (None, len(values)):
        raise ValueError("an array has the wrong size")
    return values

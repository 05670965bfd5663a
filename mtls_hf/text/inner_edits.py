"""Edits inside a word, such as the `+` between Korean morphemes, which a linear model makes or not at each letter.

It works on many texts at once, in small letters and NFD. Its features are part of the saved format.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import regex

from mtls_hf.text.lemma_rules import LONGEST_WORD
from mtls_hf.text.privacy import FREQUENT, is_private, outline

_WEIGHT_BITS, _PIECE_BITS, _STEP = 18, 22, 1 / 16  # a weight is a byte, which counts such steps
_ODD = np.uint32(0x9E3779B1)
_PIECE, _LONGEST_PIECE, _GAP = regex.compile(r"[\p{L}\p{M}]+"), 12, 6
_WINDOWS = [(0, 1), (0, 2), (0, 3), (0, 4), (0, 6), (1, 0), (2, 0), (3, 0), (4, 0), (6, 0)]  # letters before and behind
_WINDOWS += [(1, 1), (1, 3), (3, 1), (2, 2), (3, 3), (5, 2), (2, 5), (6, 6)]

_LONGEST_OLD, _MANY_LETTERS, _TEXTS_AT_ONCE = 3, 12, 1000
_EPOCHS, _RATE, _BATCH, _FOLDS = 5, 0.15, 512, 8


class Edit(NamedTuple):
    place: int
    old: str
    new: str


Case = tuple[str, list[Edit]]


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Of two that overlap, the first is made."""
    result, done = "", 0
    for place, old, new in sorted(edits):
        if place >= done:
            result, done = result + text[done:place] + new, place + len(old)
    return result + text[done:]


def _pack(values: np.ndarray) -> str:
    return b64encode(zlib.compress(values.tobytes())).decode("ascii")


def _unpack(packed: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(b64decode(packed)), np.uint8)


def _slots(hashes: np.ndarray, bits: int) -> np.ndarray:
    return ((hashes ^ (hashes >> 15)) * _ODD) >> (32 - bits)


class _Letters:
    """Texts in a row with gaps between them, and the hash of every stretch."""

    def __init__(self, texts: Sequence[str]) -> None:
        edge = "\n" * _LONGEST_PIECE
        codes = np.frombuffer((edge + edge[:_GAP].join(texts) + 2 * edge).encode("utf-32-le", "replace"), "<u4")
        self.lengths = np.array(list(map(len, texts)), int)
        self.starts = len(edge) + np.cumsum(self.lengths + _GAP) - self.lengths - _GAP
        self.hashes = np.zeros((1 + len(edge), len(codes) - len(edge)), np.uint32)  # [length, start]
        self.is_inside = np.ones(self.hashes.shape, bool)  # of one text
        for length in range(len(edge)):
            last = codes[length : length - len(edge)]
            self.hashes[length + 1] = (self.hashes[length] + last) * _ODD
            self.is_inside[length + 1] = self.is_inside[length] & (last != ord("\n"))

    def whole(self) -> np.ndarray:
        return self.hashes[self.lengths, self.starts]


def _piece_table(lemmas: Iterable[str]) -> np.ndarray:
    """Which hashes are those of a stem or an affix of these lemmas."""
    pieces = {piece for lemma in lemmas if not is_private(lemma) for piece in _PIECE.findall(lemma)}
    table = np.zeros(2**_PIECE_BITS, bool)
    table[_slots(_Letters([piece for piece in pieces if len(piece) <= _LONGEST_PIECE]).whole(), _PIECE_BITS)] = True
    return table


def _options(texts: Sequence[str], olds: Sequence[str], pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wherever an edit fits: its text, its place and its number [options, 3], and its features [options, features]."""
    outlines = zip(texts, map(outline, texts), strict=True)
    letters, old = _Letters([shown if len(shown) == len(text) else "" for text, shown in outlines]), _Letters(olds)
    inner = (letters.lengths - 1).clip(min=0)
    owners = np.repeat(np.arange(len(texts)), inner)
    left = 1 + np.arange(len(owners)) - (inner.cumsum() - inner)[owners]
    at = letters.starts[owners] + left
    features = _features(letters, pieces, at, left, letters.lengths[owners] - left)
    places, edits = (letters.hashes[old.lengths[:, None], at] == old.whole()[:, None]).T.nonzero()
    salts = _slots(_slots(np.arange(len(olds) * len(features), dtype=np.uint32), 32), 32).reshape(len(olds), -1)
    slots = _slots(features.T[places] + salts[edits], _WEIGHT_BITS)
    return np.stack([owners[places], left[places], edits], axis=1), slots


def _features(letters: _Letters, pieces: np.ndarray, at: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """[features, places] for the places `at`, which have so many letters to their `left` and `right`."""
    hashes, sizes = letters.hashes, np.arange(_LONGEST_PIECE + 1, dtype=np.int8)[:, None]
    known = (pieces.take(_slots(hashes, _PIECE_BITS)) & letters.is_inside) * sizes
    # The lengths of the longest known pieces that end here, open here, and run across.
    ending, opening = known[sizes, at - sizes].max(0).astype(int), (longest := known.max(0))[at].astype(int)
    across = ((earlier := longest[at - sizes[1:]]) * (earlier > sizes[1:])).max(0).astype(int)
    fits = 2 * (ending == left) + (opening == right)
    back, ahead = (1 + side.clip(max=_LONGEST_PIECE - 1) for side in (left, right))
    before, behind = hashes[back, at - back], hashes[ahead, at]
    features = [hashes[earlier + later].take(at - earlier) for earlier, later in _WINDOWS]
    features += [0 * at, before, behind, before * _ODD + behind, left + 64 * right, behind + fits]
    features += [hashes[ending, at - ending] + fits // 2, hashes[opening, at] + fits % 2, across, fits + 4 * across]
    features += [ending + 16 * fits, opening + 16 * fits, ending + 16 * opening + 256 * fits]
    features += [ending.clip(max=6) + 16 * opening.clip(max=6) + 256 * across]
    return np.array([feature.astype(np.uint32, copy=False) for feature in features])


class InnerEditor:
    def __init__(self, edits: str, weights: str, pieces: str) -> None:
        self._edits, self._weights = json.loads(edits), _unpack(weights).view(np.int8)
        self._pieces = np.unpackbits(_unpack(pieces)).view(bool)

    def find(self, texts: Sequence[str]) -> list[list[Edit]]:
        """At each place the best edit, if that is better than none."""
        found = [dict[int, Edit]() for _ in texts]
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            few = texts[start : start + _TEXTS_AT_ONCE]
            options, features = _options(few, [old for old, _ in self._edits], self._pieces)
            scores = self._weights.take(features).sum(1)
            for text, place, edit in options[scores > 0][scores[scores > 0].argsort(kind="stable")].tolist():
                found[start + text][place] = Edit(place, *self._edits[edit])
        return [list(own.values()) for own in found]


def _align(pairs: Collection[tuple[str, str]]) -> dict[tuple[str, str], list[Edit]]:
    """The edits from each word to its lemma."""
    found: dict[tuple[str, str], list[Edit]] = {}
    followers = defaultdict(set)
    for word, lemma in sorted(pairs):
        steps = SequenceMatcher(None, word, lemma, autojunk=False).get_opcodes() if word != lemma else ()
        found[word, lemma] = [Edit(a, word[a:b], lemma[c:d]) for kind, a, b, c, d in steps if kind != "equal"]
        for place, old, new in found[word, lemma]:
            followers[old, new].add(word[place : place + 1])
    # What is put before only a few letters takes its letter with it, so that it need not be tried everywhere.
    for (word, _), edits in found.items():
        for number, (place, old, new) in enumerate(edits):
            if not old and len(followers[old, new]) < _MANY_LETTERS:
                edits[number] = Edit(place, letter := word[place : place + 1], new + letter)
    return found


def part_edits(pairs: Collection[tuple[str, str]]) -> dict[tuple[str, str], Case]:
    """For each word and its lemma, what a rule should make of the word, and the edits that are then left to make.

    Those are saved as they are, so many words must share each.
    """
    found = _align([pair for pair in pairs if len("".join(pair)) <= 2 * LONGEST_WORD])
    tails = Counter((word[last.place :], last.new) for (word, _), own in found.items() for last in own[-1:])

    def inner(word: str, own: list[Edit]) -> list[Edit]:
        """The last edit is left to a rule, since the sentence may decide it, unless few words end like that."""
        inside = [e for e in own if 0 < e.place < len(word) - len(e.old) and len(e.old) <= _LONGEST_OLD]
        return [e for e in inside if e != own[-1] or tails[word[e.place :], e.new] < FREQUENT]

    counts = Counter(edit for (word, _), own in found.items() for edit in {e[1:] for e in inner(word, own)})
    cases = {}
    for (word, lemma), own in found.items():
        left = [e for e in inner(word, own) if counts[e[1:]] >= FREQUENT and not is_private(e.old + e.new)]
        made = [edit for edit in own if edit not in left]
        moved = [e._replace(place=e.place + sum(len(m.new) - len(m.old) for m in made if m < e)) for e in left]
        cases[word, lemma] = edited(word, made), moved
    return cases


def learn_editor(cases: Sequence[Case]) -> list[str]:
    """What an `InnerEditor` is made from."""
    edits = sorted({edit[1:] for _, own in cases for edit in own})
    lemmas, parts, rights = [edited(*case) for case in cases], [], []
    for fold in range(_FOLDS):  # the pieces of a word's own lemma must be as unknown as they are for a new word
        own = cases[fold::_FOLDS]
        pieces = _piece_table(lemma for number, lemma in enumerate(lemmas) if number % _FOLDS != fold)
        options, features = _options([text for text, _ in own], [old for old, _ in edits], pieces)
        made = np.zeros((len(own), 1 + max((len(text) for text, _ in own), default=0)), np.int16) - 1
        for number, (_, done) in enumerate(own):
            for edit in done:
                made[number, edit.place] = edits.index(edit[1:])
        parts.append(features)
        rights.append(made[options[:, 0], options[:, 1]] == options[:, 2])
    weights = _fit(np.concatenate(parts), np.concatenate(rights))
    steps = (weights / _STEP).round().clip(-127, 127).astype(np.int8)
    return [json.dumps(edits), _pack(steps), _pack(np.packbits(_piece_table(lemmas)))]


def _fit(features: np.ndarray, is_right: np.ndarray) -> np.ndarray:
    """Logistic regression, by AdaGrad."""
    weights, squares = np.zeros(2**_WEIGHT_BITS), np.full(2**_WEIGHT_BITS, 0.1)
    random = np.random.default_rng(0)
    for _ in range(_EPOCHS):
        for rows in np.array_split(random.permutation(len(features)), 1 + len(features) // _BATCH):
            slots = features[rows]
            slopes = ((1 + np.tanh(weights[slots].sum(1) / 2)) / 2 - is_right[rows]).repeat(slots.shape[1])
            slots = slots.ravel()
            np.add.at(squares, slots, slopes**2)
            np.add.at(weights, slots, -_RATE * slopes / np.sqrt(squares[slots]))
    return weights

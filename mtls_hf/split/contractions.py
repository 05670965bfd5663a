"""Settles a token of several words by its context: `nos` may be one word here, and `NOS` is `EM OS`.

Everything here is part of the saved format: a change needs a new version.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mtls_hf.split.doubts import Cases
from mtls_hf.split.features import FEATURE_BITS
from mtls_hf.split.model import Weights
from mtls_hf.split.passage import stable_hash
from mtls_hf.split.sentences import is_terminal
from mtls_hf.text.characters import nfc
from mtls_hf.text.privacy import digest
from mtls_hf.text.word_boundaries import Token, Word, with_plain_apostrophes

REACH = 2  # tokens on either side


@lru_cache(maxsize=2**14)
def form_key(form: str) -> str:
    return digest(_plain(form))


def _plain(form: str) -> str:
    return with_plain_apostrophes(nfc(form).lower())


def context_features(forms: Sequence[str], index: int) -> list[int]:
    """Of one token among its neighbours. A full stop looks like the edge of the text."""
    places = range(index - REACH, index + REACH + 1)
    near = [forms[place] if 0 <= place < len(forms) and not is_terminal(forms[place]) else "" for place in places]
    left2, left, this, right, right2 = map(_plain, near)
    capitals = [str(form[:1].isupper()) for form in near[1:-1]]
    facts = ["", capitals[1], " ".join(capitals), left, right, f"{left2} {left}", f"{right} {right2}", left2, right2]
    facts += [word[-size:] for word in (left, right) for size in (1, 2, 3)]
    return [stable_hash(f"{this} {number} {fact}") % 2**FEATURE_BITS for number, fact in enumerate(facts)]


@dataclass(frozen=True, eq=False)
class Contractions:
    doubtful: frozenset[str]  # the keys of the forms that training shows both as one word and as several
    weights: Weights  # their sum is above 0 where it is one word

    @classmethod
    def empty(cls) -> "Contractions":
        return cls(frozenset(), np.zeros(2**FEATURE_BITS, np.int16))

    def cases(self, text: str, tokens: list[Token]) -> Cases:
        """The tokens of several words that may be one."""
        several = (index for index, token in enumerate(tokens) if len(token.words) > 1) if self.doubtful else ()
        places = [index for index in several if form_key(text[slice(*tokens[index][:2])]) in self.doubtful]
        scores = [self._score(text, tokens, index) for index in places]
        return Cases(text, tokens, np.array(places, np.int64), np.array(scores, np.int64))

    def _score(self, text: str, tokens: list[Token], index: int) -> int:
        near = [text[start:end] for start, end, _ in tokens[max(0, index - REACH) : index + REACH + 1]]
        return int(self.weights[context_features(near, min(index, REACH))].sum())


def settle(text: str, tokens: list[Token], single: Container[int]) -> None:
    """In place. The tokens at the `single` places are one word after all."""
    for index, (start, end, words) in enumerate(tokens):
        if len(words) == 1:
            continue
        form = text[start:end]
        if index in single:
            tokens[index] = Token(start, end, (Word(form, start, end),))
        elif form.isupper() and sum(map(str.isupper, form)) > 1:
            tokens[index] = Token(start, end, tuple(word._replace(text=word.text.upper()) for word in words))

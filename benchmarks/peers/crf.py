"""A linear-chain CRF on spelling and neighbours: the cheap tagger that a neural one has to beat."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

import pycrfsuite

from mtls_hf.text.sentence import Sentence

SETTINGS = {"c1": 0.02, "c2": 0.05, "max_iterations": 50}  # of L-BFGS


class Spelling(NamedTuple):
    lower: str
    own: list[str]
    before: list[str]  # what the word after it sees
    after: list[str]


@lru_cache(maxsize=2**17)
def _spell(word: str) -> Spelling:
    lower = word.lower()
    first, last = (unicodedata.category(letter) if letter else "" for letter in (word[:1], word[-1:]))
    own = ["bias", f"word={lower}", f"length={min(len(word), 10)}", f"first={first}", f"last={last}"]
    own += [f"prefix{size}={lower[:size]}" for size in range(1, 5)]
    own += [f"suffix{size}={lower[-size:]}" for size in range(1, 7)]
    seen = [f"word={lower}", f"suffix1={lower[-1:]}", f"suffix3={lower[-3:]}", f"first={first}"]
    return Spelling(lower, own, [f"-1{feature}" for feature in seen], [f"+1{feature}" for feature in seen])


def features(words: Sequence[str]) -> list[list[str]]:
    row = list(map(_spell, ["", "", *words, "", ""]))
    return [
        [
            *word.own,
            *left.before,
            *right.after,
            f"-2word={far_left.lower}",
            f"+2word={far_right.lower}",
            f"-1pair={left.lower}\t{word.lower}",
            f"+1pair={word.lower}\t{right.lower}",
        ]
        for far_left, left, word, right, far_right in zip(row, row[1:], row[2:], row[3:], row[4:], strict=False)
    ]


class CRF:
    """`CRF.train(sentences).tag(words)` takes and gives what `Tagger.tag` does."""

    def __init__(self, model: bytes) -> None:
        self.model = model  # crfsuite reads it in place
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open_inmemory(model)

    @classmethod
    def train(cls, sentences: Iterable[Sentence]) -> Self:
        trainer = pycrfsuite.Trainer("lbfgs", SETTINGS | {"feature.possible_transitions": True}, verbose=False)
        for sentence in sentences:
            trainer.append(features(sentence.words), sentence.tags)
        with TemporaryDirectory() as folder:
            trainer.train(str(path := Path(folder, "model")))
            return cls(path.read_bytes())

    def tag(self, sentences: Iterable[Sequence[str]]) -> list[list[str]]:
        return [self._tagger.tag(features(words)) for words in sentences]

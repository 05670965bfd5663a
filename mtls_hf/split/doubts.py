"""Where the linear models are in doubt, a backbone's states of the words on either side decide.

Everything here is part of the saved format: a change needs a new version.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mtls_hf.split.choices import SURE
from mtls_hf.split.passage import Integers
from mtls_hf.text.word_boundaries import Token, with_plain_apostrophes

CUT, ONE_WORD, SENTENCE_END = "cut", "one_word", "sentence_end"
# A score this far from zero stands. Each gap may end a sentence, so a wider doubt there would read nearly all text.
DOUBTS = {CUT: SURE, ONE_WORD: SURE, SENTENCE_END: 0.7 * SURE}
_REACH = 6  # tokens that are read on either side of a doubt
_LONGEST_EXCERPT = 64
_EXCERPTS_TOGETHER = 100  # it bounds the memory that their states take


class Cases(NamedTuple):
    """Those of one text, for one question."""

    text: str
    tokens: Sequence[Token]
    places: Integers  # the token that each is about, or that stands before it
    scores: Integers  # of the linear model, above 0 for yes


class Excerpt(NamedTuple):
    """The words around a run of doubts. It depends on no other text, so neither do the answers."""

    words: list[str]
    places: Integers
    scores: Integers


Judge = Callable[[Sequence[Cases]], np.ndarray]  # yes or no, for the cases of all texts end to end
Reader = Callable[[list[list[str]]], np.ndarray]  # a backbone's states [words, width], with the lists end to end


class Decider(NamedTuple):
    """A linear classifier over `excerpt_features`."""

    means: np.ndarray
    scales: np.ndarray
    weights: np.ndarray

    def fits(self, width: int) -> bool:
        return len(self.weights) == 2 * width + 2

    def scaled(self, features: np.ndarray) -> np.ndarray:
        scaled: np.ndarray = (features - self.means) * self.scales
        return scaled

    def judge(self, read: Reader, texts: Sequence[Cases]) -> np.ndarray:
        features = excerpt_features(read, [excerpt for own in texts for excerpt in excerpts_of(own)])
        return np.concatenate([self.scaled(rows) @ self.weights > 0 for rows in features])


def decide(question: str, texts: Sequence[Cases], judges: Mapping[str, Judge]) -> list[np.ndarray]:
    """Yes or no, for the cases of each text. Without a judge for the question, their scores say it."""
    answers = [own.scores > 0 for own in texts]
    if question in judges and any(map(np.any, doubts := [abs(own.scores) < DOUBTS[question] for own in texts])):
        pairs = zip(texts, doubts, strict=True)
        judged = judges[question]([own._replace(places=own.places[at], scores=own.scores[at]) for own, at in pairs])
        done = 0
        for own, is_doubt in zip(answers, doubts, strict=True):
            own[is_doubt] = judged[done : (done := done + is_doubt.sum())]
    return answers


def excerpts_of(cases: Cases) -> Iterator[Excerpt]:
    places, start = cases.places.tolist(), 0
    for stop, last in enumerate(places, 1):
        if stop == len(places) or places[stop] > min(last, places[start] + _LONGEST_EXCERPT - 4 * _REACH) + 2 * _REACH:
            first = max(0, places[start] + 1 - _REACH)
            tokens = cases.tokens[first : last + 1 + _REACH]
            words = [with_plain_apostrophes(cases.text[token.start : token.end]) for token in tokens]
            yield Excerpt(words, cases.places[start:stop] - first, cases.scores[start:stop])
            start = stop


def excerpt_features(read: Reader, excerpts: Sequence[Excerpt]) -> Iterator[np.ndarray]:
    """[doubts, features], a few at a time: the states of the token and of the next, the linear score, and 1."""
    for first in range(0, len(excerpts), _EXCERPTS_TOGETHER):
        words, places, scores = zip(*excerpts[first : first + _EXCERPTS_TOGETHER], strict=True)
        states, stops, sizes = read(list(words)), np.cumsum(list(map(len, words))), list(map(len, places))
        lefts = np.concatenate(places) + np.repeat([0, *stops[:-1]], sizes)
        rights = np.minimum(lefts + 1, stops.repeat(sizes) - 1)
        columns = [states[lefts], states[rights], np.concatenate(scores) / SURE, np.ones(len(lefts))]
        yield np.column_stack(columns).astype(np.float32)

"""Finds the labels of a file that a tagger doubts most."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mtls_hf.heads.base import Head
from mtls_hf.heads.several import in_groups
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import UNLABELLED, Sentence

_GROUP_WORDS = 10_000
_NEIGHBOURS = 4


class Doubt(NamedTuple):
    score: float  # how likely the label is to be wrong
    line: int
    field: str
    label: str
    suggested: str
    word: str
    context: str


def find_doubts(tagger: Tagger, heads: Sequence[Head], sentences: Sequence[Sentence], count: int) -> list[Doubt]:
    names = {head.name for head in heads}
    doubts = (doubt for doubt in _doubts(tagger, sentences) if doubt.field in names)
    return heapq.nlargest(count, doubts, key=lambda doubt: doubt.score)


def _doubts(tagger: Tagger, sentences: Sequence[Sentence]) -> Iterator[Doubt]:
    done = 0
    for words in in_groups([sentence.words for sentence in sentences], _GROUP_WORDS):
        group = sentences[done : (done := done + len(words))]
        places = [(sentence, place) for sentence in group for place in range(len(sentence.words))]
        for head, scores in zip(tagger.heads, tagger.head_scores(words), strict=True):
            labels = [label for sentence in group for label in head.spelt(sentence.fields)]
            rivals, chances = head.rivals(scores, words, labels)
            for (sentence, place), label, rival, chance in zip(places, labels, rivals, chances, strict=True):
                if label not in (UNLABELLED, rival):
                    around = " ".join(sentence.words[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS + 1])
                    yield Doubt(chance, sentence.lines[place], head.name, label, rival, sentence.words[place], around)

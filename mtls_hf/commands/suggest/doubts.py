"""Finds the labels of a file that a tagger doubts most."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from mtls_hf.heads.base import Head
from mtls_hf.heads.several import head_columns, in_groups
from mtls_hf.heads.tags import TagHead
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


def find_doubts(tagger: Tagger, sentences: Sequence[Sentence], count: int) -> list[Doubt]:
    def all_doubts() -> Iterator[Doubt]:
        done = 0
        for group in in_groups([sentence.words for sentence in sentences], _GROUP_WORDS):
            yield from _doubts(tagger, sentences[done : (done := done + len(group))])

    return heapq.nlargest(count, all_doubts(), key=lambda doubt: doubt.score)


def _doubts(tagger: Tagger, sentences: Sequence[Sentence]) -> Iterator[Doubt]:
    words, heads = [sentence.words for sentence in sentences], tagger.heads
    places = [(sentence, place) for sentence in sentences for place in range(len(sentence.words))]
    gold = [head_columns(heads, sentence) for sentence in sentences]
    answers = [] if all(isinstance(head, TagHead) for head in heads) else tagger.annotate(words, with_scores=True)
    for number, head in enumerate(heads):
        labels = _labels(head, gold)
        if isinstance(head, TagHead):
            rivals, scores = _rivals(head, tagger.logits(words, head=number), labels)
        else:  # of lemmas and arcs, the model only says how likely its own are
            rivals = _labels(head, [answer.fields for answer in answers])
            scores = [score for answer in answers for score in answer.scores[head.name]]
        for (sentence, place), label, rival, score in zip(places, labels, rivals, scores, strict=True):
            if label not in (UNLABELLED, rival):
                around = " ".join(sentence.words[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS + 1])
                yield Doubt(score, sentence.lines[place], head.name, label, rival, sentence.words[place], around)


def _labels(head: Head, sentences: Sequence[Mapping[str, list[str]]]) -> list[str]:
    rows = (cells for columns in sentences for cells in zip(*(columns[name] for name in head.columns), strict=True))
    return [" ".join(cells) if all(cells) else UNLABELLED for cells in rows]


def _rivals(head: Head, logits: np.ndarray, labels: list[str]) -> tuple[list[str], list[float]]:
    """Each word's likeliest other tag, and the chance of all others.

    A tagger that was trained on a slip may have learned it by heart, but it is still least sure there.
    """
    others = softmax(logits.astype(float) / head.temperature, axis=1) * (np.array(labels)[:, None] != head.labels)
    return [head.labels[best] for best in others.argmax(1)], others.sum(1).tolist()

"""Finds the labels of a file that a tagger is surest are wrong."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from mtls_hf.heads.several import head_columns, in_groups
from mtls_hf.heads.tags import TagHead
from mtls_hf.inference.tagging import Tagger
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
    """Of a tag, the model says how unlikely it is. Of a lemma or an arc, it only says how likely its own is."""
    words, heads = [sentence.words for sentence in sentences], tagger.heads
    places = [(sentence, place) for sentence in sentences for place in range(len(sentence.words))]
    gold, answers = [head_columns(heads, one) for one in sentences], tagger.annotate(words, with_scores=True)
    for number, head in enumerate(heads):
        labels, suggested = (
            [
                " ".join(cells) if all(cells) else UNLABELLED
                for own in side
                for cells in zip(*map(own.__getitem__, head.columns), strict=True)
            ]
            for side in (gold, [answer.fields for answer in answers])
        )
        scores = np.array([score for answer in answers for score in answer.scores[head.name]])
        if isinstance(head, TagHead) and any(labels):
            ids = {label: index for index, label in enumerate(head.labels)}
            logs = log_softmax(tagger.logits(words, head=number).astype(float) / head.temperature, axis=1)
            scores = -np.expm1(
                [row[ids[label]] if label in ids else -np.inf for row, label in zip(logs, labels, strict=True)]
            )
        for (sentence, place), label, answer, score in zip(places, labels, suggested, scores.tolist(), strict=True):
            if label not in (UNLABELLED, answer):
                around = sentence.words[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS + 1]
                yield Doubt(
                    score, sentence.lines[place], head.name, label, answer, sentence.words[place], " ".join(around)
                )

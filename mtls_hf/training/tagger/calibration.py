"""Makes a model's scores honest: of the words that get 0.9, about nine in ten should be right."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mtls_hf.heads.base import Columns, Head, Sentences
from mtls_hf.heads.kinds import head_records
from mtls_hf.heads.several import joined_columns
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence

_COLDEST, _HOTTEST, _HALVINGS = 0.5, 4.0, 7


def fit_temperatures(tagger: Tagger, sentences: Sequence[Sentence]) -> list[float]:
    """For each head, the one at which its mean score on these unseen sentences equals its accuracy."""
    words, gold = [sentence.words for sentence in sentences], joined_columns(tagger.heads, sentences)
    return [_fit(*own, words, gold) for own in zip(tagger.heads, tagger.head_scores(words), strict=True)]


def _fit(head: Head, scores: np.ndarray, words: Sentences, gold: Columns) -> float:
    if not (is_labelled := np.array(list(map(bool, head.spelt(gold))))).any():
        return head.temperature
    low, high, count = _COLDEST, _HOTTEST, is_labelled.sum()
    for _ in range(_HALVINGS):
        middle = math.sqrt(low * high)
        found, chances = replace(head, temperature=middle).answer(scores, words, with_chances=True)
        right = count - head.mistakes(gold, found)[is_labelled].sum()
        accuracy = (right + 0.5) / (count + 1)  # a few right answers prove no certainty
        low, high = (middle, high) if np.array(chances)[is_labelled].mean() > accuracy else (low, middle)
    return round(math.sqrt(low * high), 3)


def set_temperatures(tagger: Tagger, temperatures: Sequence[float]) -> None:
    heads = zip(tagger.heads, temperatures, strict=True)
    tagger.model.config.heads = head_records([replace(head, temperature=value) for head, value in heads])

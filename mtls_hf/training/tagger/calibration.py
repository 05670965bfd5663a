"""Makes a model's scores honest: of the words that get 0.9, about nine in ten should be right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import head_settings
from mtls_hf.heads.several import all_answers, head_columns
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence

_COLDEST, _HOTTEST, _HALVINGS = 0.5, 4.0, 7


def fit_temperatures(tagger: Tagger, sentences: Sequence[Sentence]) -> list[float]:
    """For each head, the one at which its mean score on these unseen sentences equals its accuracy."""
    heads, words = tagger.heads, [sentence.words for sentence in sentences]
    vectors, gold = tagger.encoder.encode(words), [head_columns(heads, sentence) for sentence in sentences]
    truth = {name: np.array([cell for own in gold for cell in own[name]], object) for name in gold[0]}
    is_labelled = np.array([np.all([truth[name] != "" for name in head.columns], axis=0) for head in heads])
    low, high = np.full(len(heads), _COLDEST), np.full(len(heads), _HOTTEST)
    for _ in range(_HALVINGS):
        middle = np.sqrt(low * high)
        columns, chances = all_answers(_at(heads, middle), tagger.model.head_scores, vectors, words, with_chances=True)
        for index, (head, scored) in enumerate(zip(heads, is_labelled, strict=True)):
            is_right = np.all([truth[name] == np.array(columns[name], object) for name in head.columns], axis=0)
            accuracy = (is_right[scored].sum() + 0.5) / (scored.sum() + 1)  # a few right answers prove no certainty
            is_too_sure = np.array(chances[head.name])[scored].sum() > accuracy * scored.sum()
            (low if is_too_sure else high)[index] = middle[index]
    unchanged = [head.temperature for head in tagger.heads]
    return list(np.where(is_labelled.any(1), np.sqrt(low * high).round(3), unchanged).tolist())


def set_temperatures(tagger: Tagger, temperatures: Sequence[float]) -> None:
    tagger.model.config.heads = head_settings(_at(tagger.heads, temperatures))["heads"]


def _at(heads: list[Head], temperatures: Sequence[float] | np.ndarray) -> list[Head]:
    return [replace(head, temperature=float(value)) for head, value in zip(heads, temperatures, strict=True)]

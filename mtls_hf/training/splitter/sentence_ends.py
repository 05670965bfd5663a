"""Learns where the training data ends its sentences otherwise than the rules would."""

from collections.abc import Iterator, Sequence
from itertools import chain
from statistics import median
from typing import NamedTuple

import numpy as np

from mtls_hf.data.surface import text_between_sentences
from mtls_hf.split.choices import SURE
from mtls_hf.split.model import Weights
from mtls_hf.split.passage import Integers
from mtls_hf.split.sentence_model import (
    AFTER_SIGN,
    AFTER_STOP,
    AFTER_WORD,
    GAPS_TOGETHER,
    KINDS,
    WEIGHT_COUNT,
    Gaps,
    SentenceModel,
    Written,
    as_scores,
)
from mtls_hf.text.characters import Characters
from mtls_hf.text.sentence import SurfaceToken
from mtls_hf.training.splitter.classifiers import corrections_to
from mtls_hf.training.splitter.examples import Mask
from mtls_hf.training.splitter.parts import Part, tokens_of

_C = {AFTER_STOP: 0.2, AFTER_SIGN: 0.1, AFTER_WORD: 0.1}  # the inverse strength of regularisation
# Ends would be missed too often without a lead, most of all the rare ones without a stop.
_LEAD = {AFTER_STOP: 0.15, AFTER_SIGN: 0.3, AFTER_WORD: 0.2}
# They are learned only if they are this often right on held-out sentences.
_LEAST_PRECISION = {AFTER_SIGN: 0.4, AFTER_WORD: 0.7}
_LEAST_PRECISION_FOR_ENTITIES = 0.95  # such corpora are often titles and snippets, which never stood in a row
_FEWEST_RIGHT_ENDS, _FOLDS = 8, 3
_FEWEST_WORDS = 3  # of the median sentence; shorter ones are a word list


class _Cases(NamedTuple):
    features: np.ndarray  # [gaps, templates]
    scores: Integers  # of the rules and the known model
    answers: Mask
    situations: Integers

    def only(self, chosen: Mask) -> "_Cases":
        return _Cases(self.features[chosen], self.scores[chosen], self.answers[chosen], self.situations[chosen])


def learn_sentence_ends(
    paragraphs: Sequence[list[list[Part]]],
    characters: Characters,
    one_apostrophe: bool,
    known: SentenceModel | None,
    are_entities: bool,
) -> SentenceModel | None:
    """`known` is changed as little as fits the sentences."""
    lengths = [sum(len(part.words) for part in sentence) for paragraph in paragraphs for sentence in paragraph]
    if not lengths or median(lengths) < _FEWEST_WORDS:
        return known
    cases = _cases(paragraphs, characters, one_apostrophe, known)
    situations = known.situations.tolist() if known else []
    weights = known.weights.copy() if known else np.zeros(WEIGHT_COUNT, np.int16)
    for kind in KINDS:
        mistaken = np.unique(cases.situations[((cases.scores > 0) != cases.answers) & (cases.situations % 4 == kind)])
        own = cases.only(np.isin(cases.situations, mistaken))
        if len(mistaken) and (kind == AFTER_STOP or _is_reliable(own, kind, are_entities)):
            weights += _fit(own, kind)
            situations += mistaken.tolist()
    return SentenceModel(np.unique(situations), weights) if situations else None


def _cases(
    paragraphs: Sequence[list[list[Part]]], characters: Characters, one_apostrophe: bool, known: SentenceModel | None
) -> _Cases:
    written = [[list(_tokens(parts)) for parts in paragraph] for paragraph in paragraphs]
    gaps = Gaps([line for own in written if (line := list(chain(*own)))], characters, one_apostrophe)
    inside = gaps.is_inside.nonzero()[0]
    answers = np.isin(inside + 1, np.cumsum(list(map(len, chain(*written)))))
    parts = np.array_split(inside, 1 + len(inside) // GAPS_TOGETHER)
    features = np.concatenate([gaps.features(few).T.astype(np.int32) for few in parts])
    scores = known.scores(gaps) if known else as_scores(gaps.by_rule)
    return _Cases(features, scores[inside], answers, gaps.situations[inside])


def _tokens(parts: list[Part]) -> Iterator[Written]:
    for token in tokens_of(parts):
        form, is_spaced = "".join(part.form for part in token), token[-1].space_after
        if token[-1] is parts[-1]:
            is_spaced = bool(text_between_sentences(SurfaceToken(form, space_after=is_spaced)))
        yield form, token[0].words[0], token[-1].words[-1], is_spaced


def _fit(cases: _Cases, kind: int) -> Weights:
    return corrections_to(cases.features, cases.scores / SURE - _LEAD[kind], cases.answers, _C[kind], WEIGHT_COUNT)


def _is_reliable(cases: _Cases, kind: int, are_entities: bool) -> bool:
    if cases.answers.sum() < _FEWEST_RIGHT_ENDS:
        return False
    folds, ends = np.arange(len(cases.answers)) * _FOLDS // len(cases.answers), np.zeros_like(cases.answers)
    for inside in folds == np.arange(_FOLDS)[:, None]:
        weights = _fit(cases.only(~inside), kind)
        ends[inside] = cases.scores[inside] + weights[cases.features[inside]].sum(1) > 0
    right = (ends & cases.answers).sum()
    least = _LEAST_PRECISION_FOR_ENTITIES if are_entities else _LEAST_PRECISION[kind]
    return bool(right >= max(_FEWEST_RIGHT_ENDS, least * ends.sum()))

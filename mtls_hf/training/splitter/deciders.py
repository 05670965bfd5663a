"""Learns to settle a splitter's doubts from a backbone's states."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mtls_hf.data.surface import text_between_sentences
from mtls_hf.split.doubts import (
    CUT,
    DOUBTS,
    ONE_WORD,
    SENTENCE_END,
    Cases,
    Decider,
    Excerpt,
    Reader,
    excerpt_features,
    excerpts_of,
)
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.sentence import Sentence, SurfaceToken
from mtls_hf.training.splitter.examples import Mask
from mtls_hf.training.splitter.learning import train_splitter
from mtls_hf.training.splitter.parts import Part, read_parts

logger = logging.getLogger(__name__)

MOST_READ_WORDS = 15_000  # for each question. It bounds the time, and more gain little
_FOLDS = 3
_FEW_SENTENCES = 100  # so few only correct the deciders that there are
_FEWEST_MISTAKES = 20  # of the linear model, for a new decider to be tried
_MOST_MISTAKES_LEFT = 0.85  # as a share, for it to be worth the backbone's time
_C = 0.002  # the inverse strength of regularisation
_OPINION_SCALE = 20  # enlarges the linear score and the bias as features, so that regularisation holds them back less
_FIRST_TRUST = 2  # the logit of a sure linear score


@dataclass
class _Doubts:
    excerpts: list[Excerpt] = field(default_factory=list)
    answers: list[bool] = field(default_factory=list)
    words: int = 0


def learn_deciders(sentences: Sequence[Sentence], splitter: Splitter, known: Splitter, read: Reader) -> Splitter:
    """`splitter` is what `train_splitter` has made of the `sentences` and of `known`."""
    found, size = {question: _Doubts() for question in DOUBTS}, len(sentences)
    if size < _FEW_SENTENCES:
        found = {question: found[question] for question in splitter.deciders}
        _add_doubts(found, splitter, sentences)
    else:  # a splitter has too few doubts about the sentences that it has learned from
        logger.info("Trying whether the backbone helps to split raw text.")
        for start, stop in ((size * fold // _FOLDS, size * (fold + 1) // _FOLDS) for fold in range(_FOLDS)):
            if all(doubts.words < MOST_READ_WORDS for doubts in found.values()):
                others = [*sentences[:start], *sentences[stop:]]
                _add_doubts(found, train_splitter(others, known.characters, known), sentences[start:stop])
    learned = {question: _learn(doubts, read, splitter.deciders.get(question)) for question, doubts in found.items()}
    return replace(splitter, deciders={**splitter.deciders, **{name: own for name, own in learned.items() if own}})


def _add_doubts(found: dict[str, _Doubts], splitter: Splitter, sentences: Sequence[Sentence]) -> None:
    yeses = dict(map(_running_text, read_parts(sentences, splitter.characters, False)))

    def record(question: str, texts: Sequence[Cases]) -> np.ndarray:
        doubts = found[question]
        for cases in texts:
            answers = (cases.tokens[place].end in yeses[cases.text][question] for place in cases.places)
            for excerpt in excerpts_of(cases):
                if doubts.words < MOST_READ_WORDS:
                    doubts.excerpts.append(excerpt)
                    doubts.answers += [next(answers) for _ in excerpt.places]
                    doubts.words += len(excerpt.words)
        return np.concatenate([cases.scores for cases in texts]) > 0

    replace(splitter, judges={question: partial(record, question) for question in found}).sentences_of(list(yeses))


def _running_text(paragraph: list[list[Part]]) -> tuple[str, dict[str, set[int]]]:
    """With the offsets at which a token ends whose answer is yes, for each question."""
    written: list[str] = []
    yeses: dict[str, set[int]] = {question: set() for question in DOUBTS}
    size = 0
    for sentence in paragraph:
        for part in sentence:
            yeses[CUT].add(size := size + len(part.form))
            if part.is_first and part.is_last and len(part.words) == 1:
                yeses[ONE_WORD].add(size)
            space = " " * part.space_after
            if part is sentence[-1]:
                yeses[SENTENCE_END].add(size)
                space = text_between_sentences(SurfaceToken(part.form, space_after=part.space_after))
            written += part.form, space
            size += len(space)
    return "".join(written), yeses


def _learn(doubts: _Doubts, read: Reader, known: Decider | None) -> Decider | None:
    """`known` is changed as little as fits the doubts. A new one must first do well on held-out doubts."""
    answers = np.array(doubts.answers, bool)
    mistakes = (answers != [score > 0 for excerpt in doubts.excerpts for score in excerpt.scores]).sum()
    if not len(answers) or (not known and mistakes < _FEWEST_MISTAKES):
        return known
    features = np.concatenate(list(excerpt_features(read, doubts.excerpts)))
    start = known if known and len(known.weights) == features.shape[1] else _untrained(features)
    rows, folds = start.scaled(features), np.arange(len(answers)) * _FOLDS // len(answers)
    if start is not known:
        trials = (
            (rows[inside] @ _fit(rows[~inside], answers[~inside], start.weights) > 0) != answers[inside]
            for inside in folds == np.arange(_FOLDS)[:, None]
        )
        if sum(map(np.sum, trials)) >= _MOST_MISTAKES_LEFT * mistakes:
            return None
    return start._replace(weights=_fit(rows, answers, start.weights))


def _untrained(features: np.ndarray) -> Decider:
    """It answers as the linear model does."""
    spreads = features.std(0)
    means, scales, weights = features.mean(0), 1 / (spreads + spreads.mean() / 100), np.zeros_like(spreads)
    means[-2:], scales[-2:], weights[-2] = 0, _OPINION_SCALE, _FIRST_TRUST / _OPINION_SCALE
    return Decider(means, scales, weights)


def _fit(rows: np.ndarray, answers: Mask, start: np.ndarray) -> np.ndarray:
    """Logistic regression that is drawn towards `start`, which scikit-learn's cannot be."""

    def loss_and_gradient(change: np.ndarray) -> tuple[float, np.ndarray]:
        logits = rows @ (start + change).astype(np.float32)
        loss = np.logaddexp(0, np.where(answers, -logits, logits)).sum(dtype=float) + change @ change / (2 * _C)
        return loss, (expit(logits) - answers) @ rows + change / _C

    found = minimize(loss_and_gradient, np.zeros(len(start)), jac=True, method="L-BFGS-B", options={"maxiter": 40})
    weights: np.ndarray = (start + found.x).astype(np.float32)
    return weights

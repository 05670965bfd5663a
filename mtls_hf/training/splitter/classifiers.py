"""Fits the weights of hashed features: from nothing, or as the least change to weights that are known."""

import warnings
from functools import cache
from itertools import groupby

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix, hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from threadpoolctl import ThreadpoolController

from mtls_hf.split.choices import SURE, list_choices
from mtls_hf.split.features import FEATURE_BITS
from mtls_hf.split.lexicon import Lexicon
from mtls_hf.split.model import Weights, sure_scores
from mtls_hf.split.passage import Integers
from mtls_hf.text.word_boundaries import NO_CUT
from mtls_hf.training.splitter.examples import Example, Mask

MAX_COMPARISONS = 300_000  # it bounds time and memory
MIN_COMPARISONS = 500  # fewer teach the second look nothing but noise
SCORING_FOLDS = 4
GAP_C, CHOICE_C = 0.03, 0.01  # the inverse strength of regularisation
OPINION_SCALE = 5  # enlarges the classifier's score as a feature, so that regularisation holds it back less

_thread_pools = cache(ThreadpoolController)


def fit(features: np.ndarray, answers: Mask, known: Weights | None) -> Weights:
    """`features` is [cases, templates]."""
    if known is not None:
        if not len(answers):
            return known
        start = known / SURE
        if known.min() == known.max():  # it has seen one answer only, and should be just sure of that
            start[:] = (1 if known[0] else -1) * 1.5 / features.shape[1]
        return _quantise(start + _corrections(_one_hot(features), start[features].sum(1), answers, GAP_C))
    if answers.all() or not answers.any():
        return np.full(2**FEATURE_BITS, SURE * answers.any(), np.int16)
    return _quantise(_linear_weights(_one_hot(features), answers, GAP_C))


def corrections_to(
    features: np.ndarray, scores: np.ndarray, answers: Mask, c: float, size: int = 2**FEATURE_BITS
) -> Weights:
    """The least weights, `size` in all, that give the answers when added to the `scores`."""
    return _quantise(_corrections(_one_hot(features, size), scores, answers, c))


def held_out_scores(features: np.ndarray, answers: Mask, known: Weights | None) -> Integers:
    scores = np.zeros(len(answers), np.int64)
    folds = np.arange(len(answers)) * SCORING_FOLDS // max(1, len(answers))
    for inside in folds == np.arange(SCORING_FOLDS)[:, None]:
        scores[inside] = fit(features[~inside], answers[~inside], known)[features[inside]].sum(1)
    return scores


def fit_choices(
    examples: list[Example],
    lexicons: list[Lexicon],
    chosen: list[Mask],
    scores_of_chosen: Integers,
    known: Weights | None,
) -> Weights:
    """Learns to rank the right choice for a doubtful stretch above each of its rivals."""
    features, owners = [], []
    penalties: list[int] = []
    comparisons: list[tuple[int, int]] = []  # the better choice and the worse, numbered through all examples
    all_scores = np.split(scores_of_chosen, np.cumsum([mask.sum() for mask in chosen]))
    for example, lexicon, mask, gap_scores in zip(examples, lexicons, chosen, all_scores, strict=False):
        gaps = example.gaps[mask]
        scores = sure_scores(example.passage, example.defaults)
        scores[gaps] = gap_scores
        if abs(scores).min() >= SURE or len(comparisons) > MAX_COMPARISONS:
            continue
        mistakes = set(gaps[(gap_scores > 0) != (example.cuts[mask] != NO_CUT)].tolist())
        choices, its_features, its_owners = list_choices(example.passage, lexicon.lattice(example.passage), scores)
        for _, group in groupby(enumerate(choices, len(penalties)), lambda entry: entry[1].stretch):
            rivals = {number: len(mistakes.symmetric_difference(choice.flips)) for number, choice in group}
            best = min(rivals, key=rivals.__getitem__)
            comparisons += [(best, other) for other in rivals if other != best]
        features.append(its_features.T.astype(np.int32))
        owners.append(its_owners + len(penalties))
        penalties += [choice.penalty for choice in choices]
    if len(comparisons) < MIN_COMPARISONS:
        return np.zeros(2**FEATURE_BITS, np.int16) if known is None else known

    owner = np.concatenate(owners)
    words_of_choices = csr_matrix((np.ones(len(owner)), (owner, np.arange(len(owner)))))
    opinion = np.array(penalties)[:, None] * (-OPINION_SCALE / SURE)
    rows = hstack([words_of_choices @ _one_hot(np.concatenate(features)), csr_matrix(opinion)], format="csr")
    pairs = np.array(comparisons)
    pairs[::2] = pairs[::2, ::-1].copy()  # a classifier needs both answers
    differences, answers = rows[pairs[:, 0]] - rows[pairs[:, 1]], np.arange(len(pairs)) % 2 == 1
    if known is not None and known.any():
        scores = differences @ np.append(known / SURE, 1 / OPINION_SCALE)
        return _quantise(known / SURE + _corrections(differences[:, :-1], scores, answers, CHOICE_C))
    weights = _linear_weights(differences, answers, CHOICE_C)
    return _quantise(weights[:-1] / max(0.1, weights[-1] * OPINION_SCALE))


def _one_hot(features: np.ndarray, size: int = 2**FEATURE_BITS) -> csr_matrix:
    rows = np.arange(0, features.size + 1, features.shape[1], dtype=np.int32)
    return csr_matrix((np.ones(features.size), features.ravel(), rows), shape=(len(features), size))


def _linear_weights(rows: csr_matrix, answers: Mask, c: float) -> np.ndarray:
    classifier = LinearSVC(C=c, dual=True, fit_intercept=False, tol=0.1, max_iter=40, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return classifier.fit(rows, answers).coef_[0]


def _corrections(rows: csr_matrix, scores: np.ndarray, answers: Mask, c: float) -> np.ndarray:
    """What to add to the weights that gave `scores`. The loss is `LinearSVC`'s, which cannot start from scores."""
    used = np.bincount(rows.indices).nonzero()[0]
    columns = np.zeros(rows.shape[1], np.int32)
    columns[used] = np.arange(len(used))
    compact = csr_matrix((rows.data, columns[rows.indices], rows.indptr), shape=(rows.shape[0], len(used)))
    signs = np.where(answers, 1.0, -1.0)

    def loss_and_gradient(change: np.ndarray) -> tuple[float, np.ndarray]:
        shortfalls = np.maximum(0, 1 - signs * (scores + compact @ change))
        return change @ change / 2 + c * shortfalls @ shortfalls, change - 2 * c * ((signs * shortfalls) @ compact)

    corrections = np.zeros(rows.shape[1])
    with _thread_pools().limit(limits=1):  # on vectors so short, threads only wait for each other
        corrections[used] = minimize(
            loss_and_gradient, np.zeros(len(used)), jac=True, method="L-BFGS-B", options={"maxiter": 60, "maxcor": 5}
        ).x
    return corrections


def _quantise(weights: np.ndarray) -> Weights:
    return np.round(weights * SURE).astype(np.int16)

"""Learns a splitter from labelled sentences: a lexicon, two linear classifiers over gaps, and expansion rules."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress, groupby

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from mtls_hf.data.surface import surface_tokens
from mtls_hf.split.choices import SURE, list_choices
from mtls_hf.split.expansions import divide, learn_rules
from mtls_hf.split.features import FEATURE_BITS, gap_features
from mtls_hf.split.lexicon import COSTS_PER_BIT, MAX_WORD_UNITS, Lexicon, word_keys
from mtls_hf.split.model import SplittingModel, sure_scores
from mtls_hf.split.passage import LETTER, MAX_PASSAGE_UNITS, PADDING, Integers, Passage
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.sentence import Sentence
from mtls_hf.text.word_boundaries import NO_CUT, TOKEN_CUT, WORD_CUT, read_units, unicode_cuts

MAX_CHARACTERS, MAX_GAPS, MAX_COMPARISONS = 1_200_000, 300_000, 300_000  # they bound time and memory
MIN_COMPARISONS = 500  # fewer teach the second look nothing but noise
LEXICON_FOLDS, SCORING_FOLDS = 10, 4
GAP_C, CHOICE_C = 0.03, 0.01  # the inverse strength of regularisation
OPINION_SCALE = 5  # enlarges the classifier's score as a feature, so that regularisation holds it back less
SENTENCES_TOGETHER = 3  # so that a full stop is also seen in the middle of a text
KNOWN_SCRIPT_LETTERS, KNOWN_SCRIPT_SHARE = 500, 0.05  # either will do; a quoted name or two does not


@dataclass
class Part:
    """A stretch of a token between two cuts. It is one word as written, or else it needs an expansion rule."""

    form: str
    words: list[str]
    tag: str
    is_first: bool
    is_last: bool
    space_after: bool


@dataclass
class Example:
    passage: Passage
    gaps: Integers
    situations: Integers
    cuts: Integers
    differs: NDArray[np.bool_]  # from Unicode's boundaries
    defaults: list[int]  # Unicode's cut before each unit
    words: list[tuple[int, str]]  # key and tag


def train_splitter(sentences: Sequence[Sentence], characters: Characters) -> Splitter:
    """The same sentences give the same splitter. It is the untrained one if they hold nothing to learn."""
    has_spacing = any(not token.space_after for sentence in sentences for token in sentence.surface[:-1])
    parts = [_parts(sentence, characters) for sentence in _sample(sentences)]
    examples = [_example(group, characters) for group in _passages(parts)]
    if not examples:
        return Splitter(characters)
    situations = _situations_to_learn(examples, has_spacing)
    rules = learn_rules((part.form, tuple(part.words), part.is_first, part.is_last) for part in chain(*parts))
    if not situations and not rules:
        return Splitter(characters)

    unit_cost, tag_numbers = _unit_cost(examples), _tag_numbers(examples)
    # Each fold is read with the other folds' words, so that the lexicon is trusted as far as it helps on new text.
    folds = np.arange(len(examples)) * LEXICON_FOLDS // len(examples)
    lexicons = {
        fold: _lexicon(list(compress(examples, folds != fold)), tag_numbers, unit_cost) for fold in set(folds.tolist())
    }
    held_out = [lexicons[fold] for fold in folds.tolist()]
    chosen = _choose_gaps(examples, situations)
    features = np.concatenate([_features(*case) for case in zip(examples, held_out, chosen, strict=True)])
    cuts = np.concatenate([example.cuts[mask] for example, mask in zip(examples, chosen, strict=True)])
    is_cut = cuts != NO_CUT
    model = SplittingModel(
        situations,
        _lexicon(examples, tag_numbers, unit_cost),
        _fit(features, is_cut),
        _fit(features[is_cut], cuts[is_cut] == WORD_CUT),
        _fit_choices(examples, held_out, chosen, _held_out_scores(features, is_cut)),
        rules,
    )
    return Splitter(characters, model)


def _sample(sentences: Sequence[Sentence]) -> Iterator[Sentence]:
    """Sentences from all over the file, up to about `MAX_CHARACTERS`."""
    sizes = [sum(map(len, sentence.words)) + len(sentence.words) for sentence in sentences]
    share = MAX_CHARACTERS / max(1, sum(sizes))
    taken = 0
    for sentence, size, seen in zip(sentences, sizes, accumulate(sizes), strict=True):
        if taken <= seen * share:
            taken += size
            yield sentence


def _parts(sentence: Sentence, characters: Characters) -> list[Part]:
    parts: list[Part] = []
    first = 0
    for token in surface_tokens(sentence, characters):
        form = nfc(" ".join(token.form.split()))
        words = [nfc(word) for word in sentence.words[first : first + token.word_count]]
        divided = [(form, [form])] if len(words) == 1 else divide(form, words, characters)
        for index, (text, its_words) in enumerate(divided):
            is_last = index == len(divided) - 1
            tag = sentence.tags[first] if first < len(sentence.tags) else ""
            if text:
                parts.append(Part(text, its_words, tag, index == 0, is_last, is_last and token.space_after))
            first += len(its_words)
    return parts


def _passages(sentences: list[list[Part]]) -> Iterator[list[Part]]:
    for first in range(0, len(sentences), SENTENCES_TOGETHER):
        group: list[Part] = []
        size = 0
        for sentence in sentences[first : first + SENTENCES_TOGETHER]:
            for part in sentence:
                part.space_after |= part is sentence[-1]
                if group and size + len(part.form) >= MAX_PASSAGE_UNITS:
                    yield group
                    group, size = [], 0
                if len(part.form) < MAX_PASSAGE_UNITS:
                    group.append(part)
                    size += len(part.form) + 1
        if group:
            yield group


def _example(parts: list[Part], characters: Characters) -> Example:
    written = [part.form + " " * part.space_after for part in parts]
    _, forms, offsets = read_units("".join(written), characters)
    unit_at = {offset: unit for unit, offset in enumerate(offsets, PADDING)}
    passage = Passage(forms, characters)
    cuts = np.full(passage.size, NO_CUT)
    spans, tags = [], []
    for part, offset in zip(parts, accumulate(map(len, written), initial=0), strict=False):
        start, end = unit_at.get(offset), unit_at.get(offset + len(part.form))  # None inside a cluster
        if end:
            cuts[end] = TOKEN_CUT if part.is_last else WORD_CUT
        if start and end and end - start <= MAX_WORD_UNITS:
            spans.append((start, end))
            tags.append(part.tag)
    gaps = passage.gaps()
    defaults = unicode_cuts(forms)
    differs = cuts[gaps] != np.array(defaults)[gaps - PADDING]
    keys = word_keys(passage, *np.array(spans, np.int64).reshape(-1, 2).T).tolist()
    words = list(zip(keys, tags, strict=True))
    return Example(passage, gaps, passage.situations(gaps), cuts[gaps], differs, defaults, words)


def _situations_to_learn(examples: list[Example], has_spacing: bool) -> frozenset[int]:
    letters = np.concatenate([example.passage.kinds[example.passage.groups == LETTER] for example in examples])
    scripts, counts = np.unique(letters, return_counts=True)
    rare_scripts = scripts[counts < min(KNOWN_SCRIPT_LETTERS, KNOWN_SCRIPT_SHARE * len(letters))]
    situations: set[int] = set()
    for example in examples:
        passage, gaps = example.passage, example.gaps
        sides = np.array([gaps - 1, gaps + passage.is_space[gaps]])
        unspaced = passage.is_unspaced[sides] & ~passage.is_space[gaps]
        # Without spacing marks, only the multiword tokens and the unspaced scripts show how the text was written.
        is_evidence = has_spacing | unspaced.any(0) | (example.cuts == WORD_CUT)
        is_wanted = (example.differs & is_evidence) | unspaced.all(0)
        is_rare = np.isin(passage.kinds[sides], rare_scripts).any(0)
        situations.update(example.situations[is_wanted & ~is_rare].tolist())
    return frozenset(situations)


def _unit_cost(examples: list[Example]) -> int:
    """The entropy of a unit."""
    _, counts = np.unique(np.concatenate([example.passage.codes for example in examples]), return_counts=True)
    shares = counts / counts.sum()
    return round(-COSTS_PER_BIT * float(shares @ np.log2(shares)))


def _tag_numbers(examples: list[Example]) -> dict[str, int]:
    counts = Counter(tag for example in examples for _, tag in example.words)
    return {tag: min(number, 255) for number, (tag, _) in enumerate(counts.most_common(), 1)}


def _lexicon(examples: list[Example], tag_numbers: dict[str, int], unit_cost: int) -> Lexicon:
    tagged = Counter(word for example in examples for word in example.words)
    counts: Counter[int] = Counter()
    tags: dict[int, int] = {}
    for (key, tag), count in tagged.most_common():
        counts[key] += count
        tags.setdefault(key, tag_numbers[tag])
    total = counts.total()
    rows = [(key, round(COSTS_PER_BIT * math.log2(total / counts[key])), tags[key]) for key in sorted(counts)]
    keys, costs, best_tags = np.array(rows, np.int64).reshape(-1, 3).T.copy()
    return Lexicon(keys, costs, best_tags, unit_cost)


def _features(example: Example, lexicon: Lexicon, chosen: NDArray[np.bool_]) -> NDArray[np.int32]:
    """[gaps, templates]"""
    lattice = lexicon.lattice(example.passage)
    return gap_features(example.passage, lattice, example.gaps[chosen], example.situations[chosen]).T.astype(np.int32)


def _choose_gaps(examples: list[Example], situations: frozenset[int]) -> list[NDArray[np.bool_]]:
    """About `MAX_GAPS` at most. The plain insides of spaced words go first: they are many and teach little."""
    wanted = np.isin(np.concatenate([example.situations for example in examples]), list(situations))
    uncut = np.concatenate([(example.cuts == NO_CUT) & ~example.differs for example in examples])
    plain = uncut & ~np.concatenate([example.passage.is_unspaced[example.gaps] for example in examples])
    chances = wanted.astype(float)
    chances[plain] *= min(1, MAX_GAPS / 2 / max(1, chances[plain].sum()))
    chances *= min(1, MAX_GAPS / max(1, chances.sum()))
    chosen = np.random.default_rng(0).random(len(chances)) < chances
    return np.split(chosen, np.cumsum([len(example.gaps) for example in examples[:-1]], dtype=int))


def _fit(features: np.ndarray, answers: NDArray[np.bool_]) -> NDArray[np.int16]:
    if answers.all() or not answers.any():
        return np.full(2**FEATURE_BITS, SURE * answers.any(), np.int16)
    return _quantise(_linear_weights(_one_hot(features), answers, GAP_C))


def _held_out_scores(features: np.ndarray, answers: NDArray[np.bool_]) -> Integers:
    scores = np.zeros(len(answers), np.int64)
    folds = np.arange(len(answers)) * SCORING_FOLDS // max(1, len(answers))
    for inside in folds == np.arange(SCORING_FOLDS)[:, None]:
        scores[inside] = _fit(features[~inside], answers[~inside])[features[inside]].sum(1)
    return scores


def _fit_choices(
    examples: list[Example], lexicons: list[Lexicon], chosen: list[NDArray[np.bool_]], held_out_scores: Integers
) -> NDArray[np.int16]:
    """Learns to rank the right choice for a doubtful stretch above each of its rivals."""
    features, owners = [], []
    penalties: list[int] = []
    comparisons: list[tuple[int, int]] = []  # the better choice and the worse, numbered through all examples
    all_scores = np.split(held_out_scores, np.cumsum([mask.sum() for mask in chosen]))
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
        return np.zeros(2**FEATURE_BITS, np.int16)

    owner = np.concatenate(owners)
    words_of_choices = csr_matrix((np.ones(len(owner)), (owner, np.arange(len(owner)))))
    opinion = np.array(penalties)[:, None] * (-OPINION_SCALE / SURE)
    rows = hstack([words_of_choices @ _one_hot(np.concatenate(features)), csr_matrix(opinion)], format="csr")
    pairs = np.array(comparisons)
    pairs[::2] = pairs[::2, ::-1].copy()  # a classifier needs both answers
    weights = _linear_weights(rows[pairs[:, 0]] - rows[pairs[:, 1]], np.arange(len(pairs)) % 2 == 1, CHOICE_C)
    return _quantise(weights[:-1] / max(0.1, weights[-1] * OPINION_SCALE))


def _one_hot(features: np.ndarray) -> csr_matrix:
    rows = np.arange(0, features.size + 1, features.shape[1], dtype=np.int32)
    return csr_matrix((np.ones(features.size), features.ravel(), rows), shape=(len(features), 2**FEATURE_BITS))


def _linear_weights(rows: csr_matrix, answers: NDArray[np.bool_], c: float) -> np.ndarray:
    classifier = LinearSVC(C=c, dual=True, fit_intercept=False, tol=0.1, max_iter=40, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return classifier.fit(rows, answers).coef_[0]


def _quantise(weights: np.ndarray) -> NDArray[np.int16]:
    return np.round(weights * SURE).astype(np.int16)

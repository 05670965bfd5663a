"""Decides which gaps are to be learned, and by which of a splitter's models."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from mtls_hf.split.contractions import Contractions
from mtls_hf.split.expansions import learn_rules
from mtls_hf.split.features import gap_features
from mtls_hf.split.lexicon import Lexicon
from mtls_hf.split.model import SplittingModel
from mtls_hf.split.passage import LETTER, stable_hash
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.characters import Characters
from mtls_hf.text.fields import decide_field
from mtls_hf.text.sentence import Sentence
from mtls_hf.text.word_boundaries import NO_CUT, WORD_CUT
from mtls_hf.training.splitter.classifiers import fit, fit_choices, held_out_scores
from mtls_hf.training.splitter.contractions import learn_contractions, teaches_rule
from mtls_hf.training.splitter.examples import Example, Mask, TaggedWord, make_examples
from mtls_hf.training.splitter.lexicons import empty_lexicon, learn_lexicons
from mtls_hf.training.splitter.masking import mask
from mtls_hf.training.splitter.parts import read_parts
from mtls_hf.training.splitter.sentence_ends import learn_sentence_ends

MAX_GAPS = 300_000  # it bounds time and memory
KNOWN_SCRIPT_LETTERS, KNOWN_SCRIPT_SHARE = 500, 0.05  # either will do; a quoted name or two does not
_HYPHENS, _HYPHENATED = ("-", "‐", "־"), re.compile(r"[^\d\s-][-‐־][^\W\d]")


def train_splitter(sentences: Sequence[Sentence], characters: Characters, known: Splitter | None = None) -> Splitter:
    """The same sentences give the same splitter. If they hold nothing to learn it is `known`, or the untrained one.

    Each model of `known` is corrected in its own situations. Others, such as another script's, get a new model, so
    that they cannot disturb what is known.
    """
    known = known or Splitter(characters)
    one_apostrophe = known.one_apostrophe or not (known.models or known.sentence_model)
    paragraphs = read_parts(sentences, characters, one_apostrophe)
    parts = list(chain(*paragraphs))
    mask(parts, characters)
    are_entities = decide_field(Counter(tag for sentence in sentences for tag in sentence.tags)).is_entities
    sentence_model = learn_sentence_ends(paragraphs, characters, one_apostrophe, known.sentence_model, are_entities)
    examples = make_examples(parts, characters)
    if not examples:
        return known
    has_spacing = any(not token.space_after for sentence in sentences for token in sentence.surface[:-1])
    shows_text = has_spacing or any((example.cuts == WORD_CUT).any() for example in examples)
    contractions = learn_contractions(parts, known.contractions or Contractions.empty())
    written = (part for part in chain(*parts) if teaches_rule(part, contractions))
    rules = learn_rules(((part.form, tuple(part.words), part.is_first, part.is_last) for part in written), known.rules)

    models = [_corrected(model, examples, shows_text) for model in known.models]
    situations = _situations_to_learn(examples, has_spacing, _keeps_hyphens(sentences))
    new_situations = situations.difference(*(model.situations for model in models))
    if new_situations or (rules and not models):
        # It learns from the known situations too, which are more examples of the same words.
        words = [example.words for example in examples]
        models.append(_learn(examples, words, _gaps_in(examples, situations), new_situations, None))
    if not models and not sentence_model:
        return known
    learned = sentence_model, contractions if rules else None, one_apostrophe
    return Splitter(characters, tuple(models), rules, *learned, known.deciders)


def _corrected(model: SplittingModel, examples: list[Example], shows_text: bool) -> SplittingModel:
    its_gaps = _gaps_in(examples, model.situations)
    words = list(map(_words_beside, examples, its_gaps))
    if not shows_text:  # a list of words does not tell how a script with spaces was written
        its_gaps = [gaps & example.unspaced_sides().any(0) for example, gaps in zip(examples, its_gaps, strict=True)]
    return _learn(examples, words, its_gaps, model.situations, model) if any(map(np.any, its_gaps)) else model


def _learn(
    examples: list[Example],
    words: list[list[TaggedWord]],
    wanted: list[Mask],
    situations: frozenset[int],
    known: SplittingModel | None,
) -> SplittingModel:
    lexicon, held_out = learn_lexicons(words, known.lexicon if known else empty_lexicon(examples))
    chosen = _choose_gaps(examples, wanted)
    features = np.concatenate([_features(*case) for case in zip(examples, held_out, chosen, strict=True)])
    cuts = np.concatenate([example.cuts[gaps] for example, gaps in zip(examples, chosen, strict=True)])
    is_cut = cuts != NO_CUT
    cut_weights, word_cut_weights, choice_weights = (
        (known.cut_weights, known.word_cut_weights, known.choice_weights) if known else (None, None, None)
    )
    return SplittingModel(
        situations,
        lexicon,
        fit(features, is_cut, cut_weights),
        fit(features[is_cut], cuts[is_cut] == WORD_CUT, word_cut_weights),
        fit_choices(examples, held_out, chosen, held_out_scores(features, is_cut, cut_weights), choice_weights),
    )


def _keeps_hyphens(sentences: Sequence[Sentence]) -> bool:
    """Whether a hyphen between letters is usually inside a word. One that stands alone may have been a dash."""
    words = [word for sentence in sentences for word in sentence.words]
    return 2 * sum(_HYPHENATED.search(word) is not None for word in words) > sum(word in _HYPHENS for word in words)


def _situations_to_learn(examples: list[Example], has_spacing: bool, keeps_hyphens: bool) -> frozenset[int]:
    letters = np.concatenate([example.passage.kinds[example.passage.groups == LETTER] for example in examples])
    scripts, counts = np.unique(letters, return_counts=True)
    rare_scripts = scripts[counts < min(KNOWN_SCRIPT_LETTERS, KNOWN_SCRIPT_SHARE * len(letters))]
    situations: set[int] = set()
    for example in examples:
        unspaced = example.unspaced_sides()
        # Without spacing marks, only multiword tokens, unspaced scripts and hyphens show how the text was written.
        at_hyphen = np.isin(example.passage.codes[example.sides()], list(map(stable_hash, _HYPHENS))).any(0)
        in_word = (example.cuts == NO_CUT) & ~example.passage.is_space[example.gaps]
        is_evidence = has_spacing | unspaced.any(0) | (example.cuts == WORD_CUT) | (keeps_hyphens & at_hyphen & in_word)
        is_wanted = (example.differs & is_evidence) | unspaced.all(0)
        is_rare = np.isin(example.passage.kinds[example.sides()], rare_scripts).any(0)
        situations.update(example.situations[is_wanted & ~is_rare].tolist())
    return frozenset(situations)


def _gaps_in(examples: list[Example], situations: frozenset[int]) -> list[Mask]:
    listed = np.array(list(situations), np.int64)
    return [np.isin(example.situations, listed) for example in examples]


def _words_beside(example: Example, gaps: Mask) -> list[TaggedWord]:
    """Those that have one of the gaps inside or at an edge. Another script's would only make the known ones rarer."""
    counts = np.bincount(example.gaps[gaps], minlength=example.passage.size).cumsum().tolist()
    return [word for word in example.words if counts[word.end] > counts[word.start - 1]]


def _features(example: Example, lexicon: Lexicon, chosen: Mask) -> NDArray[np.int32]:
    """[gaps, templates]"""
    lattice = lexicon.lattice(example.passage)
    return gap_features(example.passage, lattice, example.gaps[chosen], example.situations[chosen]).T.astype(np.int32)


def _choose_gaps(examples: list[Example], wanted: list[Mask]) -> list[Mask]:
    """About `MAX_GAPS` at most. The plain insides of spaced words go first: they are many and teach little."""
    uncut = np.concatenate([(example.cuts == NO_CUT) & ~example.differs for example in examples])
    plain = uncut & ~np.concatenate([example.passage.is_unspaced[example.gaps] for example in examples])
    chances = np.concatenate(wanted).astype(float)
    chances[plain] *= min(1, MAX_GAPS / 2 / max(1, chances[plain].sum()))
    chances *= min(1, MAX_GAPS / max(1, chances.sum()))
    chosen = np.random.default_rng(0).random(len(chances)) < chances
    return np.split(chosen, np.cumsum([len(example.gaps) for example in examples[:-1]], dtype=int))

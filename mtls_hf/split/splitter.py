"""Splits raw text into sentences, tokens and words, the way the training data was split."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import accumulate, pairwise, repeat
from weakref import WeakKeyDictionary

import numpy as np

from mtls_hf.errors import warn_once
from mtls_hf.split.contractions import Contractions, settle
from mtls_hf.split.doubts import CUT, DOUBTS, ONE_WORD, SENTENCE_END, Cases, Decider, Judge, Reader, decide
from mtls_hf.split.expansions import Rules, expand, expand_either_apostrophe, rule_finder
from mtls_hf.split.line_joining import paragraphs_of
from mtls_hf.split.model import NO_VIEW, SplittingModel
from mtls_hf.split.passage import Integers
from mtls_hf.split.saving import Learned, splitter_from_json, splitter_to_json
from mtls_hf.split.sentence_model import Gaps, SentenceModel, Written, as_scores, rule_ends
from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.limits import MAX_WORD_CHARACTERS, check_word
from mtls_hf.text.word_boundaries import (
    NO_CUT,
    TOKEN_CUT,
    WORD_CUT,
    Token,
    Units,
    Word,
    is_unspaced,
    keep_whole,
    read_units,
    unicode_cuts,
    with_plain_apostrophes,
)

_FIRST_UNSPACED_LETTER = "\N{THAI CHARACTER KO KAI}"
_CACHED = 2**16
_NOT_LEARNED = 2**40  # as the score of a cut
_LINE_BREAK = re.compile(r"[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")

Expander = Callable[[str, bool, bool], list[str]]
_EXPANDERS: "WeakKeyDictionary[Splitter, Expander]" = WeakKeyDictionary()  # weak, since a judge holds a whole model


@dataclass(frozen=True, eq=False)
class Splitter:
    """Follows Unicode's word boundaries, except where a model from `train_splitter` has learned otherwise."""

    characters: Characters
    models: Sequence[SplittingModel] = ()  # no two have a situation in common
    rules: Rules = field(default_factory=dict)
    sentence_model: SentenceModel | None = None
    # Files before version 4 have none of the next three.
    contractions: Contractions | None = None
    one_apostrophe: bool = False  # it has learned, and so reads, every ’ as '
    deciders: Mapping[str, Decider] = field(default_factory=dict)  # by question. They need `with_backbone`
    judges: Mapping[str, Judge] = field(default_factory=dict)  # without one, the linear model answers a question

    def with_backbone(self, read: Reader, width: int) -> "Splitter":
        """One that settles its doubts by a backbone's states, if it has learned to with states of that `width`."""
        judges = {question: partial(own.judge, read) for question, own in self.deciders.items() if own.fits(width)}
        return replace(self, judges=judges) if judges else self

    def split(self, text: str) -> list[Token]:
        """The tokens in order, with offsets into `text`. They hold every character that is not whitespace."""
        return self.split_many([text])[0]

    def split_many(self, texts: Iterable[str]) -> list[list[Token]]:
        """What `split` gives for each text, but faster on short ones."""
        all_units, expander = list(map(self._units, texts)), _expander(self) if self.rules else None
        splits = [_tokens(*own, expander) for own in zip(all_units, self._cuts(all_units), strict=True)]
        if self.contractions:
            cases = [self.contractions.cases(units.text, own) for units, own in zip(all_units, splits, strict=True)]
            for own, tokens, is_single in zip(cases, splits, decide(ONE_WORD, cases, self.judges), strict=True):
                settle(own.text, tokens, set(own.places[is_single].tolist()))
        return splits

    def _units(self, text: str) -> Units:
        plain = with_plain_apostrophes(text) if self.one_apostrophe else text
        _, forms, offsets = read_units(plain, self.characters)
        return Units(text, forms, offsets)

    def _cuts(self, texts: list[Units]) -> list[Integers]:
        """For each text, the cut before each unit."""
        all_cuts = [unicode_cuts(units.forms) for units in texts]
        by_model = [model.cuts(texts, all_cuts, self.characters) for model in self.models]
        doubts = []
        for units, cuts, *views in zip(texts, all_cuts, *by_model, strict=True):
            scores = np.full(len(cuts), _NOT_LEARNED)
            for view, its_scores in views:
                np.copyto(cuts, view, where=(is_learned := view != NO_VIEW))
                np.copyto(scores, its_scores, where=is_learned)
            if self._needs_dictionary(units.forms, scores != _NOT_LEARNED):
                warn_once(
                    "This text has a script that is written without spaces, and the splitter was not trained on "
                    "it. ICU splits it instead, by dictionary where it has one, so the words may differ from a "
                    "treebank's."
                )
            if CUT in self.judges:
                doubts.append(self._doubtful_cuts(units, cuts, scores))
        answers = decide(CUT, [cases for _, cases in doubts], self.judges)
        for cuts, (gaps, _), is_cut in zip(all_cuts, doubts, answers, strict=False):
            cuts[gaps] = np.where(is_cut, TOKEN_CUT, NO_CUT)
        for units, cuts in zip(texts, all_cuts, strict=True):
            keep_whole(units.forms, cuts)
        return all_cuts

    def _doubtful_cuts(self, units: Units, cuts: Integers, scores: Integers) -> tuple[Integers, Cases]:
        """Those where a backbone's pieces can part: at a space, or in a script without spaces."""
        is_space = np.frombuffer(bytes(map(str.isspace, units.forms)), bool)
        is_open = is_space | self._is_in_unspaced(units.forms)
        is_doubt = is_open & (cuts != WORD_CUT) & (abs(scores) < DOUBTS[CUT])
        stretches = _tokens(units, TOKEN_CUT * (is_doubt | is_space | (cuts == TOKEN_CUT)), None)
        gaps = is_doubt.nonzero()[0]
        places = np.searchsorted([end for _, end, _ in stretches], np.array(units.offsets)[gaps])
        return gaps, Cases(units.text, stretches, places, scores[gaps])

    def sentences(self, text: str, lines: str | None = None) -> list[list[Token]]:
        """The tokens of each sentence. A line break ends one unless the text is wrapped, which `lines` can settle."""
        return self.sentences_in([text], lines)[0]

    def sentences_in(self, texts: Sequence[str], lines: str | None = None) -> list[list[list[Token]]]:
        """What `sentences` gives for each text, but faster on short ones."""
        by_text = [list(paragraphs_of(text, self.characters, lines)) for text in texts]
        split = iter(self.sentences_of([one.text for paragraphs in by_text for one in paragraphs]))
        return [[one.placed(sentence) for one in paragraphs for sentence in next(split)] for paragraphs in by_text]

    def sentences_of(self, paragraphs: Sequence[str]) -> list[list[list[Token]]]:
        """For each paragraph, the tokens of each sentence. Every line break ends one."""
        splits = self.split_many(paragraphs)
        scores = self._end_scores([line for own in zip(paragraphs, splits, strict=True) for line in _lines(*own)])
        stops = accumulate(map(len, splits))
        cases = [
            Cases(text, tokens, np.arange(len(tokens)), scores[stop - len(tokens) : stop])
            for text, tokens, stop in zip(paragraphs, splits, stops, strict=True)
        ]
        return [
            [tokens[start:stop] for start, stop in pairwise([0, *(is_end.nonzero()[0] + 1).tolist()])]
            for tokens, is_end in zip(splits, decide(SENTENCE_END, cases, self.judges), strict=True)
        ]

    def _end_scores(self, lines: list[list[Written]]) -> Integers:
        if self.sentence_model is None or not lines:
            return as_scores(rule_ends(lines, self.characters))
        return self.sentence_model.scores(Gaps(lines, self.characters, self.one_apostrophe))

    def to_json(self) -> str:
        learned = self.sentence_model, self.contractions, self.one_apostrophe, self.deciders
        return splitter_to_json(Learned(self.models, self.rules, *learned))

    @classmethod
    def from_json(cls, text: str, characters: Characters) -> "Splitter":
        return cls(characters, *splitter_from_json(text))

    def _needs_dictionary(self, forms: list[str], is_learned: np.ndarray) -> bool:
        return max(forms, default="") >= _FIRST_UNSPACED_LETTER and bool(
            (self._is_in_unspaced(forms) & ~is_learned).any()
        )

    def _is_in_unspaced(self, forms: list[str]) -> np.ndarray:
        """Whether each unit and the one before it are letters of a script without spaces."""
        is_letter = np.frombuffer(bytes([0, *map(_is_unspaced_letter, forms, repeat(self.characters))]), bool)
        return is_letter[:-1] & is_letter[1:]


@lru_cache(maxsize=2**14)
def _is_unspaced_letter(form: str, characters: Characters) -> bool:
    return form[0].isalpha() and is_unspaced(form[0], characters)


def _expander(splitter: Splitter) -> Expander:
    """Not an attribute, since a splitter is pickled and fingerprinted."""
    if splitter not in _EXPANDERS:
        rewrite = partial(expand_either_apostrophe if splitter.one_apostrophe else expand, splitter.rules)
        _EXPANDERS[splitter] = lru_cache(_CACHED)(partial(rewrite, find=rule_finder(splitter.rules, _CACHED)))
    return _EXPANDERS[splitter]


def _tokens(units: Units, cuts: np.ndarray, expander: Expander | None) -> list[Token]:
    text, forms, offsets = units
    tokens: list[Token] = []
    words: list[Word] = []  # of the open token
    places, first = cuts.nonzero()[0], 0  # the first unit of the next part
    for unit, cut in zip([*places.tolist(), len(forms)], [*cuts[places].tolist(), TOKEN_CUT], strict=True):
        if unit <= first:
            continue
        start, end, is_space = offsets[first], offsets[unit], unit < len(forms) and forms[unit].isspace()
        is_last, first = is_space or cut == TOKEN_CUT, unit + is_space
        for word in expander(text[start:end], not words, is_last) if expander else (text[start:end],):
            if len(word) > MAX_WORD_CHARACTERS:
                check_word(word)
            words.append(Word(word, start, end))
        if is_last:
            tokens.append(Token(words[0].start, end, tuple(words)))
            words = []
    return tokens


def _lines(text: str, tokens: list[Token]) -> list[list[Written]]:
    if not tokens:
        return []
    spaces = [text[token.end : following.start] for token, following in pairwise(tokens)]
    breaks = [stop for stop, space in enumerate(spaces, 1) if space not in ("", " ") and _LINE_BREAK.search(space)]
    forms, spaced = [text[start:end] for start, end, _ in tokens], [*map(bool, spaces), True]
    firsts, lasts = ([words[side].text for _, _, words in tokens] for side in (0, -1))
    written = list(zip(*(map(nfc, column) for column in (forms, firsts, lasts)), spaced, strict=True))
    return [written[start:stop] for start, stop in pairwise([0, *breaks, len(tokens)])]

"""Splits raw text into sentences, tokens and words, the way the training data was split."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import compress, count, pairwise, repeat

import numpy as np

from mtls_hf.errors import warn_once
from mtls_hf.split.contractions import Contractions
from mtls_hf.split.expansions import Rules, expand, expand_either_apostrophe
from mtls_hf.split.line_joining import paragraphs_of
from mtls_hf.split.model import NO_VIEW, SplittingModel
from mtls_hf.split.saving import splitter_from_json, splitter_to_json
from mtls_hf.split.sentence_model import Gaps, SentenceModel, Written
from mtls_hf.split.sentences import ends_by_rule
from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.limits import MAX_WORD_CHARACTERS, check_word
from mtls_hf.text.word_boundaries import (
    TOKEN_CUT,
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
_LINE_BREAK = re.compile(r"[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")

Expander = Callable[[str, bool, bool], list[str]]


class Splitter:
    """Follows Unicode's word boundaries, except where a model from `train_splitter` has learned otherwise."""

    def __init__(
        self,
        characters: Characters,
        models: Sequence[SplittingModel] = (),
        rules: Rules | None = None,
        sentence_model: SentenceModel | None = None,
        contractions: Contractions | None = None,
        one_apostrophe: bool = False,
    ) -> None:
        self.characters = characters
        self.models = tuple(models)  # no two have a situation in common
        self.rules = rules or {}
        self.sentence_model = sentence_model
        # Files before version 4 have neither of these.
        self.contractions = contractions
        self.one_apostrophe = one_apostrophe  # it has learned, and so reads, every ’ as '

    def split(self, text: str) -> list[Token]:
        """The tokens in order, with offsets into `text`. They hold every character that is not whitespace."""
        return self.split_many([text])[0]

    def split_many(self, texts: Iterable[str]) -> list[list[Token]]:
        """What `split` gives for each text, but faster on short ones."""
        all_units = list(map(self._units, texts))
        all_cuts = [unicode_cuts(units.forms) for units in all_units]
        by_model = [model.cuts(all_units, all_cuts, self.characters) for model in self.models]
        splits, expander = [], _expander(self) if self.rules else None
        for units, cuts, *views in zip(all_units, all_cuts, *by_model, strict=True):
            is_learned = np.zeros(len(cuts), bool)
            for view in views:
                np.copyto(cuts, view, where=view != NO_VIEW)
                is_learned |= view != NO_VIEW
            keep_whole(units.forms, cuts)
            if self._needs_dictionary(units.forms, is_learned):
                warn_once(
                    "This text has a script that is written without spaces, and the splitter was not trained on "
                    "it. ICU splits it instead, by dictionary where it has one, so the words may differ from a "
                    "treebank's."
                )
            splits.append(_tokens(units, cuts, expander))
            if self.contractions:
                self.contractions.settle(units.text, splits[-1])
        return splits

    def _units(self, text: str) -> Units:
        plain = with_plain_apostrophes(text) if self.one_apostrophe else text
        _, forms, offsets = read_units(plain, self.characters)
        return Units(text, forms, offsets)

    def sentences(self, text: str, lines: str | None = None) -> list[list[Token]]:
        """The tokens of each sentence. A line break ends one unless the text is wrapped, which `lines` can settle."""
        paragraphs = list(paragraphs_of(text, self.characters, lines))
        splits = zip(paragraphs, self.split_many(one.text for one in paragraphs), strict=True)
        return [one.placed(sentence) for one, tokens in splits for sentence in self.group(one.text, tokens)]

    def group(self, text: str, tokens: list[Token]) -> list[list[Token]]:
        """The sentences of what `split` gave. Every line break ends one."""
        if not tokens:
            return []
        spaces = [text[token.end : following.start] for token, following in pairwise(tokens)]
        breaks = [stop for stop, space in enumerate(spaces, 1) if space not in ("", " ") and _LINE_BREAK.search(space)]
        forms, spaced = [text[start:end] for start, end, _ in tokens], [*map(bool, spaces), True]
        firsts, lasts = ([words[side].text for _, _, words in tokens] for side in (0, -1))
        columns = (map(nfc, column) for column in (forms, firsts, lasts))
        written, stops = list(zip(*columns, spaced, strict=True)), [0]
        for start, stop in pairwise([0, *breaks, len(tokens)]):
            stops += compress(count(start + 1), self._ends(written[start:stop]))
        return [tokens[start:stop] for start, stop in pairwise(stops)]

    def _ends(self, line: list[Written]) -> list[bool]:
        if self.sentence_model is None:
            forms, _, _, spaced = zip(*line, strict=True)
            return ends_by_rule(forms, spaced, self.characters)
        return [*(self.sentence_model.scores(Gaps(line, self.characters, self.one_apostrophe)) > 0).tolist(), True]

    def to_json(self) -> str:
        return splitter_to_json(self.models, self.rules, self.sentence_model, self.contractions, self.one_apostrophe)

    @classmethod
    def from_json(cls, text: str, characters: Characters) -> "Splitter":
        return cls(characters, *splitter_from_json(text))

    def _needs_dictionary(self, forms: list[str], is_learned: np.ndarray) -> bool:
        if max(forms, default="") < _FIRST_UNSPACED_LETTER:
            return False
        is_letter = np.frombuffer(bytes(map(_is_unspaced_letter, forms, repeat(self.characters))), bool)
        return bool((is_letter[:-1] & is_letter[1:] & ~is_learned[1:]).any())


@lru_cache(maxsize=2**14)
def _is_unspaced_letter(form: str, characters: Characters) -> bool:
    return form[0].isalpha() and is_unspaced(form[0], characters)


@lru_cache(maxsize=4)
def _expander(splitter: Splitter) -> Expander:
    """Not an attribute, since a splitter is pickled and fingerprinted."""
    return lru_cache(maxsize=2**14)(
        partial(expand_either_apostrophe if splitter.one_apostrophe else expand, splitter.rules)
    )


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

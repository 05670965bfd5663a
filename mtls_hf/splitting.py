"""Splits raw text into sentences, tokens and words, the way the training data was split."""

import logging
from functools import cache
from itertools import pairwise

from .characters import Characters, nfc
from .limits import MAX_WORD_CHARACTERS, check_text, check_word
from .splitting_expansions import KEEP, Rule, apply_rule, endings, find_rule
from .splitting_model import SplittingModel, model_from_json, model_to_json
from .splitting_sentences import group_sentences
from .word_boundaries import NO_CUT, TOKEN_CUT, Token, Word, is_unspaced, read_units, unicode_cuts

__all__ = ["Splitter", "Token", "Word"]

_FIRST_UNSPACED_LETTER = "\N{THAI CHARACTER KO KAI}"


class Splitter:
    """Follows Unicode's word boundaries, except where a model from `train_splitter` has learned otherwise."""

    def __init__(self, characters: Characters, model: SplittingModel | None = None) -> None:
        self.characters = characters
        self._model = model

    @property
    def is_trained(self) -> bool:
        return self._model is not None

    def split(self, text: str, *, quiet: bool = False) -> list[Token]:
        """The tokens in order, with offsets into `text`. They hold every character that is not whitespace."""
        check_text(text)
        forms, offsets = read_units(text, self.characters)
        cuts = unicode_cuts(forms)
        learned = self._model.cuts(forms, cuts, self.characters) if self._model else {}
        for unit, cut in learned.items():
            cuts[unit] = cut
        if not quiet and self._needs_dictionary(forms, learned):
            _announce_dictionary()
        rules = self._model.rules if self._model else {}
        tokens = [_token(text, edges, rules) for edges in _word_edges(forms, offsets, cuts)]
        if len(text) > MAX_WORD_CHARACTERS:
            for token in tokens:
                for word in token.words:
                    check_word(word.text)
        return tokens

    def sentences(self, text: str, *, quiet: bool = False) -> list[list[Token]]:
        """The tokens of `split`, grouped at line breaks and at sentence punctuation."""
        return group_sentences(text, self.split(text, quiet=quiet))

    def to_json(self) -> str:
        return model_to_json(self._model)

    @classmethod
    def from_json(cls, text: str, characters: Characters) -> "Splitter":
        return cls(characters, model_from_json(text))

    def _needs_dictionary(self, forms: list[str], learned: dict[int, int]) -> bool:
        if max(forms, default="") < _FIRST_UNSPACED_LETTER:
            return False
        return any(
            unit not in learned
            and all(letter.isalpha() and is_unspaced(letter, self.characters) for letter in (before[0], after[0]))
            for unit, (before, after) in enumerate(pairwise(forms), 1)
        )


@cache  # so that it is said once
def _announce_dictionary() -> None:
    logging.getLogger(__name__).warning(
        "This text has a script that is written without spaces, and the splitter was not trained on it. "
        "ICU splits it instead, by dictionary where it has one, so the words may differ from a treebank's."
    )


def _word_edges(forms: list[str], offsets: list[int], cuts: list[int]) -> list[list[int]]:
    """For each token, the offsets of its start, of the cuts inside it, and of its end."""
    tokens: list[list[int]] = []
    edges: list[int] = []  # of the token that is open
    for form, offset, cut in zip(forms, offsets, cuts, strict=False):
        if not edges:
            edges = [] if form.isspace() else [offset]
        elif cut != NO_CUT:
            edges.append(offset)
            if form.isspace():
                tokens.append(edges)
                edges = []
            elif cut == TOKEN_CUT:
                tokens.append(edges)
                edges = [offset]
    return [*tokens, [*edges, offsets[-1]]] if edges else tokens


def _token(text: str, edges: list[int], rules: dict[str, Rule]) -> Token:
    words: list[Word] = []
    for start, end in pairwise(edges):
        part = text[start:end]
        rule = find_rule(rules, endings(nfc(part), start == edges[0], end == edges[-1])) if rules else KEEP
        if rule == KEEP:
            words.append(Word(part, start, end))
        else:
            words += [Word(word, start, end) for word in apply_rule(rule, nfc(part))]
    return Token(edges[0], edges[-1], tuple(words))

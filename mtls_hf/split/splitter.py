"""Splits raw text into sentences, tokens and words, the way the training data was split."""

import logging
import re
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from itertools import pairwise
from operator import or_

from mtls_hf.split.expansions import Rule, expand
from mtls_hf.split.model import SplittingModel
from mtls_hf.split.saving import splitter_from_json, splitter_to_json
from mtls_hf.split.sentence_model import Gaps, SentenceModel, Written
from mtls_hf.split.sentences import ends_by_rule
from mtls_hf.split.wrapping import find_wrapping
from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.limits import MAX_WORD_CHARACTERS, check_word
from mtls_hf.text.word_boundaries import (
    NO_CUT,
    TOKEN_CUT,
    Token,
    Units,
    Word,
    is_unspaced,
    keep_whole,
    read_units,
    unicode_cuts,
)

__all__ = ["Splitter", "Token", "Word"]

_FIRST_UNSPACED_LETTER = "\N{THAI CHARACTER KO KAI}"
_LINE_BREAK = re.compile(r"[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")


class Splitter:
    """Follows Unicode's word boundaries, except where a model from `train_splitter` has learned otherwise."""

    def __init__(
        self,
        characters: Characters,
        models: Sequence[SplittingModel] = (),
        rules: dict[str, Rule] | None = None,
        sentence_model: SentenceModel | None = None,
    ) -> None:
        self.characters = characters
        self.models = tuple(models)  # no two have a situation in common
        self.rules = rules or {}
        self.sentence_model = sentence_model

    @property
    def is_trained(self) -> bool:
        return bool(self.models or self.sentence_model)

    def split(self, text: str) -> list[Token]:
        """The tokens in order, with offsets into `text`. They hold every character that is not whitespace."""
        return self.split_many([text])[0]

    def split_many(self, texts: Iterable[str]) -> list[list[Token]]:
        """What `split` gives for each text, but faster on short ones."""
        all_units = [read_units(text, self.characters) for text in texts]
        all_cuts = [unicode_cuts(units.forms) for units in all_units]
        by_model = [model.cuts(all_units, all_cuts, self.characters) for model in self.models]
        splits = []
        for units, cuts, *views in zip(all_units, all_cuts, *by_model, strict=True):
            learned: dict[int, int] = reduce(or_, views) if views else {}
            for unit, cut in learned.items():
                cuts[unit] = cut
            keep_whole(units.forms, cuts)
            if self._needs_dictionary(units.forms, learned):
                _announce_dictionary()
            splits.append(_tokens(units, cuts, self.rules))
        return splits

    def sentences(self, text: str, lines: str | None = None) -> list[list[Token]]:
        """The tokens of each sentence. A line break ends one unless the text is wrapped, which `lines` can settle."""
        rows = text.splitlines(keepends=True)
        if wrapping := find_wrapping(rows, self.characters, lines):
            # Spaces in place of those line breaks, which keeps the offsets.
            pairs = pairwise([*rows, ""])
            text = "".join(row.rstrip().ljust(len(row)) if wrapping.joins(row, after) else row for row, after in pairs)
        return self.group(text, self.split(text))

    def group(self, text: str, tokens: list[Token]) -> list[list[Token]]:
        """The sentences of what `split` gave. Every line break ends one."""
        sentences: list[list[Token]] = []
        written: list[Written] = []
        for index, (token, following) in enumerate(zip(tokens, [*tokens[1:], None], strict=False)):
            space = text[token.end : following.start] if following else "\n"
            form, first, last = map(nfc, (text[token.start : token.end], token.words[0].text, token.words[-1].text))
            written.append(Written(form, first, last, bool(space)))
            if space != " " and _LINE_BREAK.search(space):
                start = index + 1 - len(written)
                stops = [stop for stop, ends in enumerate(self._ends(written), start + 1) if ends]
                sentences += [tokens[begin:stop] for begin, stop in pairwise([start, *stops])]
                written = []
        return sentences

    def _ends(self, line: list[Written]) -> list[bool]:
        if self.sentence_model is None:
            return ends_by_rule([token.form for token in line], [token.is_spaced for token in line], self.characters)
        return [*(self.sentence_model.scores(Gaps(line, self.characters)) > 0).tolist(), True]

    def to_json(self) -> str:
        return splitter_to_json(self.models, self.rules, self.sentence_model)

    @classmethod
    def from_json(cls, text: str, characters: Characters) -> "Splitter":
        return cls(characters, *splitter_from_json(text))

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


def _tokens(units: Units, cuts: list[int], rules: dict[str, Rule]) -> list[Token]:
    tokens: list[Token] = []
    edges: list[int] = []  # of the open token: its start, and the cuts inside it
    for form, offset, cut in zip([*units.forms, " "], units.offsets, [*cuts, TOKEN_CUT], strict=True):
        if not edges:
            edges = [] if form.isspace() else [offset]
        elif cut != NO_CUT:
            edges.append(offset)
            if cut == TOKEN_CUT or form.isspace():
                tokens.append(_token(units.text, edges, rules))
                edges = [] if form.isspace() else [offset]
    return tokens


def _token(text: str, edges: list[int], rules: dict[str, Rule]) -> Token:
    words: list[Word] = []
    for start, end in pairwise(edges):
        part = text[start:end]
        for word in expand(rules, part, start == edges[0], end == edges[-1]) if rules else (part,):
            if len(word) > MAX_WORD_CHARACTERS:
                check_word(word)
            words.append(Word(word, start, end))
    return Token(edges[0], edges[-1], tuple(words))

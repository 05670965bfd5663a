"""Carries tags and whole entities across word links, and says how far each can be trusted."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mtls_hf.text.entity_tags import OUTSIDE, Entity, find_entities, split_tag
from mtls_hf.text.sentence import UNLABELLED, by_sentence
from mtls_hf.translation.linking import LINKED

Words = Sequence[Sequence[str]]

_CONTENT_TAGS = frozenset({"ADJ", "NOUN", "PROPN", "VERB"})
_CLOSED_TAGS = frozenset({"ADP", "AUX", "CCONJ", "DET", "INTJ", "PART", "PRON", "SCONJ"})
_CONTENT_WEIGHT = 1.5  # one word for "of the king" is a noun
_FREQUENT = 20  # occurrences, at which a word is half believed to be in a closed class
_ENDINGS, _STEM, _ENDING_WEIGHT = (2, 4), 5, 2.0
_TOKEN_SMOOTHING, _TOKEN_POWER = 0.3, 0.5
_SURE, _LEAST_LINKED = 0.4, 0.1
_SURE_TOGETHER, _WELL_LINKED, _VOTE_SMOOTHING = 0.85, 0.5, 0.02
_WIDEST_GAP, _USUALLY_NAME = 1, 0.3


class Votes(NamedTuple):
    """For the target words, end to end."""

    labels: Sequence[str]
    shares: np.ndarray  # [words, labels]
    linked: np.ndarray  # [words]: how often its type has a link at all

    def sure_tags(self) -> np.ndarray:
        """Each word's label, or -1."""
        return np.where((self.shares.max(1) > _SURE) & (self.linked > _LEAST_LINKED), self.shares.argmax(1), -1)

    def together_with(self, guesses: np.ndarray, labels: Sequence[str]) -> np.ndarray:
        """Likewise, from these and a tagger's probabilities of its `labels`, which count alone where no link does."""
        shares = self.shares @ np.equal.outer(self.labels, labels)
        both = _normalised(guesses * (shares + _VOTE_SMOOTHING) ** np.minimum(1, self.linked / _WELL_LINKED)[:, None])
        return np.where(both.max(1) > _SURE_TOGETHER, both.argmax(1), -1)


def named(numbers: np.ndarray, labels: Sequence[str], sentences: Words) -> list[list[str]]:
    """Labels by their numbers, or -1 for none, for the words end to end."""
    return by_sentence(list(map([*labels, UNLABELLED].__getitem__, numbers.tolist())), sentences)


def vote_on_tags(targets: Words, tags: Words, chances: Sequence[np.ndarray], labels: Sequence[str]) -> Votes:
    """A word's own links are weighed against those of its type, and a rare type's against its ending and stem."""
    ids, one_hot = {label: index for index, label in enumerate(labels)}, np.eye(len(labels), dtype=np.float32)
    votes = np.concatenate(
        [(own**2).T @ one_hot[[ids[tag] for tag in row]] for row, own in zip(tags, chances, strict=True)]
    )
    words = [unicodedata.normalize("NFD", word.casefold()) for sentence in targets for word in sentence]
    types, names = _numbered(words), list(dict.fromkeys(words))
    counts = np.bincount(types)
    has_letters = np.array([any(map(str.isalpha, name)) for name in names])
    weights = np.where([label in _CLOSED_TAGS for label in labels], (counts / (counts + _FREQUENT))[:, None], 1)
    weights *= np.where([label in _CONTENT_TAGS for label in labels], _CONTENT_WEIGHT, 1)
    weights[has_letters] *= [label not in ("PUNCT", "SYM", "X") for label in labels]
    votes = _capped(votes * weights.astype(np.float32)[types])

    by_type = _sums(types, votes)
    each = _capped(by_type)
    prior = _normalised(each.sum(0, keepdims=True))
    for length in _ENDINGS:
        prior = _normalised(_of_others(_numbered(name[-length:] for name in names), each) + 2 * prior)
    by_stem = _capped(_of_others(_numbered(name[:_STEM] for name in names), each))
    shares, linked = _normalised(by_type + _ENDING_WEIGHT * prior + by_stem), by_type.sum(1) / counts
    for index in (~has_letters).nonzero()[0]:
        if (label := _tag_of_signs(names[index])) in ids:
            shares[index], linked[index] = one_hot[ids[label]], 1
    return Votes(labels, _normalised(shares[types] * (votes + _TOKEN_SMOOTHING) ** _TOKEN_POWER), linked[types])


def _tag_of_signs(word: str) -> str:
    kinds = {unicodedata.category(letter)[0] for letter in word}
    return "NUM" if "N" in kinds else "PUNCT" if kinds == {"P"} else "SYM"


def _numbered(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _sums(groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(groups, column) for column in rows.T], axis=1).astype(np.float32)


def _of_others(groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.maximum(0, _sums(groups, rows)[groups] - rows)


def _capped(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(1, rows.sum(1, keepdims=True))


def _normalised(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(1e-20, rows.sum(1, keepdims=True))


def carry_entities(
    targets: Words, tags: Words, chances: Sequence[np.ndarray], labels: Sequence[str]
) -> list[list[str]]:
    """An entity goes whole or not at all. A word that may belong to a lost one, or is often a name, gets no tag."""
    spelt = {split_tag(label): label for label in labels}
    carried = [_carry_sentence(*sentence, spelt) for sentence in zip(targets, tags, chances, strict=True)]
    outside, counts, inside = spelt.get((OUTSIDE, ""), OUTSIDE), Counter[str](), Counter[str]()
    for words, own in zip(targets, carried, strict=True):
        counts.update(words)
        inside.update(word for word, tag in zip(words, own, strict=True) if tag not in (outside, UNLABELLED))
    return [
        [
            UNLABELLED if tag == outside and inside[word] > _USUALLY_NAME * counts[word] else tag
            for word, tag in zip(*pair, strict=True)
        ]
        for pair in zip(targets, carried, strict=True)
    ]


def _carry_sentence(
    words: Sequence[str], tags: Sequence[str], chances: np.ndarray, spelt: dict[tuple[str, str], str]
) -> list[str]:
    outside, links = spelt.get((OUTSIDE, ""), OUTSIDE), chances > LINKED
    carried, is_taken = [outside if tags else UNLABELLED] * len(words), np.zeros(len(words), bool)
    is_word = np.array([any(map(str.isalnum, word)) for word in words], bool)
    for kind, start, stop in find_entities(tags):
        places = (links[start:stop].any(0) & is_word).nonzero()[0]
        if (
            len(places)
            and np.diff(places).max(initial=0) <= _WIDEST_GAP + 1
            and not is_taken[places[0] : places[-1] + 1].any()
        ):
            entity = Entity(kind, places[0], places[-1] + 1)
            carried[entity.start : entity.stop], is_taken[entity.start : entity.stop] = (
                _entity_tags(entity, spelt),
                True,
            )
            continue
        for place in ((links[start:stop].any(0) | ~links.any(0)) & is_word & ~is_taken).nonzero()[0]:
            carried[place] = UNLABELLED
    return carried


def _entity_tags(entity: Entity, spelt: dict[tuple[str, str], str]) -> list[str]:
    """In the source tagger's scheme."""
    length = entity.stop - entity.start
    wanted = ["SBIE"] if length == 1 else ["BISE", *["IBSE"] * (length - 2), "EIBS"]
    return [next(spelt[mark, entity.kind] for mark in marks if (mark, entity.kind) in spelt) for marks in wanted]

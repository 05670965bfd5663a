"""Settles carried labels by a tagger that reads the translation itself."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax

from mtls_hf.heads.base import Head
from mtls_hf.heads.several import GROUP_WORDS, in_groups
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.document import Document
from mtls_hf.text.entity_tags import OUTSIDE, split_tag
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.translation.carrying import Votes, named

_SURE_ALONE, _SURE_AGAINST = 0.5, 0.8  # the tagger's chance, where nothing or something else was carried


def settled(sentences: list[Sentence], votes: Mapping[str, Votes], judge: Tagger, heads: list[Head]) -> list[Sentence]:
    """With the fields of these of the `judge`'s `heads` weighed against its own answers."""
    words, others = [one.words for one in sentences], [head for head in heads if head.name not in votes]
    fields = [dict(one.fields) for one in sentences]
    for head in (head for head in heads if head.name in votes):
        number = [own.name for own in judge.heads].index(head.name)
        logits = np.concatenate([judge.head_scores(group)[number] for group in in_groups(words, GROUP_WORDS)])
        chosen = votes[head.name].together_with(softmax(logits, axis=1), head.labels)
        for own, tags in zip(fields, named(chosen, head.labels, words), strict=True):
            own[head.name] = tags
    for own, guess in zip(fields, judge.fill([Document.of_words(words)], others)[0] if others else (), strict=False):
        for head in others:
            if head.field.is_entities:
                own[head.name] = list(map(_unless_missed, own[head.name], guess.fields[head.name]))
            else:
                own |= _the_surer(head, own, guess)
    return [Sentence(one, next(iter(own.values())), fields=own) for one, own in zip(words, fields, strict=True)]


def _unless_missed(tag: str, guess: str) -> str:
    """The source's tagger misses names, so a word is outside only if both say so."""
    return UNLABELLED if split_tag(tag)[0] == OUTSIDE != split_tag(guess)[0] else tag


def _the_surer(head: Head, carried: Mapping[str, Sequence[str]], guess: Sentence) -> dict[str, list[str]]:
    answers = []
    rows = (zip(*(fields[name] for name in head.columns), strict=True) for fields in (carried, guess.fields))
    for given, guessed, chance in zip(*rows, guess.scores[head.name], strict=True):
        agrees = (guessed[0].partition(":")[0], *guessed[1:]) == given  # a carried relation has no subtype
        answers.append(guessed if agrees or chance > (_SURE_AGAINST if all(given) else _SURE_ALONE) else given)
    return dict(zip(head.columns, map(list, zip(*answers, strict=True)), strict=True))

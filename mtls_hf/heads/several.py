"""All of a model's heads together: one array of targets, and one set of answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mtls_hf.heads.base import BLOCK_WORDS, Head, Scores
from mtls_hf.heads.tags import TagHead
from mtls_hf.text.sentence import UNLABELLED, Sentence

Sentences = Sequence[Sequence[str]]
Scorer = Callable[[Any], list[np.ndarray]]  # from word vectors to the scores of each head


class AllAnswers(NamedTuple):
    """For each word, with the sentences end to end."""

    columns: dict[str, list[str]]
    chances: dict[str, list[float]]  # by each head's name, if they were asked for


def has_fields(heads: Sequence[Head]) -> bool:
    """Whether they predict more than one tag for a word: several fields, lemmas or trees."""
    return len(heads) > 1 or not isinstance(heads[0], TagHead)


def head_columns(heads: Sequence[Head], sentence: Sentence) -> dict[str, list[str]]:
    """A labelled sentence's values in the heads' columns. Its tags are the first."""
    blank = [UNLABELLED] * len(sentence.words)
    columns = {name: sentence.fields.get(name, blank) for head in heads for name in head.columns}
    return columns | {heads[0].columns[0]: sentence.tags}


def sentence_targets(heads: Sequence[Head], sentence: Sentence) -> np.ndarray:
    """[words, 1 + the heads' widths]. Zeros are padding, so a word opens with 1 and each target is one higher."""
    columns = head_columns(heads, sentence)
    parts = [np.array(head.targets(sentence.words, columns), np.int32).reshape(-1, head.width) for head in heads]
    return np.maximum(0, 1 + np.concatenate([np.zeros((len(sentence.words), 1), np.int32), *parts], axis=1))


def all_answers(
    heads: Sequence[Head], score: Scorer, vectors: Any, sentences: Sentences, with_chances: bool = False
) -> AllAnswers:
    """`vectors` has a row for each word."""
    by_head: dict[str, list[float]] = {head.name: [] for head in heads if with_chances}
    answers, start = AllAnswers({name: [] for head in heads for name in head.columns}, by_head), 0
    for few in in_groups(sentences, BLOCK_WORDS):
        own = vectors[start : (start := start + sum(map(len, few)))]
        if not len(own):
            continue
        scores: Sequence[Scores] = (
            score(own) if len(own) <= BLOCK_WORDS else [_ScoresOnDemand(score, own, head) for head in range(len(heads))]
        )
        for head, its_scores in zip(heads, scores, strict=False):
            columns, chances = head.answer(its_scores, few, with_chances)
            if with_chances:
                by_head[head.name] += chances
            for name, values in columns.items():
                answers.columns[name] += values
    return answers


def in_groups(sentences: Sentences, size: int) -> Iterator[Sentences]:
    """Runs of at most `size` words, or else of one sentence. There is at least one."""
    edges, words = [0], 0
    for index, length in enumerate(map(len, sentences)):
        if words and words + length > size:
            edges.append(index)
            words = 0
        words += length
    return (sentences[start:stop] for start, stop in pairwise([*edges, len(sentences)]))


@dataclass
class _ScoresOnDemand:
    """For a sentence so long that its scores might not fit in memory."""

    score: Scorer
    vectors: Any
    head: int

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, words: slice) -> np.ndarray:
        return self.score(self.vectors[words])[self.head]

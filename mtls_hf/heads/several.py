"""All of a model's heads together: one array of targets, and one set of answers."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mtls_hf.errors import MTLSError
from mtls_hf.heads.base import BLOCK_WORDS, IGNORED_LABEL, Head, Scores, Sentences
from mtls_hf.text.sentence import UNLABELLED, Sentence

if TYPE_CHECKING:
    from torch import Tensor

    from mtls_hf.model.settings import ModelSettings

GROUP_WORDS = 10_000  # that are encoded together, which bounds the memory that their vectors take

Scorer = Callable[[Any], list[np.ndarray]]  # from word vectors to the scores of each head


class AllAnswers(NamedTuple):
    """For each word, with the sentences end to end."""

    columns: dict[str, list[str]]
    chances: dict[str, list[float]]  # by each head's name, if they were asked for


def note_uncalibrated(heads: Sequence[Head]) -> None:
    if names := [head.name for head in heads if not head.is_calibrated]:
        logging.getLogger(__name__).warning(
            "This model's scores for %s are not calibrated. Their order helps, but they are not true chances. "
            "finetune calibrates them when it has --dev.",
            ", ".join(names),
        )


def head_columns(heads: Sequence[Head], sentence: Sentence) -> dict[str, list[str]]:
    """A labelled sentence's values in the heads' columns. Its tags are the first."""
    blank = [UNLABELLED] * len(sentence.words)
    columns = {name: sentence.fields.get(name, blank) for head in heads for name in head.columns}
    return columns | {heads[0].columns[0]: sentence.tags}


def for_heads(heads: Sequence[Head], sentences: Sequence[Sentence]) -> list[Sentence]:
    """Copies whose `fields` are just the heads' columns."""
    return [replace(sentence, fields=head_columns(heads, sentence)) for sentence in sentences]


def joined_columns(heads: Sequence[Head], sentences: Sequence[Sentence]) -> dict[str, list[str]]:
    """With the sentences end to end."""
    own = [head_columns(heads, sentence) for sentence in sentences]
    return {name: [cell for columns in own for cell in columns[name]] for head in heads for name in head.columns}


def sentence_targets(heads: Sequence[Head], sentence: Sentence) -> np.ndarray:
    """[words, 1 + the heads' widths]. Zeros are padding, so a word opens with 1 and each target is one higher."""
    columns = head_columns(heads, sentence)
    parts = [np.array(head.targets(sentence.words, columns), np.int32).reshape(-1, head.width) for head in heads]
    return np.maximum(0, 1 + np.concatenate([np.zeros((len(sentence.words), 1), np.int32), *parts], axis=1))


def split_targets(heads: Sequence[Head], targets: Tensor, lengths: list[int]) -> list[Tensor]:
    """From the padded `sentence_targets` of rows with so many words, each head's [words, width]."""
    is_word = targets[..., 0] > 0
    if targets.shape[-1] != 1 + sum(head.width for head in heads) or is_word.sum(1).tolist() != lengths:
        raise MTLSError("`targets` does not fit the words or the heads. Make it with `mtls_hf.training_examples`.")
    return targets_by_head(heads, targets[is_word])


def targets_by_head(heads: Sequence[Head], targets: Tensor) -> list[Tensor]:
    """From `sentence_targets` that lie end to end."""
    stored = targets[:, 1:].long()
    return list((stored - 1).masked_fill(stored == 0, IGNORED_LABEL).split([head.width for head in heads], dim=1))


def total_loss(
    heads: Sequence[Head], scores: Sequence[Tensor], targets: Tensor, lengths: list[int], settings: ModelSettings
) -> Tensor:
    cases = zip(heads, scores, split_targets(heads, targets, lengths), strict=True)
    first, *others = (head.loss(own, part, lengths, settings) for head, own, part in cases)
    return sum(others, first)


def all_answers(
    heads: Sequence[Head], score: Scorer, vectors: Any, sentences: Sentences, scored: Sequence[Head] = ()
) -> AllAnswers:
    """`vectors` has a row for each word. The heads that are `scored` give their chances too."""
    by_head: dict[str, list[float]] = {head.name: [] for head in scored}
    answers, start = AllAnswers({name: [] for head in heads for name in head.columns}, by_head), 0
    for few in in_groups(sentences, BLOCK_WORDS):
        own = vectors[start : (start := start + sum(map(len, few)))]
        if not len(own):
            continue
        scores: Sequence[Scores] = (
            score(own) if len(own) <= BLOCK_WORDS else [_ScoresOnDemand(score, own, head) for head in range(len(heads))]
        )
        found: dict[str, list[str]] = {}
        for head, its_scores in zip(heads, scores, strict=False):
            if head.columns[0] in found:  # stock code can give the first head labels for another's field
                continue
            columns, chances = head.answer_after(found, its_scores, few, head in scored)
            found |= columns
            if head in scored:
                by_head[head.name] += chances
        for name, values in found.items():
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

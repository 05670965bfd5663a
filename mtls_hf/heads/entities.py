"""Entity tags, which follow each other as their scheme demands and are scored by whole entities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from mtls_hf.heads.base import IGNORED_LABEL, Scores
from mtls_hf.heads.comparison import Comparison, Outcome, starts_of
from mtls_hf.heads.schemes import SchemeTally, scheme_of
from mtls_hf.heads.tags import TagHead
from mtls_hf.text.entity_tags import OUTSIDE, find_entities
from mtls_hf.text.sentence import UNLABELLED, Sentence

if TYPE_CHECKING:
    from torch import Tensor

    from mtls_hf.model.settings import ModelSettings

_WORD_LOSS_WEIGHT = 0.25  # beside the scheme's: enough that a word's own probabilities still mean something
_TRAINING_PENALTY = -10.0  # for breaking the scheme; mild, since training data has slips


@dataclass(eq=False)
class EntityHead(TagHead):
    kind, metric, label_noun = "entities", "f1", "entity tags"

    is_strict: bool = False

    def fitted_to(self, sentences: Sequence[Sentence]) -> Self:
        head, scheme = super().fitted_to(sentences), SchemeTally()
        scheme.add(head.labels, (sentence.fields[self.name] for sentence in sentences))
        return replace(head, is_strict=scheme.is_strict) if scheme.has_entities else head

    def is_continued_by(self, later: Self) -> bool:
        return super().is_continued_by(later) and (not self.is_strict or getattr(later, "is_strict", False))

    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        by_word = super().loss(scores, targets, lengths, settings)
        if self.is_strict and settings.use_scheme_loss and len(scores):
            return _WORD_LOSS_WEIGHT * by_word + scheme_loss(scores, targets[:, 0], lengths, self.labels)
        return by_word

    def decode(self, scores: Scores, lengths: Sequence[int]) -> np.ndarray:
        best = super().decode(scores, lengths)
        if self.is_strict:
            scheme, edges = scheme_of(self.labels), np.cumsum([0, *lengths])
            for sentence in scheme.ill_formed(best, edges):
                start, stop = edges[sentence : sentence + 2].tolist()
                best[start:stop] = scheme.best_path(scores, start, stop)
        return best

    def judge(self, comparison: Comparison) -> list[Outcome]:
        """As the CoNLL script counts. An unlabelled word is outside all entities, on both sides.

        A wrong entity is paired with a gold one that it overlaps, which changes no score but shows the confusion.
        """
        (right, found), pairs, near = comparison.column(self.name), comparison.pairs, comparison.near
        for ours, theirs in pairs.items():
            found[ours] = OUTSIDE if right[theirs] == UNLABELLED else found[ours]
        wanted = {range(first, last + 1): kind for kind, first, last in _entities(comparison.gold, right)}
        span_at, outcomes = {word: span for span in wanted for word in span}, []
        for kind, first, last in _entities(comparison.predicted, found):
            own = range(near[first], near[last] + 1)
            overlapped = own if first in pairs or last in pairs else ()
            span = next((span_at[word] for word in overlapped if span_at.get(word) in wanted), None)
            is_exact = span == own and first in pairs and last in pairs
            if span is None:
                outcomes.append(Outcome(own, None, kind))
            else:
                outcomes.append(Outcome(span, (gold := wanted.pop(span)), kind, is_exact and gold == kind))
        return outcomes + [Outcome(span, kind, None) for span, kind in wanted.items()]


def _entities(sentences: Sequence[Sentence], tags: list[str]) -> list[tuple[str, int, int]]:
    """Each one's kind, and its first and last word."""
    return [
        (kind or "entity", start + first, start + stop - 1)
        for sentence, start in zip(sentences, starts_of(sentences), strict=True)
        for kind, first, stop in find_entities(tags[start : start + len(sentence.words)])
    ]


def scheme_loss(logits: Tensor, targets: Tensor, lengths: Sequence[int], labels: Sequence[str]) -> Tensor:
    """The negative log-probability of the targets among all well-formed taggings, summed over the sentences.

    A word without a target may have any tag. This is the loss of a CRF whose transitions are the scheme's rules.
    """
    import torch
    from torch.nn.utils.rnn import pad_sequence

    chances = logits.float().softmax(-1).clamp(min=1e-20)
    fits = torch.nn.functional.one_hot(targets.clamp(min=0), len(labels)).bool() | (targets == IGNORED_LABEL)[:, None]
    sizes = [length for length in lengths if length]
    # The forward algorithm runs once, on all taggings and on the fitting ones: [steps, 2, sentences, labels].
    both = torch.stack([chances, chances * fits], dim=1).split(sizes)
    steps = pad_sequence(list(both), padding_value=1).transpose(1, 2)
    moves = chances.new_tensor(scheme_of(labels).penalties).clamp(min=_TRAINING_PENALTY).exp()
    with torch.autocast(logits.device.type, enabled=False):
        shares, totals, reaching = [], [], moves[-1, :-1]
        for step in steps.unbind():
            weights = reaching * step
            totals.append(weights.sum(-1, keepdim=True))
            shares.append(weights / totals[-1])
            reaching = shares[-1] @ moves[:-1, :-1]
        logs = torch.stack(totals).squeeze(-1).log().cumsum(0) + (torch.stack(shares) @ moves[:-1, -1]).log()
    everything, fitting = logs[[size - 1 for size in sizes], :, range(len(sizes))].unbind(1)
    return (everything - fitting).sum()

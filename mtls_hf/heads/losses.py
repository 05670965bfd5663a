"""The loss of each kind of head, summed over the words of sentences that lie end to end."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mtls_hf.errors import MTLSError
from mtls_hf.heads.base import IGNORED_LABEL, NEVER, Head
from mtls_hf.heads.entities import EntityHead
from mtls_hf.heads.lemmas import LemmaHead
from mtls_hf.heads.schemes import scheme_of
from mtls_hf.heads.trees import ARC_WIDTH, DISTANCE_EDGES, RELATION_WIDTH, Roles, TreeHead
from mtls_hf.model.settings import ModelSettings
from mtls_hf.text.lemma_rules import CASINGS, MOST_CANDIDATES

_WORD_LOSS_WEIGHT = 0.25  # beside the scheme's: enough that a word's own probabilities still mean something
_TRAINING_PENALTY = -10.0  # for breaking the scheme; mild, since training data has slips


def total_loss(
    heads: Sequence[Head], scores: Sequence[Tensor], targets: Tensor, lengths: list[int], settings: ModelSettings
) -> Tensor:
    """`targets` has the `sentence_targets` of each row, padded."""
    widths = [head.width for head in heads]
    is_word = targets[..., 0] > 0
    if targets.shape[-1] != 1 + sum(widths) or is_word.sum(1).tolist() != lengths:
        raise MTLSError("`targets` does not fit the words or the heads. Make it with `mtls_hf.training_examples`.")
    stored = targets[is_word][:, 1:].long()
    parts = torch.where(stored > 0, stored - 1, IGNORED_LABEL).split(widths, dim=1)
    cases = zip(heads, scores, parts, strict=True)
    return torch.stack([head_loss(head, own, part.squeeze(1), lengths, settings) for head, own, part in cases]).sum()


def head_loss(head: Head, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
    """`targets` is [words, the head's width], or [words] if that is 1."""
    if isinstance(head, LemmaHead):
        return _lemma_loss(head, scores, targets)
    if isinstance(head, TreeHead):
        return _tree_loss(scores, targets, lengths)
    by_word = F.cross_entropy(
        scores.float(), targets, ignore_index=IGNORED_LABEL, reduction="sum", label_smoothing=settings.label_smoothing
    )
    if isinstance(head, EntityHead) and head.is_strict and settings.use_scheme_loss and len(scores):
        return _WORD_LOSS_WEIGHT * by_word + scheme_loss(scores, targets, lengths, head.labels)
    return by_word


def scheme_loss(logits: Tensor, targets: Tensor, lengths: Sequence[int], labels: tuple[str, ...]) -> Tensor:
    """The negative log-probability of the targets among all well-formed taggings, summed over the sentences.

    A word without a target may have any tag. This is the loss of a CRF whose transitions are the scheme's rules.
    """
    chances = logits.float().softmax(-1).clamp(min=1e-20)
    fits = F.one_hot(targets.clamp(min=0), len(labels)).bool() | (targets == IGNORED_LABEL)[:, None]
    sizes = [length for length in lengths if length]
    # The forward algorithm runs once, on all taggings and on the fitting ones: [steps, 2, sentences, labels].
    steps = pad_sequence(list(torch.stack([chances, chances * fits], dim=1).split(sizes)), padding_value=1).transpose(
        1, 2
    )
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


def _lemma_loss(head: LemmaHead, scores: Tensor, targets: Tensor) -> Tensor:
    """Any rule that gives the lemma will do."""
    is_labelled = targets[:, 1] > 0
    scores, targets = scores[is_labelled].float(), targets[is_labelled]
    casing = F.cross_entropy(scores[:, : len(CASINGS)], targets[:, 0], ignore_index=IGNORED_LABEL, reduction="sum")
    rules = targets[:, 2:].clamp(min=0)
    merits = scores.gather(1, len(CASINGS) + rules) + scores.new_tensor(head.head_starts)[rules]
    chances = merits.masked_fill(targets[:, 2:] < 0, NEVER).log_softmax(-1)
    is_wrong = torch.arange(MOST_CANDIDATES, device=targets.device) >= targets[:, 1:2]
    return casing - chances.masked_fill(is_wrong, NEVER).logsumexp(-1).sum()


def _tree_loss(scores: Tensor, targets: Tensor, lengths: Sequence[int]) -> Tensor:
    roles, sizes = Roles.of(scores.float()), targets.new_tensor(lengths)
    rows, ahead = torch.repeat_interleave(sizes), targets[:, 1] - targets[:, 0]
    places = torch.arange(len(rows), device=rows.device) - (sizes.cumsum(0) - sizes)[rows]
    is_known = (targets[:, 0] >= 0) & (places + ahead >= 0) & (places + ahead < sizes[rows])
    arcs = _arc_scores(*(pad_sequence(list(role.split(list(lengths))), batch_first=True) for role in roles[:3]))
    is_padding = torch.arange(arcs.shape[-1], device=rows.device) >= sizes[rows, None]
    arcs = arcs[rows, places].masked_fill(is_padding, NEVER)
    answers = torch.stack([places + ahead, targets[:, 2]]).masked_fill(~is_known, IGNORED_LABEL)
    both = zip((arcs, _relation_scores(roles, ahead * is_known)), answers, strict=True)
    return torch.stack([F.cross_entropy(*pair, ignore_index=IGNORED_LABEL, reduction="sum") for pair in both]).sum()


def _arc_scores(child: Tensor, distance: Tensor, parent: Tensor) -> Tensor:  # -> [..., child, parent]
    places = torch.arange(child.shape[-2], device=child.device)
    steps = torch.bucketize(places - places[:, None], places.new_tensor(DISTANCE_EDGES), right=True)
    by_distance = distance.gather(-1, steps.expand(*child.shape[:-1], -1))
    return (child @ parent.transpose(-1, -2)).float() / math.sqrt(ARC_WIDTH) + by_distance


def _relation_scores(roles: Roles, ahead: Tensor) -> Tensor:  # -> [words, relations]
    parents = roles.relation_parent.index_select(0, torch.arange(len(ahead), device=ahead.device) + ahead)
    facts = torch.stack([ahead < 0, ahead == 0, ahead > 0, ahead.abs() == 1], dim=1)
    arcs = torch.cat([parents / math.sqrt(RELATION_WIDTH), facts], dim=1)
    return (roles.relation_child.unflatten(1, (-1, arcs.shape[1])) * arcs[:, None]).sum(-1)

"""Lemmas: a choice among the edit rules that fit a word, and of capitals."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtls_hf.heads.base import IGNORED_LABEL, Answers, Head
from mtls_hf.model.scaled import ScaledLinear
from mtls_hf.model.settings import ModelSettings
from mtls_hf.text.fields import Field
from mtls_hf.text.lemma_rules import CASINGS, MOST_CANDIDATES, RuleTable, lemma_hashes, unpack_hashes
from mtls_hf.text.sentence import UNLABELLED

# These are part of the saved format.
_HIDDEN = 96
_SCORE_PER_LETTER = 0.4  # a rule that matches a whole irregular word starts ahead, since it has few steps to learn in
_SCORE_IF_KNOWN = 4.0  # for a result that is a lemma of the training data, and again for ending like one
_NEVER = -1e4


@lru_cache(maxsize=4)
def _table(labels: tuple[str, ...]) -> tuple[RuleTable, list[float]]:
    """With each rule's head start."""
    table = RuleTable(labels)
    return table, [_SCORE_PER_LETTER * rule.matched_letters for rule in table.rules]


@lru_cache(maxsize=4)
def _familiarity(labels: tuple[str, ...], hashes: str) -> Callable[[str], list[float]]:
    """For a word's candidates. Training does without it, since there every right lemma is a known one."""
    table, known = _table(labels)[0], unpack_hashes(hashes)

    @lru_cache(maxsize=2**16)
    def scores(word: str) -> list[float]:
        results = (lemma_hashes(table.rules[rule].apply(word, 0)) for rule in table.candidates(word))
        found = [_SCORE_IF_KNOWN * len(known.intersection(result)) for result in results]
        return found + [0] * (MOST_CANDIDATES - len(found))

    return scores


class LemmaNetwork(nn.Module):
    def __init__(self, settings: ModelSettings, rules: int) -> None:
        super().__init__()
        self.hidden = ScaledLinear(settings.output_size, _HIDDEN, settings.head_rate_scale)
        self.casing = ScaledLinear(_HIDDEN, len(CASINGS), settings.head_rate_scale, std=0.02)
        self.by_label = ScaledLinear(_HIDDEN, rules, settings.head_rate_scale, std=0.02)

    def forward(self, words: Tensor) -> Tensor:
        hidden = F.gelu(self.hidden(words))
        return torch.cat([self.casing(hidden), self.by_label(hidden)], dim=-1)


class LemmaHead(Head):
    """Its labels are rules. A word's targets are its casing, how many rules are right, and those before the others."""

    kind, width = "lemmas", 2 + MOST_CANDIDATES

    def __init__(self, field: Field, labels: Sequence[str], hashes: str) -> None:
        super().__init__(field, labels)
        self.hashes = hashes  # from `learn_hashes`

    def network(self, settings: ModelSettings) -> nn.Module:
        return LemmaNetwork(settings, len(self.labels))

    def targets(self, words: Sequence[str], columns: Mapping[str, Sequence[str]]) -> list[list[int]]:
        table, rows = _table(self.labels)[0], []
        for word, lemma in zip(words, columns[self.name], strict=True):
            right, casing = ((), None) if lemma == UNLABELLED else table.ways_to(word, lemma)
            wrong = [rule for rule in table.candidates(word) if rule not in right]
            row = [IGNORED_LABEL if casing is None else casing, len(right), *right, *wrong] if right else []
            rows.append(_padded(row, self.width))
        return rows

    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        """Any rule that gives the lemma will do."""
        is_labelled = targets[:, 1] > 0
        scores, targets = scores[is_labelled].float(), targets[is_labelled]
        casing = F.cross_entropy(scores[:, : len(CASINGS)], targets[:, 0], ignore_index=IGNORED_LABEL, reduction="sum")
        chances = self._log_chances(scores, targets[:, 2:])
        is_wrong = torch.arange(MOST_CANDIDATES, device=targets.device) >= targets[:, 1:2]
        return casing - chances.masked_fill(is_wrong, _NEVER).logsumexp(-1).sum()

    def answer(self, scores: Tensor, sentences: Sequence[Sequence[str]]) -> Answers:
        table, words = _table(self.labels)[0], [word for sentence in sentences for word in sentence]
        rows = [_padded(table.candidates(word), MOST_CANDIDATES) for word in words]
        candidates = torch.tensor(rows, dtype=torch.long).view(-1, MOST_CANDIDATES)
        familiarity = torch.tensor(list(map(_familiarity(self.labels, self.hashes), words))).view_as(candidates)
        chances, best = (self._log_chances(scores, candidates) + familiarity).softmax(-1).max(-1, keepdim=True)
        rules, casings = candidates.gather(1, best).flatten().tolist(), scores[:, : len(CASINGS)].argmax(-1).tolist()
        lemmas = [table.rules[rule].apply(*case) for rule, *case in zip(rules, words, casings, strict=True)]
        return Answers({self.name: lemmas}, chances.flatten().tolist())

    def _log_chances(self, scores: Tensor, candidates: Tensor) -> Tensor:
        rules = candidates.clamp(min=0)
        own = scores.gather(1, len(CASINGS) + rules) + scores.new_tensor(_table(self.labels)[1])[rules]
        return own.masked_fill(candidates < 0, _NEVER).log_softmax(-1)


def _padded(numbers: Sequence[int], width: int) -> list[int]:
    return [*numbers, *[IGNORED_LABEL] * (width - len(numbers))]

"""All of a model's heads together: one array of targets, one loss, and one set of answers."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mtls_hf.errors import MTLSError
from mtls_hf.heads.base import IGNORED_LABEL, Answers, Head
from mtls_hf.model.settings import ModelSettings
from mtls_hf.text.sentence import UNLABELLED, Sentence


class Networks(nn.Module):
    """Not a ModuleList, which an adapter cannot save."""

    def __init__(self, networks: Iterable[nn.Module]) -> None:
        super().__init__()
        for index, network in enumerate(networks):
            self.add_module(str(index), network)

    def forward(self, words: Tensor) -> list[Tensor]:
        return [network(words) for network in self.children()]


def sentence_targets(heads: Sequence[Head], sentence: Sentence) -> np.ndarray:
    """[words, 1 + the heads' widths]. Zeros are padding, so a word opens with 1 and each target is one higher."""
    blank = [UNLABELLED] * len(sentence.words)
    columns = {name: sentence.fields.get(name, blank) for head in heads for name in head.columns}
    columns[heads[0].columns[0]] = sentence.tags
    parts = [np.array(head.targets(sentence.words, columns), np.int32).reshape(-1, head.width) for head in heads]
    return np.maximum(0, 1 + np.concatenate([np.zeros((len(blank), 1), np.int32), *parts], axis=1))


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
    return torch.stack([head.loss(own, part.squeeze(1), lengths, settings) for head, own, part in cases]).sum()


def all_answers(heads: Sequence[Head], scores: Sequence[Tensor], sentences: Sequence[Sequence[str]]) -> Answers:
    """Every head's columns, with the first head's chances."""
    answers = [head.answer(own.float().cpu(), sentences) for head, own in zip(heads, scores, strict=True)]
    return Answers({name: values for answer in answers for name, values in answer.columns.items()}, answers[0].chances)

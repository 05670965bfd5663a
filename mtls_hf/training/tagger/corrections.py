"""Teaches a tagger a few corrected sentences by the least change, since ordinary training on them makes it forget.

Only the words that it gets wrong have a loss, and the run ends when it gets them right. A second loss holds its other
answers still, also in invented sentences that put the same words in other places.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtls_hf.encode.rows import pad_arrays
from mtls_hf.encode.windows import Window, cut_windows, group_by_length
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import head_columns, sentence_targets, total_loss
from mtls_hf.heads.tags import TagHead
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training.engine import loop
from mtls_hf.training.tagger.batches import CPU_TRAINING_POSITIONS, trained_parameters, window_targets

_INVENTED_WORDS, _MOST_INVENTED_SETS = 3000, 6
_CORRECTED_WORD_REPEATS = 4  # in invented sentences, since those words move most
_PATIENT_STEPS = 30  # if most mistakes remain after these, the tagger is held less firmly
_NEW_LABEL_FREEDOM = 0.1
_SURE = 0.95
_SURE_ENOUGH = 0.7  # a correction with this score is pushed no further
_TOLERATED_SHARE = 0.1  # the last few contradict what the tagger has learned, and would cost most


def find_mistakes(heads: Sequence[Head], gold: Sentence, answer: Sentence) -> np.ndarray:
    """[words, heads]"""
    truth, found = head_columns(heads, gold), answer.fields
    by_column = {
        name: [right not in (UNLABELLED, value) for right, value in zip(cells, found[name], strict=True)]
        for name, cells in truth.items()
    }
    return np.stack([np.any([by_column[name] for name in head.columns], axis=0) for head in heads], axis=1)


class _Held(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.strays = 0  # sure answers that have not held, since this was last reset

    def scores(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        self.eval()  # dropout would move the answers that are to stay
        vectors = self.model.mtls(**inputs, return_dict=True).last_hidden_state[inputs["piece_counts"] > 0]
        return [network(vectors) for network in self.model.head_networks]

    def forward(
        self, inputs: dict[str, Tensor], old: dict[int, Tensor], count: int, targets: Tensor | None = None
    ) -> Tensor:
        """`old` has each tag head's former probabilities, which are zeros for a word that may change."""
        config, scores = self.model.config, self.scores(inputs)
        losses = [F.kl_div(scores[head].float().log_softmax(1), old[head], reduction="sum") for head in old]
        for head, chances in old.items():
            self.strays += int(((scores[head].argmax(1) != chances.argmax(1)) & (chances.amax(1) > _SURE)).sum())
        if targets is not None:
            lengths = (inputs["piece_counts"] > 0).sum(1).tolist()
            losses.append(total_loss(config.all_heads, scores, targets, lengths, config))
        return sum(losses, 0 * scores[0].sum()) / count


def _freedom(tagger: Tagger, new_labels: list[list[str]]) -> dict[nn.Parameter, Tensor]:
    """The share of each step that the rows of the spelling table, and those of new labels, may take."""
    if (spelling := getattr(tagger.model.mtls.context, "spelling", None)) is None:
        return {}
    # A row that has grown in training belongs to something frequent, on which many other answers rest.
    sizes = spelling.table.detach().norm(dim=1, keepdim=True)
    freedom = {spelling.table: (sizes.median() / sizes).clamp(max=1) ** 2}
    for head, network, labels in zip(tagger.heads, tagger.model.head_networks, new_labels, strict=True):
        is_new = _NEW_LABEL_FREEDOM * sizes.new_tensor([label in labels for label in head.labels])
        for weight in getattr(network, "by_label", network).parameters() if labels else ():
            freedom[weight] = is_new.repeat_interleave(len(weight) // len(is_new)).view(-1, *[1] * (weight.ndim - 1))
    return freedom


class Corrections:
    """`known` has the words that the tagger was trained on, if that is known. `new_labels` are by head."""

    def __init__(
        self, tagger: Tagger, examples: list[Sentence], known: Lookup | None, new_labels: list[list[str]], seed: int
    ) -> None:
        self.tagger, self.examples, self.known, self.random = tagger, examples, known, Random(seed)
        self.module, self._answers = _Held(tagger.model), self._annotate()
        self.mistakes = self._mistakes(self._answers)
        self.count = int(sum(map(np.sum, self.mistakes)))
        self._words = sum(len(example.words) for example in examples)
        self._groups, self._real = self._prepare(
            [Sentence(one.words, [UNLABELLED] * len(one.words)) for one in examples], [~own for own in self.mistakes]
        )
        sets = min(_MOST_INVENTED_SETS, math.ceil(_INVENTED_WORDS / self._words))
        self._invented = [self._prepare(*self._invent())[1] for _ in range(sets)]
        self._freedom = _freedom(tagger, new_labels)
        self.parameters = list(self._freedom) or trained_parameters(tagger.model)

    def batches(self, step: int) -> list[loop.Batch]:
        """Every process gets all, since they are few."""
        self.module.strays, left = 0, 0
        self._before = [weight.detach().clone() for weight in self._freedom]
        heads, answers, targets = self.tagger.heads, self._annotate(), list[np.ndarray]()
        for example, answer, was_wrong in zip(self.examples, answers, self.mistakes, strict=True):
            is_unsure = np.array([answer.scores[head.name] for head in heads]).T < _SURE_ENOUGH
            is_wrong = find_mistakes(heads, example, answer)
            is_taught, left = is_wrong | (was_wrong & is_unsure), left + is_wrong.sum()
            own = sentence_targets(heads, example)
            own[:, 1:] *= is_taught.repeat([head.width for head in heads], axis=1)
            targets += window_targets(own, self._windows(example.words))
        padded = (torch.from_numpy(pad_arrays([targets[i] for i in group], at_least=1)) for group in self._groups)
        real = [batch | {"targets": own} for batch, own in zip(self._real, padded, strict=True)]
        self._is_stuck = step >= _PATIENT_STEPS and 2 * left > self.count
        return real if self._is_stuck else [*real, *self._invented[step % len(self._invented)]]

    def finish_step(self) -> bool:
        """Whether the corrections are learned, and the other answers have held."""
        for (weight, freedom), before in zip(self._freedom.items(), self._before, strict=True):
            weight.data.lerp_(before, 1 - (freedom.sqrt() if self._is_stuck else freedom))
        return self.module.strays + self.count_left() <= _TOLERATED_SHARE * self.count

    def count_left(self) -> int:
        return int(sum(map(np.sum, self._mistakes(self._annotate()))))

    def _annotate(self) -> list[Sentence]:
        return self.tagger.annotate([example.words for example in self.examples], with_scores=True)

    def _mistakes(self, answers: list[Sentence]) -> list[np.ndarray]:
        heads = self.tagger.heads
        return [find_mistakes(heads, *pair) for pair in zip(self.examples, answers, strict=True)]

    def _windows(self, words: list[str]) -> list[Window]:
        return list(cut_windows(self.tagger.processor.word_tokenizer, words, self.tagger.model.config.position_limit))

    def _invent(self) -> tuple[list[Sentence], list[np.ndarray]]:
        """The sentences with each word swapped for another that had its tag, and which of the words are held.

        A word that always gets the same correction, again and again or as a new word, has that tag here too.
        """
        by_tag: defaultdict[str, list[str]] = defaultdict(list)
        verdicts: defaultdict[str, list[str]] = defaultdict(list)
        for example, answer in zip(self.examples, self._answers, strict=True):
            for word, right, tag in zip(answer.words, example.tags, answer.tags, strict=True):
                verdicts[word].append(correction := UNLABELLED if right == tag else right)
                by_tag[tag] += [word] * (_CORRECTED_WORD_REPEATS if correction else 1)
        settled = {
            word: own[0]
            for word, own in verdicts.items()
            if len(set(own)) == 1 and (len(own) > 1 or (self.known and not self.known.knows(word)))
        }
        invented = [[self.random.choice(by_tag[tag]) for tag in answer.tags] for answer in self._answers]
        sentences = [Sentence(words, [settled.get(word, UNLABELLED) for word in words]) for words in invented]
        return sentences, [np.ones((len(words), len(self.tagger.heads)), bool) for words in invented]

    @torch.no_grad()
    def _prepare(self, sentences: list[Sentence], held: list[np.ndarray]) -> tuple[list[list[int]], list[loop.Batch]]:
        """Groups of the sentences' windows, and a batch for each. A word with a tag is held to that."""
        tagger, windows, masks = self.tagger, [], list[np.ndarray]()
        ids = {label: number for number, label in enumerate(tagger.labels, 1)}
        for sentence, is_held in zip(sentences, held, strict=True):
            windows += (own := self._windows(sentence.words))
            tags = [ids.get(tag, 0) for tag in sentence.tags]
            masks += (rows[:, 1:] for rows in window_targets(np.column_stack([tags, is_held, tags]), own))
        groups, batches = list(group_by_length(windows, CPU_TRAINING_POSITIONS)), []
        config, device = tagger.model.config, tagger.model.device
        for group in groups:
            inputs = {k: v.to(device) for k, v in tagger.encoder.inputs([windows[i] for i in group])[0].items()}
            if config.freeze_backbone and config.num_hidden_layers and "backbone_states" not in inputs:
                names = "input_ids", "attention_mask", "piece_counts"
                inputs["backbone_states"] = tagger.model.mtls.frozen_states(*(inputs[name] for name in names))
            scores = self.module.scores(inputs)
            mask = torch.from_numpy(np.concatenate([masks[index] for index in group])).to(device)
            heads = (index for index, head in enumerate(tagger.heads) if isinstance(head, TagHead))
            old = {index: scores[index].float().softmax(1) * mask[:, index, None] for index in heads}
            if 0 in old:
                given = F.one_hot(mask[:, -1], 1 + len(ids))
                old[0] = old[0] * given[:, :1] + given[:, 1:]
            batches.append({"inputs": inputs, "old": old, "count": max(1, self.count)})
        return groups, batches

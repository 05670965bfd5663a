"""Teaches a tagger a few corrected sentences by the least change.

Only the words that it gets wrong have a loss, and the run ends when it gets them right. A second loss holds every other
choice of every head still, also in invented sentences that put the same words in other places.
"""

from __future__ import annotations

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtls_hf.encode.rows import pad_arrays
from mtls_hf.encode.windows import Window, cut_windows, group_by_length
from mtls_hf.evaluation.running_text import split_anew
from mtls_hf.heads.base import Head
from mtls_hf.heads.networks import by_label
from mtls_hf.heads.several import joined_columns, sentence_targets, split_targets, total_loss
from mtls_hf.split.splitter import Splitter
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training.engine.loop import Batch, Job
from mtls_hf.training.planning.head_choice import grow_heads
from mtls_hf.training.tagger.batches import CPU_TRAINING_POSITIONS, window_targets
from mtls_hf.training.tagger.stages import Stage

if TYPE_CHECKING:
    from mtls_hf.training.tagger.run import Run

logger = logging.getLogger(__name__)

_INVENTED_WORDS, _MOST_INVENTED_SETS, _FEWEST_WORDS_IN_A_SET = 3000, 6, 100
_CORRECTED_WORD_REPEATS = 4  # in invented sentences, since those words move most
_PATIENT_STEPS = 50  # if most mistakes remain after these, the tagger is held less firmly
# Taggers heed their spelling very unequally, so its steps grow while too many mistakes remain.
# The last ones get no such help, since forcing those spoils more other answers than it mends.
_STEPS_BEFORE_HASTE, _SHARE_TO_HASTEN, _GROWTH, _MOST_HASTE = 20, 0.33, 1.2, 20.0
_NEW_LABEL_MARGIN = 6.0  # so wide that only words much like the corrected ones come to cross it
_VARIED_SHARE = 0.7
_WORDS_TO_GENERALISE = 3  # so many corrected words must share an ending, for its row to move freely
_SURE, _NEGLIGIBLE, _RISE_WEIGHT = 0.95, 0.01, 0.1
_SURE_ENOUGH = 0.7  # a correction with this score is pushed no further
_TOLERATED_SHARE = 0.1  # the last few contradict what the tagger has learned, and would cost most
TIPPED_RIGHT, TIPPED_WRONG = 1, 2
_BEYOND_ROUNDING = 0.55


@dataclass(frozen=True, kw_only=True)
class CorrectionStage(Stage):
    name = "correcting"

    mistakes: int
    likes: list[dict[str, str]]  # for each head, the label that it gives in place of each right one
    rounding: np.ndarray  # [words, heads]: where 8-bit integers tip a close call, so that the user saw another answer

    def prepare(self, run: Run, heads: list[Head]) -> None:
        # They may be unrelated sentences, or a running text, in which a backbone reads across their ends.
        splitter, sentences = run.tagger.splitter, run.material.train
        if not (_splits_right(splitter, sentences) or all(_splits_right(splitter, [one]) for one in sentences)):
            run.teach_splitter()
        grow_heads(run.tagger.model, heads, _NEW_LABEL_MARGIN, self.likes)
        run.store("corrected", [example.words for example in self.examples])

    def job(self, run: Run) -> Job:
        job = super().job(run)
        if not self.mistakes:
            return job
        state = _Corrections(run, self.examples, self.rounding, self.recipe.steps, self.seed)
        job = replace(job, module=state.module, batches=state.batches, finish_step=state.finish_step)
        return replace(job, parameters=list(state.freedom) or job.parameters, prefers_last=True, rate_shares={})

    def describe(self, layers: int) -> str:
        if not self.mistakes:
            return "The tagger gives all of these labels already, so they teach it nothing. --epochs trains anyway."
        return (
            f"Correcting the tagger by the least change, in up to {self.recipe.steps:,} steps. "
            "--epochs trains all of it on these sentences instead, which can make it forget."
        )

    def record(self, run: Run) -> dict[str, Any]:
        left = _count(_judge(run.tagger, self.examples, self.rounding)[1])
        if 2 * left > self.mistakes:
            logger.warning("Most corrections were not learned. Train on all your sentences, or give --epochs.")
        return super().record(run) | {"corrections": {"mistakes": self.mistakes, "left": left}}


def _splits_right(splitter: Splitter, sentences: list[Sentence]) -> bool:
    split = split_anew(splitter, sentences)
    return split.word_f1 == split.sentence_f1 == 100


def _judge(
    tagger: Tagger, examples: list[Sentence], rounding: np.ndarray
) -> tuple[Sequence[Sentence], list[np.ndarray]]:
    """The tagger's answers, and for each sentence which of them are wrong, as [words, heads]."""
    answers, heads = list(tagger.annotate([example.words for example in examples], with_scores=True)), tagger.heads
    gold, found = joined_columns(heads, examples), joined_columns(heads, answers)
    chances = np.array([[score for one in answers for score in one.scores[head.name]] for head in heads]).T
    is_wrong = np.stack([head.mistakes(gold, found) for head in heads], axis=1)
    is_wrong = np.where((chances < _BEYOND_ROUNDING) & (rounding > 0), rounding == TIPPED_WRONG, is_wrong)
    return answers, np.split(is_wrong, np.cumsum([len(one.words) for one in examples])[:-1])


def _count(mistakes: list[np.ndarray]) -> int:
    return int(sum(map(np.sum, mistakes)))


class _Held(nn.Module):
    def __init__(self, model: Any, count: int, has_new_labels: bool) -> None:
        super().__init__()
        self.model, self.count, self.has_new_labels = model, count, has_new_labels
        self.strays = 0  # sure answers that have not held, since this was last reset

    def scores(self, inputs: dict[str, Tensor]) -> tuple[list[Tensor], list[int]]:
        self.eval()  # dropout would move the answers that are to stay
        is_word = inputs["piece_counts"] > 0
        vectors = self.model.mtls(**inputs, return_dict=True).last_hidden_state[is_word]
        return [network(vectors) for network in self.model.head_networks], is_word.sum(1).tolist()

    def forward(
        self, inputs: dict[str, Tensor], answers: Tensor, old: list[Tensor], targets: Tensor | None = None
    ) -> Tensor:
        """`old` has the former probabilities of each choice, which are zeros for a word that may change."""
        config, (scores, lengths) = self.model.config, self.scores(inputs)
        heads = config.all_heads
        loss: Any = 0 if targets is None else total_loss(heads, scores, targets, lengths, config)
        cases = zip(heads, scores, split_targets(heads, answers, lengths), strict=True)
        choices = (logits for head, own, given in cases for logits in head.choices(own, given, lengths))
        for logits, chances in zip(choices, old, strict=True):
            now, (was, answer) = logits.log_softmax(1), chances.max(1)
            loss = loss + F.kl_div(now, chances, reduction="sum")
            if self.has_new_labels:  # one that comes near here would win in some other word
                was_negligible = (chances < _NEGLIGIBLE) & (was > 0)[:, None]
                rise = (now - math.log(_NEGLIGIBLE)).relu() * was_negligible
                loss = loss + _RISE_WEIGHT * rise.square().sum()
                has_strayed = now.gather(1, answer[:, None])[:, 0].exp() < _SURE_ENOUGH
            else:
                has_strayed = logits.argmax(1) != answer
            self.strays += int((has_strayed & (was > _SURE)).sum())
        return loss / self.count


class _Corrections:
    def __init__(self, run: Run, examples: list[Sentence], rounding: np.ndarray, steps: int, seed: int) -> None:
        self._judge = partial(_judge, run.tagger, examples, rounding)
        self.tagger, self.examples, self.known, self.random = run.tagger, examples, run.material.known, Random(seed)
        self.heads, (self._answers, self.mistakes) = run.tagger.heads, self._judge()
        self.count, self._latest = _count(self.mistakes), (self._answers, self.mistakes)
        self.freedom = self._freedom(run.old_heads)
        self._steps, self._fewest_wrong, self._haste = steps, self.count, 1.0
        self._best = [weight.detach().clone() for weight in self.freedom]
        self._has_new_labels = any(a.labels != b.labels for a, b in zip(run.old_heads, self.heads, strict=True))
        self.module = _Held(run.tagger.model, max(1, self.count), self._has_new_labels)
        self._groups, self._real = self._prepare(self._answers, [~own for own in self.mistakes])
        words = sum(len(one.words) for one in examples)
        frames, (swaps, settled) = [*self._answers] * math.ceil(_FEWEST_WORDS_IN_A_SET / words), self._survey()
        self._invented, self._letters = [], "".join(word for one in examples for word in one.words if word.isalpha())
        for number in range(min(_MOST_INVENTED_SETS, math.ceil(_INVENTED_WORDS / words))):
            sentences = [[self._varied(self.random.choice(swaps[tag])) for tag in frame.tags] for frame in frames]
            run.store(f"invented {number}", sentences)
            self._invented.append(self._prepare_invented(sentences, settled))

    def _varied(self, word: str) -> str:
        """Often with another beginning, if there are new labels. Words that only look alike must not get those."""
        if not (self._has_new_labels and word.isalpha() and self.random.random() < _VARIED_SHARE):
            return word
        start = "".join(self.random.choices(self._letters, k=self.random.randint(1, len(word))))
        return (start.capitalize() if word[0].isupper() else start.lower()) + word[len(start) :]

    def _freedom(self, old_heads: list[Head]) -> dict[nn.Parameter, Tensor]:
        """The share of each step that the corrected words' rows of the spelling table, and new labels', may take."""
        model = self.tagger.model
        if (spelling := getattr(model.mtls.context, "spelling", None)) is None:
            return {}
        pairs = zip(self.examples, self.mistakes, strict=True)
        words = {one.words[place] for one, is_wrong in pairs for place in is_wrong.nonzero()[0]}
        rows = torch.from_numpy(self.tagger.processor.word_tokenizer.spelling(words) % len(spelling.table)).long()
        # A row that has grown in training belongs to something frequent, on which many other answers rest.
        sizes = spelling.table.detach().norm(dim=1, keepdim=True)
        unseen = sizes.median().clamp(min=spelling.first_spread * spelling.table.shape[1] ** 0.5)  # before any decay
        rarity = (unseen / sizes).clamp(max=1)
        votes = rows.ravel().bincount(minlength=len(sizes))[:, None].to(sizes) / _WORDS_TO_GENERALISE
        self._table = spelling.table
        self._last_resort = rarity  # for a stuck run, which has no new labels and so trains only the table
        freedom = {spelling.table: (rarity * votes.clamp(max=1)) ** 2}
        freedom[spelling.table][rows[:, 0]] = rarity[rows[:, 0]]  # those of the whole words
        for old, head, network in zip(old_heads, self.heads, model.head_networks, strict=True):
            is_new = sizes.new_tensor(np.isin(head.labels, old.labels, invert=True))
            for weight in by_label(network).parameters() if is_new.any() else ():
                by_row = is_new.repeat_interleave(len(weight) // len(is_new))
                freedom[weight] = by_row.view(-1, *[1] * (weight.ndim - 1))
        return freedom

    def batches(self, step: int) -> list[Batch]:
        """Every process gets all, since they are few."""
        self.module.strays, self._before = 0, [weight.detach().clone() for weight in self.freedom]
        answers, mistakes = self._latest
        taught = []
        for answer, is_wrong, was_wrong in zip(answers, mistakes, self.mistakes, strict=True):
            is_unsure = np.array([answer.scores[head.name] for head in self.heads]).T < _SURE_ENOUGH
            taught.append(is_wrong | (was_wrong & is_unsure))
        targets = self._targets(self.examples, self._groups, taught)
        real = [batch | {"targets": own} for batch, own in zip(self._real, targets, strict=True)]
        self._is_stuck = step >= _PATIENT_STEPS and not self._has_new_labels and 2 * _count(mistakes) > self.count
        self._is_last_step = step + 1 == self._steps
        is_behind = step >= _STEPS_BEFORE_HASTE and _count(mistakes) > _SHARE_TO_HASTEN * self.count
        self._haste = min(_GROWTH * self._haste, _MOST_HASTE) if is_behind else max(self._haste / _GROWTH, 1.0)
        return real if self._is_stuck else [*real, *self._invented[step % len(self._invented)]]

    def finish_step(self) -> bool:
        """Whether the corrections are learned, and the other answers have held."""
        for (weight, freedom), before in zip(self.freedom.items(), self._before, strict=True):
            haste = self._haste if weight is self._table else 1
            share = self._last_resort if self._is_stuck else haste * freedom
            weight.data.lerp_(before, 1 - share)
        self._latest = self._judge()
        wrong = _count(self._latest[1])
        if wrong < self._fewest_wrong:
            self._fewest_wrong, self._best = wrong, [weight.detach().clone() for weight in self.freedom]
        if self._is_last_step and wrong > self._fewest_wrong - (wrong == self.count):  # the later steps only did harm
            for weight, best in zip(self.freedom, self._best, strict=True):
                weight.data.copy_(best)
        # A step without the invented sentences has not shown that they hold.
        return not self._is_stuck and self.module.strays + wrong <= _TOLERATED_SHARE * self.count

    def _windows(self, sentence: Sentence) -> list[Window]:
        tagger = self.tagger
        return list(cut_windows(tagger.processor.word_tokenizer, sentence.words, tagger.model.config.position_limit))

    def _by_window(self, sentences: Sequence[Sentence], rows: list[np.ndarray]) -> list[np.ndarray]:
        return [
            part for one, own in zip(sentences, rows, strict=True) for part in window_targets(own, self._windows(one))
        ]

    def _targets(
        self, sentences: Sequence[Sentence], groups: list[list[int]], kept: list[np.ndarray] | None = None
    ) -> list[Tensor]:
        """Those of each batch. `kept` is [words, heads] for each sentence."""
        rows = [sentence_targets(self.heads, sentence) for sentence in sentences]
        for own, is_kept in zip(rows, kept or (), strict=False):
            own[:, 1:] *= is_kept.repeat([head.width for head in self.heads], axis=1)
        rows, device = self._by_window(sentences, rows), self.tagger.model.device
        return [torch.from_numpy(pad_arrays([rows[i] for i in group], at_least=1)).to(device) for group in groups]

    def _survey(self) -> tuple[dict[str, list[str]], dict[tuple[str, str], str]]:
        """The words that had each tag, and the corrections that a word always gets: repeatedly, or as a new word."""
        by_tag: defaultdict[str, list[str]] = defaultdict(list)
        verdicts: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for example, answer, mistakes in zip(self.examples, self._answers, self.mistakes, strict=True):
            for place, (word, tag) in enumerate(zip(example.words, answer.tags, strict=True)):
                by_tag[tag] += [word] * (_CORRECTED_WORD_REPEATS if mistakes[place].any() else 1)
                for head, is_wrong in zip(self.heads, mistakes[place], strict=True):
                    verdicts[word, head.name].append(example.fields[head.columns[0]][place] if is_wrong else UNLABELLED)
        return by_tag, {
            (word, name): own[0]
            for (word, name), own in verdicts.items()
            if own[0] and len(set(own)) == 1 and (len(own) > 1 or (self.known and not self.known.knows(word)))
        }

    def _prepare_invented(self, sentences: list[list[str]], settled: dict[tuple[str, str], str]) -> list[Batch]:
        """A `settled` tag holds in these places too. A settled lemma or arc is free here."""
        answers, held = self.tagger.annotate(sentences), []
        for answer in answers:
            held.append(np.array([[(word, head.name) not in settled for head in self.heads] for word in answer.words]))
            for name in (head.name for head in self.heads if head.is_tag):
                pairs = zip(answer.words, answer.fields[name], strict=True)
                answer.fields[name] = [settled.get((word, name), tag) for word, tag in pairs]
            answer.tags = answer.fields[self.heads[0].columns[0]]
        return self._prepare(answers, held, teaches_tags=True)[1]

    @torch.no_grad()
    def _prepare(
        self, answers: Sequence[Sentence], held: list[np.ndarray], teaches_tags: bool = False
    ) -> tuple[list[list[int]], list[Batch]]:
        """Groups of the sentences' windows, and for each a batch that keeps the `held` answers as likely as now."""
        windows, device = [window for one in answers for window in self._windows(one)], self.tagger.model.device
        groups, batches = list(group_by_length(windows, CPU_TRAINING_POSITIONS)), []
        masks = self._by_window(answers, [np.pad(own, ((0, 0), (1, 0))) for own in held])
        for group, given in zip(groups, self._targets(answers, groups), strict=True):
            inputs = {k: v.to(device) for k, v in self.tagger.encoder.inputs([windows[i] for i in group])[0].items()}
            is_held = torch.from_numpy(np.concatenate([masks[index][:, 1:] for index in group])).to(device)
            (scores, lengths), old = self.module.scores(inputs), []
            parts = split_targets(self.heads, given, lengths)
            for number, (head, tags) in enumerate(zip(self.heads, parts, strict=True)):
                for logits in head.choices(scores[number], tags, lengths):
                    taught = tags == tags.new_tensor(range(logits.shape[1])) if teaches_tags and head.is_tag else 0.0
                    old.append(torch.where(is_held[:, number, None], logits.softmax(1), taught))
            batches.append({"inputs": inputs, "answers": given, "old": old})
        return groups, batches

"""The steps of training on several languages: which sentences each has, and their batch."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor

from mtls_hf.encode.windows import Window, windows_of
from mtls_hf.encode.word_encoder import WordEncoder
from mtls_hf.encode.words import WordTokenizer
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import sentence_targets
from mtls_hf.render.patches import PATCH_PIXELS
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.engine.hardware import own_share
from mtls_hf.training.engine.loop import Batch
from mtls_hf.training.engine.sampler import LENGTH_JITTER, labelled_examples, random_for
from mtls_hf.training.languages.network import ANY_LANGUAGE, WITHOUT_LETTERS, Group
from mtls_hf.training.tagger.batches import window_targets

_GROUPS_PER_STEP, _FEWEST_GROUP_WORDS = 12, 40
# How often a group is shown as any language, with its letters and without. Few languages have names, so those must
# carry over to the others, and are also shown as one of them.
_DISGUISES, _DISGUISES_OF_NAMES = (0.08, 0.16, 0.0), (0.1, 0.35, 0.25)
_WEIGHT_OF_NAMES = 4  # as if they had so many fields, since the languages without names depend on them


class WordTable:
    """Each distinct word, drawn and hashed once."""

    def __init__(self, tokenizer: WordTokenizer, words: Sequence[str]) -> None:
        self.numbers = {word: number for number, word in enumerate(words)}
        self.sizes = np.array([len(tokenizer.piece_ids(word)) for word in words])
        self._spelling, drawn = tokenizer.spelling(words), list(map(tokenizer.renderer.patches, words))
        patches: dict[bytes, int] = {}
        self._patch_ids = np.array([patches.setdefault(patch, len(patches)) for own in drawn for patch in own])
        self._patches = np.frombuffer(b"".join(patches), np.uint8).reshape(-1, PATCH_PIXELS)
        self._counts = np.array(list(map(len, drawn)))
        self._starts = self._counts.cumsum() - self._counts

    def letters(self, numbers: np.ndarray) -> dict[str, Tensor]:
        """The distinct patches, those of each distinct word, which word each given one is, and its spelling."""
        distinct, words = np.unique(numbers, return_inverse=True)
        counts = self._counts[distinct]
        places = np.arange(counts.sum()) + (self._starts[distinct] - counts.cumsum() + counts).repeat(counts)
        patches, patch_ids = np.unique(self._patch_ids[places], return_inverse=True)
        arrays = {"patches": self._patches[patches], "patch_ids": patch_ids, "patch_counts": counts, "words": words}
        return {name: torch.from_numpy(own) for name, own in (arrays | {"spelling": self._spelling[numbers]}).items()}


class _Row(NamedTuple):
    window: Window
    numbers: np.ndarray
    targets: np.ndarray


class _Source(NamedTuple):
    language: int
    heads: list[Head]
    rows: list[_Row]
    lengths: np.ndarray


class Steps:
    """A step has a few groups, each of one source, and all its sentences are about as long."""

    def __init__(
        self, languages: Sequence[Sequence[Material]], encoder: WordEncoder, steps_per_epoch: int, seed: int
    ) -> None:
        self._encoder, self._steps_per_epoch, self._seed, self._languages = (
            encoder,
            steps_per_epoch,
            seed,
            len(languages),
        )
        words = (word for parts in languages for part in parts for one in part.train for word in one.words)
        self._table = WordTable(encoder.processor.word_tokenizer, list(dict.fromkeys(words)))
        self._sources = [self._source(number, part) for number, parts in enumerate(languages) for part in parts]
        self._epoch = lru_cache(maxsize=1)(self._shuffle)

    def _source(self, language: int, part: Material) -> _Source:
        rows, limit = [], self._encoder.model.config.position_limit
        for example in labelled_examples(part.train):
            sizes = self._table.sizes[[self._table.numbers[word] for word in example.words]]
            windows = list(windows_of(example.words, sizes.tolist(), limit))
            for window, targets in zip(
                windows, window_targets(sentence_targets(part.heads, example), windows), strict=True
            ):
                rows.append(_Row(window, np.array([self._table.numbers[word] for word in window.words]), targets))
        return _Source(language, part.heads, rows, np.array([len(row.numbers) for row in rows]))

    def batches(self, step: int, accelerator: Accelerator) -> list[Batch]:
        epoch, index = divmod(step, self._steps_per_epoch)
        random, chosen = random_for(self._seed + 1, step), self._epoch(epoch)[index]
        shown = [(source, rows, self._shown_as(source, random)) for source, rows in chosen]
        share = own_share(shown, accelerator)
        scale = bool(share) * accelerator.num_processes / sum(len(row.numbers) for _, own in chosen for row in own)
        groups, rows = [], []
        for source, own, language in share or shown[:1]:  # every process must take part in every step
            targets = torch.from_numpy(np.concatenate([row.targets for row in own]))
            groups.append(Group(source.heads, [len(row.numbers) for row in own], targets, language))
            rows += own
        letters, stored = self._table.letters(np.concatenate([row.numbers for row in rows])), self._encoder.stored
        states = stored([row.window for row in rows]) if stored else None
        return [{"letters": letters, "states": states, "groups": groups, "scale": scale}]

    def _shown_as(self, source: _Source, random: np.random.Generator) -> int:
        shares = _DISGUISES_OF_NAMES if source.heads[0].field.is_entities else _DISGUISES
        without = WITHOUT_LETTERS if self._encoder.stored else source.language
        choices = [ANY_LANGUAGE, without, int(random.integers(self._languages)), source.language]
        return int(random.choice(choices, p=[*shares, 1 - sum(shares)]))

    def _weight(self, source: _Source) -> int:
        carries_names = self._encoder.stored is not None and source.heads[0].field.is_entities
        return _WEIGHT_OF_NAMES if carries_names else sum(head.difficulty for head in source.heads)

    def _shuffle(self, epoch: int) -> list[list[tuple[_Source, list[_Row]]]]:
        """A source's share grows with the root of its size, so that small languages are not drowned."""
        random, total = random_for(self._seed, epoch), sum(source.lengths.sum() for source in self._sources)
        weights = [math.sqrt(own.lengths.sum() * self._weight(own)) for own in self._sources]
        group_words = max(_FEWEST_GROUP_WORDS, total / self._steps_per_epoch / _GROUPS_PER_STEP)
        groups = []
        for source, weight in zip(self._sources, weights, strict=True):
            count = math.ceil(len(source.rows) * total * weight / sum(weights) / source.lengths.sum())
            order = np.resize(random.permutation(len(source.rows)), count)
            order = order[np.argsort(source.lengths[order] * random.uniform(1, LENGTH_JITTER, count))]
            cuts = np.diff(source.lengths[order].cumsum() // group_words).nonzero()[0] + 1
            groups += [(source, [source.rows[row] for row in own]) for own in np.split(order, cuts)]
        longest = np.array([max(len(row.numbers) for row in rows) for _, rows in groups])
        order = np.argsort(longest * random.uniform(1, LENGTH_JITTER, len(groups)))
        steps = np.array_split(np.resize(order, max(len(order), self._steps_per_epoch)), self._steps_per_epoch)
        return [[groups[group] for group in steps[step]] for step in random.permutation(len(steps))]

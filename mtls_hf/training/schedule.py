"""Which sentences each step of fine-tuning sees."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from mtls_hf.text.sentence import UNLABELLED, Sentence

LONGEST_EXAMPLE = 256  # in words
_BATCHES_PER_POOL = 32


def as_examples(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Cuts very long sentences into equal parts, so that a file without sentence breaks is not a single step."""
    examples = []
    for sentence in sentences:
        size = math.ceil(len(sentence.words) / math.ceil(len(sentence.words) / LONGEST_EXAMPLE))
        examples += [
            Sentence(sentence.words[start : start + size], sentence.tags[start : start + size])
            for start in range(0, len(sentence.words), size)
        ]
    return examples


def labelled_examples(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Without those that have no label to learn from."""
    return [example for example in as_examples(sentences) if set(example.tags) != {UNLABELLED}]


def sample_words(examples: list[Sentence], words: int) -> list[Sentence]:
    """The same random examples each time, with at least this many words if there are so many."""
    order = np.random.default_rng(0).permutation(len(examples))
    enough = np.searchsorted(np.cumsum([len(examples[index].words) for index in order]), words) + 1
    return [examples[index] for index in sorted(order[:enough])]


class Schedule:
    """Batches depend on the seed and the word counts alone, so every backbone and preset gets the same ones."""

    def __init__(self, examples: list[Sentence], batch_size: int, seed: int) -> None:
        self.examples, self.batch_size, self.seed = examples, batch_size, seed
        self.steps_per_epoch = math.ceil(len(examples) / batch_size)
        self.copies: Callable[[list[Sentence], int], list[Sentence]] | None = None  # added to a step's sentences
        self._epoch = lru_cache(maxsize=1)(self._shuffle)

    def batch(self, step: int) -> list[Sentence]:
        epoch, index = divmod(step, self.steps_per_epoch)
        batch = [self.examples[example] for example in self._epoch(epoch)[index]]
        return batch + self.copies(batch, step) if self.copies else batch

    def _shuffle(self, epoch: int) -> list[list[int]]:
        random = np.random.default_rng([self.seed % 2**64, epoch])
        order, pool_size = random.permutation(len(self.examples)).tolist(), self.batch_size * _BATCHES_PER_POOL
        batches = []
        for pool_start in range(0, len(order), pool_size):
            pool = sorted(order[pool_start : pool_start + pool_size], key=lambda index: len(self.examples[index].words))
            batches += [pool[start : start + self.batch_size] for start in range(0, len(pool), self.batch_size)]
        return [batches[index] for index in random.permutation(len(batches))]

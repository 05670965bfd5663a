"""Which sentences each step of fine-tuning sees."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from mtls_hf.text.sentence import Sentence

LONGEST_EXAMPLE = 256  # in words
_BATCHES_PER_POOL = 32
LENGTH_JITTER = 1.3  # so that a sentence meets others than those of its own length


def random_for(seed: int, step: int) -> np.random.Generator:
    return np.random.default_rng([seed % 2**64, step])


def as_examples(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Cuts very long sentences into equal parts, so that a file without sentence breaks is not a single step."""
    examples = []
    for sentence in sentences:
        size = math.ceil(len(sentence.words) / math.ceil(len(sentence.words) / LONGEST_EXAMPLE))
        examples += [
            sentence.part(start, start + size, sentence.fields) for start in range(0, len(sentence.words), size)
        ]
    return examples


def labelled_examples(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Without those that have no label to learn from."""
    return [one for one in as_examples(sentences) if any(map(any, (one.tags, *one.fields.values())))]


def sample_words(examples: list[Sentence], words: int) -> list[Sentence]:
    """The same random examples each time, with at least this many words if there are so many."""
    order = np.random.default_rng(0).permutation(len(examples))
    enough = np.searchsorted(np.cumsum([len(examples[index].words) for index in order]), words) + 1
    return [examples[index] for index in sorted(order[:enough])]


def hold_back(examples: list[Sentence], words: int) -> tuple[list[Sentence], list[Sentence]]:
    """The others, and a random sample of about this many words."""
    sample = sample_words(examples, words) if words else []
    held = {tuple(example.words) for example in sample}  # with their repeats, which would give the answers away
    rest = [example for example in examples if tuple(example.words) not in held]
    return (rest, sample) if 2 * len(rest) > len(examples) else (examples, [])


class Schedule:
    """Batches depend on the seed and the word counts alone, so every backbone and preset gets the same ones."""

    def __init__(self, examples: list[Sentence], batch_size: int, seed: int, even_words: bool = False) -> None:
        """With `even_words`, `batch_size` is a mean, and every step has about as many words."""
        self.examples, self.batch_size, self.seed, self.even_words = examples, batch_size, seed, even_words
        self.steps_per_epoch = math.ceil(len(examples) / batch_size)
        self.copies: Callable[[list[Sentence], int], list[Sentence]] | None = None  # added to a step's sentences
        self._epoch = lru_cache(maxsize=1)(self._shuffle)
        self._first, self._first_steps = self, 0

    def start_with(self, examples: list[Sentence], steps: int) -> None:
        """The first steps then see only these."""
        self._first, self._first_steps = Schedule(examples, self.batch_size, self.seed, self.even_words), steps

    def batch(self, step: int) -> list[Sentence]:
        source = self._first if step < self._first_steps else self
        epoch, index = divmod(step, source.steps_per_epoch)
        batch = [source.examples[example] for example in source._epoch(epoch)[index]]
        return batch + self.copies(batch, step) if self.copies else batch

    def _shuffle(self, epoch: int) -> list[list[int]]:
        random = random_for(self.seed, epoch)
        batches = self._even_batches(random) if self.even_words else self._pooled_batches(random)
        return [batches[index] for index in random.permutation(len(batches))]

    def _pooled_batches(self, random: np.random.Generator) -> list[list[int]]:
        order, pool_size = random.permutation(len(self.examples)).tolist(), self.batch_size * _BATCHES_PER_POOL
        batches = []
        for pool_start in range(0, len(order), pool_size):
            pool = sorted(order[pool_start : pool_start + pool_size], key=lambda index: len(self.examples[index].words))
            batches += [pool[start : start + self.batch_size] for start in range(0, len(pool), self.batch_size)]
        return batches

    def _even_batches(self, random: np.random.Generator) -> list[list[int]]:
        lengths = np.array([len(example.words) for example in self.examples])
        order = np.argsort(lengths * random.uniform(1, LENGTH_JITTER, len(lengths)))
        numbers = np.arange(1, self.steps_per_epoch)
        cuts = np.searchsorted(lengths[order].cumsum(), numbers * lengths.sum() / self.steps_per_epoch) + 1
        # No batch is empty, even where one sentence has the words of several.
        spare = np.minimum(np.maximum.accumulate(cuts - numbers), len(order) - self.steps_per_epoch)
        return [batch.tolist() for batch in np.split(order, numbers + spare)]

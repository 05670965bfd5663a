"""Which sentences each step of fine-tuning sees, and how many steps there are."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from mtls_hf.data import Sentence
from mtls_hf.text.entities import are_entity_tags

EPOCHS = 12
FEWEST_STEPS = 72  # 12 epochs of a handful of sentences end before the reader has learnt them
CPU_POSITIONS = 200_000
CPU_POSITIONS_FOR_ENTITIES = 500_000  # with few layers, which take about as long for these as all do for the above
GPU_POSITIONS = 5_000_000
FEW_LAYERS = 4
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

    def default_steps(self, positions_per_epoch: int, layers: int, on_gpu: bool) -> int:
        has_entities = are_entity_tags({tag for example in self.examples for tag in example.tags})
        on_cpu = CPU_POSITIONS_FOR_ENTITIES if has_entities and layers <= FEW_LAYERS else CPU_POSITIONS
        affordable_epochs = (GPU_POSITIONS if on_gpu else on_cpu) / positions_per_epoch
        wanted = max(EPOCHS * self.steps_per_epoch, FEWEST_STEPS)
        return min(wanted, math.ceil(affordable_epochs * self.steps_per_epoch))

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

"""How long fine-tuning runs by default. It depends on the data alone, so that a run can be repeated exactly."""

import math

from mtls_hf.text.sentence import Sentence
from mtls_hf.training.planning.recipes import Method, Recipe, is_large_device

FEW_LAYERS = 4
EPOCHS = 12
FEWEST_STEPS = 72  # 12 epochs of a handful of sentences end before the reader has learnt them
CPU_POSITIONS = 200_000
CPU_POSITIONS_FOR_ENTITIES = 500_000  # with few layers, which take about as long for these as all do for the above
CPU_POSITIONS_AFTER_CONTEXT = 80_000  # which has learnt most of what there is to learn
GPU_POSITIONS = 5_000_000
_ENTITY_STEP_POSITIONS, _FEWEST_ENTITY_STEPS = 350, 320

_SMALL_TREEBANK_WORDS, _ITS_EPOCHS, _ITS_STEP_WORDS = 6000, 20, 120  # from which other sizes are scaled
_MOST_EPOCHS, _MOST_WORDS = 40, 4_000_000
_FEWEST_STEP_WORDS, _MOST_STEP_WORDS = 60, 600
_MOST_SHARED_STEP_WORDS, _MOST_SHARED_WORDS = 1500, 25_000_000  # of several languages
_FURTHER_RATE_SHARE = 1 / 3  # for a tagger that is trained already
_STUDENT_STEP_FACTOR = 2
_MUCH_GOLD, _GOLD_STEP_SHARES, _GOLD_RATE_SHARES = 50_000, (0.1, 0.25), (0.2, 1.0)  # words, and the least and the most

_FEWEST_SENTENCES_TO_SPARE, _HELD_BACK_SHARE, _MOST_HELD_BACK_WORDS = 1000, 0.04, 4000
_LATE_SHARE, _MOST_LATE_WORDS, _FEWEST_SENTENCES_TO_CALIBRATE = 0.15, 2000, 10

_TUNING_EPOCHS, _TUNING_STEP_POSITIONS, _CPU_TUNING_POSITIONS, _TUNING_RATE = 4, 500, 600_000, 1.3e-4

_CORRECTION_STEPS = 120
_TABLE_RATE, _NETWORK_RATE = 4e-4, 1e-5


def position_budget(device: str, is_cheap_ner: bool, has_trained_context: bool) -> int:
    if is_large_device(device):
        return GPU_POSITIONS
    if has_trained_context:
        return CPU_POSITIONS_AFTER_CONTEXT
    return CPU_POSITIONS_FOR_ENTITIES if is_cheap_ner else CPU_POSITIONS


def entity_batch_size(method: Method, examples: list[Sentence], positions: int, affordable_epochs: float) -> int:
    """Sentences with names are often short, and most of a small step's time is the same at any size."""
    most = min(EPOCHS, affordable_epochs) * len(examples) / _FEWEST_ENTITY_STEPS
    return max(method.finetuning.batch_size, round(min(_ENTITY_STEP_POSITIONS * len(examples) / positions, most)))


def tuned_recipe(method: Method, examples: list[Sentence], batch_size: int | None, affordable_epochs: float) -> Recipe:
    """For a backbone that is trained too."""
    usual = method.finetuning._replace(batch_size=batch_size or method.finetuning.batch_size)
    epoch = math.ceil(len(examples) / usual.batch_size)
    by_size = min(max(EPOCHS * epoch, FEWEST_STEPS), math.ceil(affordable_epochs * epoch))
    return usual._replace(steps=usual.steps or by_size)


def tuning_recipe(examples: list[Sentence], positions: int, batch_size: int | None, device: str) -> Recipe:
    """For a frozen backbone's layers, once the context is trained. The examples have so many `positions`."""
    batch_size = batch_size or max(1, round(_TUNING_STEP_POSITIONS * len(examples) / positions))
    epochs = min(_TUNING_EPOCHS, (GPU_POSITIONS if is_large_device(device) else _CPU_TUNING_POSITIONS) / positions)
    steps = max(math.ceil(epochs * len(examples) / batch_size), FEWEST_STEPS)
    return Recipe(steps, batch_size, _TUNING_RATE)


def frozen_recipe(
    method: Method, examples: list[Sentence], batch_size: int | None, is_trained: bool, difficulty: int
) -> Recipe:
    recipe = _sized_recipe(method, examples, batch_size, difficulty, _MOST_STEP_WORDS, _MOST_WORDS)
    return recipe._replace(learning_rate=recipe.learning_rate * (_FURTHER_RATE_SHARE if is_trained else 1))


def student_recipe(usual: Recipe, examples: list[Sentence]) -> Recipe:
    """A model's labels are many and noisy, so they take larger steps."""
    factor = _STUDENT_STEP_FACTOR if len(examples) > _STUDENT_STEP_FACTOR * FEWEST_STEPS * usual.batch_size else 1
    return usual._replace(steps=math.ceil(usual.steps / factor), batch_size=factor * usual.batch_size)


def gold_recipe(method: Method, gold: list[Sentence], difficulty: int) -> Recipe:
    """After a model's labels. A few sentences must not undo those, and a large treebank is worth more than they are."""
    usual, weight = (
        frozen_recipe(method, gold, None, False, difficulty),
        sum(len(one.words) for one in gold) / _MUCH_GOLD,
    )
    length, rate = (min(max(least, most * weight), most) for least, most in (_GOLD_STEP_SHARES, _GOLD_RATE_SHARES))
    return Recipe(math.ceil(length * usual.steps), usual.batch_size, round(rate * usual.learning_rate, 8))


def languages_recipe(method: Method, examples: list[Sentence], batch_size: int | None, difficulty: int) -> Recipe:
    return _sized_recipe(method, examples, batch_size, difficulty, _MOST_SHARED_STEP_WORDS, _MOST_SHARED_WORDS)


def _sized_recipe(
    method: Method, examples: list[Sentence], batch_size: int | None, difficulty: int, most_a_step: int, most: int
) -> Recipe:
    """More data takes fewer epochs of larger steps, but always one whole pass."""
    words = sum(len(example.words) for example in examples)
    size = words / _SMALL_TREEBANK_WORDS
    step_words = min(max(_ITS_STEP_WORDS * size**0.5, _FEWEST_STEP_WORDS), most_a_step)
    batch_size = batch_size or max(1, round(step_words * len(examples) / words))
    epochs = min(round(_ITS_EPOCHS / size**0.25), _MOST_EPOCHS) * difficulty
    epochs = max(1, min(epochs, most // words))
    steps = max(epochs * math.ceil(len(examples) / batch_size), FEWEST_STEPS)
    return Recipe(steps, batch_size, method.finetuning.learning_rate)


def words_to_hold_back(train: list[Sentence]) -> int:
    if len(train) < _FEWEST_SENTENCES_TO_SPARE:
        return 0
    return min(round(_HELD_BACK_SHARE * sum(len(sentence.words) for sentence in train)), _MOST_HELD_BACK_WORDS)


def words_to_join_late(train: list[Sentence]) -> int:
    """Data that is too scarce to hold back still calibrates the scores: some of it sits out the run's first half."""
    if len(train) < _FEWEST_SENTENCES_TO_CALIBRATE:
        return 0
    return min(round(_LATE_SHARE * sum(len(sentence.words) for sentence in train)), _MOST_LATE_WORDS)


def correction_recipe(examples: list[Sentence], has_spelling: bool) -> Recipe:
    """With a spelling table, only that is trained."""
    return Recipe(_CORRECTION_STEPS, len(examples), _TABLE_RATE if has_spelling else _NETWORK_RATE)

"""Default budgets and learning rates: the compact reader's, and the paper's."""

import math
from typing import NamedTuple

from accelerate import Accelerator

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.errors import MTLSError

_MOST_PRETRAINING_EPOCHS = 16


class Recipe(NamedTuple):
    steps: int | None  # None: by the size of the data
    batch_size: int
    learning_rate: float


# Pre-training's rate is as it acts on the reader. Fine-tuning's is the backbone's, which the rate scales multiply.
PRETRAINING = Recipe(800, 512, 3e-3)
FINETUNING = Recipe(None, 8, 6e-5)
PAPER_PRETRAINING = Recipe(30_000, 128, 5e-5)
PAPER_FINETUNING = Recipe(15_000, 64, 5e-5)


def check_length_is_given(config: MTLSConfig, accelerator: Accelerator, *lengths: float | None) -> None:
    if config.read_sentences and accelerator.device.type == "cpu" and not any(lengths):
        raise MTLSError("the paper's full schedule would take many days on a CPU. Say how long with --max-steps.")


def pretraining_recipe(config: MTLSConfig, examples: int, max_steps: int | None, batch_size: int | None) -> Recipe:
    usual = PAPER_PRETRAINING if config.read_sentences else PRETRAINING
    steps, batch_size = usual.steps, batch_size or usual.batch_size
    if steps and not config.read_sentences:
        steps = min(steps, _MOST_PRETRAINING_EPOCHS * math.ceil(examples / batch_size))
    return Recipe(max_steps or steps, batch_size, usual.learning_rate)


def finetuning_recipe(config: MTLSConfig, batch_size: int | None, learning_rate: float | None) -> Recipe:
    usual = PAPER_FINETUNING if config.read_sentences else FINETUNING
    return Recipe(usual.steps, batch_size or usual.batch_size, learning_rate or usual.learning_rate)

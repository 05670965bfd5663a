"""How each kind of reader is trained by default: the compact one, and the paper's."""

import math
from typing import NamedTuple

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.errors import MTLSError
from mtls_hf.training.teachers import TeacherSentences, TeacherWords

# Apple's `mps` is a laptop's GPU, which gets a CPU's budgets.
_LAPTOP_DEVICES = ("cpu", "mps")


class Recipe(NamedTuple):
    steps: int | None  # None: by the size of the data
    batch_size: int
    learning_rate: float


class Method(NamedTuple):
    teacher: type[TeacherWords] | type[TeacherSentences]
    pretraining: Recipe  # its rate is as it acts on the reader
    finetuning: Recipe  # its rate is the backbone's, which the rate scales multiply
    most_pretraining_epochs: float = math.inf
    cost: int = 1  # of a position in memory, beside the backbone's own

    @property
    def has_short_schedule(self) -> bool:
        return self.finetuning.steps is None

    def check_length_is_given(self, device: str, *lengths: float | None) -> None:
        if not (self.has_short_schedule or is_large_device(device) or any(lengths)):
            raise MTLSError("the paper's full schedule would take many days on a CPU. Say how long with --max-steps.")

    def pretraining_recipe(self, examples: int, max_steps: int | None, batch_size: int | None) -> Recipe:
        batch_size = batch_size or self.pretraining.batch_size
        steps = min(self.pretraining.steps or 1, self.most_pretraining_epochs * math.ceil(examples / batch_size))
        return Recipe(max_steps or int(steps), batch_size, self.pretraining.learning_rate)


COMPACT = Method(TeacherWords, Recipe(800, 512, 3e-3), Recipe(None, 8, 6e-5), most_pretraining_epochs=16)
# Its layers see about three patches for each of the backbone's positions.
PAPER = Method(TeacherSentences, Recipe(30_000, 128, 5e-5), Recipe(15_000, 64, 5e-5), cost=4)


def method_for(config: MTLSConfig) -> Method:
    return PAPER if config.read_sentences else COMPACT


def is_large_device(device: str) -> bool:
    return device not in _LAPTOP_DEVICES

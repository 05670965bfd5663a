"""How each kind of reader is trained by default: the compact one, and the paper's."""

import math
from typing import NamedTuple

from torch import nn

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.model.sentence_reader import SentenceReader
from mtls_hf.modeling_mtls import MTLSPreTrainedModel

# Apple's `mps` is a laptop's GPU, which gets a CPU's budgets.
_LAPTOP_DEVICES = ("cpu", "mps")


class Recipe(NamedTuple):
    steps: int  # 0: by the size of the data
    batch_size: int
    learning_rate: float


class Method(NamedTuple):
    pretraining: Recipe  # its rate is as it acts on the reader
    finetuning: Recipe  # its rate is the backbone's, which the rate scales multiply
    most_pretraining_epochs: float = math.inf
    cost: int = 1  # of a position in memory, beside the backbone's own
    speed_up: float = 1.0  # of the weights in `rate_shares`

    def pretraining_recipe(self, examples: int, max_steps: int | None, batch_size: int | None) -> Recipe:
        batch_size = batch_size or self.pretraining.batch_size
        steps = min(self.pretraining.steps, self.most_pretraining_epochs * math.ceil(examples / batch_size))
        return Recipe(max_steps or int(steps), batch_size, self.pretraining.learning_rate)

    def rate_shares(self, model: MTLSPreTrainedModel) -> dict[nn.Parameter, float]:
        """The new weights that learn faster than the others."""
        reader = model.base_model.embeddings.reader
        if not isinstance(reader, SentenceReader):
            return {}
        new = [weight for part in (reader, *getattr(model, "head_networks", ())) for weight in part.parameters()]
        return dict.fromkeys(new, self.speed_up) | dict.fromkeys(reader.residual_parameters(), 1.0)


COMPACT = Method(Recipe(800, 512, 3e-3), Recipe(0, 8, 6e-5), most_pretraining_epochs=16)
# Its layers see about three patches for each of the backbone's positions.
PAPER = Method(Recipe(30_000, 128, 5e-5), Recipe(15_000, 64, 5e-5), cost=4)
SHORT_PAPER = PAPER._replace(pretraining=Recipe(400, 8, 5e-5), finetuning=Recipe(600, 8, 5e-5), speed_up=6.0)
_BASE_WIDTH, _NARROWEST_WIDTH = 768, 128


def method_for(config: MTLSConfig, device: str) -> Method:
    if not config.read_sentences:
        return COMPACT
    if is_large_device(device):
        return PAPER
    # Under Adam a layer's output moves in proportion to its width, so a narrow one needs a higher rate.
    factor = _BASE_WIDTH / max(config.hidden_size, _NARROWEST_WIDTH)
    recipes = SHORT_PAPER.pretraining, SHORT_PAPER.finetuning
    first, second = (own._replace(learning_rate=own.learning_rate * factor) for own in recipes)
    return SHORT_PAPER._replace(pretraining=first, finetuning=second)


def is_large_device(device: str) -> bool:
    return device not in _LAPTOP_DEVICES

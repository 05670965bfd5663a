"""The pre-training task: from a word's patches, predict what the backbone's embeddings give it."""

import torch.nn.functional as F
from torch import Tensor, nn

from mtls_hf.errors import MTLSError
from mtls_hf.modeling_mtls import MTLSPreTrainedModel
from mtls_hf.training.reader.objectives import crowding_loss, distribution_loss, spatial_loss

_FOREIGN_SIZE = 0.7  # of a feature, in units of the table's spread: about that of a well imitated word


class Imitation(nn.Module):
    """Gives the pre-training loss for a teacher's batch. Training it trains `model`'s reader in place."""

    def __init__(self, model: MTLSPreTrainedModel) -> None:
        super().__init__()
        self.config = model.config
        if not self.config.use_glyphs:
            raise MTLSError("this model has no glyph reader, so there is nothing to pre-train. Choose another preset.")
        self.reader = model.base_model.embeddings.reader.pretrained_part()
        self.to_hidden = self.reader.hidden_head()

    def read(self, patches: Tensor, counts: Tensor, sentence_of_word: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The paper's `E_h` and `E_g` for each word.

        `patches` are the words' end to end, `counts` says how many each has, and `sentence_of_word` numbers sentences.
        """
        features, generated = self.reader.encode(patches, counts, sentence_of_word)
        return self.to_hidden(features), generated

    def forward(
        self,
        patches: Tensor,
        counts: Tensor,
        teacher: Tensor,
        identities: Tensor,
        sentence_of_word: Tensor | None = None,
        foreign_patches: Tensor | None = None,
        foreign_counts: Tensor | None = None,
    ) -> Tensor:
        """The loss for a batch from a teacher's `collate`. `patches`, `counts` and `sentence_of_word` are as in `read`.

        `teacher` has each word's target. Words with equal `identities` are not contrasted with each other.
        `foreign_patches` and `foreign_counts` are of distinct words that have no target, and are only kept apart.
        """
        config = self.config
        hidden, generated = (vectors.float() for vectors in self.read(patches, counts, sentence_of_word))
        teacher = teacher / self.reader.spread  # so that the same loss weights suit every backbone
        contrast = config.spatial_loss_temperature, config.spatial_loss_omits_positive
        loss: Tensor = (
            config.distribution_loss_weight * distribution_loss(hidden, teacher)
            + config.spatial_loss_weight * spatial_loss(generated, teacher, identities, *contrast)
            + config.squared_error_weight * F.mse_loss(generated, teacher)
        )
        if foreign_patches is None or foreign_counts is None:
            return loss
        return loss + self._foreign_loss(self.reader.read_alone(foreign_patches, foreign_counts).float())

    def _foreign_loss(self, generated: Tensor) -> Tensor:
        """Without it, a reader that has seen only Latin gives all Chinese characters nearly the same vector."""
        config = self.config
        crowding = crowding_loss(generated, config.spatial_loss_temperature)
        wrong_length = (generated.square().mean(-1).sqrt() - _FOREIGN_SIZE).square().mean()
        return config.spatial_loss_weight * crowding + config.squared_error_weight * wrong_length

"""The pre-training task: from a word's patches, predict what the backbone's embeddings give it."""

import copy

import torch.nn.functional as F
from torch import Tensor, nn

from mtls_hf.errors import MTLSError
from mtls_hf.model.reader_parts import ScaledLinear
from mtls_hf.modeling_mtls import MTLSPreTrainedModel
from mtls_hf.training.losses import distribution_loss, spatial_loss


class Imitation(nn.Module):
    """Gives the pre-training loss for a teacher's batch. Training it trains `model`'s reader in place."""

    def __init__(self, model: MTLSPreTrainedModel) -> None:
        super().__init__()
        self.config = model.config
        if not self.config.use_glyphs:
            raise MTLSError("this model has no glyph reader, so there is nothing to pre-train. Choose another preset.")
        self.reader = model.base_model.embeddings.reader
        if self.config.read_sentences:
            return
        # The model's own layers, less the blend: it stays at zero, and DDP would wait for its gradient.
        self.reader = copy.copy(self.reader)
        self.reader._modules, self.reader._buffers = self.reader._modules.copy(), self.reader._buffers.copy()
        self.reader.blend = None
        # The compact reader's E_h. Only the distribution loss reads it, so it is not part of the saved model.
        self.to_hidden = ScaledLinear(self.reader.pooled_size, self.config.hidden_size, self.reader.rate_scale)
        self.to_hidden.reset_parameters()

    def read(self, patches: Tensor, counts: Tensor, sentence_of_word: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The paper's `E_h` and `E_g`."""
        if self.config.read_sentences != (sentence_of_word is not None):
            raise MTLSError("the `paper` preset learns from TeacherSentences, and the others from TeacherWords.")
        if self.config.read_sentences:
            return self.reader.encode(patches, counts, sentence_of_word)
        pooled = self.reader.pool(patches, counts)
        return self.to_hidden(pooled), self.reader.generate(pooled)

    def forward(
        self,
        patches: Tensor,
        counts: Tensor,
        teacher: Tensor,
        identities: Tensor,
        sentence_of_word: Tensor | None = None,
    ) -> Tensor:
        config = self.config
        hidden, generated = (vectors.float() for vectors in self.read(patches, counts, sentence_of_word))
        if not config.read_sentences:
            teacher = teacher / self.reader.spread  # so that the same loss weights suit every backbone
        contrast = config.spatial_loss_temperature, config.spatial_loss_omits_positive
        loss: Tensor = (
            config.distribution_loss_weight * distribution_loss(hidden, teacher)
            + config.spatial_loss_weight * spatial_loss(generated, teacher, identities, *contrast)
            + config.squared_error_weight * F.mse_loss(generated, teacher)
        )
        return loss

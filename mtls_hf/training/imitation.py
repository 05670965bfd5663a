"""The pre-training task: from a word's patches, predict the mean of the backbone's embeddings of its pieces."""

import copy
import logging
import os
from collections.abc import Iterable, Sequence
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.data import Dataset

from ..backbone import load_backbone
from ..characters import nfc
from ..configuration_mtls import load_backbone_tokenizer
from ..errors import MTLSError
from ..glyph_reader import ScaledLinear
from ..modeling_mtls import MTLSPreTrainedModel
from ..tokenization_mtls import MTLSTokenizer
from ..vocabulary import piece_texts
from ..word_vectors import pack_words
from .losses import distribution_loss, spatial_loss

logger = logging.getLogger(__name__)


class TeacherWords(Dataset[int]):
    """The backbone's own vocabulary, and any further words, with its frozen embeddings as their targets.

    Give `collate` to a `DataLoader` as its `collate_fn`.
    """

    def __init__(self, backbone: str | os.PathLike[str], processor: MTLSTokenizer, words: Iterable[str] = ()) -> None:
        tokenizer = load_backbone_tokenizer(backbone, {})
        self.table: Tensor = load_backbone(backbone, {}).get_input_embeddings().weight.detach().clone()
        self.renderer = processor.word_encoder.renderer
        given = dict.fromkeys(map(nfc, words))
        candidates = list(dict.fromkeys([*piece_texts(tokenizer).values(), *given]))
        spelt = tokenizer(
            [f" {word}" for word in candidates], add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        self.pieces = {
            word: tuple(ids)
            for word, ids in zip(candidates, spelt["input_ids"], strict=True)
            if ids and tokenizer.unk_token_id not in ids
        }
        self.words = list(self.pieces)
        if unspelt := len(given.keys() - self.pieces.keys()):
            logger.warning(
                "%d of the text's %d distinct words are unknown to the backbone, so it has nothing to teach for them.",
                unspelt,
                len(given),
            )

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, index: int) -> int:
        return index

    def collate(self, indices: Sequence[int]) -> dict[str, Tensor]:
        words = [self.words[index] for index in indices]
        patches, counts = pack_words([self.renderer.render(word) for word in words])
        spellings = [self.pieces[word] for word in words]
        identities = {spelling: number for number, spelling in enumerate(spellings)}
        piece_ids = torch.tensor([piece for spelling in spellings for piece in spelling])
        offsets = torch.tensor([0, *accumulate(map(len, spellings[:-1]))])
        return {
            "patches": patches,
            "counts": counts,
            "teacher": F.embedding_bag(piece_ids, self.table, offsets, mode="mean"),
            "identities": torch.tensor([identities[spelling] for spelling in spellings]),
        }


class Imitation(nn.Module):
    """Gives the pre-training loss for a batch of `TeacherWords`. Training it trains `model`'s reader in place."""

    def __init__(self, model: MTLSPreTrainedModel) -> None:
        super().__init__()
        self.config = model.config
        if not self.config.use_glyphs:
            raise MTLSError("this model has no glyph reader, so there is nothing to pre-train. Choose another preset.")
        # The model's own layers, less the blend: it stays at zero, and DDP would wait for its gradient.
        self.reader = copy.copy(model.base_model.embeddings.reader)
        self.reader._modules, self.reader._buffers = self.reader._modules.copy(), self.reader._buffers.copy()
        self.reader.blend = None
        # The paper's E_h. Only the distribution loss reads it, so it is not part of the saved model.
        self.to_hidden = ScaledLinear(3 * self.config.reader_width, self.config.hidden_size, self.reader.rate_scale)
        self.to_hidden.reset_parameters()

    def forward(self, patches: Tensor, counts: Tensor, teacher: Tensor, identities: Tensor) -> Tensor:
        config, pooled = self.config, self.reader.pool(patches, counts)
        hidden, generated = self.to_hidden(pooled).float(), self.reader.generate(pooled).float()
        teacher = teacher / self.reader.spread  # so that the same loss weights suit every backbone
        loss: Tensor = (
            config.distribution_loss_weight * distribution_loss(hidden, teacher)
            + config.spatial_loss_weight * spatial_loss(generated, teacher, identities, config.spatial_loss_temperature)
            + config.squared_error_weight * F.mse_loss(generated, teacher)
        )
        return loss

"""The SSS embedding, which takes the place of the backbone's `embeddings`."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.utils import logging

from mtls_hf.errors import MTLSError
from mtls_hf.model.glyph_reader import GlyphReader
from mtls_hf.model.reader_parts import Reader
from mtls_hf.model.sentence_reader import SentenceReader
from mtls_hf.model.settings import ModelSettings
from mtls_hf.model.stand_in import StandIn


def reader_class(settings: ModelSettings) -> type[Reader]:
    return SentenceReader if settings.read_sentences else GlyphReader


class Glyphs(NamedTuple):
    vectors: Tensor  # the reader's, for each drawn word
    starts: Tensor  # each one's first position in the flattened batch

    def at(self, starts: Tensor) -> Tensor:
        """For the words that start there. Raw text can have words of spaces, which are not drawn and get zeros."""
        if len(starts) == len(self.starts):
            return self.vectors
        empty = self.vectors.new_zeros(len(starts), self.vectors.shape[1])
        return empty.index_copy(0, torch.searchsorted(starts, self.starts), self.vectors)


class SSSEmbedding(StandIn):
    """`embed_words` gives pieces and glyph vectors, and `forward` adds the backbone's own positions, types and norm."""

    def __init__(self, settings: ModelSettings, backbone: Any) -> None:
        super().__init__()
        self.stand_in_for(backbone.embeddings)
        self.glyph_token_id, self.width = settings.glyph_token_id, settings.embedding_size
        self.glyph_width = settings.reader_output_size
        self.feeds_glyphs = not settings.freeze_backbone
        self._table_name = self._name_of(backbone.get_input_embeddings())
        self._dropout_name = self._name_of(next(child for child in self.children() if isinstance(child, nn.Dropout)))
        self.reader: Any = reader_class(settings)(settings) if settings.use_glyphs else None

    def _name_of(self, module: nn.Module) -> str:
        return next(name for name, child in self.named_children() if child is module)

    @property
    def table(self) -> Any:
        return self.get_submodule(self._table_name)

    def read(self, input_ids: Tensor, patches: Tensor | None, patch_counts: Tensor | None) -> Glyphs | None:
        if self.reader is None:
            return None
        if self.reader.training and torch.is_grad_enabled() and not self.reader.symbolic.weight.requires_grad:
            logging.get_logger(__name__).warning_once(
                'The reader is frozen, so it cannot learn a new script. With PEFT, add "reader" to modules_to_save.'
            )
        patches, counts, starts = _drawn_words(input_ids, patches, patch_counts)
        if not len(starts):
            return Glyphs(self.table.weight.new_empty(0, self.glyph_width), starts)
        return Glyphs(self.reader(patches, counts, starts // input_ids.shape[1]), starts)

    def embed_words(self, input_ids: Tensor, patches: Tensor | None, patch_counts: Tensor | None) -> Tensor:
        """What `inputs_embeds` takes: one vector a position.

        Where the reader `gives_positions`, they have one more feature, which is 1 for the vectors that it made.
        """
        return self.combine(input_ids, self.read(input_ids, patches, patch_counts))

    def combine(self, input_ids: Tensor, glyphs: Glyphs | None) -> Tensor:
        if (input_ids >= self.table.num_embeddings).any():
            raise MTLSError(
                "the processor has pieces that this model lacks. Use the one that was made or saved with it, and after "
                "`add_tokens` call `resize_token_embeddings`."
            )
        return self.with_glyphs(self.table(input_ids), input_ids, glyphs)

    def with_glyphs(self, vectors: Tensor, input_ids: Tensor, glyphs: Glyphs | None) -> Tensor:
        """`vectors` are the pieces' rows of the table."""
        if glyphs is None or not self.feeds_glyphs:
            return vectors
        starts = glyphs.starts
        is_covered = input_ids.flatten()[starts] != self.glyph_token_id
        first_pieces = vectors.flatten(0, 1).index_select(0, starts) * is_covered[:, None]
        words = first_pieces + self.reader.feed(glyphs.vectors, is_covered)
        if self.reader.gives_positions:
            vectors, words = F.pad(vectors, (0, 1)), F.pad(words, (0, 1), value=1)
        return vectors.flatten(0, 1).index_copy(0, starts, words.to(vectors.dtype)).view_as(vectors)

    def forward(self, input_ids: Tensor | None = None, inputs_embeds: Any = None, *others: Any, **named: Any) -> Tensor:
        """The backbone calls this, with its own arguments."""
        vectors, marks = inputs_embeds[..., : self.width], inputs_embeds[..., self.width :]
        embedded: Tensor = (
            self.original(input_ids, vectors, *others, **named)
            if others
            else self.original(input_ids=input_ids, inputs_embeds=vectors, **named)
        )
        if not marks.shape[-1]:
            return embedded
        return torch.where(marks > 0, self.get_submodule(self._dropout_name)(vectors), embedded)


def _drawn_words(
    input_ids: Tensor, patches: Tensor | None, patch_counts: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """All rows' patches end to end, how many each word has, and its first position in the flattened batch."""
    if patches is None or patch_counts is None:
        raise MTLSError(
            "the model needs `patches` and `patch_counts` beside `input_ids`. Pass all that the processor returns: "
            "model(**batch)."
        )
    # A drawn patch always has ink, so padding is recognised on whichever side a collator put it.
    patches = patches.flatten(0, -2).to(torch.uint8)
    patches = patches[patches.amax(-1) > 0]
    starts = patch_counts.flatten().nonzero().squeeze(1)
    counts = patch_counts.flatten()[starts].long()
    if patch_counts.shape != input_ids.shape or counts.sum() != len(patches):
        raise MTLSError("`patches` and `patch_counts` do not match `input_ids`. Let the processor pad and truncate.")
    return patches, counts, starts

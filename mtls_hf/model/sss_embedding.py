"""The SSS embedding, which takes the place of the backbone's `embeddings`."""

from typing import Any

import torch
from torch import Tensor, nn

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.errors import MTLSError
from mtls_hf.model.glyph_reader import GlyphReader
from mtls_hf.model.sentence_reader import SentenceReader

ANOTHER_PROCESSOR = "the processor does not fit this model. Make both with the same backbone, preset and settings."


class SSSEmbedding(nn.Module):
    """Vocabulary pieces and glyph vectors, under the backbone's own position, type and norm weights."""

    def __init__(self, config: MTLSConfig, backbone_embeddings: Any) -> None:
        super().__init__()
        self.glyph_token_id = config.glyph_token_id
        self.max_word_patches = config.max_word_patches
        self.first_position = config.first_position
        self.position_limit = config.position_limit
        self.word_embeddings = backbone_embeddings.word_embeddings
        self.position_embeddings = backbone_embeddings.position_embeddings
        self.token_type_embeddings = backbone_embeddings.token_type_embeddings
        self.LayerNorm = backbone_embeddings.LayerNorm
        self.dropout = backbone_embeddings.dropout
        self.reads_sentences = config.read_sentences and config.use_glyphs
        self.reader = (SentenceReader if config.read_sentences else GlyphReader)(config) if config.use_glyphs else None

    def embed_words(self, input_ids: Tensor, patches: Tensor | None, patch_counts: Tensor | None) -> Tensor:
        """One vector a position, before positions are added: what `inputs_embeds` takes."""
        if self.reads_sentences:
            raise MTLSError("this reader's vectors hold their positions already, so they cannot be `inputs_embeds`.")
        return self._embed(input_ids, patches, patch_counts)

    def _embed(self, input_ids: Tensor, patches: Tensor | None, patch_counts: Tensor | None) -> Tensor:
        if (input_ids >= self.word_embeddings.num_embeddings).any():
            raise MTLSError(f"{ANOTHER_PROCESSOR} After `add_tokens`, call `resize_token_embeddings`.")
        vectors = self.word_embeddings(input_ids)
        if self.reader is None and patch_counts is not None and patch_counts.any():
            raise MTLSError(ANOTHER_PROCESSOR)
        if self.reader is None or self.reads_sentences:
            return vectors
        patches, counts, starts = self._drawn_words(input_ids, patches, patch_counts)
        if not len(starts):
            return vectors
        is_covered = input_ids.flatten()[starts] != self.glyph_token_id
        first_pieces = vectors.flatten(0, 1).index_select(0, starts) * is_covered[:, None]
        return _replace(vectors, starts, first_pieces + self.reader(patches, counts, is_covered))

    def _drawn_words(
        self, input_ids: Tensor, patches: Tensor | None, patch_counts: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """All rows' patches end to end, how many each word has, and its first position in the flattened batch."""
        if patches is None or patch_counts is None:
            raise MTLSError(
                "the model needs `patches` and `patch_counts` beside `input_ids`. Pass all that the processor "
                "returns: model(**batch)."
            )
        # A drawn patch always has ink, so padding is recognised on whichever side a collator put it.
        patches = patches.flatten(0, -2).to(torch.uint8)
        patches = patches[patches.amax(-1) > 0]
        starts = patch_counts.flatten().nonzero().squeeze(1)
        counts = patch_counts.flatten()[starts].long()
        if patch_counts.shape != input_ids.shape or counts.sum() != len(patches):
            raise MTLSError(
                "`patches` and `patch_counts` do not match `input_ids`. Let the processor pad and truncate."
            )
        if not self._fits(input_ids, patch_counts):
            raise MTLSError(ANOTHER_PROCESSOR)
        return patches, counts, starts

    def _fits(self, input_ids: Tensor, patch_counts: Tensor) -> bool:
        """False for the output of a processor with another preset, which would be read as nonsense."""
        is_drawn, is_glyph = patch_counts > 0, input_ids == self.glyph_token_id
        from_plain = is_glyph.any() & ~is_drawn.any()
        # The `glyph` preset has five ids in all. No vocabulary has words among its first four.
        from_glyph = (input_ids < 5).all() & (is_drawn & ~is_glyph & (input_ids < 4)).any()
        return not (from_plain | from_glyph | (patch_counts > self.max_word_patches).any())

    def forward(
        self,
        input_ids: Tensor | None = None,
        patches: Tensor | None = None,
        patch_counts: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
    ) -> Tensor:
        if inputs_embeds is None and input_ids is not None:
            inputs_embeds = self._embed(input_ids, patches, patch_counts)
        elif inputs_embeds is None or input_ids is not None:
            raise MTLSError("pass exactly one of `input_ids` and `inputs_embeds`.")
        ones = torch.ones(inputs_embeds.shape[:2], dtype=torch.long, device=inputs_embeds.device)
        if position_ids is None:
            position_ids = self._positions(attention_mask if attention_mask is not None else ones)
        if token_type_ids is None:
            token_type_ids = ones - 1
        vectors = inputs_embeds + self.token_type_embeddings(token_type_ids) + self.position_embeddings(position_ids)
        vectors = self.LayerNorm(vectors)
        if self.reader is not None and self.reads_sentences and input_ids is not None:
            # This reader imitates the whole of the above, so only special tokens keep it.
            patches, counts, starts = self._drawn_words(input_ids, patches, patch_counts)
            if len(starts):
                vectors = _replace(vectors, starts, self.reader(patches, counts, starts // input_ids.shape[1]))
        return self.dropout(vectors)

    def _positions(self, attention_mask: Tensor) -> Tensor:
        """Counted from the first position that is not padding, so the padding side changes nothing."""
        if attention_mask.shape[1] > self.position_limit:
            raise MTLSError(
                f"the input has {attention_mask.shape[1]:,} positions, but the backbone takes {self.position_limit}. "
                "Tag long text with `pipeline` or `mtls_hf.Tagger`, which use windows, or pass truncation=True."
            )
        has_begun = attention_mask.long().cummax(1).values
        return (has_begun.cumsum(1) - 1).clamp(min=0) + self.first_position


def _replace(vectors: Tensor, positions: Tensor, rows: Tensor) -> Tensor:
    return vectors.flatten(0, 1).index_copy(0, positions, rows.to(vectors.dtype)).view_as(vectors)

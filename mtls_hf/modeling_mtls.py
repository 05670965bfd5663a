"""An encoder such as BERT with the SSS embedding in its `embeddings` slot, alone or under a head."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling, SequenceClassifierOutput, TokenClassifierOutput
from transformers.utils.generic import can_return_tuple

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.encode.shared_settings import check_same_settings
from mtls_hf.errors import MTLSError
from mtls_hf.heads.base import IGNORED_LABEL, Head
from mtls_hf.heads.networks import Networks, label_layer
from mtls_hf.heads.scheme_learning import SchemeLearner
from mtls_hf.heads.several import total_loss
from mtls_hf.model.added_parts import added_parts, backbone_weights, check_adapters
from mtls_hf.model.context import Context
from mtls_hf.model.dropout import QuickDropout
from mtls_hf.model.sss_embedding import SSSEmbedding
from mtls_hf.model.stand_in import StandIn
from mtls_hf.model.word_layout import WordLayout
from mtls_hf.pretrained_mtls import MTLSPreTrainedModel


class MTLSModel(MTLSPreTrainedModel, StandIn):
    """Stands in for the whole backbone, whose own `forward` gets the words' vectors as `inputs_embeds`."""

    _auto_class = "AutoModel"
    _keys_to_ignore_on_load_unexpected: ClassVar = [r"classifier\.", r"other_heads\."]
    embeddings: SSSEmbedding
    device: torch.device
    dtype: torch.dtype
    gradient_checkpointing = False  # so that `Trainer` may ask for it where no layer has any

    def __init__(self, config: MTLSConfig, add_pooling_layer: bool = True) -> None:
        super().__init__(config)
        pooling = (
            {"add_pooling_layer": add_pooling_layer and not config.has_context} if config.architecture.pooling else {}
        )
        backbone = AutoModel.from_config(config.text_config, **pooling)
        backbone.embeddings = SSSEmbedding(config, backbone)
        self.stand_in_for(backbone)
        self.context = Context(config) if config.has_context else None
        PreTrainedModel.post_init(self)

    def get_input_embeddings(self) -> nn.Module:
        return self.original.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.original.set_input_embeddings(value)

    def train(self, mode: bool = True) -> Self:
        """A frozen backbone has no dropout, unless the caller has made it learn."""
        super().train(mode)
        if self.config.freeze_backbone and not any(weight.requires_grad for weight in backbone_weights(self)):
            self.original.eval()
            for part in added_parts(self):
                part.train(mode)
        return self

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        patches: Tensor | None = None,
        patch_counts: Tensor | None = None,
        piece_counts: Tensor | None = None,
        spelling: Tensor | None = None,
        processor_settings: Tensor | None = None,
        backbone_states: Tensor | None = None,
        spelling_only: bool = False,
        **kwargs: Any,
    ) -> BaseModelOutputWithPooling:
        """Call it as `model(**batch)`, with all that the processor returns.

        `input_ids`, `attention_mask`, `token_type_ids`, `position_ids` and `inputs_embeds` are as in the backbone.
        `patches` [batch, patches, 256] has each row's drawn words end to end, and `spelling` [batch, words, hashes]
        their hashes. `patch_counts` and `piece_counts` [batch, length] say how many patches and positions belong to
        the word that starts at each position. `processor_settings` are compared with the model's own.
        `backbone_states` from `frozen_states` spare running the backbone again. `spelling_only` runs neither the
        reader nor the backbone, for a first stage of training.

        With a context, `last_hidden_state` is its output, and `hidden_states` are still the backbone's.
        """
        if processor_settings is not None:
            check_same_settings(self.config, processor_settings.flatten(0, -2)[0].tolist())
        if (input_ids is None) == (inputs_embeds is None):
            raise MTLSError("pass exactly one of `input_ids` and `inputs_embeds`.")
        wanted = {
            name: getattr(self.config, name) if kwargs.get(name) is None else kwargs[name]
            for name in ("output_hidden_states", "output_attentions")
        }
        placing = attention_mask, token_type_ids, position_ids
        if self.context is None:
            if input_ids is not None:
                inputs_embeds = self.embeddings.embed_words(input_ids, patches, patch_counts)
            return self.run_backbone(inputs_embeds, *placing, **wanted)

        if input_ids is None or piece_counts is None or spelling is None:
            raise MTLSError("this model needs `input_ids`, `piece_counts` and `spelling`. Call it as model(**batch).")
        layout, outputs = WordLayout(piece_counts), BaseModelOutputWithPooling()
        glyphs = None if spelling_only else self.embeddings.read(input_ids, patches, patch_counts)
        if self.config.num_hidden_layers and backbone_states is None and not spelling_only:
            embedded = self.embeddings.combine(input_ids, glyphs)
            attentions = wanted["output_attentions"]
            outputs = self.run_backbone(embedded, *placing, output_hidden_states=True, output_attentions=attentions)
            backbone_states = self.word_states(outputs.hidden_states, layout)
        hashes = spelling.flatten(0, -2)
        vectors = self.context(
            layout, None if glyphs is None else glyphs.at(layout.starts), hashes[hashes[:, 0] > 0], backbone_states
        )
        hidden_states = outputs.hidden_states if wanted["output_hidden_states"] else None
        return BaseModelOutputWithPooling(layout.spread(vectors), None, hidden_states, outputs.attentions)

    def frozen_states(self, input_ids: Tensor, attention_mask: Tensor, piece_counts: Tensor) -> Tensor:
        """[words, features]: all that the context takes of a frozen backbone."""
        outputs = self.run_backbone(self.embeddings.combine(input_ids, None), attention_mask, output_hidden_states=True)
        return self.word_states(outputs.hidden_states, WordLayout(piece_counts))

    def word_states(self, hidden_states: tuple[Tensor, ...], layout: WordLayout) -> Tensor:
        groups = [torch.stack([hidden_states[layer] for layer in group]).mean(0) for group in self.config.layer_groups]
        return (layout.ends if self.config.use_end_pieces else layout.pool)(torch.cat(groups, dim=-1))

    def run_backbone(
        self,
        inputs_embeds: Any,
        attention_mask: Tensor | None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        **wanted: Any,
    ) -> BaseModelOutputWithPooling:
        if attention_mask is None:
            attention_mask = torch.ones(inputs_embeds.shape[:2], dtype=torch.long, device=inputs_embeds.device)
        outputs = self.original(
            inputs_embeds=inputs_embeds,
            attention_mask=attention_mask,
            position_ids=self._positions(attention_mask) if position_ids is None else position_ids,
            return_dict=True,
            **wanted,
            **({} if token_type_ids is None else {"token_type_ids": token_type_ids}),
        )
        pooled, pooling = None, self.config.architecture.pooling
        if pooling and outputs.pooler_output is not None:  # again, since the backbone's own knows no left padding
            pooled = pooling(self.original, _first_position(outputs.last_hidden_state, attention_mask))
        return BaseModelOutputWithPooling(outputs.last_hidden_state, pooled, outputs.hidden_states, outputs.attentions)

    def _positions(self, attention_mask: Tensor) -> Tensor:
        """Counted from the first position that is not padding, so the padding side changes nothing."""
        if attention_mask.shape[1] > (limit := self.config.position_limit):
            raise MTLSError(
                f"the input has {attention_mask.shape[1]:,} positions, but the backbone takes {limit}. "
                "Tag long text with `pipeline` or `mtls_hf.Tagger`, which use windows, or pass truncation=True."
            )
        has_begun = attention_mask.long().cummax(1).values
        return (has_begun.cumsum(1) - 1).clamp(min=0) + self.config.first_position


def _first_position(hidden: Tensor, attention_mask: Tensor | None) -> Tensor:
    """`[CLS]`, also under left padding."""
    if attention_mask is None:
        return hidden[:, 0]
    return hidden.take_along_dim(attention_mask.long().argmax(1)[:, None, None], dim=1)[:, 0]


class MTLSForTokenClassification(MTLSPreTrainedModel):
    _auto_class = "AutoModelForTokenClassification"
    _keys_to_ignore_on_load_unexpected: ClassVar = [r"pooler\."]

    def __init__(self, config: MTLSConfig) -> None:
        super().__init__(config)
        self.mtls = MTLSModel(config, add_pooling_layer=False)
        self.dropout = QuickDropout(config.head_dropout)
        self.build_heads()
        self.post_init()

    def build_heads(self) -> None:
        """Those of the config, with their weights not drawn yet."""
        self.num_labels = self.config.num_labels
        self.classifier, *others = (head.network(self.config) for head in self.config.all_heads)
        self.other_heads = Networks(others) if others else None
        self._scheme = SchemeLearner()

    def _adopt(self, name: str, adapter: Any) -> None:
        super()._adopt(name, adapter)
        self._scheme.take_from(adapter, self.config)

    @property
    def head_networks(self) -> list[nn.Module]:
        return [self.classifier, *(self.other_heads.children() if self.other_heads else ())]

    @torch.no_grad()
    def head_scores(self, words: Tensor) -> list[np.ndarray]:
        """From vectors [words, width], for each of the config's `all_heads`."""
        words = words.to(self.device)
        scores = [self.classifier(words), *(self.other_heads(words) if self.other_heads else ())]
        return [own.float().cpu().numpy() for own in scores]

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        patches: Tensor | None = None,
        patch_counts: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        piece_counts: Tensor | None = None,
        spelling: Tensor | None = None,
        processor_settings: Tensor | None = None,
        targets: Tensor | None = None,
        **kwargs: Any,
    ) -> TokenClassifierOutput:
        """It takes the arguments of `MTLSModel.forward`, and gives the first head's `logits`.

        `labels` [batch, length] has each word's label at its first position, and -100 elsewhere. `targets` from
        `training_examples` replace them, and teach all heads. `Trainer` passes `num_items_in_batch`, the number of
        labels in all the batches that it accumulates.
        """
        check_adapters(self)
        inputs = input_ids, attention_mask, token_type_ids, position_ids, inputs_embeds, patches, patch_counts
        outputs = self.mtls(*inputs, piece_counts, spelling, processor_settings, return_dict=True, **kwargs)
        hidden = self.dropout(outputs.last_hidden_state)
        logits, is_word = self.classifier(hidden), None if piece_counts is None else piece_counts > 0
        if self.training and torch.is_grad_enabled():
            self.config.note_training()
            if targets is None:
                self._scheme.watch(self, logits, labels, is_word)
        if targets is not None and is_word is not None:
            heads, count = self.config.all_heads, is_word.sum()
        elif labels is not None:
            heads, is_labelled = [_taught_by_labels(self.config.all_heads)], labels != IGNORED_LABEL
            # Some recipes label a word's later pieces too, but a context gives them all one vector.
            is_word = is_word if self.config.has_context and is_word is not None else is_labelled
            targets, count = torch.stack([is_word, (labels + 1) * is_labelled], dim=-1), is_labelled.sum()
        else:
            return TokenClassifierOutput(None, logits, outputs.hidden_states, outputs.attentions)
        scores = [logits[is_word], *(self.other_heads(hidden[is_word]) if self.other_heads and heads[1:] else ())]
        total = total_loss(heads, scores, targets, is_word.sum(1).tolist(), self.config)
        loss = total / float(num_items_in_batch or count.clamp(min=1))
        return TokenClassifierOutput(loss, logits, outputs.hidden_states, outputs.attentions)


def _taught_by_labels(heads: list[Head]) -> Head:
    advice = "Give the model `targets` too, from `mtls_hf.training_examples`."
    if not heads[0].is_tag:
        raise MTLSError(f"`labels` cannot teach lemmas or trees. {advice}")
    if heads[1:]:
        warnings.warn(f"`labels` teach only the first field, so the others will get worse. {advice}", stacklevel=1)
    return heads[0]


class MTLSForSequenceClassification(MTLSPreTrainedModel):
    _auto_class = "AutoModelForSequenceClassification"
    _keys_to_ignore_on_load_unexpected: ClassVar = [r"other_heads\."]
    accepts_loss_kwargs = False  # its loss is a mean over one batch, which `Trainer` must scale when it accumulates

    def __init__(self, config: MTLSConfig) -> None:
        super().__init__(config)
        self.num_labels = config.num_labels
        self.mtls = MTLSModel(config)
        self.dropout = nn.Dropout(config.head_dropout)
        self.classifier = label_layer(config, config.output_size, config.num_labels)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        patches: Tensor | None = None,
        patch_counts: Tensor | None = None,
        piece_counts: Tensor | None = None,
        spelling: Tensor | None = None,
        processor_settings: Tensor | None = None,
        **kwargs: Any,
    ) -> SequenceClassifierOutput:
        """It takes the arguments of `MTLSModel.forward`, and `labels` with each row's class or number."""
        check_adapters(self)
        inputs = input_ids, attention_mask, token_type_ids, position_ids, inputs_embeds, patches, patch_counts
        outputs = self.mtls(*inputs, piece_counts, spelling, processor_settings, return_dict=True, **kwargs)
        pooled = outputs.pooler_output
        if pooled is None:
            pooled = _first_position(outputs.last_hidden_state, attention_mask)
        logits = self.classifier(self.dropout(pooled))
        loss = None if labels is None else self.loss_function(labels=labels, pooled_logits=logits, config=self.config)
        return SequenceClassifierOutput(loss, logits, outputs.hidden_states, outputs.attentions)

"""A BERT or RoBERTa with the SSS embedding in its `embeddings` slot."""

import logging
import os
from typing import Any, ClassVar, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AutoModel, GradientCheckpointingLayer, PreTrainedModel, initialization
from transformers.masking_utils import create_bidirectional_mask
from transformers.modeling_outputs import BaseModelOutputWithPooling, SequenceClassifierOutput, TokenClassifierOutput
from transformers.utils.generic import can_return_tuple
from transformers.utils.output_capturing import OutputRecorder, capture_outputs

from mtls_hf.configuration_mtls import MTLSConfig, load_backbone_tokenizer, special_token_ids, take_hub_options
from mtls_hf.errors import MTLSError
from mtls_hf.model.backbones import load_backbone
from mtls_hf.model.glyph_reader import GlyphReader
from mtls_hf.model.reader_parts import RateScaled, ScaledLinear, reset_own_weights
from mtls_hf.model.ready_readers import load_ready_reader, reader_key
from mtls_hf.model.sss_embedding import SSSEmbedding

logger = logging.getLogger(__name__)

IGNORED_LABEL = -100


class MTLSPreTrainedModel(PreTrainedModel):
    config: MTLSConfig
    config_class = MTLSConfig
    base_model_prefix = "mtls"
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _no_split_modules: ClassVar = ["SSSEmbedding", "BertLayer", "RobertaLayer", "XLMRobertaLayer"]
    _can_record_outputs: ClassVar = {
        "hidden_states": GradientCheckpointingLayer,
        "attentions": OutputRecorder(None, index=1, class_name="attention.self"),
    }

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, RateScaled):
            module.reset_parameters()
        elif isinstance(module, GlyphReader):
            initialization.constant_(module.spread, self.config.text_config.initializer_range)
        else:
            super()._init_weights(module)

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """By default `transformers` fetches an activation kernel from the Hub for a GPU, and fails if it is offline."""
        kwargs.setdefault("use_kernels", "kernel_config" in kwargs)
        return super().from_pretrained(*args, **kwargs)

    @classmethod
    def from_backbone(
        cls,
        backbone: str | os.PathLike[str],
        preset: str = "default",
        layers: int | None = None,
        ready_reader: bool = True,
        config: MTLSConfig | None = None,
        **settings: Any,
    ) -> Self:
        """Builds on a BERT or RoBERTa, with the ready reader for it if one is shipped or cached.

        It takes the keywords of `MTLSConfig.from_backbone`, such as `num_labels` and `id2label`, or its result as
        `config`. It also takes `dtype`, and a `device_map` of one device.
        With `ready_reader=False` the reader starts from random weights, for pre-training.
        """
        hub_options, device = take_hub_options(settings), settings.pop("device_map", None)
        dtype = settings.pop("dtype", settings.pop("torch_dtype", None))
        if config is None:
            config = MTLSConfig.from_backbone(backbone, preset, layers, **hub_options, **settings)
        elif not isinstance(config, MTLSConfig) or preset != "default" or layers is not None or settings:
            raise MTLSError(
                "`config` must come from MTLSConfig.from_backbone, which then takes all other settings too."
            )
        weights = load_backbone(backbone, hub_options).state_dict()
        table = weights["embeddings.word_embeddings.weight"]
        if not config.use_vocabulary:
            special_ids = special_token_ids(load_backbone_tokenizer(backbone, hub_options))
            weights["embeddings.word_embeddings.weight"] = table[sorted(special_ids.values())]

        with initialization.no_init_weights():
            model = cls(config)
        # Not strict: the backbone has no reader, and may have more layers and a pooler.
        model.base_model.load_state_dict(weights, strict=False, assign=True)
        reset_own_weights(model)

        reader = model.base_model.embeddings.reader
        if isinstance(reader, GlyphReader):
            reader.spread.fill_(table.std())
        wants_ready = ready_reader and config.use_glyphs and config.use_pretraining
        if wants_ready and not load_ready_reader(reader, reader_key(config, table)):
            then = "for from_pretrained to load" if config.read_sentences else "and caches it"
            logger.warning(
                "There is no ready reader for this backbone and these settings, so it starts from random weights. "
                "`mtls-hf pretrain --backbone NAME --output DIR` or `mtls_hf.pretrain` trains one %s.",
                then,
            )
        if dtype not in (None, "auto"):
            model.to(getattr(torch, dtype) if isinstance(dtype, str) else dtype)
        if device == "auto":
            device = torch.accelerator.current_accelerator(check_available=True)
        return model.to(device.get("") if isinstance(device, dict) else device).eval()


class MTLSModel(MTLSPreTrainedModel):
    _auto_class = "AutoModel"
    _keys_to_ignore_on_load_unexpected: ClassVar = [r"classifier\."]

    def __init__(self, config: MTLSConfig, add_pooling_layer: bool = True) -> None:
        super().__init__(config)
        # The backbone's own `forward` cannot pass patches to its embeddings, so only its parts are kept.
        backbone = AutoModel.from_config(config.text_config, add_pooling_layer=add_pooling_layer)
        self.embeddings = SSSEmbedding(config, backbone.embeddings)
        self.encoder = backbone.encoder
        self.pooler = backbone.pooler
        self.post_init()

    def get_input_embeddings(self) -> nn.Module:
        return self.embeddings.word_embeddings

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.embeddings.word_embeddings = value

    @capture_outputs
    def forward(
        self,
        input_ids: Tensor | None = None,  # [batch, length]
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        patches: Tensor | None = None,  # uint8 [batch, patches, 256], each row's words end to end
        patch_counts: Tensor | None = None,  # [batch, length]: how many belong to the word that starts here
        **kwargs: Any,
    ) -> BaseModelOutputWithPooling:
        embedded = self.embeddings(
            input_ids, patches, patch_counts, attention_mask, token_type_ids, position_ids, inputs_embeds
        )
        mask = create_bidirectional_mask(
            config=self.config.text_config, inputs_embeds=embedded, attention_mask=attention_mask
        )
        hidden = self.encoder(embedded, attention_mask=mask).last_hidden_state
        pooled = None
        if self.pooler is not None:
            pooled = self.pooler(hidden if attention_mask is None else _first_position(hidden, attention_mask))
        return BaseModelOutputWithPooling(last_hidden_state=hidden, pooler_output=pooled)


def _first_position(hidden: Tensor, attention_mask: Tensor) -> Tensor:
    """`[CLS]`, also under left padding."""
    return hidden.take_along_dim(attention_mask.long().argmax(1)[:, None, None], dim=1)


class _MTLSClassifier(MTLSPreTrainedModel):
    def __init__(self, config: MTLSConfig, add_pooling_layer: bool) -> None:
        super().__init__(config)
        self.num_labels = config.num_labels
        self.mtls = MTLSModel(config, add_pooling_layer)
        dropout = config.hidden_dropout_prob if config.classifier_dropout is None else config.classifier_dropout
        self.dropout = nn.Dropout(dropout)
        self.classifier = ScaledLinear(config.hidden_size, config.num_labels, config.head_rate_scale, std=0.02)
        self.post_init()


class MTLSForTokenClassification(_MTLSClassifier):
    _auto_class = "AutoModelForTokenClassification"
    _keys_to_ignore_on_load_unexpected: ClassVar = [r"pooler\."]

    def __init__(self, config: MTLSConfig) -> None:
        super().__init__(config, add_pooling_layer=False)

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
        num_items_in_batch: Tensor | int | None = None,  # from `Trainer`: the labels in all accumulated batches
        **kwargs: Any,
    ) -> TokenClassifierOutput:
        outputs = self.mtls(
            input_ids,
            attention_mask,
            token_type_ids,
            position_ids,
            inputs_embeds,
            patches,
            patch_counts,
            return_dict=True,
            **kwargs,
        )
        logits = self.classifier(self.dropout(outputs.last_hidden_state))
        loss = None
        if labels is not None:
            total = F.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="sum")
            count = (labels != IGNORED_LABEL).sum() if num_items_in_batch is None else num_items_in_batch
            loss = total / torch.as_tensor(count, device=total.device).clamp(min=1e-3)  # no labels gives 0, not NaN
        return TokenClassifierOutput(
            loss=loss, logits=logits, hidden_states=outputs.hidden_states, attentions=outputs.attentions
        )


class MTLSForSequenceClassification(_MTLSClassifier):
    _auto_class = "AutoModelForSequenceClassification"
    accepts_loss_kwargs = False  # its loss is a mean over one batch, which `Trainer` must scale when it accumulates

    def __init__(self, config: MTLSConfig) -> None:
        super().__init__(config, add_pooling_layer=True)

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
        **kwargs: Any,
    ) -> SequenceClassifierOutput:
        outputs = self.mtls(
            input_ids,
            attention_mask,
            token_type_ids,
            position_ids,
            inputs_embeds,
            patches,
            patch_counts,
            return_dict=True,
            **kwargs,
        )
        logits = self.classifier(self.dropout(outputs.pooler_output))
        loss = None
        if labels is not None:
            loss = self.loss_function(labels=labels, pooled_logits=logits, config=self.config)
        return SequenceClassifierOutput(
            loss=loss, logits=logits, hidden_states=outputs.hidden_states, attentions=outputs.attentions
        )

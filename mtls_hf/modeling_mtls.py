"""An encoder such as BERT with the SSS embedding in its `embeddings` slot, alone or under a head."""

import logging
import os
import re
import shutil
import warnings
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel, initialization
from transformers.modeling_outputs import BaseModelOutputWithPooling, SequenceClassifierOutput, TokenClassifierOutput
from transformers.utils.generic import can_return_tuple

from mtls_hf.backbones.architectures import ARCHITECTURES
from mtls_hf.backbones.loading import BackboneLike
from mtls_hf.backbones.trimming import open_backbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.encode.shared_settings import check_same_settings
from mtls_hf.encode.vocabulary import special_token_ids
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.heads.base import IGNORED_LABEL
from mtls_hf.heads.losses import head_loss, total_loss
from mtls_hf.heads.networks import Networks, make_network
from mtls_hf.heads.schemes import SchemeTally
from mtls_hf.heads.tags import TagHead
from mtls_hf.hub_options import for_any_file
from mtls_hf.model.context import Context
from mtls_hf.model.reader_parts import Reader
from mtls_hf.model.ready_readers import load_ready_reader, reader_key
from mtls_hf.model.scaled import RateScaled, ScaledLinear, reset_own_weights
from mtls_hf.model.soundness import find_damage
from mtls_hf.model.sss_embedding import SSSEmbedding
from mtls_hf.model.stand_in import StandIn
from mtls_hf.model.word_layout import WordLayout
from mtls_hf.presets import preset_name
from mtls_hf.text.sentence import UNLABELLED

logger = logging.getLogger(__name__)

_OPTIONAL_PART = re.compile(r"(classifier|other_heads|pooler)\.")


class MTLSPreTrainedModel(PreTrainedModel):
    config: MTLSConfig
    config_class = MTLSConfig
    base_model_prefix = "mtls"
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _no_split_modules: ClassVar = ["SSSEmbedding", *(row.layer_class for row in ARCHITECTURES.values())]

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, RateScaled):
            module.reset_parameters()
        elif isinstance(module, Reader):
            module.set_spread(self.config.initializer_range)
        else:
            self.base_model.original._init_weights(module.original if isinstance(module, StandIn) else module)

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        """As in `transformers`, but a damaged checkpoint is refused."""
        # Otherwise it fetches an activation kernel from the Hub for a GPU, and fails if it is offline.
        kwargs.setdefault("use_kernels", "kernel_config" in kwargs)
        model, report = super().from_pretrained(name, *args, output_loading_info=True, **kwargs)
        if name is not None and (damage := model._find_damage(name, report, for_any_file(kwargs))):
            raise MTLSError(f"the checkpoint {quoted(str(name), 200)} is damaged: {damage}. Copy or download it again.")
        return (model, report) if output_loading_info else model

    def _find_damage(self, name: str, report: dict[str, Any], hub_options: dict[str, Any]) -> str | None:
        is_same_class = self.config.architectures == [type(self).__name__]
        missing, unexpected = (
            sorted(key for key in report[kind] if is_same_class or not _OPTIONAL_PART.search(key))
            for kind in ("missing_keys", "unexpected_keys")
        )
        if missing or unexpected:
            with torch.device("meta"):
                as_saved = type(self)(self.config_class.from_pretrained(name, **hub_options))
            if as_saved.state_dict().keys() == self.state_dict().keys():  # or the caller asked for other parts
                if missing:
                    return f"it lacks some of its weights, such as {missing[0]}"
                return f"it has weights that its config.json does not count, such as {unexpected[0]}"
        return find_damage(self, self.get_input_embeddings().weight)

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        if self.config.freeze_backbone:  # until it is trained further, half precision holds it exactly
            weights = kwargs.get("state_dict") or self.state_dict()
            kwargs["state_dict"] = {name: _halved_if_exact(weight) for name, weight in weights.items()}
        super().save_pretrained(save_directory, *args, **kwargs)
        # `safetensors` writes files that only their owner may read.
        if (config := Path(save_directory, "config.json")).exists():
            for file in Path(save_directory).glob("model*.safetensors"):
                shutil.copymode(config, file)

    @classmethod
    def from_backbone(
        cls,
        backbone: BackboneLike | None,
        preset: str = "tuned",
        layers: int | None = None,
        ready_reader: bool = True,
        config: MTLSConfig | None = None,
        **settings: Any,
    ) -> Self:
        """Builds on the encoder `backbone`, with the ready reader for it if one is shipped or cached.

        It takes `preset`, `layers` and the other keywords of `MTLSConfig.from_backbone`, such as `id2label`, or its
        result as `config`. It also takes `dtype`, and a `device_map` of one device.
        With `ready_reader=False` the reader starts from random weights, for pre-training.
        """
        backbone, device = open_backbone(backbone, settings), settings.pop("device_map", None)
        dtype = settings.pop("dtype", settings.pop("torch_dtype", None))
        if config is None:
            config = MTLSConfig.from_backbone(backbone, preset, layers, **settings)
        elif not isinstance(config, MTLSConfig) or preset_name(preset) != "tuned" or layers is not None or settings:
            raise MTLSError(
                "`config` must come from MTLSConfig.from_backbone, which then takes all other settings too."
            )
        source = backbone.load_model()
        table = source.get_input_embeddings().weight.detach()
        if not config.use_vocabulary:
            source.get_input_embeddings().weight.data = table[sorted(special_token_ids(backbone.tokenizer).values())]

        with initialization.no_init_weights():
            model = cls(config)
        # Not strict: the backbone has no reader, and may have more layers and a pooler.
        model.base_model.load_state_dict(source.state_dict(), strict=False, assign=True)
        reset_own_weights(model)

        if reader := model.base_model.embeddings.reader:
            reader.set_spread(table.std().item())
            if ready_reader and config.use_pretraining and not load_ready_reader(reader, reader_key(config, table)):
                logger.warning(
                    "There is no ready reader for this backbone and these settings, so it starts from random weights. "
                    "`mtls-hf pretrain --backbone NAME --output DIR` trains one, and saves a model that has it."
                )
        if dtype not in (None, "auto"):
            model.to(getattr(torch, dtype) if isinstance(dtype, str) else dtype)
        if device == "auto":
            device = torch.accelerator.current_accelerator(check_available=True)
        return model.to(device.get("") if isinstance(device, dict) else device).eval()


def _halved_if_exact(weight: Tensor) -> Tensor:
    return half if weight.dtype == torch.float32 and torch.equal((half := weight.half()).float(), weight) else weight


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
        self.dropout = nn.Dropout(config.head_dropout)
        self.build_heads()
        self.post_init()

    def build_heads(self) -> None:
        """Those of the config, with their weights not drawn yet."""
        self.num_labels = self.config.num_labels
        self.classifier, *others = (make_network(head, self.config) for head in self.config.all_heads)
        self.other_heads = Networks(others) if others else None
        self._scheme = SchemeTally() if self.config.strict_entities is None else None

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
        inputs = input_ids, attention_mask, token_type_ids, position_ids, inputs_embeds, patches, patch_counts
        outputs = self.mtls(*inputs, piece_counts, spelling, processor_settings, return_dict=True, **kwargs)
        hidden = self.dropout(outputs.last_hidden_state)
        logits, loss = self.classifier(hidden), None
        if targets is not None and piece_counts is not None:
            is_word = piece_counts > 0
            scores = [logits[is_word], *(self.other_heads(hidden[is_word]) if self.other_heads else ())]
            total = total_loss(self.config.all_heads, scores, targets, is_word.sum(1).tolist(), self.config)
            loss = total / float(num_items_in_batch or is_word.sum().clamp(min=1))
        elif labels is not None:
            _check_labels_suffice(self.config)
            # A context gives all of a word's pieces one vector, so only the first can have a label.
            is_used = (
                piece_counts > 0 if self.config.has_context and piece_counts is not None else labels != IGNORED_LABEL
            )
            total = head_loss(self.config.head, logits[is_used], labels[is_used], is_used.sum(1).tolist(), self.config)
            count = (labels != IGNORED_LABEL).sum() if num_items_in_batch is None else num_items_in_batch
            loss = total / torch.as_tensor(count, device=total.device).clamp(min=1e-3)  # no labels gives 0, not NaN
            self._learn_scheme(labels, piece_counts)
        return TokenClassifierOutput(loss, logits, outputs.hidden_states, outputs.attentions)

    def _learn_scheme(self, labels: Tensor, piece_counts: Tensor | None) -> None:
        """IOB1 and IOB2 can have the same labels, so only the training data tells which a `Trainer` is teaching."""
        head, scheme = self.config.head, self._scheme
        if scheme is None or not (self.training and head.field.is_entities):
            return
        if self.config.strict_entities not in (None, scheme.is_strict):
            self._scheme = None  # the caller has set it since
            return
        # Some recipes label a word's later pieces too.
        is_word = labels != IGNORED_LABEL if piece_counts is None else piece_counts > 0
        names = dict(enumerate(head.labels))
        rows = (row[mask].tolist() for row, mask in zip(labels.cpu(), is_word.cpu(), strict=True))
        scheme.add(head.labels, ([names.get(label, UNLABELLED) for label in row] for row in rows))
        self.config.strict_entities = scheme.is_strict if scheme.has_entities else None


def _check_labels_suffice(config: MTLSConfig) -> None:
    advice = "Give the model `targets` too, from `mtls_hf.training_examples`."
    if not isinstance(config.head, TagHead):
        raise MTLSError(f"`labels` cannot teach lemmas or trees. {advice}")
    if config.has_fields:
        warnings.warn(f"`labels` teach only the first field, so the others will get worse. {advice}", stacklevel=1)


class MTLSForSequenceClassification(MTLSPreTrainedModel):
    _auto_class = "AutoModelForSequenceClassification"
    _keys_to_ignore_on_load_unexpected: ClassVar = [r"other_heads\."]
    accepts_loss_kwargs = False  # its loss is a mean over one batch, which `Trainer` must scale when it accumulates

    def __init__(self, config: MTLSConfig) -> None:
        super().__init__(config)
        self.num_labels = config.num_labels
        self.mtls = MTLSModel(config)
        self.dropout = nn.Dropout(config.head_dropout)
        self.classifier = ScaledLinear(config.output_size, config.num_labels, config.head_rate_scale, std=0.02)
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
        inputs = input_ids, attention_mask, token_type_ids, position_ids, inputs_embeds, patches, patch_counts
        outputs = self.mtls(*inputs, piece_counts, spelling, processor_settings, return_dict=True, **kwargs)
        pooled = outputs.pooler_output
        if pooled is None:
            pooled = _first_position(outputs.last_hidden_state, attention_mask)
        logits = self.classifier(self.dropout(pooled))
        loss = None if labels is None else self.loss_function(labels=labels, pooled_logits=logits, config=self.config)
        return SequenceClassifierOutput(loss, logits, outputs.hidden_states, outputs.attentions)

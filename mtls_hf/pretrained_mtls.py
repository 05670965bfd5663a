"""What all the model classes share: how they are built on a backbone, loaded and saved, and which weights learn."""

import logging
import os
import re
import shutil
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import nn
from transformers import PreTrainedModel, initialization

from mtls_hf.backbones.architectures import ARCHITECTURES
from mtls_hf.backbones.loading import BackboneLike
from mtls_hf.backbones.trimming import open_backbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.encode.vocabulary import special_token_ids
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.hub_options import for_any_file
from mtls_hf.model.added_parts import add_to_adapter, added_parts
from mtls_hf.model.precision import narrowest
from mtls_hf.model.reader_parts import Reader
from mtls_hf.model.ready_readers import load_ready_reader, reader_key
from mtls_hf.model.scaled import RateScaled, reset_own_weights
from mtls_hf.model.soundness import find_damage
from mtls_hf.model.stand_in import StandIn
from mtls_hf.presets import preset_name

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

    def learning_parameters(self) -> list[nn.Parameter]:
        """Those that learn by default. A backbone that gets nothing from the reader has nothing to adapt to."""
        parts = added_parts(self) if self.config.freeze_backbone else [self]
        return [weight for part in parts for weight in part.parameters()]

    def _freeze_the_rest(self) -> Self:
        for weight in {*self.parameters()} - {*self.learning_parameters()}:
            weight.requires_grad_(False)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "peft_config":  # PEFT has no hook for a model, but hands it its adapters' configs here
            for adapter_name, adapter in value.items():
                self._adopt(adapter_name, adapter)

    def _adopt(self, name: str, adapter: Any) -> None:
        add_to_adapter(self, name, adapter)

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        """As in `transformers`, but a damaged checkpoint is refused."""
        # Otherwise it fetches an activation kernel from the Hub for a GPU, and fails if it is offline.
        kwargs.setdefault("use_kernels", "kernel_config" in kwargs)
        model, report = super().from_pretrained(name, *args, output_loading_info=True, **kwargs)
        if name is not None and (damage := model._find_damage(name, report, for_any_file(kwargs))):
            raise MTLSError(f"the checkpoint {quoted(str(name), 200)} is damaged: {damage}. Copy or download it again.")
        model._freeze_the_rest()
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
        if self.config.freeze_backbone:  # which was rounded
            weights = kwargs.get("state_dict") or self.state_dict()
            kwargs["state_dict"] = {name: narrowest(weight) for name, weight in weights.items()}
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
        return model.to(device.get("") if isinstance(device, dict) else device)._freeze_the_rest().eval()

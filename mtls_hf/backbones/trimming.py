"""The backbones that the plan can pick: none at all, or XLM-R with only the pieces that a text needs."""

import json
from collections.abc import Set
from functools import cached_property
from typing import Any

from transformers import AutoModel, BertConfig, BertTokenizer, PreTrainedConfig, PreTrainedModel, XLMRobertaTokenizer

from mtls_hf.backbones.loading import Backbone, BackboneLike
from mtls_hf.render.font_archive import bundled_fonts


class NoBackbone(Backbone):
    """An empty BERT, with no layers and only special tokens, so that a model without a backbone has the same shape."""

    def __init__(self) -> None:
        self.path, self.hub_options = "", {}

    @property
    def name_on_hub(self) -> None:
        return None

    def load_config(self) -> PreTrainedConfig:
        sizes = {"hidden_size": 2, "intermediate_size": 2, "num_attention_heads": 1, "num_hidden_layers": 0}
        return BertConfig(vocab_size=len(self.tokenizer), **sizes)

    @cached_property
    def tokenizer(self) -> Any:
        return BertTokenizer()

    def load_model(self, auto_class: Any = None) -> PreTrainedModel:
        return AutoModel.from_config(self.load_config())


class TrimmedBackbone(Backbone):
    """An XLM-R without the pieces of other scripts. The words of the scripts that stay are split as before."""

    def __init__(self, whole: Backbone, scripts: Set[str]) -> None:
        super().__init__(whole.path, **whole.hub_options)
        self._whole, self._scripts = whole, scripts

    @cached_property
    def _kept(self) -> dict[int, tuple[str, float]]:
        """Each kept piece with its score, by its id in the whole vocabulary."""
        characters, special = bundled_fonts().characters, set(self._whole.tokenizer.all_special_tokens)
        pieces = json.loads(self._whole.tokenizer.backend_tokenizer.to_str())["model"]["vocab"]
        return {
            index: (piece, score)
            for index, (piece, score) in enumerate(pieces)
            if piece in special or characters.letter_scripts(piece) <= self._scripts
        }

    def load_config(self) -> PreTrainedConfig:
        config = super().load_config()
        config.vocab_size = len(self._kept)
        return config

    @cached_property
    def tokenizer(self) -> Any:
        tokenizer = XLMRobertaTokenizer(vocab=list(self._kept.values()))
        tokenizer.backend_tokenizer.normalizer = self._whole.tokenizer.backend_tokenizer.normalizer
        return tokenizer

    def load_model(self, auto_class: Any = None) -> PreTrainedModel:
        """Rounded to half precision, in which it is then saved without loss."""
        model = super().load_model(auto_class)
        table = model.get_input_embeddings().weight
        table.data = table.data[list(self._kept)]
        return model.half().float()


def open_backbone(backbone: BackboneLike | None, settings: dict[str, Any]) -> Backbone:
    """It takes the Hub's options out of `settings`."""
    return Backbone.of(NoBackbone() if backbone is None else backbone, settings)

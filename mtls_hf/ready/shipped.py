"""The files of a ready model, which hold only our own weights and name the backbone."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import numpy as np

from mtls_hf.backbones.catalogue import LABSE
from mtls_hf.files import checksum
from mtls_hf.heads.base import Head
from mtls_hf.multilingual.packs import WEIGHTS_FILE, Pack, Packs
from mtls_hf.onnx.parts import Parts, unpacked_weights
from mtls_hf.render.font_archive import bundled_fonts

if TYPE_CHECKING:
    from torch import Tensor

    from mtls_hf.backbones.loading import Backbone
    from mtls_hf.modeling_mtls import MTLSForTokenClassification
    from mtls_hf.tokenization_mtls import MTLSTokenizer

DATA = Path(__file__).parent / "data"
SHARED, ABOUT_FILE, CREDITS_FILE = "languages", "about.json", "CREDITS.txt"
NETWORK = "model."  # opens the names of the reader's and the context's weights
TRAINING_DATA = "the treebanks of the ready models"  # as records name it, by which later cards know to credit them


def folder_name(fast: bool) -> str:
    return "fast" if fast else "backbone"


def ready_name(fast: bool) -> str:
    return "the small ready model" if fast else "the ready model"


def credits() -> str:
    return (DATA / CREDITS_FILE).read_text(encoding="utf-8")


class ShippedModel:
    def __init__(self, fast: bool, data: Path | None = None, **hub_options: Any) -> None:
        self._hub_options = hub_options
        self.has_backbone, self._folder = not fast, (data or DATA) / folder_name(fast)
        self.preset = "fast" if fast else "frozen"
        self.name = ready_name(fast)
        about = json.loads((self._folder / ABOUT_FILE).read_bytes())
        self.settings: dict[str, Any] = about["settings"]  # of the network
        self._about = about
        self.layers: int = about["config"]["text_config"]["num_hidden_layers"]
        self.record: dict[str, Any] = about["record"]

    @property
    def earlier(self) -> dict[str, Any]:
        """Its data, for the record of a model that goes back to it."""
        return self.record["train"] | {"adapted": False}

    def find(self, name: str) -> Path | None:
        """Both models have the same labels and splitters."""
        files = (folder / PurePosixPath(name).name for folder in (self._folder, self._folder.with_name(SHARED)))
        return next((file for file in files if file.is_file()), None)

    @cached_property
    def packs(self) -> Packs:
        return Packs.open(self.find, str(self._folder))

    def identity(self) -> str:
        return str([checksum(self._folder / PurePosixPath(name).name) for name in (WEIGHTS_FILE, ABOUT_FILE)])

    def weights(self) -> dict[str, Tensor]:
        """By their names in an `MTLSModel`."""
        from mtls_hf.multilingual.specialising import as_tensors

        return as_tensors(self.packs.weights.under(NETWORK))

    def parts(self, offline: str = "--fast") -> Parts:
        """Those that its languages share. The backbone's are read where they were downloaded to.

        `offline` is the option that does without that download.
        """
        weights, vocabulary = self.packs.weights.under(NETWORK), self._about.get("vocabulary", "")
        if self.has_backbone:
            mapped = np.memmap(_backbone_file("model.safetensors", offline, self._hub_options), mode="r")
            weights |= unpacked_weights(np.asarray(mapped))
            vocabulary = _backbone_file("tokenizer.json", offline, self._hub_options).read_text(encoding="utf-8")
        weights = {f"mtls.{name}": values for name, values in weights.items()}
        settings, processor = self._about["config"], self._about["processor"]
        return Parts(settings, weights, [], processor, vocabulary, "", bundled_fonts().data, self.has_backbone)

    def load_tagger(self, **options: Any) -> tuple[MTLSForTokenClassification, MTLSTokenizer]:
        """The one that guesses in any language."""
        from mtls_hf.backbones.loading import fetched
        from mtls_hf.backbones.trimming import NoBackbone, trimmed_to

        backbone = (
            trimmed_to(fetched(LABSE, "--fast", **self._hub_options), LABSE.scripts)
            if self.has_backbone
            else NoBackbone()
        )
        return self._built(backbone, self.packs.guess())

    def load_without_letters(
        self, backbone: Backbone, heads: Sequence[Head]
    ) -> tuple[MTLSForTokenClassification, MTLSTokenizer]:
        """One that guesses the fields of `heads` by `backbone` alone, which is LaBSE with any of its scripts."""
        guess = self.packs.guess(reads_letters=False)
        own = {head.name: (head, layer) for head, layer in zip(guess.heads, guess.layers, strict=True)}
        chosen = [own.get(head.name) or (head, self.packs.last_layer(head)) for head in heads]
        pack = guess._replace(heads=[head for head, _ in chosen], layers=[layer for _, layer in chosen])
        model, processor = self._built(backbone, pack, use_glyphs=False, use_spelling=False)
        layer: Any = model.get_submodule("mtls.context.backbone")
        layer.bias.data += layer.bias.new_tensor(guess.vector) / layer.rate_scale
        return model, processor

    def _built(
        self, backbone: Backbone, pack: Pack, **settings: Any
    ) -> tuple[MTLSForTokenClassification, MTLSTokenizer]:
        from mtls_hf.configuration_mtls import MTLSConfig
        from mtls_hf.modeling_mtls import MTLSForTokenClassification
        from mtls_hf.multilingual.specialising import take_heads
        from mtls_hf.tokenization_mtls import MTLSTokenizer

        config = MTLSConfig.from_backbone(backbone, self.preset, self.layers, **self.settings | settings)
        config.architectures = [MTLSForTokenClassification.__name__]
        config.from_ready_model = config.runs_in_int8 = True
        model = MTLSForTokenClassification.from_backbone(backbone, config=config)
        model.mtls.load_state_dict(self.weights(), strict=False)
        take_heads(model, self.packs, pack)
        return model.eval(), MTLSTokenizer.from_config(config, backbone)


def _backbone_file(name: str, offline: str, hub_options: dict[str, Any]) -> Path:
    from huggingface_hub import try_to_load_from_cache

    cached = partial(try_to_load_from_cache, LABSE.name, name, hub_options.get("cache_dir"), LABSE.revision)
    if not isinstance(cached(), str):
        from mtls_hf.backbones.loading import fetched

        _ = fetched(LABSE, offline, **hub_options).tokenizer
    return Path(str(cached()))

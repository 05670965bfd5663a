"""A tagger as plain values and arrays, from which its graphs are built."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mtls_hf.encode.shared_settings import SHARED_SETTINGS
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import first_head, recorded_head
from mtls_hf.multilingual.packs import Pack, Packs, shared_name

if TYPE_CHECKING:
    from mtls_hf.modeling_mtls import MTLSForTokenClassification, MTLSModel
    from mtls_hf.tokenization_mtls import MTLSTokenizer

_OWN_WEIGHTS = "mtls.embeddings.reader.", "mtls.context.", "classifier.", "other_heads."
_TYPES = {"F32": "float32", "F16": "float16", "F8_E4M3": "float8_e4m3fn", "I64": "int64"}
_ROWS_AT_A_TIME = 1024  # which stay in the processor's cache


def head_prefix(number: int) -> str:
    return f"other_heads.{number - 1}." if number else "classifier."


def has_backbone(settings: Mapping[str, Any]) -> bool:
    return settings.get("text_config", {}).get("num_hidden_layers") != 0  # some backbones have another name for it


@dataclass(frozen=True)
class Parts:
    settings: Mapping[str, Any]  # as in config.json
    weights: Mapping[str, np.ndarray]  # as in a checkpoint
    heads: list[Head]
    processor: Mapping[str, Any]  # as in tokenizer_config.json
    vocabulary: str  # tokenizer.json
    splitter: str
    fonts: bytes
    rounds_backbone: bool = False  # its weights are as published, and a checkpoint would have them in fewer bits

    @classmethod
    def of_files(cls, settings: Mapping[str, Any], find: Callable[[str], Path | None]) -> Self | None:
        """Of a checkpoint in today's format. `None` if anything is unusual, which only `transformers` can judge."""
        names = "model.safetensors", "tokenizer_config.json", "tokenizer.json", "splitter.json", "fonts.zip"
        weight_file, *files = filter(None, map(find, names))
        weights = unpacked_weights(np.fromfile(weight_file, np.uint8))  # not mapped, since it may be overwritten
        processor, vocabulary, splitter, fonts = (file.read_bytes() for file in files)
        labels, records = sorted((int(key), label) for key, label in settings["id2label"].items()), settings["heads"]
        first = first_head(
            records, [label for _, label in labels], settings["label_column"], settings["strict_entities"]
        )
        heads = [first, *map(recorded_head, records[1:])]
        parts = cls(
            settings,
            weights,
            heads,
            json.loads(processor),
            vocabulary.decode(),
            splitter.decode(),
            fonts,
        )
        fits = all(settings[name] == parts.processor[name] for name in SHARED_SETTINGS)
        return parts if fits and all(map(_looks_sound, parts.weights.values())) else None

    @classmethod
    def of_model(cls, model: MTLSForTokenClassification, processor: MTLSTokenizer) -> Self:
        """It shares the weights of a model that is on the CPU in full precision."""
        return cls._of(model.config, model.state_dict(), model.config.all_heads, processor)

    @classmethod
    def of_backbone(cls, model: MTLSModel, processor: MTLSTokenizer) -> Self:
        """Of the frozen backbone alone, whose states are then its only output."""
        return cls._of(model.config, model.state_dict(prefix="mtls."), [], processor).without_own_weights()

    @classmethod
    def _of(cls, config: Any, weights: Mapping[str, Any], heads: list[Head], processor: MTLSTokenizer) -> Self:
        return cls(
            config.to_dict(),
            {name: weight.cpu().float().numpy() for name, weight in weights.items()},
            heads,
            processor.init_kwargs | processor.special_tokens_map,
            processor.backend_tokenizer.to_str(),
            processor.splitter.to_json(),
            processor.word_tokenizer.renderer.fonts.data,
        )

    def without_own_weights(self) -> Self:
        return replace(self, weights={k: v for k, v in self.weights.items() if not k.startswith(_OWN_WEIGHTS)})

    @property
    def has_context(self) -> bool:
        return any(name.startswith("mtls.context.") for name in self.weights)

    def uses_int8(self, asked: bool | None) -> bool:
        return self.settings.get("runs_in_int8", False) if asked is None else asked

    def weight(self, name: str) -> np.ndarray:
        """In full precision."""
        weight = self.weights[name]
        if self.rounds_backbone and not name.startswith(_OWN_WEIGHTS):
            weight = weight.astype(np.float16)
        return weight if weight.dtype.kind == "i" else weight.astype(np.float32, copy=False)

    def for_language(self, packs: Packs, pack: Pack) -> Self:
        """From those that a model of several languages shares."""
        weights = {name: own for name, own in self.weights.items() if name.startswith("mtls.")}
        changed = pack.input_weights(lambda name: self.weight(f"mtls.{name}"), self.settings)
        weights |= {f"mtls.{name}": own for name, own in changed.items()}
        for number, (head, layer) in enumerate(zip(pack.heads, pack.layers, strict=True)):
            own = packs.head_weights(shared_name(head), layer, self.settings["head_rate_scale"])
            weights |= {head_prefix(number) + name: values for name, values in own.items()}
        return replace(self, weights=weights, heads=pack.heads, splitter=pack.splitter or "")


def unpacked_weights(data: np.ndarray) -> dict[str, np.ndarray]:
    """Views of the bytes of a safetensors file, whose own library has no 8-bit floats for NumPy."""
    import ml_dtypes  # noqa: F401  # which tells NumPy of those

    start = 8 + int(data[:8].view("<u8")[0])
    entries = {name: own for name, own in json.loads(data[8:start].tobytes()).items() if name != "__metadata__"}
    return {
        name: data[start:][slice(*own["data_offsets"])].view(_TYPES[own["dtype"]]).reshape(own["shape"])
        for name, own in entries.items()
    }


def _looks_sound(weight: np.ndarray) -> bool:
    """It has no row of zeros but one for padding, and only numbers. Bits are compared, since small floats are slow."""
    if weight.dtype.kind == "i" or not weight.size:
        return True
    bits = weight.view(f"u{weight.itemsize}").reshape(-1, weight.shape[-1] if weight.ndim else 1)
    without_sign, empty_rows = np.iinfo(bits.dtype).max >> 1, 0
    rows = _ROWS_AT_A_TIME * max(1, 256 // bits.shape[1])
    for start in range(0, len(bits), rows):
        sizes = bits[start : start + rows] & without_sign
        if not np.isfinite(sizes.max().view(weight.dtype)):
            return False
        empty_rows += int((~sizes[sizes[:, 0] == 0].any(1)).sum())
    return empty_rows <= 1

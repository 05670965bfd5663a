"""Keeps the traced graph of each shape of backbone. It holds no weights, so all models of that shape share it."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import xxhash
from huggingface_hub.constants import HF_ASSETS_CACHE
from onnx import ModelProto

logger = logging.getLogger(__name__)

_VERSION = 1  # of what `tracing` writes
_DIGEST_BYTES = 16
# A graph is traced from these settings alone.
_OF_ANY = "freeze_backbone", "use_end_pieces"
_OF_TRAINED = (
    *("use_vocabulary", "use_glyphs", "glyph_token_id", "use_spelling", "context_layers", "blend_rate_scale"),
    *("read_sentences", "word_positions", "symbolic_only", "spatial_layers"),
    *("reader_width", "reader_intermediate_size", "reader_rate_scale"),
)
_NOT_SHAPING = "vocab_size", "dropped_scripts", "transformers_version", "dtype", "_name_or_path"


class TracedBackbone(NamedTuple):
    model: ModelProto
    layers: int
    position_limit: int
    embedding_size: int
    state_width: int
    table: str  # the name of the vocabulary's weight


def traced_backbone(settings: Mapping[str, Any]) -> TracedBackbone:
    """From the `pieces`' vectors, and the `glyphs` of a trained one, to what is read off it for each word."""
    model = _traced("backbone", _shape(settings))
    return TracedBackbone(model, **json.loads(model.doc_string))


def traced_reader(settings: Mapping[str, Any]) -> ModelProto:
    """The paper's, from the `symbols` of one sentence."""
    return _traced("reader", _shape(settings))


def _shape(settings: Mapping[str, Any]) -> str:
    shape = {name: settings[name] for name in (*_OF_ANY, *(() if settings["freeze_backbone"] else _OF_TRAINED))}
    shape["text_config"] = {name: own for name, own in settings["text_config"].items() if name not in _NOT_SHAPING}
    return json.dumps(shape, sort_keys=True)


@lru_cache(maxsize=8)
def _traced(part: str, shape: str) -> ModelProto:
    file = Path(HF_ASSETS_CACHE, "mtls_hf", "graphs", xxhash.xxh3_128_hexdigest(f"{_VERSION} {part} {shape}".encode()))
    with suppress(OSError):
        if xxhash.xxh3_128_digest(data := (saved := file.read_bytes())[_DIGEST_BYTES:]) == saved[:_DIGEST_BYTES]:
            return ModelProto.FromString(data)
    logger.info("Preparing this kind of %s for ONNX Runtime, once.", part)
    from mtls_hf.onnx.tracing import trace

    data = trace(part, json.loads(shape)).SerializeToString()
    with suppress(OSError):  # a cache that is full, or only readable
        file.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=file.parent) as scratch:
            (new := Path(scratch, file.name)).write_bytes(xxhash.xxh3_128_digest(data) + data)
            new.replace(file)
    return ModelProto.FromString(data)

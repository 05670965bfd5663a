"""Pre-trained readers that ship with the package or lie in the user's cache."""

import hashlib
import json
import logging
from pathlib import Path

import torch
from huggingface_hub import constants
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from mtls_hf.model.reader_parts import Reader
from mtls_hf.model.scaled import RateScaled
from mtls_hf.model.settings import ModelSettings

logger = logging.getLogger(__name__)

SHIPPED_READERS = Path(__file__).parent.parent / "readers"
_RECIPE = 2  # raise it when the fonts, the renderer or pre-training change, so that cached readers are not reused
_READER_SETTINGS = (
    "max_word_patches",
    "reader_width",
    "num_experts",
    "active_experts",
    "spatial_layers",
    "reader_intermediate_size",
    "reader_dropout",
    "distribution_loss_weight",
    "spatial_loss_weight",
    "spatial_loss_temperature",
    "squared_error_weight",
)
_READER_VARIANTS = ("draw_strips", "read_sentences", "word_positions", "symbolic_only", "spatial_loss_omits_positive")


def reader_key(config: ModelSettings, table: Tensor) -> str:
    """Names a reader by the embedding table that it imitates, so a renamed or local copy of a backbone finds it."""
    settings = [_RECIPE, list(table.shape), *(float(getattr(config, name)) for name in _READER_SETTINGS)]
    settings += [name for name in _READER_VARIANTS if getattr(config, name)]
    sample = table.detach()[:: max(1, len(table) // 1024)].float().contiguous().numpy()
    return hashlib.sha256(json.dumps(settings).encode() + sample.tobytes()).hexdigest()[:32]


def cached_reader_path(key: str) -> Path:
    return Path(constants.HF_ASSETS_CACHE) / "mtls_hf" / f"reader-{key}.safetensors"


def _rate_scales(reader: Reader) -> dict[str, float]:
    """For each pre-trained weight."""
    return {
        name: module.rate_scale
        for prefix, module in reader.pretrained_part().named_modules()
        if isinstance(module, RateScaled)
        for name, _ in module.named_parameters(prefix, recurse=False)
    }


def serialise_reader(reader: Reader, key: str) -> bytes:
    """Weights as they act, not as they are stored, so the file suits any rate scale and fits fp16's range."""
    stored = reader.state_dict()
    return save(
        {name: (stored[name] * scale).half().cpu() for name, scale in _rate_scales(reader).items()}, {"key": key}
    )


def load_ready_reader(reader: Reader, key: str) -> bool:
    """Fills `reader` from the shipped or cached file with this key, and says whether there was one."""
    for path in [*SHIPPED_READERS.glob("*.safetensors"), cached_reader_path(key)]:
        try:
            with safe_open(path, "pt") as file:
                if (file.metadata() or {}).get("key") != key:
                    continue
        except FileNotFoundError:
            continue
        except SafetensorError:
            logger.warning("The reader %s is damaged and is not used.", path)
            continue
        weights = load_file(path)
        with torch.no_grad():
            for name, scale in _rate_scales(reader).items():
                reader.get_parameter(name).copy_(weights[name].float() / scale)
        return True
    return False

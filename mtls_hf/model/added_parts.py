"""The parts that MTLS adds to a backbone. They must learn even where the backbone does not."""

from typing import Any

from torch import nn

from mtls_hf.errors import MTLSError
from mtls_hf.model.settings import ModelSettings
from mtls_hf.presets import IN_BACKBONE

_NAMES = ("reader", "context", "classifier", "other_heads")
_SCALE = "reader_rate_scale"


def added_parts(model: nn.Module) -> list[nn.Module]:
    return [module for path, module in model.named_modules() if path.rpartition(".")[2] in _NAMES]


def backbone_weights(model: nn.Module) -> list[nn.Parameter]:
    return [weight for path, weight in model.named_parameters() if set(path.split(".")).isdisjoint(_NAMES)]


def add_to_adapter(model: Any, name: str, adapter: Any) -> None:
    """Makes a new PEFT adapter for tagging, given by its config, train and save the added parts whole."""
    from peft.utils import set_additional_trainable_modules

    # A saved adapter's list must go on fitting its weights. Only this task tells the two apart where they are
    # trainable: PEFT adds "score" to a new list after this has run, and for other tasks before.
    is_for_tags = adapter.task_type == "TOKEN_CLS"
    is_saved = adapter.inference_mode or (is_for_tags and "score" in _listed(adapter))
    if is_for_tags and not is_saved:
        adapter.modules_to_save = list(dict.fromkeys([*_listed(adapter), *_NAMES]))
        set_additional_trainable_modules(model, adapter, model.config.to_dict(), name)
    _check_rate_scale(model, adapter, is_saved)


def check_adapters(model: Any) -> None:
    """Before each use, since PEFT tells a model only of its first adapter."""
    for adapter in getattr(model, "peft_config", {}).values():
        _check_rate_scale(model, adapter, adapter.inference_mode)


def _listed(adapter: Any) -> list[str]:
    return getattr(adapter, "modules_to_save", None) or []


def _check_rate_scale(model: Any, adapter: Any, is_saved: bool) -> None:
    """At another scale, the stored weights are another reader. `auto_mapping` is the one open field for a note."""
    if "reader" not in _listed(adapter) or not adapter.task_type:  # without a task, PEFT overwrites the note
        return
    scale = model.config.reader_rate_scale
    unnoted = ModelSettings.reader_rate_scale if is_saved and scale == IN_BACKBONE[_SCALE] else scale
    notes = {_SCALE: unnoted} | (adapter.auto_mapping or {})
    if notes[_SCALE] != scale:
        raise MTLSError(f"this adapter's reader has another scale. Give `from_backbone` {_SCALE}={notes[_SCALE]}.")
    adapter.auto_mapping = notes

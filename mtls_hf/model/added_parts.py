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
    listed = getattr(adapter, "modules_to_save", None) or []
    if adapter.task_type == "TOKEN_CLS" and not adapter.inference_mode and "score" not in listed:
        adapter.modules_to_save = listed = list(dict.fromkeys([*listed, *_NAMES]))
        set_additional_trainable_modules(model, adapter, model.config.to_dict(), name)
    if "reader" in listed and adapter.task_type:  # without a task, PEFT overwrites the note
        _check_rate_scale(model.config.reader_rate_scale, adapter)


def _check_rate_scale(scale: float, adapter: Any) -> None:
    """At another scale, the stored weights are another reader. `auto_mapping` is the one open field for a note."""
    is_unnoted_default = adapter.inference_mode and scale == IN_BACKBONE[_SCALE]
    notes = {_SCALE: ModelSettings.reader_rate_scale if is_unnoted_default else scale} | (adapter.auto_mapping or {})
    if notes[_SCALE] != scale:
        raise MTLSError(f"this adapter's reader has another scale. Give `from_backbone` {_SCALE}={notes[_SCALE]}.")
    adapter.auto_mapping = notes

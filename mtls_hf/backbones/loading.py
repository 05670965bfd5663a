"""Loads a plain encoder's config, tokenizer and weights, and turns whatever goes wrong into one clear message."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from logging import getLogger
from pathlib import Path
from typing import Any, Self

from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedModel
from transformers.utils import logging

from mtls_hf.backbones.architectures import ARCHITECTURES
from mtls_hf.backbones.catalogue import KnownBackbone, look_up
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.hub_options import WEIGHT_OPTIONS, for_any_file

# Recipes pass these to `from_pretrained`. Here the head is always new, and given words always get their prefix space.
_NEEDLESS_OPTIONS = (
    "add_prefix_space",
    "finetuning_task",
    "ignore_mismatched_sizes",
    "low_cpu_mem_usage",
    "trust_remote_code",
    "use_fast",
)
_TASK_SETTINGS = ("architectures", "id2label", "label2id", "auto_map", "_name_or_path", "dtype", "torch_dtype")


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Hides the load report, which lists heads that are unused or new on purpose. Callers check for missing weights."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def refuse_file(model: str | os.PathLike[str]) -> None:
    if Path(model).is_file():
        raise MTLSError(f"{quoted(str(model), 200)} is a file. Give the folder that holds the model.")


def take_hub_options(settings: dict[str, Any]) -> dict[str, Any]:
    """Removes from `settings` all that says where and how to fetch a model."""
    for name in _NEEDLESS_OPTIONS:
        settings.pop(name, None)
    return {name: settings.pop(name) for name in WEIGHT_OPTIONS if name in settings}


class Backbone:
    """An encoder on the Hub or in a folder. Handing this on keeps every download to the same revision and token."""

    def __init__(self, path: str | os.PathLike[str], **hub_options: Any) -> None:
        refuse_file(path)
        self.path, self.hub_options = path, hub_options
        self._name = quoted(str(path), 200)

    @classmethod
    def of(cls, backbone: str | os.PathLike[str] | Self, settings: dict[str, Any]) -> Self:
        """It takes its options out of `settings`."""
        hub_options = take_hub_options(settings)
        return cls(backbone, **hub_options) if isinstance(backbone, (str, os.PathLike)) else backbone

    @classmethod
    def pinned(cls, known: KnownBackbone, **hub_options: Any) -> Self:
        """For a backbone that the package picks. One that the user names is fetched as given."""
        return cls(known.name, **hub_options | {"revision": known.revision})

    @property
    def name_on_hub(self) -> str | None:
        return None if Path(self.path).exists() else str(self.path)

    def load_config(self) -> PreTrainedConfig:
        try:
            values, _ = PreTrainedConfig.get_config_dict(self.path, **for_any_file(self.hub_options))
        except (OSError, ValueError) as error:
            raise MTLSError(
                f"cannot load the backbone {self._name}: it is not a model folder, and it could not be fetched from "
                "the Hub. Check its spelling, your network connection and, for a private model, your login."
            ) from error
        kind = values.get("model_type")
        if kind is None:
            raise MTLSError(f"the backbone {self._name} has no config.json with a model_type. Is it a model folder?")
        if kind == "mtls":
            raise MTLSError(
                f"{self._name} is already an MTLS checkpoint. Use from_pretrained, or --model in place of --backbone."
            )
        if kind not in ARCHITECTURES or values.get("is_decoder"):
            raise MTLSError(
                f"the backbone {self._name} has the architecture {quoted(kind)}. MTLS supports the encoders "
                f"{', '.join(ARCHITECTURES)}."
            )
        return AutoConfig.for_model(**{name: value for name, value in values.items() if name not in _TASK_SETTINGS})

    @cached_property
    def tokenizer(self) -> Any:
        try:
            tokenizer = AutoTokenizer.from_pretrained(
                self.path, trust_remote_code=False, **for_any_file(self.hub_options)
            )
        except ImportError as error:  # only tokenizers that are written in Python need further libraries
            raise self._python_only("a tokenizer that needs another library") from error
        except Exception as error:  # `tokenizers` raises the base class
            raise MTLSError(
                f"the tokenizer of the backbone {self._name} is damaged or could not be fetched. Check your network "
                "connection, or download the backbone again."
            ) from error
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise self._python_only(f"a {type(tokenizer).__name__}")
        # With no vocabulary file, `transformers` quietly builds a tokenizer of special tokens alone.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise MTLSError(f"the backbone {self._name} has no tokenizer files. Save its tokenizer there.")
        return tokenizer

    @cached_property
    def known_scripts(self) -> frozenset[str] | None:
        """Those that its vocabulary can spell, if the catalogue spares finding that out."""
        row = look_up(self.name_on_hub)
        return (row.scripts or None) if row and self.hub_options.get("revision") == row.revision else None

    def _python_only(self, tokenizer: str) -> MTLSError:
        return MTLSError(
            f"the backbone {self._name} has {tokenizer}, which exists only in Python and cannot be saved with a "
            "model. Choose a backbone with a tokenizer.json, a vocab.txt or a SentencePiece file, such as XLM-R."
        )

    def load_model(self) -> PreTrainedModel:
        try:
            with quiet_loading():
                model, report = AutoModel.from_pretrained(
                    self.path, dtype="float32", output_loading_info=True, use_kernels=False, **self.hub_options
                )
        except (OSError, SafetensorError) as error:
            kind = "safetensors weights" if self.hub_options.get("use_safetensors") else "weights"
            raise MTLSError(
                f"the {kind} of the backbone {self._name} are missing, cut off or could not be fetched. Check your "
                "network connection, or download the backbone again."
            ) from error
        if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
            raise MTLSError(f"the backbone {self._name} lacks {len(missing)} of its weights, such as {missing[0]}.")
        return model


def fetched(known: KnownBackbone, offline: str, **hub_options: Any) -> Backbone:
    """One that the package picks, announced if it must be downloaded. `offline` is the option that does without."""
    backbone = Backbone.pinned(known, **hub_options)
    if try_to_load_from_cache(known.name, "model.safetensors", hub_options.get("cache_dir"), known.revision) is None:
        size = known.megabytes / 1000
        getLogger(__name__).warning("Downloading %s (%.1f GB, once), which may know this text.", known.name, size)
        try:
            backbone.load_model()
        except MTLSError as error:
            raise MTLSError(
                f"{known.name} may know this text, but it could not be downloaded. Connect to the network, or do "
                f"without any download with {offline}."
            ) from error
    return backbone


BackboneLike = str | os.PathLike[str] | Backbone

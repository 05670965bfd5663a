"""Opens a saved model, and turns whatever can go wrong into one clear message."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mtls_hf.backbones.loading import quiet_loading, refuse_file
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import PathLike, reading_model
from mtls_hf.hub_options import for_any_file
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.tokenization_mtls import MTLSTokenizer


@contextmanager
def reading_checkpoint(path: PathLike) -> Iterator[None]:
    with reading_model(path), quiet_loading():
        yield


def load_config(path: PathLike, **hub_options: Any) -> MTLSConfig:
    refuse_file(path)
    if Path(path).is_dir() and not Path(path, hub_options.get("subfolder", ""), "config.json").exists():
        raise MTLSError(f"{quoted(str(path), 200)} holds no model: it has no config.json.")
    with reading_checkpoint(path):
        config: MTLSConfig = MTLSConfig.from_pretrained(path, **for_any_file(hub_options))
    return config


def load_tagger_config(path: PathLike, **hub_options: Any) -> MTLSConfig:
    if not (config := load_config(path, **hub_options)).is_tagger:
        raise MTLSError(f"{quoted(str(path), 200)} is not a tagger. Train one from it with `finetune --model`.")
    return config


def load_processor(path: PathLike, settings: dict[str, Any] | None = None, **hub_options: Any) -> MTLSTokenizer:
    """`settings` replace the saved ones."""
    load_config(path, **hub_options)  # for its clearer messages
    with reading_checkpoint(path):
        processor: MTLSTokenizer = MTLSTokenizer.from_pretrained(path, **for_any_file(hub_options), **settings or {})
    return processor


def load_model(path: PathLike, config: MTLSConfig | None = None, **hub_options: Any) -> MTLSForTokenClassification:
    """A checkpoint that is not a tagger gets a new head."""
    config = config or load_config(path, **hub_options)
    with reading_checkpoint(path):
        return MTLSForTokenClassification.from_pretrained(path, config=config, **hub_options)

"""Opens a tagger: a checkpoint in PyTorch, an export in ONNX Runtime, or a checkpoint through a cached export."""

import logging
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import PathLike, checksum, find_file, reading_model
from mtls_hf.onnx.export_cache import ExportCache
from mtls_hf.onnx.folder import CONFIG_FILE, ExportConfig
from mtls_hf.onnx.packages import EXPORT_PACKAGES, RUNTIME_PACKAGES, check_onnx_is_installed, has_onnx
from mtls_hf.tagger.tagging import Tagger

logger = logging.getLogger(__name__)

_GPU_TOOLS = ("nvidia-smi", "rocm-smi")  # which come with a GPU's driver


def open_tagger(path: PathLike, int8: bool, onnx: bool | None, **hub_options: Any) -> Tagger:
    """With `onnx=None`, a checkpoint runs in ONNX Runtime unless that is missing or a GPU would do better."""
    if int8 and onnx is False:
        raise MTLSError("--int8 runs in ONNX Runtime, so it cannot go with --no-onnx.")
    in_torch, config_file = partial(_in_torch, path, **hub_options), find_file(path, CONFIG_FILE, **hub_options)
    if config_file is None:
        return in_torch()  # which says what is wrong
    with reading_model(path):
        config = ExportConfig.from_json(config_file.read_bytes())
    if config is not None:
        if int8 and not config.int8:
            raise MTLSError(f"{quoted(str(path), 200)} was exported without --int8. Export its checkpoint with it.")
        return _in_onnx(path, config, None, **hub_options)
    if int8 or onnx:
        check_onnx_is_installed(EXPORT_PACKAGES)
        return _through_cache(ExportCache(config_file.parent, int8), path, hub_options)
    if onnx is False or not has_onnx():
        return in_torch()

    cache = ExportCache(config_file.parent, int8)
    if _gains_from_gpu(path, hub_options) or not (cache.is_ready() or cache.is_writable()):
        return in_torch()
    try:
        return _through_cache(cache, path, hub_options)
    except Exception as error:  # a full disk, or a backbone that this exporter cannot trace
        tagger = in_torch()  # which refuses the checkpoint, if that was at fault
        logger.warning("The model could not be exported (%s), so it runs in PyTorch.", quoted(str(error), 200))
        return tagger


def _gains_from_gpu(path: PathLike, hub_options: dict[str, Any]) -> bool:
    if not any(map(shutil.which, _GPU_TOOLS)):  # which spares other machines the import of `torch`
        return False
    import torch

    from mtls_hf.tagger.checkpoints import load_config

    return torch.cuda.is_available() and load_config(path, **hub_options).num_hidden_layers > 0


def _through_cache(cache: ExportCache, path: PathLike, hub_options: dict[str, Any]) -> Tagger:
    def opened() -> Tagger:
        with reading_model(cache.folder):
            config = ExportConfig.from_json((cache.folder / CONFIG_FILE).read_bytes())
            assert config is not None
        return _in_onnx(cache.folder, config, partial(_in_torch, path, **hub_options))

    if cache.is_ready():
        try:
            return opened()
        except MTLSError:
            cache.forget()
    cache.fill(path, hub_options)
    return opened()


def _in_torch(path: PathLike, **hub_options: Any) -> Tagger:
    import torch

    from mtls_hf.tagger.checkpoints import load_model, load_processor, load_tagger_config

    model = load_model(path, load_tagger_config(path, **hub_options), **hub_options)
    model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    return Tagger(model, load_processor(path, **hub_options))


def _in_onnx(path: PathLike, config: ExportConfig, in_torch: Any, **hub_options: Any) -> Tagger:
    check_onnx_is_installed(RUNTIME_PACKAGES)
    from mtls_hf.onnx.runtime import ExportedNetwork
    from mtls_hf.tagger.onnx_tagger import OnnxTagger

    files: dict[str, Path] = {}
    with reading_model(path):
        for name, expected in config.checksums.items():
            if (file := find_file(path, name, **hub_options)) is None or checksum(file) != expected:
                raise MTLSError(
                    f"the export {quoted(str(path), 200)} is damaged: {quoted(name)} is missing or has changed. "
                    "Copy or export it again."
                )
            files[name] = file
        return OnnxTagger(ExportedNetwork(config, files), in_torch)

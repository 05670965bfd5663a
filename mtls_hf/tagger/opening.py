"""Chooses how a saved tagger runs: an export in ONNX Runtime, a checkpoint through a cached export, or in PyTorch."""

from __future__ import annotations

import logging
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import reading_model
from mtls_hf.onnx.export_cache import CachedExport
from mtls_hf.onnx.folder import ExportConfig
from mtls_hf.onnx.packages import EXPORT_PACKAGES, RUNTIME_PACKAGES, check_onnx_is_installed, has_onnx
from mtls_hf.onnx.runtime import ExportedNetwork
from mtls_hf.tagger.saved_model import SavedModel

if TYPE_CHECKING:
    from mtls_hf.tagger.torch_network import TorchNetwork

logger = logging.getLogger(__name__)

_GPU_TOOLS = ("nvidia-smi", "rocm-smi")  # which come with a GPU's driver


def open_network(saved: SavedModel, int8: bool, onnx: bool | None, **options: Any) -> ExportedNetwork | TorchNetwork:
    """With `onnx=None`, a checkpoint runs in ONNX Runtime unless that is missing or a GPU would do better."""
    with reading_model(saved.path):
        if config := ExportConfig.from_values(saved.config_values, saved.name):
            if int8 and not config.int8:
                raise MTLSError(f"{saved.name} was exported without --int8. Export its checkpoint with it.")
            check_onnx_is_installed(RUNTIME_PACKAGES)
            return ExportedNetwork(config, config.checked_files(saved.find, saved.name))
    if int8 or onnx:
        check_onnx_is_installed(EXPORT_PACKAGES)
        return _cached_export(saved, int8).open()
    if onnx is False or not has_onnx() or _gains_from_gpu(saved) or not (export := _cached_export(saved)).can_be_kept():
        return open_in_torch(saved, **options)
    try:
        return export.open()
    except Exception as error:  # a full disk, or a backbone that this exporter cannot trace
        network = open_in_torch(saved, **options)  # which refuses the checkpoint, if that was at fault
        logger.warning("The model could not be exported (%s), so it runs in PyTorch.", quoted(str(error), 200))
        return network


def open_in_torch(saved: SavedModel, **options: Any) -> TorchNetwork:
    import torch

    from mtls_hf.tagger.torch_network import TorchNetwork

    model, processor = saved.load_tagger(**options)
    return TorchNetwork(model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu"), processor)


def _gains_from_gpu(saved: SavedModel) -> bool:
    if not any(map(shutil.which, _GPU_TOOLS)):  # which spares other machines the import of `torch`
        return False
    import torch

    return torch.cuda.is_available() and saved.config.num_hidden_layers > 0


def _cached_export(saved: SavedModel, int8: bool = False) -> CachedExport:
    def write(folder: Path) -> None:
        from mtls_hf.onnx.exporting import write_export

        model, processor = saved.load_tagger()
        if saved.identity() != identity:
            raise MTLSError(f"{saved.name} changed while it was being read. Try again once it has been saved.")
        write_export(model, processor, folder, int8)

    identity = saved.identity()
    return CachedExport([identity, int8], write)

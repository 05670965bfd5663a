"""Chooses how a saved tagger runs: an export in ONNX Runtime, a checkpoint through a cached export, or in PyTorch."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import reading_model
from mtls_hf.multilingual.packs import Pack, Packs
from mtls_hf.onnx.export_cache import CachedExport
from mtls_hf.onnx.folder import ExportConfig
from mtls_hf.onnx.one_language import ExportedLanguage
from mtls_hf.onnx.packages import EXPORT_PACKAGES, RUNTIME_PACKAGES, check_onnx_is_installed, has_onnx
from mtls_hf.onnx.runtime import ExportedNetwork
from mtls_hf.ready.shipped import ShippedModel
from mtls_hf.tagger.saved_model import SavedModel

if TYPE_CHECKING:
    from mtls_hf.modeling_mtls import MTLSForTokenClassification
    from mtls_hf.tagger.tagging import Network
    from mtls_hf.tagger.torch_network import TorchNetwork

    Change = Callable[[MTLSForTokenClassification], None]

Source = SavedModel | ShippedModel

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
    return _export_of(saved, int8, onnx) or open_in_torch(saved, **options)


def open_languages(source: Source, packs: Packs, int8: bool, onnx: bool | None) -> Callable[[Pack], Network]:
    """Gives the network of each pack. They all share one export, or one backbone."""

    def share_heads(model: MTLSForTokenClassification) -> None:
        from mtls_hf.multilingual.specialising import take_shared_heads

        take_shared_heads(model, packs)

    if export := _export_of(source, int8, onnx, share_heads):
        return partial(ExportedLanguage, export)
    from mtls_hf.multilingual.specialising import specialised, with_splitter
    from mtls_hf.tagger.torch_network import TorchNetwork

    shared = open_in_torch(source)
    return lambda pack: TorchNetwork(
        specialised(shared.model, packs, pack), with_splitter(shared.encoder.processor, pack)
    )


def _export_of(source: Source, int8: bool, onnx: bool | None, change: Change | None = None) -> ExportedNetwork | None:
    """`None` if PyTorch is to run it."""
    if int8 or onnx:
        check_onnx_is_installed(EXPORT_PACKAGES)
    elif onnx is False or not has_onnx() or _gains_from_gpu(source):
        return None
    export = _cached_export(source, int8, change)
    if int8 or onnx:
        return export.open()
    try:
        return export.open() if export.can_be_kept() else None
    except Exception as error:  # a full disk, or a backbone that this exporter cannot trace
        source.load_tagger()  # which refuses the checkpoint, if that was at fault
        logger.warning("The model could not be exported (%s), so it runs in PyTorch.", quoted(str(error), 200))
        return None


def open_in_torch(saved: Source, **options: Any) -> TorchNetwork:
    import torch

    from mtls_hf.tagger.torch_network import TorchNetwork

    model, processor = saved.load_tagger(**options)
    return TorchNetwork(model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu"), processor)


def _gains_from_gpu(saved: Source) -> bool:
    if not any(map(shutil.which, _GPU_TOOLS)):  # which spares other machines the import of `torch`
        return False
    import torch

    return torch.cuda.is_available() and saved.has_backbone


def _cached_export(saved: Source, int8: bool, change: Change | None) -> CachedExport:
    def write(folder: Path) -> None:
        from mtls_hf.onnx.exporting import write_export

        model, processor = saved.load_tagger()
        if saved.identity() != identity:
            raise MTLSError(f"{saved.name} changed while it was being read. Try again once it has been saved.")
        if change:
            change(model)
        write_export(model, processor, folder, int8)

    identity = saved.identity()
    return CachedExport([identity, int8, *["shared"] * bool(change)], write)

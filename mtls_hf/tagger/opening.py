"""Chooses how a saved tagger runs: in ONNX Runtime, exactly or in 8-bit integers, or else in PyTorch."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import reading_model
from mtls_hf.hub_options import HUB_OPTIONS
from mtls_hf.multilingual.packs import Pack, Packs
from mtls_hf.onnx.folder import ExportConfig
from mtls_hf.onnx.packages import EXPORT_PACKAGES, RUNTIME_PACKAGES, check_onnx_is_installed, has_onnx
from mtls_hf.onnx.runtime import open_export
from mtls_hf.ready.shipped import ShippedModel
from mtls_hf.tagger.saved_model import SavedModel

if TYPE_CHECKING:
    from mtls_hf.onnx.exporting import Networks
    from mtls_hf.tagger.tagging import Network
    from mtls_hf.tagger.torch_network import TorchNetwork

Source = SavedModel | ShippedModel
Opened = TypeVar("Opened")

logger = logging.getLogger(__name__)

_GPU_TOOLS = ("nvidia-smi", "rocm-smi")  # which come with a GPU's driver


def open_network(saved: SavedModel, int8: bool | None, onnx: bool | None, **options: Any) -> Network:
    """With `onnx=None`, a checkpoint runs in ONNX Runtime unless that is missing or a GPU would do better."""
    with reading_model(saved.path):
        if config := ExportConfig.from_values(saved.config_values, saved.name):
            if int8 and not config.int8:
                raise MTLSError(f"{saved.name} was exported without --int8. Export its checkpoint with it.")
            check_onnx_is_installed(RUNTIME_PACKAGES)
            return open_export(config, config.checked_files(saved.find, saved.name))
    onnx = False if onnx is None and options.keys() - {*HUB_OPTIONS} else onnx  # as `dtype` is PyTorch's
    return _in_onnx(saved, int8, onnx, lambda networks: networks.own()) or open_in_torch(saved, **options)


def open_languages(source: Source, packs: Packs, int8: bool | None, onnx: bool | None) -> Callable[[Pack], Network]:
    """Gives the network of each pack. They all share one backbone."""
    if network_of := _in_onnx(source, int8, onnx, lambda networks: partial(networks.of_language, packs)):
        return network_of
    from mtls_hf.multilingual.specialising import specialised, with_splitter
    from mtls_hf.tagger.torch_network import TorchNetwork

    shared = open_in_torch(source)
    return lambda pack: TorchNetwork(
        specialised(shared.model, packs, pack), with_splitter(shared.encoder.processor, pack)
    )


def _in_onnx(source: Source, int8: bool | None, onnx: bool | None, take: Callable[[Networks], Opened]) -> Opened | None:
    """`None` if PyTorch is to run it."""
    if int8 or onnx:
        check_onnx_is_installed(EXPORT_PACKAGES)
    elif onnx is False or not has_onnx() or (source.has_backbone and has_gpu()):
        return None
    from mtls_hf.onnx.exporting import Networks

    parts = source.parts()
    try:
        return take(Networks(parts, parts.uses_int8(int8)))
    except Exception as error:  # such as a backbone that this exporter cannot trace
        source.load_tagger()  # which refuses the checkpoint, if that was at fault
        if int8 or onnx:
            raise
        logger.warning("ONNX Runtime cannot run the model (%s), so PyTorch does.", quoted(str(error), 200))
        return None


def open_in_torch(saved: Source, **options: Any) -> TorchNetwork:
    import torch

    from mtls_hf.tagger.torch_network import TorchNetwork

    model, processor = saved.load_tagger(**options)
    return TorchNetwork(model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu"), processor)


def has_gpu() -> bool:
    if not any(map(shutil.which, _GPU_TOOLS)):  # which spares other machines the import of `torch`
        return False
    import torch

    return torch.cuda.is_available()

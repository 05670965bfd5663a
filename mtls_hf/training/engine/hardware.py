"""The devices and the precision that a run trains in."""

import os
import platform
from collections.abc import Sequence
from typing import TypeVar

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState

from mtls_hf.model.precision import has_cpu_bf16

PRECISION_VARIABLE = "ACCELERATE_MIXED_PRECISION"

Item = TypeVar("Item")


def make_accelerator() -> Accelerator:
    """On a GPU in mixed precision where there is one, unless the user or the caller has chosen already."""
    # In bf16, PyTorch keeps a kernel and its buffers for each of 1,024 shapes: over 1 GB, since each batch has its own.
    for cache in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "32")
    if AcceleratorState._shared_state:
        return Accelerator()
    precision = os.environ.get(PRECISION_VARIABLE)  # which `accelerate launch` always sets
    if precision is None and torch.cuda.is_available():
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Without `cpu`, several processes on CPUs would each train alone.
    return Accelerator(mixed_precision=precision, cpu=not torch.accelerator.is_available())


def trains_in_cpu_bf16(accelerator: Accelerator, is_small: bool) -> bool:
    """Unless the user has chosen a precision. It is slower for a small network, and on a CPU without instructions."""
    is_chosen = PRECISION_VARIABLE in os.environ or accelerator.mixed_precision != "no"
    is_faster = not is_small and has_cpu_bf16()
    return accelerator.device.type == "cpu" and not is_chosen and is_faster


def own_share(items: Sequence[Item], accelerator: Accelerator) -> list[Item]:
    """Of this process."""
    return list(items[accelerator.process_index :: accelerator.num_processes])


def describe_hardware(accelerator: Accelerator, is_small: bool = False) -> str:
    device = accelerator.device
    if device.type == "cpu":
        name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        is_bf16 = trains_in_cpu_bf16(accelerator, is_small) or accelerator.mixed_precision == "bf16"
        each = f"CPU ({name}, threads: {torch.get_num_threads()}, {'bf16' if is_bf16 else 'fp32'})"
    else:
        each = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return each if accelerator.num_processes == 1 else f"{accelerator.num_processes} × {each}"

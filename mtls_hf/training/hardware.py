"""The devices and the precision that a run trains in."""

import os
import platform

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState


def make_accelerator() -> Accelerator:
    """On a GPU in mixed precision where there is one, unless `accelerate launch` or the caller has chosen already."""
    if AcceleratorState._shared_state:
        return Accelerator()
    precision = None
    if torch.cuda.is_available() and "ACCELERATE_MIXED_PRECISION" not in os.environ:
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Without `cpu`, several processes on CPUs would each train alone.
    return Accelerator(mixed_precision=precision, cpu=not torch.accelerator.is_available())


def trains_in_cpu_bf16(accelerator: Accelerator) -> bool:
    """Where the CPU has instructions for it, unless the user has chosen a precision. Elsewhere bf16 is slower."""
    is_chosen = "ACCELERATE_MIXED_PRECISION" in os.environ or accelerator.mixed_precision != "no"
    return accelerator.device.type == "cpu" and not is_chosen and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def describe_hardware(accelerator: Accelerator) -> str:
    device = accelerator.device
    if device.type == "cpu":
        name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        precision = "bf16" if trains_in_cpu_bf16(accelerator) or accelerator.mixed_precision == "bf16" else "fp32"
        each = f"CPU ({name}, threads: {torch.get_num_threads()}, {precision})"
    else:
        each = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return each if accelerator.num_processes == 1 else f"{accelerator.num_processes} × {each}"

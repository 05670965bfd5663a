"""The devices and the precision that a run trains in."""

import os
import platform
import re
from functools import cache
from pathlib import Path

import psutil
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState

PRECISION_VARIABLE = "ACCELERATE_MIXED_PRECISION"
_LAUNCH_COMMAND = re.compile(r"accelerate[-.\w]*?(\.exe)?[-.\0]launch(\.exe)?\0")


def make_accelerator() -> Accelerator:
    """On a GPU in mixed precision where there is one, unless the user or the caller has chosen already."""
    if AcceleratorState._shared_state:
        return Accelerator()
    precision = chosen_precision()
    if precision is None and torch.cuda.is_available():
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Without `cpu`, several processes on CPUs would each train alone.
    return Accelerator(mixed_precision=precision, cpu=not torch.accelerator.is_available())


def trains_in_cpu_bf16(accelerator: Accelerator, is_small: bool) -> bool:
    """Unless the user has chosen a precision. It is slower for a small network, and on a CPU without instructions."""
    is_chosen = chosen_precision() is not None or accelerator.mixed_precision != "no"
    is_faster = not is_small and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return accelerator.device.type == "cpu" and not is_chosen and is_faster


def chosen_precision() -> str | None:
    """`accelerate launch` sets the variable to `no` when it is told nothing, and that is not the user's choice."""
    precision = os.environ.get(PRECISION_VARIABLE)
    return _meaning_of_no() if precision == "no" else precision


@cache
def _meaning_of_no() -> str | None:
    """The launcher passes on no sign of what it was told, so this reads its command line."""
    try:
        for process in psutil.Process().parents():
            command = "\0".join(process.cmdline())
            if launch := _LAUNCH_COMMAND.search(command):
                is_told = _names_precision(command[launch.end() :].split("\0"), Path(process.cwd()))
                return "no" if is_told else process.environ().get(PRECISION_VARIABLE)
    except psutil.Error:  # another user's process, which is no launcher of ours
        pass
    return "no"


def _names_precision(arguments: list[str], folder: Path) -> bool:
    """Whether the launcher's options or its saved configuration do."""
    from accelerate.commands.config.config_args import default_config_file, load_config_from_file
    from accelerate.commands.launch import launch_command_parser

    options, _ = launch_command_parser().parse_known_args(arguments)
    file = folder / (options.config_file or default_config_file)
    is_configured = file.is_file() and load_config_from_file(str(file)).mixed_precision
    return bool(options.mixed_precision or is_configured)


def describe_hardware(accelerator: Accelerator, is_small: bool = False) -> str:
    device = accelerator.device
    if device.type == "cpu":
        name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        is_bf16 = trains_in_cpu_bf16(accelerator, is_small) or accelerator.mixed_precision == "bf16"
        each = f"CPU ({name}, threads: {torch.get_num_threads()}, {'bf16' if is_bf16 else 'fp32'})"
    else:
        each = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return each if accelerator.num_processes == 1 else f"{accelerator.num_processes} × {each}"

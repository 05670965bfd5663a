"""`accelerate launch` always sets a precision. Only one that it was told counts as the user's choice."""

import sys
from types import SimpleNamespace

import psutil
import pytest
import torch

from mtls_hf.training.engine import hardware

LAUNCHERS = [
    [sys.executable, "/venv/bin/accelerate", "launch"],
    [sys.executable, "/venv/bin/accelerate-launch"],
    [sys.executable, "-m", "accelerate.commands.launch"],
    [r"C:\venv\Scripts\accelerate.exe", "launch"],
]
OURS = ["-m", "mtls_hf", "finetune", "--train", "train.txt"]


@pytest.fixture
def precision_on_a_gpu(monkeypatch, tmp_path):
    monkeypatch.setenv(hardware.PRECISION_VARIABLE, "no")
    monkeypatch.setattr("accelerate.commands.config.config_args.default_config_file", str(tmp_path / "default.yaml"))
    monkeypatch.setattr(hardware, "AcceleratorState", SimpleNamespace(_shared_state={}))
    monkeypatch.setattr(hardware, "Accelerator", lambda mixed_precision, cpu: mixed_precision)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)

    def started_by(command, environment=()):
        parent = SimpleNamespace(cmdline=lambda: command, cwd=lambda: tmp_path, environ=lambda: dict(environment))
        monkeypatch.setattr(psutil.Process, "parents", lambda self: [parent])
        hardware._meaning_of_no.cache_clear()
        return hardware.make_accelerator()

    yield started_by
    hardware._meaning_of_no.cache_clear()


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_launcher_that_was_told_nothing_leaves_mixed_precision_on(precision_on_a_gpu, launcher):
    assert precision_on_a_gpu([*launcher, "--multi_gpu", "--num_processes", "2", *OURS]) == "bf16"


@pytest.mark.parametrize(
    "options", [["--mixed_precision", "no"], ["--mixed-precision=no"], ["--config_file", "mine.yaml"]]
)
def test_its_option_or_its_configuration_turns_it_off(precision_on_a_gpu, tmp_path, options):
    settings = "compute_environment: LOCAL_MACHINE\ndistributed_type: 'NO'\nmixed_precision: 'no'\nuse_cpu: false\n"
    (tmp_path / "mine.yaml").write_text(settings)
    assert precision_on_a_gpu([*LAUNCHERS[0], *options, *OURS]) == "no"


@pytest.mark.parametrize("precision", ["no", "fp16"])
def test_the_variable_holds_although_the_launcher_overwrites_it(precision_on_a_gpu, precision):
    assert precision_on_a_gpu([*LAUNCHERS[0], *OURS], {hardware.PRECISION_VARIABLE: precision}) == precision


def test_without_a_launcher_the_variable_is_the_users(precision_on_a_gpu):
    assert precision_on_a_gpu(["bash", "-c", "pip install accelerate launch"]) == "no"


@pytest.mark.parametrize(("is_small", "precision"), [(False, "bf16"), (True, "fp32")])
def test_a_cpu_with_bf16_uses_it_only_for_a_backbone(monkeypatch, is_small, precision):
    monkeypatch.delenv(hardware.PRECISION_VARIABLE)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    accelerator = SimpleNamespace(device=torch.device("cpu"), mixed_precision="no", num_processes=1)
    assert precision in hardware.describe_hardware(accelerator, is_small)

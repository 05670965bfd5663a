from types import SimpleNamespace

import pytest
import torch

from mtls_hf.training.engine import hardware


@pytest.mark.parametrize(("variable", "precision"), [(None, "bf16"), ("no", "no"), ("fp16", "fp16")])
def test_a_gpu_trains_in_mixed_precision_unless_accelerate_names_another(monkeypatch, variable, precision):
    monkeypatch.delenv(hardware.PRECISION_VARIABLE)
    if variable:
        monkeypatch.setenv(hardware.PRECISION_VARIABLE, variable)
    monkeypatch.setattr(hardware, "AcceleratorState", SimpleNamespace(_shared_state={}))
    monkeypatch.setattr(hardware, "Accelerator", lambda mixed_precision, cpu: mixed_precision)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    assert hardware.make_accelerator() == precision


@pytest.mark.parametrize(("is_small", "precision"), [(False, "bf16"), (True, "fp32")])
def test_a_cpu_with_bf16_uses_it_only_for_a_backbone(monkeypatch, is_small, precision):
    monkeypatch.delenv(hardware.PRECISION_VARIABLE)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    accelerator = SimpleNamespace(device=torch.device("cpu"), mixed_precision="no", num_processes=1)
    assert precision in hardware.describe_hardware(accelerator, is_small)

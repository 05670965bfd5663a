"""Numbers of fewer bits: weights that were rounded, and CPUs that compute in them."""

import torch
from torch import Tensor

_PART = 2**16  # numbers. A weight that was not rounded shows that in its first part


def has_cpu_bf16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def narrowest(weight: Tensor) -> Tensor:
    """In the smallest type that holds it exactly."""
    if weight.dtype == torch.float32:
        weight = weight.cpu()  # Apple's GPUs have no 8-bit floats
        for kind in (torch.float8_e4m3fn, torch.float16) if weight.ndim == 2 else (torch.float16,):
            if all(torch.equal(part.to(kind).float(), part) for part in weight.flatten().split(_PART)):
                return weight.to(kind)
    return weight

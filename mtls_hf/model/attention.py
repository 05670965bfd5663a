"""Which of PyTorch's attention kernels training and tagging may use."""

from contextlib import AbstractContextManager

from torch.nn.attention import SDPBackend, sdpa_kernel


def without_cudnn_attention() -> AbstractContextManager[object]:
    """PyTorch prefers it on recent GPUs, but it builds a kernel for each new shape, and most batches have one."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH, SDPBackend.OVERRIDEABLE]
    )

"""Windows as tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mtls_hf.encode.windows import Window


def encode_windows(processor: Any, windows: Sequence[Window]) -> tuple[dict[str, Tensor], Tensor]:
    """The model's inputs, and a mask [batch, length] of the first position of each word that a window answers for."""
    batch = processor(
        [list(window.words) for window in windows],
        is_split_into_words=True,
        padding=True,
        return_tensors="pt",
        verbose=False,
    )
    is_start = batch["piece_counts"] > 0
    word_numbers, own = (
        is_start.cumsum(1) - 1,
        torch.tensor([(window.own.start, window.own.stop) for window in windows]),
    )
    return dict(batch), is_start & (word_numbers >= own[:, :1]) & (word_numbers < own[:, 1:])

"""Reads each distinct word once: once a batch in training, and once for as long as the weights stay in inference."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from mtls_hf.render.patches import PATCH_PIXELS

CACHED_WORDS = 20_000  # about 90 MB when full


def distinct_words(patches: Tensor, counts: Tensor) -> tuple[list[bytes], Tensor]:
    """The pixels of each distinct word, and which of them each given word is."""
    pixels = patches.cpu().numpy().tobytes()
    ends = (counts.cumsum(0) * PATCH_PIXELS).tolist()
    seen: dict[bytes, int] = {}
    which = [seen.setdefault(pixels[start:end], len(seen)) for start, end in zip([0, *ends], ends, strict=False)]
    return list(seen), counts.new_tensor(which)


def pack_words(words: list[bytes]) -> tuple[Tensor, Tensor]:
    """Their patches end to end, and how many each word has."""
    patches = torch.frombuffer(bytearray().join(words), dtype=torch.uint8).view(-1, PATCH_PIXELS)
    return patches, torch.tensor([len(word) // PATCH_PIXELS for word in words])


class VectorCache:
    def __init__(self) -> None:
        self.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()  # a copy of the model starts empty

    def clear(self) -> None:
        self._contents: tuple[object, dict[bytes, Tensor]] = None, {}

    def get(self, words: list[bytes], read: Callable[[list[bytes]], Tensor], weights: Iterable[Tensor]) -> Tensor:
        """What `read(words)` gives, as long as that depends on nothing but these weights."""
        # Their sums, because version counters miss a change that is made through `.data`.
        sums = [(weight.sum(dtype=torch.float32).item(), weight.dtype, weight.device) for weight in weights]
        state = sums, [torch.is_autocast_enabled(kind) and torch.get_autocast_dtype(kind) for kind in ("cpu", "cuda")]
        known_state, vectors = self._contents
        if known_state != state or len(vectors) > CACHED_WORDS:
            vectors = {}
            self._contents = state, vectors
        if new := [word for word in words if word not in vectors]:
            vectors.update(zip(new, read(new), strict=True))
        return torch.stack([vectors[word] for word in words])

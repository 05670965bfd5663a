"""A memory of spellings for the compact reader: a vector for each short run of patches, found by a hash of its pixels.

The hashes are part of the saved format.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization

from mtls_hf.model.scaled import RateScaled, takes_sparse_gradient
from mtls_hf.model.settings import ModelSettings
from mtls_hf.render.patches import PATCH_PIXELS

_SIZES = range(2, 6)  # in patches, with a word's two edges counted as patches
_PRIME, _BASE, _EDGE = 2**31 - 1, 1_000_003, 1
_DROPOUT = 0.1


class PatchRuns(RateScaled):
    def __init__(self, config: ModelSettings) -> None:
        super().__init__(config.spelling_rate_scale)
        self.table = nn.Parameter(torch.empty(config.patch_run_rows, config.reader_output_size))

    def reset_parameters(self) -> None:
        initialization.normal_(self.table, std=0.001 / self.rate_scale)

    def rows(self, patches: Tensor, counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Those of the words' runs and of each whole word, end to end, their weights, and where each word's begin."""
        factors = (torch.arange(1, PATCH_PIXELS + 1, device=patches.device) ** 3 * _BASE) % _PRIME
        places = torch.arange(int(counts.max()) + 2, device=patches.device)
        codes = counts.new_full((len(counts), len(places)), _EDGE)
        codes[(places > 0) & (places <= counts[:, None])] = (patches.long() * factors).sum(1) % _PRIME
        runs, whole, found, is_inside = codes, counts, [], []
        for size in range(2, len(places) + 1):
            runs = (runs[:, :-1] * _BASE + codes[:, size - 1 :]) % _PRIME
            whole = torch.where(counts + 2 == size, runs[:, 0] + 1, whole)
            if size in _SIZES:
                found.append(runs)
                is_inside.append(places[: runs.shape[1]] + size <= counts[:, None] + 2)
        is_own = torch.cat([counts[:, None] > 0, *is_inside], dim=1)
        sizes = is_own.sum(1)
        rows = torch.cat([whole[:, None], *found], dim=1)[is_own] % len(self.table)
        return rows, (sizes**-0.5).repeat_interleave(sizes), sizes.cumsum(0) - sizes

    def forward(self, patches: Tensor, counts: Tensor) -> Tensor:  # -> [words, reader_output_size]
        rows, weights, starts = self.rows(patches, counts)
        weights = F.dropout(weights.to(self.table.dtype) * self.rate_scale, _DROPOUT, self.training)
        is_sparse = takes_sparse_gradient(self.table)
        return F.embedding_bag(rows, self.table, starts, mode="sum", sparse=is_sparse, per_sample_weights=weights)

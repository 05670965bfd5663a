"""Finds weights that a disk or a download has damaged, which would load and then tag at random."""

import torch
from torch import nn

_WIPED_TABLE_SHARE = 0.1  # a vocabulary may have unused rows of zeros
_WIPED_MATRICES_SHARE = 0.2  # a few whole matrices may have been set to zero on purpose


@torch.no_grad()
def find_damage(model: nn.Module, table: nn.Parameter) -> str | None:
    """What is wrong with the first damaged weight, if there is one."""
    matrices, wiped = 0, []
    for name, weight in model.state_dict(keep_vars=True).items():
        if weight.is_meta or not weight.is_floating_point() or not weight.numel():
            continue
        rows = weight.flatten(0, -2) if weight.ndim > 1 else weight.reshape(1, -1)
        lowest, highest = rows.amin(1), rows.amax(1)
        if not (lowest.isfinite().all() and highest.isfinite().all()):
            return f"{name} has values that are not numbers"
        if len(rows) > 1:
            matrices += 1
            empty = int(((lowest == 0) & (highest == 0)).sum())
            if empty == len(rows):
                wiped.append(name)
            elif empty > max(1, _WIPED_TABLE_SHARE * len(rows) * (weight is table)):  # one row may stand for padding
                return f"a part of {name} is all zeros"
    return f"{wiped[0]} is all zeros" if len(wiped) > _WIPED_MATRICES_SHARE * matrices else None

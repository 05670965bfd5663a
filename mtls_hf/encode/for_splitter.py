"""Lends a model's frozen backbone to its processor's splitter."""

from functools import partial
from typing import Any

import numpy as np
import torch

from mtls_hf.encode.inputs import encode_windows
from mtls_hf.encode.windows import cut_windows, group_by_length
from mtls_hf.encode.word_encoder import batch_positions_on
from mtls_hf.model.attention import without_cudnn_attention
from mtls_hf.split.splitter import Splitter


def splitter_of(model: Any, processor: Any) -> Splitter:
    """`model` is an `MTLSModel`."""
    splitter: Splitter = processor.splitter
    return splitter.with_backbone(partial(read_states, model, processor), model.config.frozen_state_size)


@torch.no_grad()
def read_states(model: Any, processor: Any, passages: list[list[str]]) -> np.ndarray:
    """[words, features], with the `passages` end to end."""
    tokenizer, limit = processor.word_tokenizer, model.eval().config.position_limit
    windows = [window for words in passages for window in cut_windows(tokenizer, words, limit)]
    found: dict[int, torch.Tensor] = {}
    for group in group_by_length(windows, batch_positions_on(model.device)):
        inputs, answers = encode_windows(processor, [windows[index] for index in group])
        given = (inputs[name].to(model.device) for name in ("input_ids", "attention_mask", "piece_counts"))
        with without_cudnn_attention():
            states = model.frozen_states(*given).float().cpu()[answers[inputs["piece_counts"] > 0]]
        found.update(zip(group, states.split(answers.sum(1).tolist()), strict=True))
    return torch.cat([found[index] for index in range(len(windows))]).numpy()

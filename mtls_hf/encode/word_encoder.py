"""Sentences in, one vector for each word out. Heads never see windows, batches or pieces."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from mtls_hf.encode.inputs import encode_windows
from mtls_hf.encode.windows import Window, cut_windows, group_by_length
from mtls_hf.errors import MTLSError
from mtls_hf.model.attention import without_cudnn_attention
from mtls_hf.model.word_vectors import pack_words
from mtls_hf.text.limits import check_sentences

if TYPE_CHECKING:
    from mtls_hf.modeling_mtls import MTLSModel
    from mtls_hf.tokenization_mtls import MTLSTokenizer

CPU_BATCH_POSITIONS = 768  # enough to fill the matrix multiplications, with little padding
GPU_BATCH_POSITIONS = 16_384

StateSource = Callable[[Sequence[Window]], Tensor | None]  # gives a frozen backbone's states, if it has them


def batch_positions_on(device: torch.device) -> int:
    return CPU_BATCH_POSITIONS if device.type == "cpu" else GPU_BATCH_POSITIONS


class WordEncoder:
    def __init__(self, model: MTLSModel, processor: MTLSTokenizer) -> None:
        processor.check_fits(model.config)
        self.model, self.processor = model, processor
        self.stored: StateSource | None = None  # set while a frozen backbone's model is trained

    def inputs(self, windows: Sequence[Window]) -> tuple[dict[str, Tensor], Tensor]:
        """The model's inputs, and a mask of the positions that the windows answer for."""
        inputs, answers = encode_windows(self.processor, windows)
        if self.stored and (states := self.stored(windows)) is not None:
            inputs["backbone_states"] = states
        return inputs, answers

    def encode(self, sentences: Sequence[Sequence[str]], layer: int | None = None) -> Tensor:
        """[words, width] on the model's device, with the `sentences` end to end. They may have any length.

        `layer` counts the backbone's as `hidden_states` does, from 0 for the embeddings. The default is what heads see.
        """
        config, device = self.model.config, self.model.device
        check_sentences(sentences)
        if layer is not None and (not config.num_hidden_layers or abs(layer + 0.5) > config.num_hidden_layers + 1):
            raise MTLSError(f"there is no layer {layer}: the model has {config.num_hidden_layers}.")
        tokenizer = self.processor.word_tokenizer
        windows = [window for words in sentences for window in cut_windows(tokenizer, words, config.position_limit)]
        answered: dict[int, Tensor] = {}
        self.model.eval()
        for group in group_by_length(windows, batch_positions_on(device)):
            inputs, answers = self.inputs([windows[index] for index in group])
            inputs = {name: tensor.to(device) for name, tensor in inputs.items()}
            with torch.no_grad(), without_cudnn_attention():
                outputs = self.model(**inputs, output_hidden_states=layer is not None, return_dict=True)
            vectors = outputs.last_hidden_state if layer is None else outputs.hidden_states[layer]
            answered.update(zip(group, vectors[answers.to(device)].split(answers.sum(1).tolist()), strict=True))
        if not windows:
            return torch.empty(
                0, config.output_size if layer is None else config.hidden_size, device=device, dtype=self.model.dtype
            )
        return torch.cat([answered[index] for index in range(len(windows))])

    def read_alone(self, words: Sequence[str]) -> tuple[Tensor, list[Tensor]]:
        """What the reader makes of each word without a sentence, and the experts that each of its patches chose."""
        reader = self.model.eval().embeddings.reader
        patches, counts = pack_words(list(map(self.processor.word_tokenizer.renderer.render, words)))
        patches, counts = patches.to(self.model.device), counts.to(self.model.device)
        with torch.no_grad():
            return reader.read_alone(patches, counts), list(reader.chosen_experts(patches).split(counts.tolist()))

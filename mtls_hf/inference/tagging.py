"""Gives every word of a sentence one tag."""

from collections.abc import Sequence
from itertools import islice
from typing import Self

import torch

from mtls_hf.encode.windows import cut_windows, encode_windows, group_by_length
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.heads.decoding import choose_labels
from mtls_hf.inference.checkpoints import PathLike, is_tagger, load_config, load_model, load_processor
from mtls_hf.model.attention import without_cudnn_attention
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.text.fields import Field, decide_field
from mtls_hf.tokenization_mtls import MTLSTokenizer

CPU_BATCH_POSITIONS = 768  # enough to fill the matrix multiplications, with little padding
GPU_BATCH_POSITIONS = 16_384


class Tagger:
    def __init__(self, model: MTLSForTokenClassification, processor: MTLSTokenizer) -> None:
        processor.check_fits(model.config)
        self.model, self.processor = model, processor

    @classmethod
    def from_pretrained(cls, path: PathLike, int8: bool = False) -> Self:
        """From a folder or a Hub repository, onto a GPU where there is one. With `int8`, faster on the CPU instead."""
        if not is_tagger(load_config(path)):
            raise MTLSError(f"{quoted(str(path), 200)} is not a tagger. Train one from it with `finetune --model`.")
        model = load_model(path)
        if int8:
            from mtls_hf.inference.int8 import Int8Encoder  # ONNX Runtime is slow to import

            model.mtls.encoder = Int8Encoder(model.float().mtls.encoder)
        else:
            model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
        return cls(model, load_processor(path))

    @property
    def labels(self) -> list[str]:
        return self.model.config.labels_by_id

    @property
    def field(self) -> Field:
        return decide_field(dict.fromkeys(self.labels, 0), self.model.config.label_column)

    def tag(self, sentences: Sequence[Sequence[str]], batch_positions: int | None = None) -> list[list[str]]:
        """One tag for each word of each sentence, whatever its length. Words are never split or merged."""
        labels, logits = self.labels, self.logits(sentences, batch_positions)
        tags = (labels[best] for best in choose_labels(logits, list(map(len, sentences)), self.model.config))
        return [list(islice(tags, len(words))) for words in sentences]

    def logits(self, sentences: Sequence[Sequence[str]], batch_positions: int | None = None) -> torch.Tensor:
        """[words, labels], with the sentences end to end."""
        if any(isinstance(words, str) for words in sentences):
            raise MTLSError("`tag` takes a list of sentences, each a list of words. For raw text use `pipeline`.")
        limit, device = self.model.config.position_limit, self.model.device
        windows = [window for words in sentences for window in cut_windows(self.processor, words, limit)]
        budget = batch_positions or (CPU_BATCH_POSITIONS if device.type == "cpu" else GPU_BATCH_POSITIONS)
        nothing = torch.empty(0, len(self.labels))
        answered = [nothing] * len(windows)
        self.model.eval()
        for group in group_by_length(windows, budget):
            inputs, answers = encode_windows(self.processor, [windows[index] for index in group])
            with torch.inference_mode(), without_cudnn_attention():
                logits = self.model(**{name: tensor.to(device) for name, tensor in inputs.items()}).logits
            for index, row, is_answer in zip(group, logits.float().cpu(), answers, strict=True):
                answered[index] = row[is_answer]
        return torch.cat([nothing, *answered])

"""Where the package is installed, `pipeline` runs a model as a `Tagger` does: on a CPU, in ONNX Runtime."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import torch

from mtls_hf.garbage import collector_paused
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.onnx.packages import has_onnx
from mtls_hf.pipeline_mtls import MTLSTokenClassificationPipeline as InPyTorch

if TYPE_CHECKING:
    from mtls_hf.split.splitter import Splitter
    from mtls_hf.tagger.tagging import Network

_FEWEST_CHARACTERS = 5000  # for a model that gives the same answers in PyTorch, where it starts sooner
_SAMPLED_NUMBERS = 64


class MTLSTokenClassificationPipeline(InPyTorch):
    _opened: tuple[Any, Network | None] = None, None

    __call__ = collector_paused()(InPyTorch.__call__)
    preprocess = collector_paused()(InPyTorch.preprocess)  # for a dataset, these two run after the call has returned
    _forward = collector_paused()(InPyTorch._forward)

    def prepare(self, characters: int) -> None:
        """The network is built anew whenever the model has changed, as by training."""
        model = self.model
        is_plain = type(model) is MTLSForTokenClassification and not hasattr(model, "peft_config")
        is_plain = is_plain and not any(part._forward_hooks or part._forward_pre_hooks for part in model.modules())
        is_wanted = model.config.runs_in_int8 or characters >= _FEWEST_CHARACTERS or self._opened[1]
        if not (is_plain and is_wanted and model.device.type == "cpu" and model.dtype == torch.float32):
            self._opened = None, None
        elif (state := self._state()) != self._opened[0]:
            self._opened = state, self._open()

    def _state(self) -> list[Any]:
        """With some numbers of each weight, since version counters miss a change that is made through `.data`."""
        weights = [weight.detach().view(-1) for weight in self.model.parameters()]
        samples = torch.cat([weight[:: 1 + len(weight) // _SAMPLED_NUMBERS] for weight in weights]).tolist()
        versions = [weight.is_inference() or weight._version for weight in weights]
        return [self.tokenizer.splitter, self.model.config.runs_in_int8, samples, versions]

    def _open(self) -> Network | None:
        if has_onnx():
            from mtls_hf.onnx.exporting import Networks
            from mtls_hf.onnx.parts import Parts

            with suppress(Exception):  # such as layers that a quantiser has replaced
                return Networks(Parts.of_model(self.model, self.tokenizer), self.model.config.runs_in_int8).own()
        return None

    def splitter(self) -> Splitter:
        return network.splitter if (network := self._opened[1]) else super().splitter()

    def network(self) -> tuple[Any, Any]:
        return (network.vectors, network.scores) if (network := self._opened[1]) else super().network()

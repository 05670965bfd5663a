"""Traces a backbone, or the paper's reader, into a graph whose weights are further inputs."""

import inspect
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from onnx import ModelProto
from torch import Tensor, nn
from transformers import initialization

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.model.sentence_reader import PatchRows
from mtls_hf.model.sss_embedding import Glyphs
from mtls_hf.model.word_layout import WordLayout
from mtls_hf.modeling_mtls import MTLSModel
from mtls_hf.onnx.building import OPSET

# Each input's axes. Their sizes vary, and these only serve as an example.
_SIZES = {"letters": 7, "words": 5, "rows": 2, "positions": 6}
_AXES = {
    **dict.fromkeys(("pieces", "input_ids", "attention_mask"), ("rows", "positions")),
    **dict.fromkeys(("glyphs", "patch_counts", "word_starts", "word_sizes"), ("words",)),
    "symbols": ("letters",),
}
_VECTORS = "pieces", "glyphs", "symbols"


class _GivenLayout(WordLayout):
    def __init__(self, starts: Tensor, sizes: Tensor) -> None:
        self.starts, self.sizes = starts, sizes

    def pool(self, states: Tensor) -> Tensor:
        totals = F.pad(states.flatten(0, 1).double().cumsum(0), (0, 0, 1, 0))
        sums = totals.index_select(0, self.starts + self.sizes) - totals.index_select(0, self.starts)
        return sums.float() / self.sizes[:, None]


class _OneRow(PatchRows):
    def __init__(self, patches: int) -> None:
        self.attention_mask, self.positions = None, torch.arange(patches)

    def pad(self, packed: Tensor) -> Tensor:
        return packed[None]

    def unpad(self, padded: Tensor) -> Tensor:
        return padded[0]


class _Part(nn.Module):
    def __init__(self, model: MTLSModel) -> None:
        super().__init__()
        self.mtls = model  # so that its weights are named as in a tagger


class _Reader(_Part):
    def forward(self, symbols: Tensor, patch_counts: Tensor) -> Tensor:
        return self.mtls.embeddings.reader.read_rows(symbols, patch_counts, _OneRow(symbols.shape[0]))[1]


class _Backbone(_Part):
    """Rows are padded on the right."""

    def forward(
        self,
        pieces: Tensor,
        glyphs: Tensor,
        input_ids: Tensor,
        attention_mask: Tensor,
        word_starts: Tensor,
        word_sizes: Tensor,
    ) -> Tensor:
        model = self.mtls
        drawn = Glyphs(glyphs, word_starts) if model.config.use_glyphs else None
        positions = (torch.arange(attention_mask.shape[1]) + model.config.first_position).expand_as(attention_mask)
        embedded = model.embeddings.with_glyphs(pieces, input_ids, drawn)
        outputs = model.run_backbone(embedded, attention_mask, None, positions, output_hidden_states=True)
        if model.context is None:
            return outputs.last_hidden_state.flatten(0, 1).index_select(0, word_starts)
        return model.word_states(outputs.hidden_states, _GivenLayout(word_starts, word_sizes))


def trace(part: str, settings: dict[str, Any]) -> ModelProto:
    """Its `doc_string` has the facts of a `TracedBackbone`."""
    settings["text_config"]["vocab_size"] = 1 + (settings["text_config"].get("pad_token_id") or 0)
    with _quietly(), torch.no_grad(), torch.random.fork_rng(devices=[]):
        config = MTLSConfig(**settings)
        with initialization.no_init_weights():
            module = (_Backbone if part == "backbone" else _Reader)(MTLSModel(config, add_pooling_layer=False)).eval()
        names = list(inspect.signature(module.forward).parameters)
        program = torch.onnx.export(
            module,
            tuple(_example(name, config.embedding_size) for name in names),
            input_names=names,
            output_names=["traced"],
            opset_version=OPSET,
            dynamic_shapes=[dict.fromkeys(range(len(_AXES[name])), torch.export.Dim.DYNAMIC) for name in names],
            optimize=False,  # which would fold the weights into constants
            verbose=False,
        )
        assert program is not None
        graph = program.model.graph
        for name in sorted(graph.initializers.keys() & module.state_dict().keys()):
            graph.inputs.append(weight := graph.initializers.pop(name))
            weight.const_value = None
        program.optimize()
        for node in graph.all_nodes():
            node.metadata_props.clear()  # which holds the paths of this machine's source files
    table = next(name for name, own in module.named_parameters() if own is module.mtls.get_input_embeddings().weight)
    facts = {"layers": config.num_hidden_layers, "position_limit": config.position_limit, "table": table}
    facts |= {"embedding_size": config.embedding_size, "state_width": config.word_state_size}
    program.model.doc_string = json.dumps(facts)
    return program.model_proto


def _example(name: str, width: int) -> Tensor:
    shape = [_SIZES[axis] for axis in _AXES[name]]
    return torch.ones(*shape, width) if name in _VECTORS else torch.ones(shape, dtype=torch.long)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports on its own workings, which tells a user nothing."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)

"""Runs a frozen backbone in 8-bit integers, for training."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor

from mtls_hf.model.word_layout import WordLayout
from mtls_hf.modeling_mtls import MTLSModel
from mtls_hf.onnx.graphs import StateGraph
from mtls_hf.onnx.sessions import Graph
from mtls_hf.onnx.tracing import write_graph


@contextmanager
def int8_states(model: MTLSModel, scratch: Path) -> Iterator[Callable[[dict[str, Tensor]], Tensor]]:
    """Gives a function from the model's inputs to about what `frozen_states` makes of them."""

    @torch.no_grad()
    def run(inputs: dict[str, Tensor]) -> Tensor:
        layout, embedded = WordLayout(inputs["piece_counts"]), model.embeddings.combine(inputs["input_ids"], None)
        given = {"embedded": embedded, "attention_mask": inputs["attention_mask"], "lengths": layout.lengths}
        given |= {"word_starts": layout.starts, "word_sizes": layout.sizes}
        return torch.from_numpy(graph(**{name: values.numpy() for name, values in given.items()})[0])

    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        file = Path(folder, "states.onnx")
        write_graph(StateGraph(model), file, ["states"], model.config.embedding_size, int8=True)
        graph = Graph(file, torch.get_num_threads())
        yield run

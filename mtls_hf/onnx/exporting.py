"""Makes a tagger's parts into a network that runs at once, or into a folder that runs without the checkpoint."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mtls_hf.encode.words import SPECIAL_ROLES, WORD_SETTINGS
from mtls_hf.errors import MTLSError
from mtls_hf.files import checksum
from mtls_hf.heads.kinds import head_records
from mtls_hf.heads.several import Sentences
from mtls_hf.multilingual.packs import Pack, Packs
from mtls_hf.onnx.folder import ExportConfig
from mtls_hf.onnx.graphs import Graphs
from mtls_hf.onnx.parts import Parts
from mtls_hf.onnx.runtime import ExportedNetwork, SentenceEncoder, open_vocabulary
from mtls_hf.onnx.word_cache import WordReader
from mtls_hf.render.font_archive import FONT_LICENCES_FILE, open_fonts

_OF_A_LAYER = re.compile(r"\.\d+\.")


class Networks:
    """That of a tagger, or those of a model's languages, which share its backbone and context."""

    def __init__(self, parts: Parts, int8: bool) -> None:
        self._parts, self._int8, self._graphs = parts, int8, Graphs(parts, int8)
        self._encoder = _encoder(self._graphs)

    def __reduce__(self) -> tuple[type, tuple[Parts, bool]]:
        return type(self), (self._parts, self._int8)

    def own(self) -> ExportedNetwork:
        network = self._network(self._graphs, self.own)
        if any(map(_OF_A_LAYER.search, self._parts.weights.keys() - self._graphs.used)):
            raise MTLSError("the model has layers that its config does not count")
        return network

    def of_language(self, packs: Packs, pack: Pack) -> ExportedNetwork:
        graphs = Graphs(self._parts.for_language(packs, pack), self._int8)
        return self._network(graphs, partial(self.of_language, packs, pack))

    def _network(self, graphs: Graphs, reopen: Callable[[], ExportedNetwork]) -> ExportedNetwork:
        parts = graphs.parts
        return ExportedNetwork(self._encoder, graphs.words(), graphs.heads(), parts.heads, parts.splitter, reopen)


def state_reader(parts: Parts) -> Callable[[Sentences], np.ndarray]:
    """From passages to their words' states, in 8-bit integers, for the `parts` of a backbone alone."""
    encoder = _encoder(Graphs(parts, int8=True))
    return partial(encoder.run, WordReader(None, encoder.tokenizer, 0))


def _encoder(graphs: Graphs) -> SentenceEncoder:
    config = _config(graphs, vocabulary := open_vocabulary(graphs.parts.vocabulary))
    return SentenceEncoder(config, graphs.parts.fonts, vocabulary, graphs.sentences(config.state_width > 0))


def write_export(parts: Parts, folder: Path, int8: bool) -> None:
    graphs = Graphs(parts, int8, holds_tables=True)
    config = _config(graphs, open_vocabulary(parts.vocabulary))
    for graph in filter(None, (graphs.words(), graphs.sentences(config.state_width > 0), graphs.heads())):
        graph.save(folder)
    (folder / "tokenizer.json").write_text(parts.vocabulary, encoding="utf-8")
    (folder / "fonts.zip").write_bytes(parts.fonts)
    (folder / "splitter.json").write_text(parts.splitter, encoding="utf-8")
    checksums = {file.name: checksum(file) for file in sorted(folder.iterdir())}
    (folder / FONT_LICENCES_FILE).write_text(open_fonts(parts.fonts).licences, encoding="utf-8")
    replace(config, checksums=checksums).save(folder)


def _config(graphs: Graphs, vocabulary: Any) -> ExportConfig:
    parts, backbone = graphs.parts, graphs.backbone
    settings, processor = parts.settings, parts.processor
    has_deciders = (
        parts.has_context and settings["freeze_backbone"] and json.loads(parts.splitter or "{}").get("deciders")
    )
    return ExportConfig(
        heads=head_records(parts.heads),
        int8=graphs.int8,
        layers=backbone.layers if backbone else 0,
        position_limit=backbone.position_limit if backbone else settings["text_config"]["max_position_embeddings"],
        word_width=sum(graphs.word_widths),
        output_width=graphs.output_width,
        reads_sentences=settings["read_sentences"] and settings["use_glyphs"],
        special_ids={role: vocabulary.token_to_id(processor[role]) for role in SPECIAL_ROLES},
        draw_strips=settings["draw_strips"],
        max_word_patches=settings["max_word_patches"],
        specimen=processor.get("specimen"),
        words={name: processor[name] for name in WORD_SETTINGS if name in processor}
        | {"unknown_token": processor["unk_token"]},
        checksums={},
        state_width=backbone.state_width if backbone and has_deciders else 0,
        origin=settings.get("origin") or "",
    )

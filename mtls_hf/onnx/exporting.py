"""Writes a tagger as three graphs, with all else that it needs to run without `torch`."""

import shutil
from functools import partial
from pathlib import Path

from mtls_hf.encode.vocabulary import special_token_ids
from mtls_hf.encode.words import WORD_SETTINGS
from mtls_hf.files import checksum
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.onnx.folder import HEAD_GRAPH, SENTENCE_GRAPH, WORD_GRAPH, ExportConfig
from mtls_hf.onnx.graphs import HeadGraph, SentenceGraph, WordGraph, prepare_weights
from mtls_hf.onnx.tracing import write_graph
from mtls_hf.tokenization_mtls import FONT_LICENCES_FILE, MTLSTokenizer


def write_export(model: MTLSForTokenClassification, processor: MTLSTokenizer, folder: Path, int8: bool) -> None:
    """It changes the `model`, which is of no further use."""
    config, tokenizer = model.config, processor.word_tokenizer
    prepare_weights(model)
    state_width = config.frozen_state_size * bool(processor.splitter.deciders)
    sentences = SentenceGraph(model.mtls, gives_states=state_width > 0)
    write = partial(write_graph, int8=int8, is_small=not config.num_hidden_layers)
    has_own_share = config.has_context and (config.use_glyphs or config.use_spelling)
    if width := sentences.glyph_width + config.word_width * has_own_share:
        write(WordGraph(model.mtls), folder / WORD_GRAPH, ["word_vectors"])
    write(sentences, folder / SENTENCE_GRAPH, ["vectors", *["states"] * sentences.gives_states], width)
    names = [f"scores_{number}" for number in range(len(config.all_heads))]
    write(HeadGraph(model), folder / HEAD_GRAPH, names, config.output_size)

    fonts = tokenizer.renderer.fonts
    processor.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    (folder / "fonts.zip").write_bytes(fonts.data)
    (folder / "splitter.json").write_text(processor.splitter.to_json(), encoding="utf-8")
    for file in folder.glob("*.data"):  # `onnx` writes files that only their owner may read
        shutil.copymode(folder / "fonts.zip", file)
    checksums = {file.name: checksum(file) for file in sorted(folder.iterdir())}
    (folder / FONT_LICENCES_FILE).write_text(fonts.licences, encoding="utf-8")

    settings = tokenizer.__getstate__()
    ExportConfig(
        heads=[head.record() for head in config.all_heads],
        int8=int8,
        layers=config.num_hidden_layers,
        position_limit=config.position_limit,
        word_width=width,
        output_width=config.output_size,
        reads_sentences=config.read_sentences and config.use_glyphs,
        special_ids=special_token_ids(processor),
        draw_strips=config.draw_strips,
        max_word_patches=config.max_word_patches,
        specimen=processor.init_kwargs.get("specimen"),
        words={name: settings[name] for name in WORD_SETTINGS},
        checksums=checksums,
        state_width=state_width,
    ).save(folder)

"""`export`: writes a tagger as a folder that runs without `torch`."""

from dataclasses import fields
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mtls_hf.encode.vocabulary import special_token_ids
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import CARD_FILE, PathLike, check_is_empty, checksum, read_side_file
from mtls_hf.heads.kinds import head_records
from mtls_hf.hub_options import WEIGHT_OPTIONS, for_any_file
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.onnx.folder import CONFIG_FILE, HEAD_GRAPH, SENTENCE_GRAPH, WORD_GRAPH, ExportConfig
from mtls_hf.onnx.graphs import HeadGraph, SentenceGraph, WordGraph, prepare_weights
from mtls_hf.onnx.packages import EXPORT_PACKAGES, check_onnx_is_installed
from mtls_hf.onnx.tracing import write_graph
from mtls_hf.tagger.checkpoints import load_model, load_processor, load_tagger_config
from mtls_hf.tokenization_mtls import FONT_LICENCES_FILE, MTLSTokenizer


def export(model: PathLike, output: PathLike, *, int8: bool = False, **hub_options: Any) -> None:
    """Writes the tagger `model`, a folder or a Hub name, into the new or empty folder `output` as ONNX graphs.

    With `int8` they run in 8-bit integers. Other keywords are Hub options, such as `revision` and `token`.
    """
    folder, name = Path(output), quoted(str(output), 200)
    check_is_empty(output)
    check_onnx_is_installed(EXPORT_PACKAGES)
    hub_options = for_any_file(hub_options, WEIGHT_OPTIONS)  # an export is always of the weights as they were saved
    config = load_tagger_config(model, **hub_options)
    network, processor = load_model(model, config, **hub_options), load_processor(model, **hub_options)
    processor.check_fits(config)
    card = read_side_file(model, CARD_FILE, **hub_options)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="._", dir=folder) as staging:
            _write(network, processor, Path(staging), int8)
            if card:
                Path(staging, CARD_FILE).write_bytes(card)
            for file in sorted(Path(staging).iterdir(), key=lambda file: file.name == CONFIG_FILE):
                file.replace(folder / file.name)  # the config makes the folder loadable, so it goes last
    except OSError as error:
        raise MTLSError(f"cannot write to the output folder {name}: {error.strerror}.") from error


def _write(model: MTLSForTokenClassification, processor: MTLSTokenizer, folder: Path, int8: bool) -> None:
    config, tokenizer = model.config, processor.word_tokenizer
    prepare_weights(model)
    sentences, write = SentenceGraph(model.mtls), partial(write_graph, int8=int8, is_small=not config.num_hidden_layers)
    has_own_share = config.has_context and (config.use_glyphs or config.use_spelling)
    if width := sentences.glyph_width + config.word_width * has_own_share:
        write(WordGraph(model.mtls), folder / WORD_GRAPH, ["word_vectors"])
    write(sentences, folder / SENTENCE_GRAPH, ["vectors"], width)
    names = [f"scores_{number}" for number in range(len(config.all_heads))]
    write(HeadGraph(model), folder / HEAD_GRAPH, names, config.output_size)

    fonts = tokenizer.renderer.fonts
    processor.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    (folder / "fonts.zip").write_bytes(fonts.data)
    (folder / "splitter.json").write_text(processor.splitter.to_json(), encoding="utf-8")
    checksums = {file.name: checksum(file) for file in sorted(folder.iterdir())}
    (folder / FONT_LICENCES_FILE).write_text(fonts.licences, encoding="utf-8")

    heads = head_records(config.all_heads)
    heads[0]["is_strict"] = getattr(config.head, "is_strict", False)
    words = {field.name: getattr(tokenizer, field.name) for field in fields(tokenizer)[2:] if field.init}
    ExportConfig(
        heads=heads,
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
        words=words | {"known_scripts": sorted(tokenizer.known_scripts)},
        checksums=checksums,
    ).save(folder)

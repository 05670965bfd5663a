"""Gives a trimmed backbone back the pieces of the scripts that it goes on to learn."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from mtls_hf.backbones.catalogue import look_up
from mtls_hf.backbones.loading import Backbone
from mtls_hf.backbones.scripts import usual_scripts
from mtls_hf.backbones.trimming import rounded_rows, scored_pieces, with_pieces
from mtls_hf.encode.vocabulary import known_scripts, vocabulary_digest
from mtls_hf.errors import MTLSError
from mtls_hf.hub_options import for_any_file
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.tokenization_mtls import MTLSTokenizer

logger = logging.getLogger(__name__)

_FEWEST_WORDS = 50  # fewer are quoted names, unless they are most of the text


def restore_scripts(
    model: MTLSForTokenClassification, processor: MTLSTokenizer, sentences: Iterable[Sequence[str]], **hub_options: Any
) -> MTLSTokenizer:
    """Changes `model`, and returns its processor. Words of other scripts keep their pieces and vectors."""
    config, counts, known = model.config, usual_scripts(sentences), processor.word_tokenizer.known_scripts
    row = look_up(config.backbone_name)
    dropped = set(getattr(config.text_config, "dropped_scripts", row.scripts if row else ())) - known
    missing = dropped & counts.keys()
    is_quoted = sum(counts[script] for script in missing) <= min(_FEWEST_WORDS, counts.total() / 2)
    if is_quoted or not (config.freeze_backbone and config.use_vocabulary):
        return processor

    names = ", ".join(sorted(missing))
    lack = f"this model holds only a part of its backbone's vocabulary, without the script of these sentences ({names})"
    if config.backbone_name is None:
        raise MTLSError(
            f"{lack}. That backbone was a folder, so train anew from it, with --backbone, on all the files."
        )
    options = for_any_file(hub_options, ("cache_dir", "local_files_only", "token"))  # the others are the model's own
    whole = Backbone.pinned(row, **options) if row else Backbone(config.backbone_name, **options)
    logger.info("Taking the pieces of another script (%s) from %s.", names, whole.path)
    try:
        offered, whole_table = scored_pieces(whole.tokenizer), whole.load_model().get_input_embeddings().weight
    except MTLSError as error:
        raise MTLSError(f"{lack}, and {whole.path} could not be downloaded. Connect to the network.") from error
    pieces, table = scored_pieces(processor), model.get_input_embeddings()
    if not pieces.keys() <= offered.keys() or whole_table.shape[1] != table.weight.shape[1]:
        raise MTLSError(f"{lack}, and {whole.path} has changed since. Train anew from it, on all the files.")

    scripts = {piece: processor.characters.letter_scripts(piece) for piece in offered if piece not in pieces}
    added = {piece: offered[piece] for piece, own in scripts.items() if own & missing and own <= missing | known}
    grown = with_pieces(processor, pieces | added)
    rows = rounded_rows(whole_table.data, whole.tokenizer.convert_tokens_to_ids(list(added)), len(grown))
    # The new pieces follow the old ones. Tokens that the user has added follow both.
    table.weight.data = torch.cat(
        [table.weight.data[: len(pieces)], rows.to(table.weight), table.weight.data[len(pieces) :]]
    )
    table.num_embeddings = config.vocab_size = len(table.weight)
    config.vocabulary_digest = vocabulary_digest(grown)
    config.text_config.dropped_scripts = sorted(dropped - missing)
    changes = {
        "fonts": processor.word_tokenizer.renderer.fonts,
        "tokenizer_object": grown.backend_tokenizer,
        "known_scripts": known_scripts(grown, processor.characters),
        "vocabulary_digest": config.vocabulary_digest,
    }
    restored = MTLSTokenizer(**processor.init_kwargs | changes)
    restored.splitter = processor.splitter
    return restored

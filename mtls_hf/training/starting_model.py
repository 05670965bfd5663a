"""The model that fine-tuning starts from: its head, which words it draws, and how many layers it keeps."""

import logging
from statistics import fmean
from typing import Any

import torch

from mtls_hf.data import Sentence
from mtls_hf.inference.checkpoints import PathLike, is_tagger, load_model
from mtls_hf.model.reader_parts import ScaledLinear
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.text.entities import are_entity_tags
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.schedule import FEW_LAYERS

logger = logging.getLogger(__name__)

_LARGEST_SPLIT_SHARE = 2 / 3


def from_backbone(
    backbone: PathLike, preset: str, labels: list[str], settings: dict[str, Any]
) -> MTLSForTokenClassification:
    """Its reader is still random."""
    names = dict(enumerate(labels))
    return MTLSForTokenClassification.from_backbone(backbone, preset, ready_reader=False, id2label=names, **settings)


def from_checkpoint(path: PathLike, labels: list[str]) -> MTLSForTokenClassification:
    """A tagger keeps its head if that has all the labels. Otherwise a new head keeps the rows of those that it had."""
    model = load_model(path).float()
    config = model.config
    old_ids = {label: index for index, label in config.id2label.items()} if is_tagger(config) else {}
    if not old_ids.keys() >= set(labels):
        head = ScaledLinear(config.hidden_size, len(labels), config.head_rate_scale, model.classifier.std)
        head.reset_parameters()
        with torch.no_grad():
            for row, label in enumerate(labels):
                if label in old_ids:
                    head.weight[row] = model.classifier.weight[old_ids[label]]
                    head.bias[row] = model.classifier.bias[old_ids[label]]
        model.classifier, model.num_labels, config.id2label = head, len(labels), dict(enumerate(labels))
    config.label2id = {label: index for index, label in config.id2label.items()}
    return model


def draws_split_words(processor: MTLSTokenizer, train: list[Sentence]) -> bool:
    """Whether a Latin vocabulary splits so many words that it cannot know their language.

    In other scripts one character can be a word. Entities keep their pieces, since many names are the backbone's own.
    """
    encoder, labels = processor.word_tokenizer, {tag for sentence in train for tag in sentence.tags}
    if not encoder.use_glyphs or encoder.known_scripts != {"Latn"} or are_entity_tags(labels):
        return False
    is_split = (len(encoder.encode_word(word).ids) > 1 for sentence in train for word in sentence.words)
    return fmean(is_split) > _LARGEST_SPLIT_SHARE


def keep_layers(
    model: MTLSForTokenClassification, layers: int | None, processor: MTLSTokenizer, train: list[Sentence]
) -> None:
    """Unless told, keeps few where the vocabulary covers few words: the upper layers know a language that is not there.

    A trained tagger keeps all of its own, since its head reads the last.
    """
    config = model.config
    may_choose = layers is None and config.use_vocabulary and config.use_glyphs and not is_tagger(config)
    if may_choose and config.num_hidden_layers > FEW_LAYERS:
        share = drawn_share(processor, train)
        layers = default_layers(share, config.num_hidden_layers)
        if layers < config.num_hidden_layers:
            logger.info(
                "%.0f%% of the words are drawn, so the bottom %d layers are kept. --layers %d keeps all.",
                100 * share,
                layers,
                config.num_hidden_layers,
            )
    if layers is not None:
        config.keep_layers(layers)
        del model.mtls.encoder.layer[layers:]


def default_layers(share_drawn: float, all_layers: int) -> int:
    return min(FEW_LAYERS, all_layers) if share_drawn > 0.5 else all_layers


def drawn_share(processor: MTLSTokenizer, train: list[Sentence]) -> float:
    return fmean(not processor.word_tokenizer.is_covered(word) for sentence in train for word in sentence.words)
